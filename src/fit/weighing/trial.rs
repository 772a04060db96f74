//! One k's short run, and the estimate of its evidence.

use super::Weighed;
use super::tuning::*;
use crate::analysis::{Bridge, Evidence, MassRatio, ShortRun};
use crate::engine::{Driver, MemorySink, Plan, sample_draws};
use crate::fit::assessment::{EVIDENCE_STREAM, varied_priors};
use crate::fit::problem::Problem;
use crate::math::random;
use crate::model::{Model, Normalised, Posterior};
use crate::sampler::{Draws, hides_mass};
use crate::{Error, Result};

const NO_CHANGE: MassRatio = MassRatio { log: 0.0, se: 0.0 };

pub(super) struct Trial {
    pub components: usize,
    model: Model,
    /// Whether the chains run on the model's coarse rows.
    is_coarse: bool,
    sink: MemorySink,
    /// The draws in each chain.
    length: u64,
    draws: Draws,
    /// The exact evidence over that of the posterior that the chains run on.
    correction: MassRatio,
    /// That posterior's evidence over the smaller trial's, and the two lengths that it was found at.
    step: (Option<MassRatio>, [u64; 2]),
    /// Its evidence from a bridge of its own, once that has been tried at this length.
    direct: Option<Option<MassRatio>>,
    /// Its evidence by whichever way has the smaller error, and whether that is the step.
    total: Option<(MassRatio, bool)>,
}

impl Trial {
    /// Makes the first run.
    pub fn new(components: usize, problem: &Problem, driver: &Driver) -> Result<Self> {
        let model = problem.with_spec(&problem.spec_at(components)).model()?;
        if model.posterior().normalised().is_none() || model.posterior().conditionals().is_none() {
            return Err(Error::input(format!("this needs a mixture, not a {}", model.title())));
        }
        let mut trial = Self {
            components,
            is_coarse: model.posterior().coarse().is_some(),
            model,
            sink: MemorySink::default(),
            length: 0,
            draws: Draws::default(),
            correction: NO_CHANGE,
            step: (None, [0; 2]),
            direct: None,
            total: None,
        };
        trial.lengthen(problem, driver)?;
        Ok(trial)
    }

    fn posterior(&self) -> &dyn Posterior {
        self.model.posterior().coarse().filter(|_| self.is_coarse).unwrap_or(self.model.posterior())
    }

    fn normalised(posterior: &dyn Posterior) -> &dyn Normalised {
        posterior.normalised().expect("a trial is of a mixture")
    }

    fn short_run(&self) -> ShortRun<'_> {
        ShortRun::new(Self::normalised(self.posterior()), &self.draws, CHAINS)
    }

    fn sweep_cost(&self) -> f64 {
        let moves = self.posterior().conditionals().expect("a trial is of a mixture");
        moves.sweep_cost() + moves.regrouping_cost(1).unwrap_or(0.0)
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn dimension(&self) -> usize {
        Self::normalised(self.posterior()).dimension()
    }

    pub fn can_grow(&self) -> bool {
        let next = GROWTH * self.length;
        next <= LONGEST && next as f64 * self.sweep_cost() <= LAST_BUDGET
    }

    /// Makes the run longer, or begins it.
    pub fn lengthen(&mut self, problem: &Problem, driver: &Driver) -> Result<()> {
        let first = (FIRST_BUDGET / self.sweep_cost()).clamp(FIRST_LENGTHS[0], FIRST_LENGTHS[1]) as u64;
        self.length = first.max(GROWTH * self.length);
        let plan = Plan { chains: CHAINS, warmup: Some(first / 3), thin: 1, ..problem.plan.clone() };
        let kernel = self.posterior().kernel(&problem.moves)?;
        driver.run_chains(&*kernel, &plan, &self.sink, &Vec::from_iter(0..CHAINS), self.length)?;
        let width = kernel.parameters().len() + 1;
        drop(kernel);
        self.draws = sample_draws(&self.sink, CHAINS, self.length as usize, width, MOST_BRIDGED)?;
        (self.direct, self.correction) = (None, NO_CHANGE);
        if self.is_coarse {
            self.correction = self.short_run().correction(Self::normalised(self.model.posterior()));
            let rng = &mut random::stream(problem.plan.key, EVIDENCE_STREAM);
            let hides = |exact| hides_mass(exact, &self.short_run().last_point(), rng);
            if !(0.0..COARSE_ERROR).contains(&self.correction.se)
                || self.model.posterior().conditionals().is_some_and(hides)
            {
                (self.is_coarse, self.sink, self.length, self.step.1) =
                    (false, MemorySink::default(), 0, [0; 2]);
                return self.lengthen(problem, driver);
            }
        }
        Ok(())
    }

    /// Brings the estimate up to date with this run and the `smaller` one.
    pub fn estimate(&mut self, smaller: Option<&Self>, problem: &Problem) {
        let rng = || random::stream(problem.plan.key, EVIDENCE_STREAM);
        // More draws of the smaller than of this one would add little.
        let lengths = smaller.map_or([0; 2], |smaller| [smaller.length.min(self.length), self.length]);
        if let Some(smaller) = smaller.filter(|_| self.step.1 != lengths) {
            let theirs = ShortRun::new(
                Self::normalised(smaller.posterior()),
                &smaller.draws.thinned(self.draws.len()),
                CHAINS,
            );
            let step = self.short_run().over(&theirs, &mut rng());
            self.step = (step.filter(|step| step.se < USELESS_ERROR), lengths);
        }
        let is_poor = self.step.0.is_none_or(|step| step.se > POOR_ERROR);
        let by_step = self
            .step
            .0
            .zip(smaller.and_then(|smaller| smaller.total))
            .map(|(step, (base, _))| base.and(step));
        if self.direct.is_none() && (is_poor || by_step.is_none() || self.dimension() <= FEW_COORDINATES) {
            let bridge = Bridge::new(Self::normalised(self.posterior()), &self.draws, CHAINS);
            let found = bridge.and_then(|bridge| bridge.evidence(&mut rng()));
            self.direct =
                Some(found.map(|found| MassRatio { log: found.log_marginal_likelihood, se: found.se }));
        }
        let ways = [(self.direct.flatten(), false), (by_step, true)];
        let found = ways.into_iter().filter_map(|(total, is_step)| Some((total?, is_step)));
        self.total = found.min_by(|a, b| a.0.se.total_cmp(&b.0.se));
    }

    /// Whether its estimate is the smaller trial's and a step.
    pub fn rests_on_smaller(&self) -> bool {
        self.total.is_some_and(|(_, is_step)| is_step)
    }

    /// The standard error of what its own bridge adds to its estimate.
    pub fn own_error(&self) -> f64 {
        let own = if self.rests_on_smaller() { self.step.0 } else { self.direct.flatten() };
        own.map_or(f64::INFINITY, |own| own.se)
    }

    pub fn evidence(&self) -> Option<Evidence> {
        let MassRatio { log, se } = self.total?.0.and(self.correction);
        Some(Evidence { log_marginal_likelihood: log, se, trusted: se < TRUSTED_ERROR })
    }

    /// The mean over its draws.
    pub fn log_likelihood(&self) -> Option<f64> {
        Some(self.short_run().log_likelihood(self.model.posterior().normalised()?))
    }

    pub fn weighed(&self, problem: &Problem) -> Weighed {
        let (spec, run, evidence) = (problem.spec_at(self.components), self.short_run(), self.evidence());
        let reweighting = evidence.map(|evidence| run.reweighting(evidence));
        let varied =
            varied_priors(&problem.with_spec(&spec), &self.model, |other| Some(reweighting.as_ref()?(other)));
        Weighed { components: self.components, evidence, varied }
    }
}
