//! Slice steps on hyperparameters that carry their members along (Yu and Meng 2011).
//!
//! Where members θ ~ location + scale · z lie close to their location, neither the location nor the scale can
//! move far while θ stands still: that is a funnel. With z held still instead they move freely, and the
//! density gains the Jacobian Π scale. Taking both kinds of step suits weak data and strong data alike.

use super::slice;
use crate::math::linear::{Matrix, dot};
use crate::math::random::{self, Rng};
use crate::sampler::point_evaluator::PointEvaluator;
use crate::sampler::target::{Hyperparameter, Target};
use crate::sampler::tuning::slice::WIDTH_IN_SDS;

/// A [`slice::sweep`], and then a step on each hyperparameter. Returns the log density from before.
pub(crate) fn sweep(target: &dyn Target, root: &Matrix, point: &mut [f64], rng: &mut Rng) -> f64 {
    let before = slice::sweep(target, root, point, rng);
    for hyperparameter in target.hyperparameters() {
        let row = root.row(hyperparameter.coordinate());
        step(target, &**hyperparameter, point, WIDTH_IN_SDS * dot(row, row).sqrt(), rng);
    }
    before
}

fn step(
    target: &dyn Target,
    hyperparameter: &dyn Hyperparameter,
    point: &mut [f64],
    width: f64,
    rng: &mut Rng,
) {
    let (mut evaluator, at, start) =
        (PointEvaluator::new(target), hyperparameter.coordinate(), point.to_vec());
    let (height, old) =
        (evaluator.at(point) + libm::log(random::uniform(rng)), hyperparameter.members(point));
    slice::draw(width, rng, |offset| {
        point.copy_from_slice(&start);
        if offset == 0.0 {
            return true;
        }
        point[at] += offset;
        let mut log_jacobian = 0.0;
        for (old, new) in old.iter().zip(hyperparameter.members(point)) {
            let stretch = new.scale / old.scale;
            point[old.coordinate] = new.location + stretch * (start[old.coordinate] - old.location);
            log_jacobian += libm::log(stretch.abs());
        }
        evaluator.at(point) + log_jacobian >= height
    });
}
