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

/// Whether the real data point to a mode that may rival the one at `point`, and that the approximation understates.
pub(crate) fn hides_a_mode(model: &dyn Conditionals, point: &[f64], rng: &mut Rng) -> bool {
    let log_mass = |point: &[f64]| model.log_density_at(point) + model.log_volume(point);
    let is_hidden = |other: &[f64]| {
        errors(model, &[point, other]).is_some_and(|errors| errors[1] - errors[0] > LARGEST_COARSE_ERROR)
    };
    model.targeted_starts(point).into_iter().filter(|start| is_hidden(start)).any(|mut start| {
        (0..SHORT_RUN).for_each(|_| _ = model.sweep(&mut start, rng));
        is_hidden(&start) && log_mass(&start) > log_mass(point) - HIDDEN_MARGIN
    })
}
