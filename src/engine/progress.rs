//! Counters that the driver updates and anyone may poll.

use std::sync::{Mutex, PoisonError};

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
}

#[derive(Default)]
pub(super) struct Progress(Mutex<Snapshot>);

impl Progress {
    pub fn update<T>(&self, change: impl FnOnce(&mut Snapshot) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
