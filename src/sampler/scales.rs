//! A first estimate of each coordinate's scale, for a target that has no conditionals.

use super::moves::slice;
use super::point_evaluator::PointEvaluator;
use super::target::Target;
use super::tuning::scales::*;
use super::tuning::slice::WIDTH_IN_SDS;
use crate::math::random::Rng;

/// Slice-samples each coordinate in turn until the widths have settled, and returns them.
pub(super) fn slice_widths(target: &dyn Target, point: &mut [f64], rng: &mut Rng) -> Vec<f64> {
    settle(target, point, vec![1.0; point.len()], rng)
}

/// The standard deviation that a settled width suggests.
pub(super) fn sd(width: f64) -> f64 {
    width / WIDTH_IN_SDS
}

/// As [`slice_widths`], going on from earlier widths.
pub(super) fn settle(
    target: &dyn Target,
    point: &mut [f64],
    mut widths: Vec<f64>,
    rng: &mut Rng,
) -> Vec<f64> {
    let mut evaluator = PointEvaluator::new(target);
    let (mut log_density, mut calm) = (evaluator.at(point), 0);
    for _ in 0..MOST_SWEEPS {
        let (before, level) = (widths.clone(), log_density);
        for (at, width) in widths.iter_mut().enumerate() {
            slice::adapt(width, slice::step(&mut evaluator, point, &mut log_density, at, *width, rng), 1);
        }
        let steady = widths.iter().zip(before).all(|(new, old)| STEADY_RATIOS.contains(&(new / old)));
        calm = if steady && log_density < level + CALM_RISE + point.len() as f64 { calm + 1 } else { 0 };
        if calm == CALM_SWEEPS {
            break;
        }
    }
    widths
}
