//! One finished fit: its status, estimates, evidence and troubles.

use super::advice::{cause_in_words, stall_in_words};
use super::camps::{self, chains_named};
use super::case::Case;
use super::misfit::misfit;
use super::shortfall::shortfalls;
use crate::analysis::{Evidence, Loo, PARETO_LIMIT};
use crate::diagnostics::{Statistic, Summary};
use crate::engine::{Camp, Cause, Outcome};
use crate::fit::{Finished, Record, Status, VariedPrior, Weighing, draws_of};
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
    pub(crate) record: &'a Record,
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

    pub(super) fn parameter_name(&self, index: usize) -> &'a str {
        self.case.parameters_of(self.group).nth(index).map_or("", |parameter| &parameter.name)
    }

    pub(super) fn free_estimates(
        &self,
    ) -> impl Iterator<Item = (&'a Parameter, &'a Summary)> + Clone + use<'a> {
        self.estimates().filter(|(parameter, _)| !parameter.fixed)
    }

    /// The free ones that belong to no single row. Given these, a row's own has a known shape, and its mean is
    /// the estimate wanted whatever that is.
    fn shared_estimates(&self) -> impl Iterator<Item = (&'a Parameter, &'a Summary)> + use<'a> {
        self.estimates()
            .skip(self.case.row_parameters_of(self.group))
            .filter(|(parameter, _)| !parameter.fixed)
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

    /// How its k was chosen, if that was left open.
    pub(crate) fn weighing(&self) -> Option<&'a Weighing> {
        self.case.weighings.get(self.group).map(|(_, weighing)| weighing)
    }

    /// Its evidence, in a sweep over k or if k was chosen for it. In a sweep, chains that have not converged
    /// make it untrusted.
    pub fn evidence(&self) -> Option<Evidence> {
        if let Some(weighing) = self.weighing() {
            return weighing.rows.iter().flatten().find(|row| row.components == self.components())?.evidence;
        }
        let evidence = self.finished()?.assessment.as_ref()?.evidence?;
        Some(Evidence { trusted: evidence.trusted && self.status() == Status::Converged, ..evidence })
    }

    /// Its cross-validation, in a sweep over k.
    pub fn loo(&self) -> Option<Loo> {
        Some(self.finished()?.assessment.as_ref()?.loo)
    }

    /// Its evidence under other priors, in a sweep over k.
    pub(super) fn varied(&self) -> &'a [VariedPrior] {
        self.finished().and_then(|finished| finished.assessment.as_ref()).map_or(&[], |it| &it.varied)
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
        let obstacle = self.obstacles().into_iter().next();
        obstacle.or_else(|| self.reason()).or_else(|| self.misfit()).or_else(|| self.modes())
    }

    /// What keeps its chains from converging, as far as the draws show.
    pub(super) fn obstacles(&self) -> Vec<String> {
        if self.status() != Status::Unconverged {
            return Vec::new();
        }
        [self.disagreement(), cause_in_words(self), stall_in_words(self)].into_iter().flatten().collect()
    }

    /// A line for each threshold that is missed, naming the parameters that miss it, worst first.
    pub(crate) fn shortfalls(&self) -> Vec<String> {
        let estimates = self.free_estimates().map(|(parameter, summary)| (parameter.name.as_str(), summary));
        shortfalls(estimates, self.case.plan(self.group).thresholds())
    }

    /// Why it failed or did not converge.
    pub fn reason(&self) -> Option<String> {
        match self.record {
            Ok(finished) if finished.outcome.converged => None,
            Ok(_) => Some([self.shortfalls(), self.obstacles()].concat().join("; ")),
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
    pub(super) fn disagreement(&self) -> Option<String> {
        let disagreement = self.outcome().filter(|outcome| !outcome.converged)?.disagreement.as_ref()?;
        let (parameter, summary) = self.estimates().nth(disagreement.parameter)?;
        // In a funnel the densities would mislead, since the chains that are lower are the right ones.
        let is_funnel = matches!(self.outcome()?.cause, Some(Cause::Funnel { .. }));
        let best = disagreement.camps.iter().map(|camp| camp.log_posterior).fold(f64::MIN, f64::max);
        let describe = |camp: &Camp| {
            let chains = chains_named(camp.chains.iter().map(|chain| chain + 1), 6);
            let density = match best - camp.log_posterior {
                0.0 => format!("{best:.1}"),
                gap => format!("{gap:.1} lower"),
            };
            (camp.mean, if is_funnel { chains } else { format!("{chains} (mean log density {density})") })
        };
        Some(camps::disagreement(&parameter.name, summary.sd.ok()?, disagreement.camps.iter().map(describe)))
    }

    /// Which parameters of a converged fit have an sd above the width of their 95% interval. A normal's is a
    /// quarter of it, so a few far draws decide these means.
    pub(super) fn long_tails(&self) -> Option<String> {
        let has_long_tail = |summary: &Summary| match (summary.quantiles, summary.sd) {
            ([Ok(lower), .., Ok(upper)], Ok(sd)) => sd > upper - lower,
            _ => false,
        };
        let long = self.shared_estimates().filter(|(_, summary)| has_long_tail(summary));
        let names = listed(long.map(|(parameter, _)| &parameter.name), 3);
        (!names.is_empty() && self.status() == Status::Converged)
            .then(|| format!("a long tail decides the mean and sd of {names}, so read the quantiles"))
    }

    /// Where the posterior has several modes, if the chains agree that it has.
    pub(crate) fn modes(&self) -> Option<String> {
        let mut multimodal = self.shared_estimates().filter(|(_, summary)| summary.modes.len() > 1);
        let (parameter, summary) = multimodal.next().filter(|_| self.disagreement().is_none())?;
        let decimals = decimals_for(summary.sd.ok()?, 2);
        let peaks = summary
            .modes
            .iter()
            .map(|mode| format!("{} ({:.0}%)", number(mode.location, decimals), 100.0 * mode.mass));
        let others = listed(multimodal.map(|(parameter, _)| &parameter.name), 3);
        let others = if others.is_empty() { others } else { format!("; see also {others}") };
        let cause = cause_in_words(self).filter(|_| self.status() == Status::Converged);
        let cause = cause.map_or(String::new(), |cause| format!("; {cause}"));
        Some(format!(
            "the posterior has several modes, so its means mislead: {} peaks at {}{others}{cause}",
            parameter.name,
            listed(peaks, 4)
        ))
    }
}
