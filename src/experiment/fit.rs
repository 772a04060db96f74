//! One finished fit, and what is wrong with it in plain words.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::assessment::Assessment;
use super::shortfall::shortfalls;
use super::{Case, decimals_for, listed, number};
use crate::analysis::FitCheck;
use crate::diagnostics::{Statistic, Summary};
use crate::engine::{Camp, Outcome};
use crate::sampler::Parameter;
use crate::store::FitId;

/// What is kept of a fit besides its draws.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Finished {
    pub outcome: Outcome,
    pub check: FitCheck,
    /// Made only in a sweep over k.
    pub assessment: Option<Assessment>,
}

/// A fit's results, or the reason that it failed.
pub(super) type Record = Result<Finished, String>;

pub(super) fn draws_of(record: &Record) -> u64 {
    record.as_ref().map_or(0, |finished| finished.outcome.draws)
}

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

    fn free_estimates(&self) -> impl Iterator<Item = (&'a Parameter, &'a Summary)> + Clone + use<'a> {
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

    /// A line for each threshold that is missed, naming the parameters that miss it, worst first.
    pub(crate) fn shortfalls(&self) -> Vec<String> {
        let estimates = self.free_estimates().map(|(parameter, summary)| (parameter.name.as_str(), summary));
        shortfalls(estimates, self.case.plan(self.group).thresholds())
    }

    /// Why it failed or did not converge.
    pub fn reason(&self) -> Option<String> {
        match self.record {
            Ok(finished) => (!finished.outcome.converged).then(|| self.shortfalls().join("; ")),
            Err(reason) => Some(reason.clone()),
        }
    }

    /// What the model cannot explain about the data. Chains that have not converged cannot tell, though they
    /// too may have needed jitter.
    pub(crate) fn misfit(&self) -> Option<String> {
        let Finished { outcome, check, .. } = self.finished()?;
        self.case.misfit(check).filter(|_| outcome.converged || check.jittered > 0.0)
    }

    /// Which chains sit apart, and how their log densities differ.
    pub(crate) fn disagreement(&self) -> Option<String> {
        let disagreement = self.outcome().filter(|outcome| !outcome.converged)?.disagreement.as_ref()?;
        let (parameter, summary) = self.estimates().nth(disagreement.parameter)?;
        let decimals = decimals_for(summary.sd.ok()?, 3);
        let best = disagreement.camps.iter().map(|camp| camp.log_posterior).fold(f64::MIN, f64::max);
        let describe = |camp: &Camp| {
            let chains = listed(camp.chains.iter().map(|chain| chain + 1), 6);
            let density = match best - camp.log_posterior {
                0.0 => format!("{best:.1}"),
                gap => format!("{gap:.1} lower"),
            };
            let plural = if camp.chains.len() == 1 { "" } else { "s" };
            format!("{} in chain{plural} {chains} (mean log density {density})", number(camp.mean, decimals))
        };
        Some(format!(
            "the chains disagree: {} is near {}",
            parameter.name,
            listed(disagreement.camps.iter().map(describe), 4)
        ))
    }

    /// Where the posterior has several modes, if the chains agree that it has.
    pub(crate) fn modes(&self) -> Option<String> {
        let mut multimodal = self.free_estimates().filter(|(_, summary)| summary.modes.len() > 1);
        let (parameter, summary) = multimodal.next().filter(|_| self.disagreement().is_none())?;
        let decimals = decimals_for(summary.sd.ok()?, 2);
        let peaks = summary
            .modes
            .iter()
            .map(|mode| format!("{} ({:.0}%)", number(mode.location, decimals), 100.0 * mode.mass));
        let others = listed(multimodal.map(|(parameter, _)| &parameter.name), 3);
        let others = if others.is_empty() { others } else { format!("; see also {others}") };
        Some(format!(
            "the posterior has several modes, so its means mislead: {} peaks at {}{others}",
            parameter.name,
            listed(peaks, 4)
        ))
    }
}
