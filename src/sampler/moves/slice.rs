//! Slice sampling along a line, by stepping out and shrinking (Neal 2003).
//!
//! A height is drawn uniformly below the density at the present point. The next point is drawn uniformly
//! from an interval around it, and the first one whose density reaches the height is accepted.

use rand::RngExt;

use crate::math::linear::{Matrix, dot};
use crate::math::random::{self, Rng};
use crate::sampler::point_evaluator::PointEvaluator;
use crate::sampler::target::{Factors, Target};
use crate::sampler::tuning::slice::*;

/// Draws an offset uniformly from a slice that contains 0, where `inside` says which offsets are in it.
///
/// Returns the offset, and the length of the interval that it was drawn from. The last call of `inside`
/// is at that offset.
pub(crate) fn draw(width: f64, rng: &mut Rng, mut inside: impl FnMut(f64) -> bool) -> (f64, f64) {
    let mut left = -width * random::uniform(rng);
    let mut right = left + width;
    // Splitting the steps at random between the sides keeps the move reversible.
    let leftward = (MOST_WIDTHS * random::uniform(rng)) as usize;
    for (end, step, steps) in
        [(&mut left, -width, leftward), (&mut right, width, MOST_WIDTHS as usize - 1 - leftward)]
    {
        for _ in 0..steps {
            if !inside(*end) {
                break;
            }
            *end += step;
        }
    }
    loop {
        // Rounding can leave the slice with no other point, so a collapsed interval stays put.
        let offset =
            if right - left > width * COLLAPSED { left + (right - left) * random::uniform(rng) } else { 0.0 };
        if inside(offset) || offset == 0.0 {
            return (offset, right - left);
        }
        *if offset < 0.0 { &mut left } else { &mut right } = offset;
    }
}

/// The next value of a number whose distribution has this log density and about this sd.
pub(crate) fn scalar(start: f64, sd: f64, log_density: impl Fn(f64) -> f64, rng: &mut Rng) -> f64 {
    let height = log_density(start) + libm::log(random::uniform(rng));
    start + draw(WIDTH_IN_SDS * sd, rng, |offset| log_density(start + offset) >= height).0
}

/// Moves one coordinate under a single height. Returns the interval's length.
pub(crate) fn step(
    evaluator: &mut PointEvaluator,
    point: &mut [f64],
    log_density: &mut f64,
    at: usize,
    width: f64,
    rng: &mut Rng,
) -> f64 {
    let (start, height) = (point[at], *log_density + libm::log(random::uniform(rng)));
    let inside = |offset: f64| {
        point[at] = start + offset;
        *log_density = evaluator.at(point);
        *log_density >= height
    };
    draw(width, rng, inside).1
}

/// Moves one coordinate under a height for each factor: ωᵢ ~ U(0, fᵢ(x)), then x uniform where
/// every fᵢ(x) ≥ ωᵢ (Azhdari, Jafarpanahi and Beitollahi 2014, section 2).
pub(crate) fn product_step(
    factors: &dyn Factors,
    point: &mut [f64],
    at: usize,
    width: f64,
    rng: &mut Rng,
) -> f64 {
    let (start, mut heights, mut values) = (point[at], Vec::new(), Vec::new());
    factors.log_factors(point, at, &mut heights);
    heights.iter_mut().for_each(|height| *height += libm::log(random::uniform(rng)));
    let inside = |offset: f64| {
        point[at] = start + offset;
        values.clear();
        factors.log_factors(point, at, &mut values);
        values.iter().zip(&heights).all(|(value, height)| value >= height)
    };
    draw(width, rng, inside).1
}

/// One step along each axis, given the Cholesky factor of the target's covariance. Returns the log
/// density from before the sweep.
///
/// Half of the sweeps follow the coordinates, which suits skewed ones. The rest follow the factor's
/// columns, which suits correlated ones.
pub(crate) fn sweep(target: &dyn Target, root: &Matrix, point: &mut [f64], rng: &mut Rng) -> f64 {
    let (mut evaluator, whitened) = (PointEvaluator::new(target), rng.random());
    let before = evaluator.at(point);
    let mut log_density = before;
    for axis in 0..point.len() {
        if whitened {
            let (start, height) = (point.to_vec(), log_density + libm::log(random::uniform(rng)));
            draw(WIDTH_IN_SDS, rng, |offset| {
                (axis..start.len()).for_each(|at| point[at] = start[at] + offset * root[(at, axis)]);
                log_density = evaluator.at(point);
                log_density >= height
            });
        } else {
            let width = WIDTH_IN_SDS * dot(root.row(axis), root.row(axis)).sqrt();
            step(&mut evaluator, point, &mut log_density, axis, width, rng);
        }
    }
    before
}

/// Moves a width towards [`WIDTH_PER_INTERVAL`] times the interval that a step ended with. Unless the
/// two are far apart, it moves less as the steps go by.
pub(crate) fn adapt(width: &mut f64, interval: f64, steps: usize) {
    let ratio = WIDTH_PER_INTERVAL * interval / *width;
    let gain = if NOISY_RATIOS.contains(&ratio) { 2.0 / (2 + steps) as f64 } else { FAST_GAIN };
    *width = (*width * libm::pow(ratio, gain)).clamp(NARROWEST, WIDEST);
}
