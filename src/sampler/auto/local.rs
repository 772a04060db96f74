//! Stands in for Gibbs sweeps on a target without conditionals: a slice step along each axis.

use super::search::Candidate;
use rand::RngExt;

use crate::math::linear::{Matrix, dot};
use crate::math::random::{self, Rng};
use crate::sampler::probe::Probe;
use crate::sampler::scout::scout;
use crate::sampler::slice;
use crate::sampler::target::Target;

/// Nominal nanoseconds per point, beyond which scouting costs more than the climb that it shortens.
const DEAR: f64 = 50_000.0;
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

/// Dispersed starts to climb from, best first.
pub(super) fn candidates(target: &dyn Target, rng: &mut Rng) -> Vec<Candidate> {
    let scouting = 50.0 * target.dimension() as f64 * (target.cost() + 100.0);
    let count = if target.cost() > DEAR { 6 } else { (1e6 / scouting).clamp(3.0, 24.0) as usize };
    let candidate = |_| {
        let mut point = target.start(rng);
        let widths =
            if target.cost() > DEAR { vec![1.0; point.len()] } else { scout(target, &mut point, rng) };
        let (log_density, scales) =
            (target.log_density_at(&point), widths.iter().map(|width| width / 4.0).collect());
        Candidate { point, log_density, potential: f64::INFINITY, scales, sweeps: 0 }
    };
    let mut candidates: Vec<Candidate> = (0..count).map(candidate).collect();
    candidates.sort_by(|a, b| b.log_density.total_cmp(&a.log_density));
    candidates
}
