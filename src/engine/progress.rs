//! Counters that the driver updates and anyone may poll.

use std::sync::{Mutex, PoisonError};

/// A kind of work in hand, in the order that a run meets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Activity {
    /// Reading what an earlier process saved.
    Resuming,
    /// Estimating the evidence for this k, in order to choose one.
    Weighing(usize),
    /// Looking for the posterior's modes.
    Searching,
    /// Tuning a chain, and discarding its first draws.
    WarmingUp,
    /// Making the draws that are kept.
    Sampling,
    /// Working out R-hat and ESS.
    Diagnosing,
    /// Working out a fit's evidence and cross-validation.
    Assessing,
    /// Comparing a fit with its data.
    CheckingFit,
    /// A short run under another prior.
    Refitting,
    /// Writing the results and the report.
    Writing,
}

/// What a stage of a run has many of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// One group's choice of k.
    Weighing,
    /// One model on one group.
    #[default]
    Fit,
}

/// How far the present stage is. Draws cover the chains that it has begun.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// What the stage counts.
    pub unit: Unit,
    /// How many of those it has.
    pub units: usize,
    /// Those that are finished.
    pub units_done: usize,
    /// Whether they are so alike that the pace of some foretells the rest.
    pub are_alike: bool,
    /// Draws kept, over all chains.
    pub draws_done: u64,
    /// Draws asked for in all. A stopping rule asks for no number.
    pub draws_wanted: u64,
    /// The smallest ESS at the latest check of a stopping rule, and the ESS that the rule wants.
    pub ess: Option<[f64; 2]>,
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
