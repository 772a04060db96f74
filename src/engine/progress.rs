//! Counters that the driver updates and anyone may poll.

use std::sync::{Mutex, PoisonError};

/// A kind of work in hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Activity {
    /// Estimating the evidence for this k, in order to choose one.
    Weighing(usize),
}

/// How far the work is. Chains and draws cover the fits that have begun.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// The number of fits in the list.
    pub fits: usize,
    /// Those that are finished.
    pub fits_done: usize,
    /// Chains that have yet to finish warm-up.
    pub chains_warming_up: usize,
    /// Draws kept, over all chains.
    pub draws_done: u64,
    /// Draws expected in all. Under a stopping rule it is an estimate that each check revises.
    pub draws_wanted: u64,
    /// The smallest ESS at the latest check of a stopping rule.
    pub ess: Option<f64>,
    /// The work in hand, in the order that it began.
    pub activities: Vec<Activity>,
}

#[derive(Default)]
pub(super) struct Progress(Mutex<Snapshot>);

impl Progress {
    pub fn update<T>(&self, change: impl FnOnce(&mut Snapshot) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Keeps an activity in the snapshot until it is dropped.
pub(crate) struct Doing<'a>(&'a Progress, Activity);

impl<'a> Doing<'a> {
    pub(super) fn begin(progress: &'a Progress, activity: Activity) -> Self {
        progress.update(|snapshot| snapshot.activities.push(activity));
        Self(progress, activity)
    }
}

impl Drop for Doing<'_> {
    fn drop(&mut self) {
        self.0.update(|snapshot| {
            if let Some(at) = snapshot.activities.iter().position(|activity| *activity == self.1) {
                snapshot.activities.remove(at);
            }
        });
    }
}
