//! Stands in for Gibbs sweeps on a target without conditionals: a slice step along each axis.

use rand::RngExt;

use crate::math::linear::{Matrix, dot};
use crate::math::random::{self, Rng};
use crate::sampler::probe::Probe;
use crate::sampler::slice;
use crate::sampler::target::Target;

/// A slice interval's first length, in standard deviations.
const WIDTH: f64 = 4.0;
/// Points that a slice step scores, on average.
pub(super) const POINTS_PER_STEP: f64 = 6.0;

/// One sweep, given the Cholesky factor of the target's covariance. Half of the sweeps follow the
/// coordinates, which suits skewed ones, and half the factor's columns, which suits correlated ones.
/// Returns the log density from before it.
pub(super) fn sweep(target: &dyn Target, root: &Matrix, point: &mut [f64], rng: &mut Rng) -> f64 {
    let (mut probe, whitened) = (Probe::new(target), rng.random());
    let before = probe.at(point);
    let mut log_density = before;
    for axis in 0..point.len() {
        if whitened {
            let (start, height) = (point.to_vec(), log_density + libm::log(random::uniform(rng)));
            slice::draw(WIDTH, rng, |offset| {
                (axis..start.len()).for_each(|at| point[at] = start[at] + offset * root[(at, axis)]);
                log_density = probe.at(point);
                log_density >= height
            });
        } else {
            slice::step(
                &mut probe,
                point,
                &mut log_density,
                axis,
                WIDTH * dot(root.row(axis), root.row(axis)).sqrt(),
                rng,
            );
        }
    }
    before
}
