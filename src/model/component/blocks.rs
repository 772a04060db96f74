//! A component's parameters together: their joint prior, Jacobian and reported values.

use std::ops::Range;
use std::sync::Arc;

use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::model::prior::{Link, Places, Prior, Slot};

/// A parameter of a component, which is fixed or free as a whole.
#[derive(Clone)]
pub(crate) struct Block {
    pub name: &'static str,
    pub prior: Arc<dyn Prior>,
    pub link: Link,
    /// Its place among a component's coordinates.
    pub coordinates: Range<usize>,
    /// Its place among a component's reported values.
    pub reported: Range<usize>,
}

/// A component's parameters. The first is its location: it numbers the components, and is a unit's own mean.
#[derive(Clone)]
pub(crate) struct Blocks(Vec<Block>);

impl Blocks {
    pub fn new(location: &'static str, prior: &Arc<impl Prior + 'static>) -> Self {
        Self(Vec::new()).and(location, prior)
    }

    /// With one more parameter.
    pub fn and(mut self, name: &'static str, prior: &Arc<impl Prior + 'static>) -> Self {
        let (link, width, reported) = (prior.link(), self.width(), self.reported());
        let coordinates = width..width + link.dimension();
        let reported = reported..reported + link.shape().iter().product::<usize>();
        self.0.push(Block { name, prior: prior.clone(), link, coordinates, reported });
        self
    }

    pub fn all(&self) -> &[Block] {
        &self.0
    }

    pub fn location(&self) -> &Block {
        &self.0[0]
    }

    /// The parameter that is a covariance matrix, if there is one.
    pub fn covariance(&self) -> Option<&Block> {
        self.0.iter().find(|block| matches!(block.link, Link::Cholesky(_)))
    }

    /// The coordinates of one component.
    pub fn width(&self) -> usize {
        self.0.last().map_or(0, |block| block.coordinates.end)
    }

    /// The reported values of one component.
    pub fn reported(&self) -> usize {
        self.0.last().map_or(0, |block| block.reported.end)
    }

    /// Where a parameter is in a row of these slots.
    pub fn places<'a>(&self, parameter: usize, slots: &'a [Slot]) -> Places<'a> {
        Places { slots, parameter, start: self.0[parameter].coordinates.start, width: self.width() }
    }

    /// Draws the free parameters from the prior, a slot at a time.
    pub fn draw_prior(&self, slots: &[Slot], theta: &mut [f64], rng: &mut Rng) {
        (1..=slots.len()).for_each(|count| self.draw_last(&slots[..count], theta, rng));
    }

    /// Draws the last slot's free parameters from the prior, given the other slots'. A parameter's prior may
    /// depend on a later parameter, so the last goes first.
    pub fn draw_last(&self, slots: &[Slot], theta: &mut [f64], rng: &mut Rng) {
        for (parameter, block) in self.0.iter().enumerate().rev() {
            if let Some((earlier, place)) = self.places(parameter, slots).split_last() {
                block.prior.draw(earlier, place, theta, rng);
            }
        }
    }

    /// Adds each point's log prior to `out`.
    pub fn add_log_prior(&self, slots: &[Slot], theta: &Packed, out: &mut [Lanes]) {
        for (parameter, block) in self.0.iter().enumerate() {
            let places = self.places(parameter, slots);
            if places.free().next().is_some() {
                block.prior.add_log_density(places, theta, out);
            }
        }
    }

    /// See [`Prior::log_narrowing`].
    pub fn log_narrowing(&self, slots: &[Slot], theta: &[f64], members: &[f64]) -> f64 {
        let each = self.0.iter().enumerate();
        each.map(|(parameter, block)| {
            block.prior.log_narrowing(self.places(parameter, slots), theta, members)
        })
        .sum()
    }

    /// See [`Prior::cost`].
    pub fn cost(&self, components: usize) -> f64 {
        self.0.iter().map(|block| block.prior.cost(components)).sum()
    }

    /// Adds each point's log Jacobian to `out`.
    pub fn add_log_jacobian(&self, slots: &[Slot], theta: &Packed, out: &mut [Lanes]) {
        vectorised!(simd => for (parameter, block) in self.0.iter().enumerate() {
            if matches!(block.link, Link::Identity(_)) {
                continue;
            }
            for place in self.places(parameter, slots).free() {
                for (pack, out) in out.iter_mut().enumerate() {
                    *out = (out.load(simd) + block.link.log_jacobian(simd, &theta.pack(pack)[place.at..])).lanes();
                }
            }
        });
    }

    /// Writes the first `components` components' reported values at the start of each row of `out`.
    pub fn report(&self, components: usize, theta: &Packed, out: &mut Packed) {
        let (width, reported) = (self.width(), self.reported());
        vectorised!(simd => for pack in 0..theta.packs() {
            let (theta, out) = (theta.pack(pack), out.pack_mut(pack));
            for block in &self.0 {
                for component in 0..components {
                    let theta = &theta[component * width + block.coordinates.start..];
                    block.link.constrain(simd, theta, &mut out[component * reported + block.reported.start..]);
                }
            }
        });
    }
}
