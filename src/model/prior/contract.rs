//! What every prior offers.

use super::link::Link;
use super::range::Range;
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::Rng;
use crate::math::vector::*;

/// One component in a table of coordinates.
#[derive(Clone)]
pub(crate) struct Slot {
    /// Whose prior it has.
    pub component: usize,
    /// Whether each of its parameters is free.
    pub free: Vec<bool>,
}

/// Where one parameter is, in a row that holds one slot's coordinates after another's.
#[derive(Clone, Copy)]
pub(crate) struct Places<'a> {
    pub slots: &'a [Slot],
    /// The parameter's position in [`Slot::free`].
    pub parameter: usize,
    /// Its first coordinate within a slot.
    pub start: usize,
    /// The coordinates of a slot.
    pub width: usize,
}

/// A slot in which a parameter is free.
pub(crate) struct Place {
    pub slot: usize,
    pub component: usize,
    /// The parameter's first coordinate in the row.
    pub at: usize,
}

impl Places<'_> {
    #[inline(always)]
    pub fn free(self) -> impl Iterator<Item = Place> {
        let free = self.slots.iter().enumerate().filter(move |(_, slot)| slot.free[self.parameter]);
        free.map(move |(slot, &Slot { component, .. })| Place {
            slot,
            component,
            at: slot * self.width + self.start,
        })
    }
}

/// The prior on one parameter of every component.
pub(crate) trait Prior: BatchDensity + Send + Sync {
    /// The name that it has under `[model.prior]`.
    fn name(&self) -> &'static str;

    /// How the coordinates give the parameter.
    fn link(&self) -> Link;

    /// The values that the parameter may be fixed at.
    fn range(&self) -> Range;

    /// Whether two components have the same prior.
    fn is_same(&self, a: usize, b: usize) -> bool;

    /// Whether it makes the components depend on each other.
    fn is_joint(&self) -> bool {
        false
    }

    /// Draws the free places' coordinates.
    fn draw(&self, places: Places, theta: &mut [f64], rng: &mut Rng);

    /// The prior that is `factor` times as wide, about the same centre.
    fn widened(self, factor: f64) -> Self
    where
        Self: Sized;
}

/// A prior's log density, written once for every vector level. It leaves out its link's Jacobian.
pub(super) trait Density {
    /// `sum` plus the log density of one component, whose coordinates `theta` begins with.
    fn add<S: Simd>(&self, simd: S, component: usize, theta: &[Lanes], sum: Vector<S>) -> Vector<S>;

    /// The part that belongs to no one component.
    #[inline(always)]
    fn joint<S: Simd>(&self, _simd: S, _places: Places, _theta: &[Lanes]) -> Option<Vector<S>> {
        None
    }
}

/// A [`Density`] behind a pointer.
pub(crate) trait BatchDensity {
    /// Adds each point's log density to `terms`, which has a column for each slot and then a joint one.
    fn add_terms(&self, places: Places, theta: &Packed, terms: &mut Packed);
}

impl<D: Density> BatchDensity for D {
    fn add_terms(&self, places: Places, theta: &Packed, terms: &mut Packed) {
        vectorised!(simd => for pack in 0..theta.packs() {
            let (theta, terms) = (theta.pack(pack), terms.pack_mut(pack));
            for Place { slot, component, at } in places.free() {
                terms[slot] = self.add(simd, component, &theta[at..], terms[slot].load(simd)).lanes();
            }
            if let Some(joint) = self.joint(simd, places, theta) {
                let term = &mut terms[places.slots.len()];
                *term = (term.load(simd) + joint).lanes();
            }
        });
    }
}
