//! Checks that a target without conditionals is proper, before any chain starts.

use super::kernel::Draws;
use super::target::Target;
use super::tuning::laplace::MOST_DIMENSIONS;
use super::tuning::propriety::*;
use super::{laplace, scales};
use crate::math::packed::{Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::wording::listed;
use crate::{Error, Result};

/// Refuses a target whose slices are too thin for floats. In a suspected funnel, slice sweeps first go on
/// while the density keeps rising: if its mass is infinite, they sink until the slices are that thin.
fn check_thickness(
    target: &dyn Target,
    mut point: Vec<f64>,
    mut widths: Vec<f64>,
    may_be_funnel: bool,
    rng: &mut Rng,
) -> Result<()> {
    let (mut highest, mut since_highest) = (f64::NEG_INFINITY, 0);
    for _ in 0..MOST_DESCENTS {
        let is_thin = |at: usize| widths[at] < (THINNEST * point[at].abs()).max(1.0 / UNBOUNDED);
        if (0..point.len()).any(is_thin) {
            return Err(piled_up(target, &point));
        }
        if !may_be_funnel || since_highest == PATIENCE {
            break;
        }
        widths = scales::settle(target, &mut point, widths, rng);
        let log_density = target.log_density_at(&point);
        since_highest = if log_density > highest { 0 } else { since_highest + 1 };
        highest = highest.max(log_density);
    }
    Ok(())
}

/// The parameters at a point, in words.
pub(super) fn place(target: &dyn Target, point: &[f64]) -> String {
    let mut draw = Draws::new(target.parameters().len() + 1, 1);
    target.report(&Packed::from_rows(point.len(), [point]), &[Lanes::ZERO], &mut draw);
    let values = target.parameters().iter().zip(draw.columns.concat());
    listed(values.map(|(parameter, value)| format!("{} = {value:.3e}", parameter.name)), 6)
}

fn piled_up(target: &dyn Target, point: &[f64]) -> Error {
    let place = place(target, point);
    Error::input(format!("the density is improper, or too narrow to compute with: it piles up at {place}"))
        .with_help(
            "if the model can fit the data exactly, give its scale a prior or a bound that keeps it from 0",
        )
}

/// Looks, in bounded time, for a funnel or a direction in which the density never falls.
pub fn check_proper(target: &dyn Target) -> Result<()> {
    let rng = &mut random::stream([0; 32], 0);
    let mut point = target.start(rng);
    let widths = scales::slice_widths(target, &mut point, rng);
    let mut may_be_funnel = false;
    let mut unbounded: Vec<usize> =
        (0..point.len()).filter(|&at| widths[at].max(point[at].abs()) > UNBOUNDED).collect();
    if unbounded.is_empty() && point.len() <= MOST_DIMENSIONS {
        let mode =
            laplace::climb(target, &point, &widths.iter().copied().map(scales::sd).collect::<Vec<_>>());
        may_be_funnel =
            mode.log_density > target.log_density_at(&point) + FUNNEL_HEIGHT + 2.0 * point.len() as f64;
        for (axis, side) in (0..point.len()).flat_map(|axis| [(axis, FAR), (axis, -FAR)]) {
            let direction = mode.axes.row(axis);
            let reach = |at: usize| direction[at].abs() / widths[at];
            let most = (0..point.len()).map(reach).fold(0.0, f64::max);
            let length = side / most.min(1.0);
            let far: Vec<f64> = mode
                .shape
                .centre
                .iter()
                .zip(direction)
                .map(|(centre, step)| centre + length * step)
                .collect();
            if target.log_density_at(&far) > mode.log_density - LEAST_FALL {
                unbounded = (0..point.len()).filter(|&at| reach(at) >= NAMED_SHARE * most).collect();
            }
        }
    }
    if unbounded.is_empty() {
        return check_thickness(target, point, widths, may_be_funnel, rng);
    }
    let free: Vec<_> = target.parameters().iter().filter(|parameter| !parameter.fixed).collect();
    let names: Vec<_> = unbounded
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
