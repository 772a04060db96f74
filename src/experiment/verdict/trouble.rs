//! What is wrong with one fit, in plain words.

use super::camps::{self, chains_named};
use super::shortfall::shortfalls;
use crate::engine::Camp;
use crate::experiment::record::Finished;
use crate::experiment::{Fit, decimals_for, listed, number};

impl Fit<'_> {
    /// The first thing that is wrong with it.
    pub(crate) fn trouble(&self) -> Option<String> {
        self.disagreement().or_else(|| self.reason()).or_else(|| self.misfit()).or_else(|| self.modes())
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
        let best = disagreement.camps.iter().map(|camp| camp.log_posterior).fold(f64::MIN, f64::max);
        let describe = |camp: &Camp| {
            let chains = chains_named(camp.chains.iter().map(|chain| chain + 1), 6);
            let density = match best - camp.log_posterior {
                0.0 => format!("{best:.1}"),
                gap => format!("{gap:.1} lower"),
            };
            (camp.mean, format!("{chains} (mean log density {density})"))
        };
        Some(camps::disagreement(&parameter.name, summary.sd.ok()?, disagreement.camps.iter().map(describe)))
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
