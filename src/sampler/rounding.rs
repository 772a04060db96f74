//! Looks for what rounding can make of a density: walls where it drops straight to zero, and false peaks.

use super::laplace::{log_densities, shifted};
use super::propriety::place;
use super::target::Target;
use super::tuning::rounding::*;
use crate::math::packed::Packed;
use crate::{Error, Result};

/// Shows the target each wall that draws near `point` would press against, given the slice `widths` there.
pub(super) fn check_walls(target: &dyn Target, point: &[f64], widths: &[f64]) -> Result<()> {
    let level = target.log_density_at(point);
    for (at, side) in (0..point.len()).flat_map(|at| [(at, -1.0), (at, 1.0)]) {
        let mut direction = vec![0.0; point.len()];
        direction[at] = side * widths[at];
        let moved = |reach: f64| shifted(point, &direction, reach);
        let heights = log_densities(target, &Packed::from_rows(point.len(), REACHES.map(moved)));
        let Some(first) = heights.iter().position(|&height| height < level - NEGLIGIBLE) else { continue };
        if heights[first].is_finite() {
            continue;
        }
        let (mut inside, mut outside, mut height) = (0.0, REACHES[first], level);
        for _ in 0..BISECTIONS {
            let middle = 0.5 * (inside + outside);
            match target.log_density_at(&moved(middle)) {
                f64::NEG_INFINITY => outside = middle,
                found => (inside, height) = (middle, found),
            }
        }
        if height > level - NEGLIGIBLE {
            target.check_wall(&moved(inside), &moved(outside))?;
        }
    }
    Ok(())
}

/// Whether the log density jumps up and down between nearby doubles, as a difference of huge terms does. Such a
/// point can look far higher than any real mode. A jump one way may be a real step.
pub(super) fn is_noise(target: &dyn Target, point: &[f64]) -> bool {
    let nudged = NUDGES.map(|nudge| shifted(point, point, nudge * f64::EPSILON));
    let heights = log_densities(target, &Packed::from_rows(point.len(), nudged));
    [-1.0, 1.0].iter().all(|sign| heights.windows(2).any(|pair| sign * (pair[1] - pair[0]) > NOISE))
}

/// Refuses to go on from a point that [`is_noise`].
pub(super) fn check_noise(target: &dyn Target, point: &[f64]) -> Result<()> {
    if !is_noise(target, point) {
        return Ok(());
    }
    let message = format!("a chain is held by a false peak that rounding makes, at {}", place(target, point));
    Err(Error::input(message).with_help(
        "huge terms cancel there, as lgamma(x + n) - lgamma(x) does for huge x. Bound the parameter, \
        or use a built-in distribution or log_rising_factorial, which keep their digits",
    ))
}
