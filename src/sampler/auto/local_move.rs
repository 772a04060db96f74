//! The move that starts from the present point: the model's Gibbs sweep and whichever of its other moves follow
//! that, or else a sweep of slice steps.

use serde::{Deserialize, Serialize};

use crate::math::linear::Matrix;
use crate::math::random::{self, Rng};
use crate::sampler::moves::interweave;
use crate::sampler::path::Sweeper;
use crate::sampler::target::{Conditionals, Target, Transition};
use crate::sampler::tuning::slice::POINTS_PER_STEP;
use crate::sampler::tuning::split_merge;
use crate::sampler::{accepts, coarse};

/// What the pilot run chooses about a model's moves.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Choices {
    /// Whether split-merge moves follow every sweep.
    pub with_split_merge: bool,
    /// The steps of a regrouping that does, if one does.
    pub regrouping: Option<usize>,
    /// Whether the model's coarse approximation has proved too far off to use.
    pub without_coarse: bool,
}

#[derive(Clone, Copy)]
pub(super) struct LocalMove<'a> {
    pub target: &'a dyn Target,
    pub conditionals: Option<&'a dyn Conditionals>,
    /// The Cholesky factor of the target's covariance, which slice sweeps need.
    pub root: Option<&'a Matrix>,
    pub with_split_merge: bool,
    pub regrouping: Option<usize>,
    pub coarse: Option<&'a dyn Conditionals>,
}

impl Sweeper for LocalMove<'_> {
    fn sweep_once(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        match (self.conditionals, self.root) {
            (Some(conditionals), _) => {
                let log_density = conditionals.sweep(point, rng);
                if self.with_split_merge {
                    self.split_merge(point, rng);
                }
                if let Some(steps) = self.regrouping {
                    conditionals.regroup(point, steps, rng);
                }
                log_density
            }
            (None, Some(root)) => interweave::sweep(self.target, root, point, rng),
            (None, None) => unreachable!("a mode is climbed before the first step"),
        }
    }
}

fn one_split_merge_cost(model: &dyn Conditionals) -> f64 {
    (split_merge::STEPS + 1) as f64 * model.split_merge_cost() + split_merge::OVERHEAD
}

impl LocalMove<'_> {
    /// The same with other choices.
    pub fn choosing(self, Choices { with_split_merge, regrouping, without_coarse }: Choices) -> Self {
        let coarse = self.conditionals.and_then(Conditionals::coarse).filter(|_| !without_coarse);
        Self { with_split_merge, regrouping, coarse, ..self }
    }

    /// The same moves on the coarse approximation, if there is one. Tuning uses these.
    pub fn on_coarse(self) -> Self {
        self.coarse.map_or(self, |coarse| Self {
            target: coarse,
            conditionals: Some(coarse),
            coarse: None,
            ..self
        })
    }

    /// Nominal nanoseconds for a sweep, with the moves that follow it.
    pub fn cost(&self) -> f64 {
        let steps = self.target.dimension() + self.target.hyperparameters().len();
        let slices = POINTS_PER_STEP * steps as f64 * self.target.lone_cost();
        self.conditionals.map_or(slices, Conditionals::sweep_cost)
            + if self.with_split_merge { self.split_merge_cost() } else { 0.0 }
            + self.regrouping.and_then(|steps| self.conditionals?.regrouping_cost(steps)).unwrap_or(0.0)
    }

    /// The cost of [`Self::regroup`], if the model has that.
    pub fn regrouping_cost(&self) -> Option<f64> {
        self.conditionals?.regrouping_cost(split_merge::REGROUPING_STEPS)
    }

    /// The model that split-merge moves run on, and how many make a series: as many as cost about one sweep.
    fn series(&self) -> Option<(&dyn Conditionals, usize)> {
        let (sweep, model) = (self.conditionals?.sweep_cost(), self.coarse.or(self.conditionals)?);
        let length = split_merge::SWEEPS_PER_SERIES * sweep / one_split_merge_cost(model);
        Some((model, length.clamp(1.0, split_merge::LONGEST_SERIES) as usize))
    }

    pub fn split_merge_cost(&self) -> f64 {
        let series = self.series().map(|(model, length)| length as f64 * one_split_merge_cost(model));
        series.unwrap_or(f64::INFINITY) + self.coarse.map_or(0.0, |_| 2.0 * self.target.cost())
    }

    /// A series of split-merge moves. On the coarse approximation it is a proposal, and the ratio of the two
    /// densities decides (Liu 2001, section 9.4.3).
    pub fn split_merge(&self, point: &mut [f64], rng: &mut Rng) -> Transition {
        let Some((model, length)) = self.series() else { return Transition::Idle };
        let start = point.to_vec();
        let furthest = (0..length).map(|_| model.split_merge(point, split_merge::STEPS, rng)).max();
        let furthest = furthest.unwrap_or(Transition::Idle);
        if furthest > Transition::Stayed
            && let Some([before, after]) = self
                .coarse
                .and(self.conditionals)
                .and_then(|model| coarse::errors(model, &[&start[..], point]))
                .as_deref()
            && !accepts(after - before, random::uniform(rng))
        {
            point.copy_from_slice(&start);
            return Transition::Stayed;
        }
        furthest
    }

    /// A regrouping, if the model has one.
    pub fn regroup(&self, point: &mut [f64], rng: &mut Rng) -> Transition {
        self.conditionals
            .map_or(Transition::Idle, |model| model.regroup(point, split_merge::REGROUPING_STEPS, rng))
    }
}
