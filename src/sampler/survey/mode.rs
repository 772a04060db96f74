//! A region that holds mass: the t distribution that fits it, and its mass by importance sampling.
//!
//! Laplace's estimate is as high as a mode is, and means nothing in a funnel's neck or against a wall.
//! Importance sampling is unbiased, so by Markov's inequality it seldom finds much mass where there is little.

use serde::{Deserialize, Serialize};

use super::atlas::Lead;
use super::line::Peak;
use crate::math::linear::{Matrix, dot};
use crate::math::logs::log_sum_exp;
use crate::math::packed::{Lanes, Packed, flat};
use crate::math::random::{self, Rng};
use crate::sampler::laplace::Laplace;
use crate::sampler::moves::independence::Independence;
use crate::sampler::moves::interweave;
use crate::sampler::proposal::{Part, Proposal};
use crate::sampler::target::Target;
use crate::sampler::tuning::adaptation::EM_STEPS;
use crate::sampler::tuning::modes::SAME_MODE;
use crate::sampler::tuning::slice::{NARROWEST, POINTS_PER_STEP, WIDEST, WIDTH_IN_SDS};
use crate::sampler::tuning::survey::*;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mode {
    /// Its top, or else a typical point,
    pub point: Vec<f64>,
    /// and the log density there.
    pub height: f64,
    pub is_top: bool,
    pub log_mass: f64,
    pub is_scanned: bool,
    /// It has one part.
    shape: Proposal,
}

impl Mode {
    /// The mode that a climb ended on.
    pub fn at_top(target: &dyn Target, top: Laplace, rng: &mut Rng) -> Self {
        let point = top.shape.centre.clone();
        let shape = Proposal::new(vec![Part { weight: 1.0, ..top.shape }], DEGREES_OF_FREEDOM);
        Self::weighed(target, point, shape, true, rng)
    }

    /// The region that a run of sweeps from `point` visits, where `sds` are rough scales.
    pub fn of_run(target: &dyn Target, mut point: Vec<f64>, sds: &[f64], rng: &mut Rng) -> Self {
        let first = Part { weight: 1.0, centre: point.clone(), root: Matrix::diagonal(sds) };
        let mut visited = Packed::new(0, point.len());
        for _ in 0..run_length(point.len()) {
            interweave::sweep(target, &first.root, &mut point, rng);
            visited.push(&point);
        }
        let weights = vec![Lanes::splat(1.0); visited.packs()];
        let refit = |shape: Proposal, _| shape.refit(&visited, &weights, DEGREES_OF_FREEDOM);
        let shape = (0..EM_STEPS).fold(Proposal::new(vec![first], DEGREES_OF_FREEDOM), refit);
        Self::weighed(target, point, shape, false, rng)
    }

    /// Nominal nanoseconds for [`Mode::of_run`].
    pub fn run_cost(target: &dyn Target) -> f64 {
        let d = target.dimension();
        (run_length(d) * d) as f64 * POINTS_PER_STEP * target.lone_cost()
    }

    fn weighed(target: &dyn Target, point: Vec<f64>, shape: Proposal, is_top: bool, rng: &mut Rng) -> Self {
        let log_weights = importance_sample(target, &shape, rng).1;
        let log_mass = log_sum_exp(log_weights.iter().copied()) - libm::log(log_weights.len() as f64);
        let height = target.log_density_at(&point);
        Self { point, height, is_top, log_mass: log_mass.max(f64::MIN), is_scanned: false, shape }
    }

    pub fn part(&self) -> &Part {
        &self.shape.parts()[0]
    }

    /// Each coordinate's standard deviation, roughly.
    pub fn scales(&self) -> Vec<f64> {
        let root = &self.part().root;
        (0..root.size()).map(|at| dot(root.row(at), root.row(at)).sqrt()).collect()
    }

    /// A point's squared distance, in standard deviations.
    pub fn distance(&self, point: &[f64]) -> f64 {
        self.shape.distance(0, point)
    }

    /// Whether a point is at this top. A spike within it is higher, and a slab beneath it lower.
    pub fn is_at(&self, point: &[f64], log_density: f64) -> bool {
        self.is_top && (log_density - self.height).abs() < SAME_MODE && self.distance(point) < SAME_MODE
    }

    /// Whether this mode's mass, spread by its shape, explains the density at a point.
    pub fn accounts_for(&self, point: &[f64], log_density: f64) -> bool {
        let (points, mut log_weight) = (Packed::from_rows(point.len(), [point]), Vec::new());
        self.shape.log_weights(
            &points,
            &[Lanes::splat(log_density)],
            &mut Packed::default(),
            &mut log_weight,
        );
        flat(&log_weight)[0] < self.log_mass + unexplained(point.len())
    }

    /// A point of the mode, by importance resampling (Rubin 1988).
    pub fn draw(&self, target: &dyn Target, rng: &mut Rng) -> Vec<f64> {
        let (points, log_weights) = importance_sample(target, &self.shape, rng);
        let total = log_sum_exp(log_weights.iter().copied());
        if !total.is_finite() {
            return self.point.clone();
        }
        let weights: Vec<f64> = log_weights.iter().map(|log_weight| libm::exp(log_weight - total)).collect();
        points.row(random::categorical(&weights, rng)).collect()
    }

    /// A lead at a point that was reached from this mode. Its widths start as this mode's, since a wide first
    /// step could leave the lead's own hill.
    pub fn lead_at(&self, Peak { point, log_density }: Peak) -> Lead {
        let root = &self.part().root;
        let width = |at: usize| (WIDTH_IN_SDS * root[(at, at)]).clamp(NARROWEST, WIDEST);
        Lead { widths: (0..point.len()).map(width).collect(), point, log_density }
    }
}

/// Points drawn from a shape, with their log importance weights.
fn importance_sample(target: &dyn Target, shape: &Proposal, rng: &mut Rng) -> (Packed, Vec<f64>) {
    let mut scored = Independence::default();
    shape.draw(WEIGHING_POINTS, &mut scored.batch, rng);
    scored.score(target, shape);
    let usable = |&log_weight: &f64| if log_weight.is_finite() { log_weight } else { f64::NEG_INFINITY };
    let log_weights = flat(&scored.log_weights)[..WEIGHING_POINTS].iter().map(usable).collect();
    (scored.batch.points, log_weights)
}
