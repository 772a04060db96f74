//! One k's short run, and the estimate of its evidence.

use super::Weighed;
use super::tuning::*;
use crate::analysis::{Bridge, Evidence, MassRatio, ShortRun, Step};
use crate::engine::{Driver, MemorySink, Plan, sample_draws};
use crate::fit::assessment::{EVIDENCE_STREAM, varied_priors};
use crate::fit::problem::Problem;
use crate::math::random::{self, Rng};
use crate::model::{Model, Normalised, Posterior};
use crate::sampler::{Draws, hides_mass};
use crate::{Error, Result};

const NO_CHANGE: MassRatio = MassRatio { log: 0.0, se: 0.0 };

/// What an estimate of the evidence comes from.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    OwnBridge,
    /// The estimate for k − 1, and the bridge to it.
    Step,
    /// The least that the estimate for k − 1 allows. The trial's own chains have missed a mode.
    BoundBySmaller,
    /// The same for k + 1.
    BoundByLarger,
}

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
    /// The mean log likelihood of its draws.
    pub log_likelihood: f64,
    /// That posterior's evidence against the smaller trial's,
    step: Step,
    /// and the two runs' lengths and whether they were coarse, when that was found.
    stepped: [(u64, bool); 2],
    /// The least evidence that the larger trial allows it.
    pub least: Option<MassRatio>,
    /// Its evidence from a bridge of its own, once that has been tried at this length.
    direct: Option<Option<MassRatio>>,
    /// Its evidence by whichever way has the smaller error, unless a neighbour shows it to be too low.
    total: Option<(MassRatio, Basis)>,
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
            log_likelihood: 0.0,
            step: Step::default(),
            stepped: Default::default(),
            least: None,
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
        let warmup = (first < FIRST_LENGTHS[1] as u64).then_some(first / 3);
        let plan = Plan { chains: CHAINS, warmup, thin: 1, ..problem.plan.clone() };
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
                (self.is_coarse, self.sink, self.length) = (false, MemorySink::default(), 0);
                return self.lengthen(problem, driver);
            }
        }
        self.log_likelihood = self.short_run().log_likelihood(Self::normalised(self.model.posterior()));
        Ok(())
    }

    fn update_step(&mut self, smaller: &Self, rng: &mut Rng) {
        // More draws of the smaller than of this one would add little.
        let runs = [(smaller.length.min(self.length), smaller.is_coarse), (self.length, self.is_coarse)];
        if std::mem::replace(&mut self.stepped, runs) == runs {
            return;
        }
        let theirs = smaller.draws.thinned(self.draws.len());
        let theirs = ShortRun::new(Self::normalised(smaller.posterior()), &theirs, CHAINS);
        self.step = self.short_run().over(&theirs, rng).unwrap_or_default();
        // Runs in different modes can have like weights, since a spare component costs either about the same.
        let added = (self.dimension() - smaller.dimension()) as f64;
        let are_alike = (self.log_likelihood - smaller.log_likelihood).abs() < LIKE_FITS + added;
        self.step.bridged.take_if(|step| step.se > USELESS_ERROR || !are_alike);
    }

    /// Brings the estimate up to date with this run and the `smaller` one.
    pub fn estimate(&mut self, smaller: Option<&Self>, problem: &Problem) {
        let rng = || random::stream(problem.plan.key, EVIDENCE_STREAM);
        smaller.into_iter().for_each(|smaller| self.update_step(smaller, &mut rng()));
        let base =
            smaller.and_then(|smaller| smaller.total).filter(|(_, basis)| *basis != Basis::BoundByLarger);
        let from_base = |step: Option<MassRatio>| Some(base?.0.and(step?));
        let (by_step, by_smaller) = (from_base(self.step.bridged), from_base(self.step.least_up));
        let is_poor = by_step.and(self.step.bridged).is_none_or(|step| step.se > POOR_ERROR);
        if self.direct.is_none() && (is_poor || self.dimension() <= FEW_COORDINATES) {
            let bridge = Bridge::new(Self::normalised(self.posterior()), &self.draws, CHAINS);
            let found = bridge.and_then(|bridge| bridge.evidence(&mut rng()));
            self.direct =
                Some(found.map(|found| MassRatio { log: found.log_marginal_likelihood, se: found.se }));
        }
        let found = |ways: [(Option<MassRatio>, Basis); 2]| {
            ways.into_iter().filter_map(|(total, basis)| Some((total?, basis)))
        };
        let own = found([(self.direct.flatten(), Basis::OwnBridge), (by_step, Basis::Step)])
            .min_by(|a, b| a.0.se.total_cmp(&b.0.se));
        let bound = found([(by_smaller, Basis::BoundBySmaller), (self.least, Basis::BoundByLarger)])
            .filter(|(bound, _)| {
                own.is_none_or(|(own, _)| bound.log - REACH * bound.se > own.log + CONTRADICTION)
            })
            .max_by(|a, b| a.0.log.total_cmp(&b.0.log));
        self.total = bound
            .map(|(bound, basis)| (MassRatio { se: bound.se.max(TRUSTED_ERROR), ..bound }, basis))
            .or(own);
    }

    /// The least evidence that it allows the smaller trial, unless its own comes from that one.
    pub fn least_for_smaller(&self) -> Option<MassRatio> {
        Some(self.total.filter(|_| !self.rests_on_smaller())?.0.and(self.step.least_down?))
    }

    pub fn rests_on_smaller(&self) -> bool {
        matches!(self.total, Some((_, Basis::Step | Basis::BoundBySmaller)))
    }

    /// The standard error of what its own bridge adds to its estimate.
    pub fn own_error(&self) -> f64 {
        match self.total {
            Some((total, Basis::OwnBridge)) => total.se,
            Some((_, Basis::Step)) => self.step.bridged.map_or(f64::INFINITY, |step| step.se),
            Some(_) => TRUSTED_ERROR,
            None => f64::INFINITY,
        }
    }

    pub fn evidence(&self) -> Option<Evidence> {
        let MassRatio { log, se } = self.total?.0.and(self.correction);
        Some(Evidence { log_marginal_likelihood: log, se, trusted: se < TRUSTED_ERROR })
    }

    pub fn weighed(&self, problem: &Problem) -> Weighed {
        let (spec, run, evidence) = (problem.spec_at(self.components), self.short_run(), self.evidence());
        let reweighting = evidence.map(|evidence| run.reweighting(evidence));
        let varied =
            varied_priors(&problem.with_spec(&spec), &self.model, |other| Some(reweighting.as_ref()?(other)));
        Weighed { components: self.components, evidence, varied }
    }
}
