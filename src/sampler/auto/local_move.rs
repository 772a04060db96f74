//! The move that starts from the present point: the model's Gibbs sweep, or else a sweep of slice steps.

use crate::math::linear::Matrix;
use crate::math::random::Rng;
use crate::sampler::moves::interweave;
use crate::sampler::path::Sweeper;
use crate::sampler::target::{Conditionals, Target, Transition};
use crate::sampler::tuning::slice::POINTS_PER_STEP;
use crate::sampler::tuning::split_merge;

#[derive(Clone, Copy)]
pub(super) struct LocalMove<'a> {
    pub target: &'a dyn Target,
    pub conditionals: Option<&'a dyn Conditionals>,
    /// The Cholesky factor of the target's covariance, which slice sweeps need.
    pub root: Option<&'a Matrix>,
    /// Whether a split-merge move follows every sweep.
    pub with_split_merge: bool,
}

impl Sweeper for LocalMove<'_> {
    fn sweep_once(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        match (self.conditionals, self.root) {
            (Some(conditionals), _) => {
                let log_density = conditionals.sweep(point, rng);
                if self.with_split_merge {
                    self.split_merge(point, rng);
                }
                log_density
            }
            (None, Some(root)) => interweave::sweep(self.target, root, point, rng),
            (None, None) => unreachable!("a mode is climbed before the first step"),
        }
    }
}

impl LocalMove<'_> {
    /// Nominal nanoseconds for a sweep, with the split-merge move that may follow it.
    pub fn cost(&self) -> f64 {
        let steps = self.target.dimension() + self.target.hyperparameters().len();
        let slices = POINTS_PER_STEP * steps as f64 * self.target.lone_cost();
        self.conditionals.map_or(slices, Conditionals::sweep_cost)
            + if self.with_split_merge { self.split_merge_cost() } else { 0.0 }
    }

    pub fn split_merge_cost(&self) -> f64 {
        let step_cost = self.conditionals.map_or(1.0, Conditionals::split_merge_cost);
        (split_merge::STEPS + 1) as f64 * step_cost + split_merge::OVERHEAD
    }

    pub fn split_merge(&self, point: &mut [f64], rng: &mut Rng) -> Transition {
        self.conditionals.map_or(Transition::Idle, |model| model.split_merge(point, split_merge::STEPS, rng))
    }
}
