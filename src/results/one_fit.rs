//! One finished fit: its status, estimates, evidence and troubles.

use super::camps::{self, chains_named};
use super::case::Case;
use super::misfit::misfit;
use super::shortfall::shortfalls;
use crate::analysis::{Evidence, Loo, PARETO_LIMIT};
use crate::diagnostics::{Statistic, Summary};
use crate::engine::{Camp, Outcome};
use crate::fit::{Finished, Record, Status, draws_of};
use crate::sampler::Parameter;
use crate::store::FitId;
use crate::wording::{counted, decimals_for, listed, number};

/// The results for one group in one case.
#[derive(Clone, Copy)]
pub struct Fit<'a> {
    /// Its case.
    pub(crate) case: &'a Case,
    /// Its group's position in the case's data.
    pub(crate) group: usize,
    pub(crate) id: FitId,
    pub(super) record: &'a Record,
}

impl<'a> Fit<'a> {
    /// Its swept values and group labels. Empty for a run's only fit.
    pub fn name(&self) -> String {
        self.case.fit_name(self.group)
    }

    pub(crate) fn labels(&self) -> &'a [String] {
        &self.case.data().groups[self.group].labels
    }

    /// The observations in its group.
    pub fn observations(&self) -> u64 {
        self.case.data().groups[self.group].rows.observations() as u64
    }

    fn finished(&self) -> Option<&'a Finished> {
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
        Status::of(self.record)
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

    /// Its number of components.
    pub fn components(&self) -> usize {
        self.case.settings.model.components
    }

    /// Its evidence, in a sweep over k. Chains that have not converged make it untrusted.
    pub fn evidence(&self) -> Option<Evidence> {
        self.untrusted_unless_converged(self.finished()?.assessment.as_ref()?.evidence)
    }

    /// Its cross-validation, in a sweep over k.
    pub fn loo(&self) -> Option<Loo> {
        Some(self.finished()?.assessment.as_ref()?.loo)
    }

    /// Its evidence under the prior at this position in [`WIDTHS`](crate::fit::WIDTHS).
    pub(super) fn reweighted(&self, width: usize) -> Option<Evidence> {
        self.untrusted_unless_converged(self.finished()?.assessment.as_ref()?.reweighted[width])
    }

    fn untrusted_unless_converged(&self, evidence: Option<Evidence>) -> Option<Evidence> {
        evidence.map(|it| Evidence { trusted: it.trusted && self.status() == Status::Converged, ..it })
    }

    /// What is wrong with its evidence and cross-validation.
    pub(crate) fn comparison_doubts(&self) -> impl Iterator<Item = String> + use<> {
        let evidence = self.loo().and_then(|_| match self.evidence() {
            None => Some("the draws give no estimate of the marginal likelihood".to_owned()),
            Some(evidence) => (!evidence.trusted && self.status() == Status::Converged)
                .then(|| "the marginal likelihood is unreliable, and needs more draws".to_owned()),
        });
        let loo = self.loo().filter(|loo| loo.unreliable > 0).map(|loo| {
            let observations = counted(loo.unreliable, "observation");
            format!("elpd_loo may be too high: Pareto k is above {PARETO_LIMIT} for {observations}")
        });
        evidence.into_iter().chain(loo)
    }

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

    /// What the model cannot explain about the data. Only a converged fit is checked, but any fit
    /// reports that it needed jitter.
    pub(crate) fn misfit(&self) -> Option<String> {
        let Finished { outcome, check, .. } = self.finished()?;
        misfit(self.case, check).filter(|_| outcome.converged || check.jittered > 0.0)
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
