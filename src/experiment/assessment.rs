//! What one fit of a sweep over k contributes to the comparison, worked out while its draws are at hand.

use super::Case;
use super::record::{Assessment, WIDTHS};
use crate::Result;
use crate::analysis::{Bridge, Evidence, Loo};
use crate::diagnostics::Thresholds;
use crate::engine::sample_draws;
use crate::engine::{Driver, Length, MemorySink, Outcome, Plan, Sink};
use crate::math::random;
use crate::model::Model;
use crate::sampler::Draws;

/// Chains take their streams from 0 upward.
const EVIDENCE_STREAM: u64 = u64::MAX;
/// A refit only has to rank the evidence.
const REFIT: Length = Length::Until { thresholds: Thresholds { rhat: 1.02, ess: 400.0 }, max_draws: 20_000 };

/// A finished fit with its draws.
pub(super) struct Sampled<'a> {
    pub case: &'a Case,
    pub group: usize,
    pub model: &'a Model,
    pub outcome: &'a Outcome,
    pub sink: &'a dyn Sink,
}

impl Sampled<'_> {
    /// About `most` evenly spaced draws, chain after chain.
    pub fn draws(&self, most: usize) -> Result<Draws> {
        let (chains, width) = (self.case.settings.sampler.chains, self.case.parameters().len() + 1);
        sample_draws(self.sink, chains, self.outcome.draws as usize, width, most.next_multiple_of(chains))
    }

    fn evidence(&self) -> Result<Option<(Bridge<'_>, Evidence)>> {
        let (mixture, plan) = (self.model.mixture()?, self.case.plan(self.group));
        let bridge = Bridge::new(mixture, &self.draws(Bridge::draws_wanted(mixture))?, plan.chains);
        Ok(bridge.and_then(|bridge| {
            let evidence = bridge.evidence(&mut random::stream(plan.key, EVIDENCE_STREAM))?;
            Some((bridge, evidence))
        }))
    }

    pub fn assess(&self) -> Result<Assessment> {
        let found = self.evidence()?;
        let reweighted = WIDTHS.map(|width| {
            let (bridge, own) = found.as_ref()?;
            Some(bridge.reweighted(*own, self.case.widened(self.group, self.model, width)?.mixture().ok()?))
        });
        let rows = &self.case.data().groups[self.group].rows;
        let loo = Loo::new(self.model.mixture()?, rows, &self.draws(Loo::draws_wanted(rows))?);
        Ok(Assessment { evidence: found.map(|(_, evidence)| evidence), reweighted, loo })
    }
}

impl Case {
    /// The model under a prior `width` times as wide, unless that prior is too extreme to compute with.
    fn widened(&self, group: usize, model: &Model, width: f64) -> Option<Model> {
        let data = self.data();
        model.resolved().widened(width).build(&data.groups[group].rows, &data.description.columns).ok()
    }

    /// The evidence under a prior `width` times as wide, from a short run of its own.
    pub(super) fn refit(&self, group: usize, width: f64, driver: &Driver) -> Result<Option<Evidence>> {
        let Some(model) = self.widened(group, &self.model(&self.data().groups[group])?, width) else {
            return Ok(None);
        };
        let (kernel, sink) = (model.kernel(self.settings.sampler.moves())?, MemorySink::default());
        let outcome = driver.run(&*kernel, &Plan { length: REFIT, ..self.plan(group) }, &sink)?;
        let sampled = Sampled { case: self, group, model: &model, outcome: &outcome, sink: &sink };
        let found = sampled.evidence()?;
        Ok(found.map(|(_, evidence)| Evidence { trusted: evidence.trusted && outcome.converged, ..evidence }))
    }
}
