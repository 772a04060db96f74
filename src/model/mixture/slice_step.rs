//! Updates the components of a family that is not conjugate: a slice step (Neal 2003) on each free
//! coordinate, with the labels summed out. It needs nothing but the log density.

use rand::seq::SliceRandom;

use super::model::Mixture;
use super::space::Components;
use super::tuning::SLICE_WIDTH;
use crate::math::random::{self, Rng};
use crate::sampler::{Target, slice};

/// Moves every free coordinate of every component, and leaves the point sorted.
pub(super) fn take(
    target: &dyn Target,
    Mixture { family, space, .. }: &Mixture,
    point: &mut [f64],
    rng: &mut Rng,
) {
    // A sweep in the order of the labels would not treat them alike, and sorting would then bias it.
    let mut order: Vec<usize> = (0..space.components).collect();
    order.shuffle(rng);
    let (initial, mut components) = (family.initial(), Components::default());
    space.unpack(point, &mut components);
    let mut log_density = target.log_density_at(point);
    for component in order {
        let theta = &mut components.theta[component * space.width..][..space.width];
        for coordinate in 0..space.width {
            let Some(at) = space.position(component, coordinate) else { continue };
            // A width that depended on the coordinate being moved would not be reversible.
            theta[coordinate] = initial[coordinate];
            let width = SLICE_WIDTH * libm::exp(family.log_unit(theta, coordinate));
            let (start, height) = (point[at], log_density + libm::log(random::uniform(rng)));
            slice::draw(width, rng, |offset| {
                point[at] = start + offset;
                log_density = target.log_density_at(point);
                log_density >= height
            });
            theta[coordinate] = point[at];
        }
    }
    target.canonicalise(point);
}
