//! Slice sampling along a line, by stepping out and shrinking (Neal 2003).

use super::probe::Probe;
use super::target::Factors;
use crate::math::random::{self, Rng};

/// The most widths that an interval may span.
const MOST_STEPS: f64 = 32.0;

/// Draws an offset uniformly from the part of a slice around 0, where `inside` must hold. Returns
/// it with the length of the interval that it came from, which is the last one that `inside` saw.
pub(crate) fn draw(width: f64, rng: &mut Rng, mut inside: impl FnMut(f64) -> bool) -> (f64, f64) {
    let mut left = -width * random::uniform(rng);
    let mut right = left + width;
    // Splitting the steps at random between the sides keeps the move reversible.
    let leftward = (MOST_STEPS * random::uniform(rng)) as usize;
    for (end, step, steps) in
        [(&mut left, -width, leftward), (&mut right, width, MOST_STEPS as usize - 1 - leftward)]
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
            if right - left > width * 1e-30 { left + (right - left) * random::uniform(rng) } else { 0.0 };
        if inside(offset) || offset == 0.0 {
            return (offset, right - left);
        }
        *if offset < 0.0 { &mut left } else { &mut right } = offset;
    }
}

/// Moves one coordinate under a single height. Returns the interval's length.
pub(crate) fn step(
    probe: &mut Probe,
    point: &mut [f64],
    log_density: &mut f64,
    at: usize,
    width: f64,
    rng: &mut Rng,
) -> f64 {
    let (start, height) = (point[at], *log_density + libm::log(random::uniform(rng)));
    let inside = |offset: f64| {
        point[at] = start + offset;
        *log_density = probe.at(point);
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

/// Moves a width towards twice the interval that a step ended with; less so as the steps go by.
pub(crate) fn adapt(width: &mut f64, interval: f64, steps: usize) {
    let ratio = 1.5 * interval / *width;
    let gain = if (0.05..20.0).contains(&ratio) { 2.0 / (2 + steps) as f64 } else { 0.7 };
    *width = (*width * libm::pow(ratio, gain)).clamp(1e-150, 1e150);
}
