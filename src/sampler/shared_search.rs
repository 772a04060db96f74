//! A search for modes that all of a fit's chains make together, so that none is left in a mode that another
//! knows to be negligible.
//!
//! It has independent parts, whose generators depend on the key alone. Each chain holds a copy of every part, and
//! would reach the same end by itself. Chains in one process only save each other the work.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::math::random::{self, Rng};

/// The stream of the first part. Chains take theirs from 0 upward, and the evidence takes the last.
const FIRST_STREAM: u64 = u64::MAX / 2;
/// How long a chain waits for another's step before it takes that step too. The other may be held up by this one,
/// if their threads are sharing rows.
const LONGEST_WAIT: Duration = Duration::from_millis(30);

#[derive(Clone, Serialize, Deserialize)]
struct Part<T> {
    search: T,
    rng: Rng,
    steps: usize,
    is_over: bool,
}

/// One chain's copy.
#[derive(Serialize, Deserialize)]
pub(super) struct SharedSearch<T>(Vec<Part<T>>);

/// The furthest that any chain has taken each part, and the threads that are working on it.
type Progress<T> = Vec<(Part<T>, Vec<ThreadId>)>;

/// That progress, and a signal for each step of it.
pub(super) struct Furthest<T>(Mutex<Progress<T>>, Condvar);

impl<T> Default for Furthest<T> {
    fn default() -> Self {
        Self(Mutex::default(), Condvar::new())
    }
}

impl<T: Clone> SharedSearch<T> {
    /// The search of the fit that a chain's generator belongs to.
    pub fn new(parts: impl IntoIterator<Item = T>, chain: &Rng) -> Self {
        Self::from_stream(FIRST_STREAM, parts, chain)
    }

    /// Work that follows that search, and is shared in the same way.
    pub fn afterwards(work: T, chain: &Rng) -> Self {
        Self::from_stream(FIRST_STREAM - 1, [work], chain)
    }

    fn from_stream(first: u64, parts: impl IntoIterator<Item = T>, chain: &Rng) -> Self {
        let part = |(search, number)| Part {
            search,
            rng: random::stream(chain.get_seed(), number),
            steps: 0,
            is_over: false,
        };
        Self(parts.into_iter().zip(first..).map(part).collect())
    }

    /// Brings this copy and the furthest up to date with each other.
    fn exchange<'a>(&mut self, furthest: &'a Furthest<T>) -> MutexGuard<'a, Progress<T>> {
        let mut shared = furthest.0.lock().unwrap_or_else(PoisonError::into_inner);
        // A kernel may serve one key after another.
        if shared.first().is_none_or(|(part, _)| part.rng.get_seed() != self.0[0].rng.get_seed()) {
            *shared = self.0.iter().map(|part| (part.clone(), Vec::new())).collect();
        }
        for (own, (other, _)) in self.0.iter_mut().zip(&mut *shared) {
            if own.steps < other.steps {
                own.clone_from(other);
            } else if own.steps > other.steps {
                other.clone_from(own);
            }
        }
        shared
    }

    /// Takes one `step`, which says whether its part is over, on the part with the fewest workers. Returns the parts
    /// once all are over. If other threads are at work on that part, it may only wait for their step.
    pub fn advance(
        &mut self,
        furthest: &Furthest<T>,
        step: impl FnOnce(&mut T, &mut Rng) -> bool,
    ) -> Option<Vec<T>> {
        let mut shared = self.exchange(furthest);
        let open = (0..self.0.len()).filter(|&at| !self.0[at].is_over);
        let Some(at) = open.min_by_key(|&at| (shared[at].1.len(), self.0[at].steps)) else {
            return Some(self.0.iter().map(|part| part.search.clone()).collect());
        };
        let worker = thread::current().id();
        // A chain that is suspended on this very thread cannot be waited for.
        if !shared[at].1.is_empty() && !shared[at].1.contains(&worker) {
            let wait;
            (shared, wait) =
                furthest.1.wait_timeout(shared, LONGEST_WAIT).unwrap_or_else(PoisonError::into_inner);
            if !wait.timed_out() {
                return None;
            }
        }
        shared[at].1.push(worker);
        drop(shared);

        let part = &mut self.0[at];
        part.is_over = step(&mut part.search, &mut part.rng);
        part.steps += 1;
        let workers = &mut self.exchange(furthest)[at].1;
        if let Some(own) = workers.iter().position(|&other| other == worker) {
            workers.swap_remove(own);
        }
        furthest.1.notify_all();
        None
    }
}
