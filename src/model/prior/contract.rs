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
#[derive(Clone, Copy)]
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

    /// The places before the last slot, and the last slot's if it is free.
    pub fn split_last(self) -> Option<(Self, Place)> {
        let last = self.free().last().filter(|place| place.slot + 1 == self.slots.len())?;
        Some((Self { slots: &self.slots[..last.slot], ..self }, last))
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

    /// Draws one place's coordinates, given those of the `earlier` places.
    fn draw(&self, earlier: Places, place: Place, theta: &mut [f64], rng: &mut Rng);

    /// Roughly the log of the factor by which it narrows the posterior at a point, given each slot's members.
    fn log_narrowing(&self, _places: Places, _theta: &[f64], _members: &[f64]) -> f64 {
        0.0
    }

    /// Nominal nanoseconds for the density of each point in a batch, beyond a little for each coordinate.
    fn cost(&self, _components: usize) -> f64 {
        0.0
    }

    /// The prior that is `factor` times as wide, about the same centre.
    fn widened(self, factor: f64) -> Self
    where
        Self: Sized;
}

/// The log density of a prior under which components are independent, written once for every vector level.
pub(super) trait Density {
    /// `sum` plus the log density of one component, whose coordinates `theta` begins with.
    fn add<S: Simd>(&self, simd: S, component: usize, theta: &[Lanes], sum: Vector<S>) -> Vector<S>;
}

/// A prior's log density behind a pointer. It leaves out its link's Jacobian.
pub(crate) trait BatchDensity {
    /// Adds each point's log density to `out`.
    fn add_log_density(&self, places: Places, theta: &Packed, out: &mut [Lanes]);
}

impl<D: Density> BatchDensity for D {
    fn add_log_density(&self, places: Places, theta: &Packed, out: &mut [Lanes]) {
        vectorised!(simd => for (pack, out) in out.iter_mut().enumerate() {
            let (theta, mut sum) = (theta.pack(pack), out.load(simd));
            for Place { component, at, .. } in places.free() {
                sum = self.add(simd, component, &theta[at..], sum);
            }
            *out = sum.lanes();
        });
    }
}
