//! What one fit of a sweep over k contributes to the comparison, worked out while its draws are at hand.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::problem::{Problem, Sampled};
use crate::analysis::{Bridge, Evidence, Loo};
use crate::diagnostics::Thresholds;
use crate::engine::{Driver, Length, MemorySink, Plan};
use crate::math::random;
use crate::sampler::Draws;
use crate::store::{FitId, Versioned};
use crate::{Error, Result};

/// A choice of k is firm if it survives priors that are this many times as wide as the fit's.
pub(crate) const WIDTHS: [f64; 2] = [10.0, 0.1];
/// Chains take their streams from 0 upward.
const EVIDENCE_STREAM: u64 = u64::MAX;
/// A refit only has to rank the evidence.
const REFIT: Length = Length::Until { thresholds: Thresholds { rhat: 1.02, ess: 400.0 }, max_draws: 20_000 };

/// A fit's evidence and predictive accuracy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Assessment {
    pub evidence: Option<Evidence>,
    /// Under each of [`WIDTHS`], by reweighting the fit's draws.
    pub reweighted: [Option<Evidence>; 2],
    pub loo: Loo,
}

/// The results of [`refit`], by fit and by position in [`WIDTHS`].
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Refits(pub BTreeMap<(FitId, usize), Option<Evidence>>);

impl Versioned for Refits {
    const NAME: &str = "the evidence under other priors";
    const VERSION: u8 = 1;
}

/// About `most` draws of so many parameters and the log posterior, equally many from each chain.
fn whole_draws(sampled: &Sampled, parameters: usize, most: usize) -> Result<Draws> {
    sampled.draws(parameters + 1, most.next_multiple_of(sampled.problem.plan.chains))
}

fn evidence<'a>(sampled: &Sampled<'a>) -> Result<Option<(Bridge<'a>, Evidence)>> {
    let Some(target) = sampled.model.posterior().normalised() else { return Ok(None) };
    let draws = whole_draws(sampled, target.parameters().len(), Bridge::draws_wanted(target))?;
    let plan = &sampled.problem.plan;
    let bridge = Bridge::new(target, &draws, plan.chains);
    Ok(bridge.and_then(|bridge| {
        let evidence = bridge.evidence(&mut random::stream(plan.key, EVIDENCE_STREAM))?;
        Some((bridge, evidence))
    }))
}

pub(crate) fn assess(sampled: &Sampled) -> Result<Assessment> {
    let lacks = || Error::input(format!("this needs a mixture, not a {}", sampled.model.title()));
    let model = sampled.model.posterior().row_model().ok_or_else(lacks)?;
    let found = evidence(sampled)?;
    let reweighted = WIDTHS.map(|width| {
        let (bridge, evidence) = found.as_ref()?;
        Some(bridge.reweighted(*evidence, sampled.problem.widened(width)?.posterior().normalised()?))
    });
    let rows = &sampled.problem.group.rows;
    let loo =
        Loo::new(model, rows, &whole_draws(sampled, model.parameters().len(), Loo::draws_wanted(rows))?);
    Ok(Assessment { evidence: found.map(|(_, evidence)| evidence), reweighted, loo })
}

/// The evidence under a prior `width` times as wide, from a short run under that prior.
pub(crate) fn refit(problem: &Problem, width: f64, driver: &Driver) -> Result<Option<Evidence>> {
    let Some(model) = problem.widened(width) else { return Ok(None) };
    let (kernel, sink) = (model.kernel(problem.moves.clone())?, MemorySink::default());
    let outcome = driver.run(&*kernel, &Plan { length: REFIT, ..problem.plan.clone() }, &sink)?;
    let found = evidence(&Sampled { problem, model: &model, outcome: &outcome, sink: &sink })?;
    Ok(found.map(|(_, evidence)| Evidence { trusted: evidence.trusted && outcome.converged, ..evidence }))
}
