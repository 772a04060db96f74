//! A first look at a target that has no conditionals: its scales, and whether it is proper.

use super::kernel::Draws;
use super::peak;
use super::probe::Probe;
use super::slice;
use super::target::Target;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::wording::listed;
use crate::{Error, Result};

const MOST_SWEEPS: usize = 80;
const MOST_DESCENTS: usize = 400;
const PATIENCE: usize = 20;
/// A coordinate whose slice is this wide has no end in sight.
const ENDLESS: f64 = 1e60;
/// Standard deviations at which even a Cauchy density has fallen by e¹⁸.
const FAR: f64 = 1e4;

/// Slice-samples each coordinate in turn until the widths have settled, and returns them.
pub(crate) fn scout(target: &dyn Target, point: &mut [f64], rng: &mut Rng) -> Vec<f64> {
    settle(target, point, vec![1.0; point.len()], rng)
}

fn settle(target: &dyn Target, point: &mut [f64], mut widths: Vec<f64>, rng: &mut Rng) -> Vec<f64> {
    let mut probe = Probe::new(target);
    let (mut log_density, mut calm) = (probe.at(point), 0);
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

/// Refuses a target whose slices are too thin for floats. If it is `bottomless`, scouting first goes on
/// for as long as the density keeps rising, which in a funnel of endless mass is until they are.
fn check_thickness(
    target: &dyn Target,
    (mut point, mut widths): (Vec<f64>, Vec<f64>),
    bottomless: bool,
    rng: &mut Rng,
) -> Result<()> {
    let (mut highest, mut since_highest) = (f64::NEG_INFINITY, 0);
    for _ in 0..MOST_DESCENTS {
        let is_thin = |at: usize| widths[at] < (8.0 * f64::EPSILON * point[at].abs()).max(1.0 / ENDLESS);
        if (0..point.len()).any(is_thin) {
            return Err(piled_up(target, &point));
        }
        if !bottomless || since_highest == PATIENCE {
            break;
        }
        widths = settle(target, &mut point, widths, rng);
        let log_density = target.log_density_at(&point);
        since_highest = if log_density > highest { 0 } else { since_highest + 1 };
        highest = highest.max(log_density);
    }
    Ok(())
}

fn piled_up(target: &dyn Target, point: &[f64]) -> Error {
    let mut draw = Draws::new(target.parameters().len() + 1, 1);
    target.report(&Packed::from_rows(point.len(), [point]), &[Lanes::ZERO], &mut draw);
    let values = target.parameters().iter().zip(draw.columns.concat());
    let place = listed(values.map(|(parameter, value)| format!("{} = {value:.3e}", parameter.name)), 6);
    Error::input(format!("the density is improper, or too narrow to compute with: it piles up at {place}"))
        .with_help(
            "if the model can fit the data exactly, give its scale a prior or a bound that keeps it from 0",
        )
}

/// Looks, in bounded time, for a funnel or a direction in which the density never falls.
pub fn check_proper(target: &dyn Target) -> Result<()> {
    let rng = &mut random::stream([0; 32], 0);
    let mut point = target.start(rng);
    let widths = scout(target, &mut point, rng);
    let mut bottomless = false;
    let mut endless: Vec<usize> =
        (0..point.len()).filter(|&at| widths[at].max(point[at].abs()) > ENDLESS).collect();
    if endless.is_empty() && point.len() <= peak::MOST_DIMENSIONS {
        let peak = peak::climb(target, &point, &widths.iter().map(|width| width / 4.0).collect::<Vec<_>>());
        // A normal's mode is about d / 2 above its typical points.
        bottomless = peak.log_density > target.log_density_at(&point) + 10.0 + 2.0 * point.len() as f64;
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
        return check_thickness(target, (point, widths), bottomless, rng);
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
