//! What one fit of a sweep over k contributes to the comparison, worked out while its draws are at hand.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::first_layout;
use super::problem::{Problem, Sampled};
use super::variation::{Variation, Width};
use crate::analysis::{Bridge, Evidence, Loo};
use crate::diagnostics::Thresholds;
use crate::engine::{Activity, Driver, Length, MemorySink, Plan};
use crate::math::random;
use crate::model::{Model, Normalised};
use crate::sampler::Draws;
use crate::store::{FitId, Versioned};
use crate::{Error, Result};

/// Chains take their streams from 0 upward.
pub(super) const EVIDENCE_STREAM: u64 = u64::MAX;
/// An untrusted estimate is made again from this many times the draws, if the fit has more,
const MORE_DRAWS: usize = 4;
/// and if they come to at most this many numbers: 256 MB.
const MOST_NUMBERS: usize = 1 << 25;
/// A refit only has to rank the evidence.
const REFIT: Length = Length::Until { thresholds: Thresholds { rhat: 1.05, ess: 120.0 }, max_draws: 20_000 };

/// A fit's evidence and predictive accuracy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Assessment {
    pub evidence: Option<Evidence>,
    /// The priors that the choice of k depends on, the location's first.
    pub varied: Vec<VariedPrior>,
    pub loo: Loo,
}

/// The evidence with one prior changed, by reweighting the fit's draws.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct VariedPrior {
    pub name: String,
    /// For each of [`Width::BOTH`].
    pub reweighted: [Option<Evidence>; 2],
}

/// The results of [`refit`].
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Refits(pub BTreeMap<(FitId, Variation), Option<Evidence>>);

impl Versioned for Refits {
    const NAME: &str = "the evidence under other priors";
    const VERSION: u8 = 2;

    fn upgrade(version: u8, body: &[u8]) -> Option<Self> {
        (version == 1).then(|| first_layout::refits(body))?
    }
}

/// About `most` draws of so many parameters and the log posterior, equally many from each chain.
fn whole_draws(sampled: &Sampled, parameters: usize, most: usize) -> Result<Draws> {
    sampled.draws(parameters + 1, most.next_multiple_of(sampled.problem.plan.chains))
}

fn evidence<'a>(sampled: &Sampled<'a>) -> Result<Option<(Bridge<'a>, Evidence)>> {
    let Some(target) = sampled.model.posterior().normalised() else { return Ok(None) };
    let (plan, parameters) = (&sampled.problem.plan, target.parameters().len());
    let most = (plan.chains * sampled.outcome.draws as usize).min(MOST_NUMBERS / (parameters + 1));
    let mut wanted = Bridge::draws_wanted(target);
    loop {
        let bridge = Bridge::new(target, &whole_draws(sampled, parameters, wanted)?, plan.chains);
        let found = bridge.and_then(|bridge| {
            let evidence = bridge.evidence(&mut random::stream(plan.key, EVIDENCE_STREAM))?;
            Some((bridge, evidence))
        });
        if wanted >= most || !sampled.outcome.converged || found.as_ref().is_none_or(|(_, it)| it.trusted) {
            return Ok(found);
        }
        wanted = most.min(MORE_DRAWS * wanted);
    }
}

/// Each of the model's varied priors, with the evidence that `reweighted` finds for its changed posteriors.
pub(super) fn varied_priors(
    problem: &Problem,
    model: &Model,
    reweighted: impl Fn(&dyn Normalised) -> Option<Evidence>,
) -> Vec<VariedPrior> {
    let under = |variation| reweighted(problem.varied(variation)?.posterior().normalised()?);
    let vary = |(prior, name)| VariedPrior {
        name,
        reweighted: Width::BOTH.map(|width| under(Variation { prior, width })),
    };
    model.varied_priors().into_iter().enumerate().map(vary).collect()
}

pub(crate) fn assess(sampled: &Sampled) -> Result<Assessment> {
    let lacks = || Error::input(format!("this needs a mixture, not a {}", sampled.model.title()));
    let model = sampled.model.posterior().row_model().ok_or_else(lacks)?;
    let found = evidence(sampled)?;
    let reweighted =
        |other: &dyn Normalised| found.as_ref().map(|(bridge, base)| bridge.reweighted(*base, other));
    let varied = varied_priors(sampled.problem, sampled.model, reweighted);
    let rows = &sampled.problem.group.rows;
    let loo =
        Loo::new(model, rows, &whole_draws(sampled, model.parameters().len(), Loo::draws_wanted(rows))?);
    Ok(Assessment { evidence: found.map(|(_, evidence)| evidence), varied, loo })
}

/// The evidence with one prior changed, from a short run under that prior.
pub(crate) fn refit(problem: &Problem, variation: Variation, driver: &Driver) -> Result<Option<Evidence>> {
    let _doing = driver.doing(Activity::Refitting);
    let Some(model) = problem.varied(variation) else { return Ok(None) };
    let (kernel, sink) = (model.kernel(problem.moves.clone())?, MemorySink::default());
    let outcome = driver.run(&*kernel, &Plan { length: REFIT, ..problem.plan.clone() }, &sink)?;
    let found = evidence(&Sampled { problem, model: &model, outcome: &outcome, sink: &sink })?;
    Ok(found.map(|(_, evidence)| Evidence { trusted: evidence.trusted && outcome.converged, ..evidence }))
}
