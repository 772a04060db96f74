//! A first look at a target that has no conditionals: its scales, and whether it is proper.

use super::peak;
use super::probe::Probe;
use super::slice;
use super::target::Target;
use crate::math::random::{self, Rng};
use crate::{Error, Result};

const MOST_SWEEPS: usize = 80;
/// A coordinate whose slice is this wide has no end in sight.
const ENDLESS: f64 = 1e60;
/// Standard deviations at which even a Cauchy density has fallen by e¹⁸.
const FAR: f64 = 1e4;

/// Slice-samples each coordinate in turn until the widths have settled, and returns them.
pub(crate) fn scout(target: &dyn Target, point: &mut [f64], rng: &mut Rng) -> Vec<f64> {
    let mut probe = Probe::new(target);
    let (mut widths, mut log_density, mut calm) = (vec![1.0; point.len()], probe.at(point), 0);
    for _ in 0..MOST_SWEEPS {
        let (before, level) = (widths.clone(), log_density);
        for (at, width) in widths.iter_mut().enumerate() {
            slice::adapt(width, slice::step(&mut probe, point, &mut log_density, at, *width, rng), 1);
        }
        let steady = widths.iter().zip(before).all(|(new, old)| (0.2..5.0).contains(&(new / old)));
        calm = if steady && log_density < level + 10.0 + point.len() as f64 { calm + 1 } else { 0 };
        if calm == 3 {
            break;
        }
    }
    widths
}

/// Looks, in bounded time, for a direction in which the density never falls.
pub fn vet(target: &dyn Target) -> Result<()> {
    let rng = &mut random::stream([0; 32], 0);
    let mut point = target.start(rng);
    let widths = scout(target, &mut point, rng);
    let mut endless: Vec<usize> =
        (0..point.len()).filter(|&at| widths[at].max(point[at].abs()) > ENDLESS).collect();
    if endless.is_empty() && point.len() <= peak::MOST_DIMENSIONS {
        let peak = peak::climb(target, &point, &widths.iter().map(|width| width / 4.0).collect::<Vec<_>>());
        for (axis, side) in (0..point.len()).flat_map(|axis| [(axis, FAR), (axis, -FAR)]) {
            let direction = peak.axes.row(axis);
            let reach = |at: usize| direction[at].abs() / widths[at];
            let most = (0..point.len()).map(reach).fold(0.0, f64::max);
            let length = side / most.min(1.0);
            let far: Vec<f64> = peak
                .shape
                .centre
                .iter()
                .zip(direction)
                .map(|(centre, step)| centre + length * step)
                .collect();
            if target.log_density_at(&far) > peak.log_density - 3.0 {
                endless = (0..point.len()).filter(|&at| reach(at) >= 0.01 * most).collect();
            }
        }
    }
    if endless.is_empty() {
        return Ok(());
    }
    let free: Vec<_> = target.parameters().iter().filter(|parameter| !parameter.fixed).collect();
    let names: Vec<_> = endless
        .iter()
        .filter_map(|&at| free.get(at))
        .map(|parameter| format!("`{}`", parameter.name))
        .collect();
    Err(Error::input(format!(
        "the density is improper: it does not fall as {} move{} without limit",
        names.join(" and "),
        if names.len() == 1 { "s" } else { "" }
    ))
    .with_help("add a proper prior or bounds, and check the signs of the terms"))
}
