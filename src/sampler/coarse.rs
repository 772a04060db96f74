//! Compares a model with its coarse approximation.

use super::target::Conditionals;
use super::tuning::pilot::{HIDDEN_MARGIN, LARGEST_COARSE_ERROR};
use super::tuning::search::SHORT_RUN;
use crate::math::packed::{Packed, flat};
use crate::math::random::Rng;

/// The log density at each point, less the coarse approximation's, if there is one.
pub(super) fn errors(model: &dyn Conditionals, points: &[impl AsRef<[f64]>]) -> Option<Vec<f64>> {
    let (coarse, mut near, mut exact) = (model.coarse()?, Vec::new(), Vec::new());
    let points = Packed::from_rows(model.dimension(), points);
    coarse.log_density(&points, &mut near);
    model.log_density(&points, &mut exact);
    Some(flat(&exact).iter().zip(flat(&near)).take(points.rows()).map(|(exact, near)| exact - near).collect())
}

/// Whether the approximation understates a place that the real data favour: one that exact sweeps reach from `point`,
/// or a mode that may rival that one.
pub(crate) fn hides_mass(model: &dyn Conditionals, point: &[f64], rng: &mut Rng) -> bool {
    let log_mass = |point: &[f64]| model.log_density_at(point) + model.log_volume(point);
    let is_hidden = |other: &[f64]| {
        errors(model, &[point, other]).is_some_and(|errors| errors[1] - errors[0] > LARGEST_COARSE_ERROR)
    };
    let targeted = model.targeted_starts(point).into_iter().filter(|start| is_hidden(start));
    [point.to_vec()].into_iter().chain(targeted).any(|mut other| {
        (0..SHORT_RUN / 2).for_each(|_| _ = model.sweep(&mut other, rng));
        (0..SHORT_RUN / 2).any(|_| {
            model.sweep(&mut other, rng);
            is_hidden(&other) && log_mass(&other) > log_mass(point) - HIDDEN_MARGIN
        })
    })
}
