//! One finished fit: its status, estimates and diagnostics.

use std::fmt;

use super::Case;
use super::record::{Finished, Record, draws_of};
use crate::diagnostics::{Statistic, Summary};
use crate::engine::Outcome;
use crate::sampler::Parameter;
use crate::store::FitId;

/// How a fit ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Every free parameter met the thresholds.
    Converged,
    /// It has results, which should not be trusted yet.
    Unconverged,
    /// It has no results.
    Failed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::Unconverged => "unconverged",
            Self::Failed => "failed",
        })
    }
}

/// The results for one group in one case.
#[derive(Clone, Copy)]
pub struct Fit<'a> {
    /// Its case.
    pub(crate) case: &'a Case,
    /// Its group's position in the case's data.
    pub(crate) group: usize,
    pub(super) record: &'a Record,
}

impl<'a> Fit<'a> {
    /// Its swept values and group labels. Empty for a run's only fit.
    pub fn name(&self) -> String {
        self.case.fit_name(self.group)
    }

    pub(super) fn labels(&self) -> &'a [String] {
        &self.case.data().groups[self.group].labels
    }

    /// The observations in its group.
    pub fn observations(&self) -> u64 {
        self.case.data().groups[self.group].rows.observations() as u64
    }

    pub(super) fn id(&self) -> FitId {
        self.case.fit_ids[self.group]
    }

    pub(super) fn finished(&self) -> Option<&'a Finished> {
        self.record.as_ref().ok()
    }

    /// What its chains came to, unless it failed.
    pub fn outcome(&self) -> Option<&'a Outcome> {
        Some(&self.finished()?.outcome)
    }

    /// Its draws per chain.
    pub fn draws(&self) -> u64 {
        draws_of(self.record)
    }

    /// How it ended.
    pub fn status(&self) -> Status {
        match self.record {
            Ok(finished) if finished.outcome.converged => Status::Converged,
            Ok(_) => Status::Unconverged,
            Err(_) => Status::Failed,
        }
    }

    /// Each parameter with its summary.
    pub fn estimates(&self) -> impl Iterator<Item = (&'a Parameter, &'a Summary)> + Clone + use<'a> {
        self.case.parameters_of(self.group).zip(self.outcome().map_or(&[][..], |outcome| &outcome.summaries))
    }

    pub(super) fn free_estimates(
        &self,
    ) -> impl Iterator<Item = (&'a Parameter, &'a Summary)> + Clone + use<'a> {
        self.estimates().filter(|(parameter, _)| !parameter.fixed)
    }

    /// The smallest value of a diagnostic over the free parameters, if all of them have one.
    pub(crate) fn least(&self, diagnostic: impl Fn(&Summary) -> Statistic) -> Option<f64> {
        let values = self.free_estimates().map(|(_, summary)| diagnostic(summary).ok());
        values.reduce(|a, b| Some(a?.min(b?)))?
    }

    /// The smallest bulk or tail ESS of a free parameter.
    pub fn least_ess(&self) -> Option<f64> {
        self.least(|summary| Ok(summary.ess_bulk?.min(summary.ess_tail?)))
    }

    /// The largest R-hat of a free parameter.
    pub fn largest_rhat(&self) -> Option<f64> {
        self.least(|summary| Ok(-summary.rhat?)).map(|negated| -negated)
    }
}
