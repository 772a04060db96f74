//! The move that follows the state: the model's sweep, or else slice steps.

use super::slices;
use crate::math::linear::Matrix;
use crate::math::random::Rng;
use crate::sampler::path::Sweeper;
use crate::sampler::target::{Conditionals, Target, Transition};

/// With the chain's own state, a leap's proposals fill one pack.
const LEAP_STEPS: usize = 7;

#[derive(Clone, Copy)]
pub(super) struct Local<'a> {
    pub target: &'a dyn Target,
    pub conditionals: Option<&'a dyn Conditionals>,
    pub root: Option<&'a Matrix>,
    pub leaping: bool,
}

impl Sweeper for Local<'_> {
    fn sweep_once(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        match (self.conditionals, self.root) {
            (Some(conditionals), _) => {
                let log_density = conditionals.sweep(point, rng);
                if self.leaping {
                    self.split_merge(point, rng);
                }
                log_density
            }
            (None, Some(root)) => slices::sweep(self.target, root, point, rng),
            (None, None) => unreachable!("a mode is climbed before the first step"),
        }
    }
}

impl Local<'_> {
    pub fn cost(&self) -> f64 {
        self.conditionals.map_or(
            slices::POINTS_PER_STEP * self.target.dimension() as f64 * (self.target.cost() + 100.0),
            Conditionals::sweep_cost,
        ) + if self.leaping { self.leap_cost() } else { 0.0 }
    }

    pub fn leap_cost(&self) -> f64 {
        (LEAP_STEPS + 1) as f64 * self.conditionals.map_or(1.0, Conditionals::split_merge_cost) + 300.0
    }

    pub fn split_merge(&self, point: &mut [f64], rng: &mut Rng) -> Transition {
        self.conditionals
            .map_or(Transition::Idle, |conditionals| conditionals.split_merge(point, LEAP_STEPS, rng))
    }
}
