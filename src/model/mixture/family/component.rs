//! What a family does with single rows and components.

use super::pairing::Pairing;
use crate::math::random::Rng;
use crate::model::mixture::formula::{Layout, Slot};
use crate::model::mixture::tiles::Tiles;
use crate::model::settings::Range;

/// A parameter of a component, fixed or free as a whole.
pub(in crate::model::mixture) struct Block {
    pub name: &'static str,
    /// Its name under `[model.prior]`.
    pub prior: &'static str,
    /// Its dimensions: none for a number.
    pub shape: Vec<usize>,
    pub coordinates: usize,
    pub range: Range,
}

impl Block {
    pub fn number(name: &'static str, range: Range) -> Self {
        Self { name, prior: name, shape: Vec::new(), coordinates: 1, range }
    }
}

/// A family's work on single rows and components.
pub(in crate::model::mixture) trait Family: Tiles + Send + Sync {
    /// Its parameters. Components are ordered by their first free coordinate.
    fn blocks(&self) -> Vec<Block>;

    /// Turns a data row into features. Returns the part of its log density that no parameter affects.
    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64;

    /// The coordinates of one block's reported values, or false if it cannot take them.
    fn coordinates(&self, block: usize, reported: &[f64], out: &mut [f64]) -> bool;

    /// Whether two components have the same prior on a block.
    fn same_prior(&self, block: usize, a: usize, b: usize) -> bool;

    /// The coordinates that a start begins from.
    fn initial(&self) -> Vec<f64> {
        vec![0.0; self.sizes().coordinates]
    }

    /// Centres a component on an encoded row, and keeps its spread.
    fn move_to(&self, features: &[f64], own: &mut [f64]);

    /// Divides a component's spread by a factor, and says whether it has one apart from its location.
    fn narrow(&self, _own: &mut [f64], _log_factor: f64) -> bool {
        false
    }

    /// The log of a change in one coordinate that makes a plainly different component.
    fn log_unit(&self, own: &[f64], coordinate: usize) -> f64;

    /// A way to merge two components that keeps their spread, for a family that has one.
    fn moment_matching(&self) -> Option<&dyn Pairing> {
        None
    }

    /// Updates every component's free blocks given its members' statistics. Any move that keeps
    /// that conditional will do; it need not be conjugate.
    fn update(&self, slots: &[Slot], statistics: &[f64], own: &mut [f64], rng: &mut Rng);

    /// Draws the free blocks from the prior, as a conjugate update with no members does.
    fn draw_prior(&self, slots: &[Slot], no_members: &[f64], own: &mut [f64], rng: &mut Rng) {
        self.update(slots, no_members, own, rng);
    }

    /// Overwrites a data row's values with a draw from one component.
    fn simulate(&self, own: &[f64], row: &mut [f64], rng: &mut Rng);
}

/// The components that have a free block, each with its statistics and coordinates.
pub(super) fn free_components<'a>(
    layout: Layout,
    slots: &'a [Slot],
    statistics: &'a [f64],
    own: &'a mut [f64],
) -> impl Iterator<Item = (Slot, &'a [f64], &'a mut [f64])> {
    let all = slots.iter().zip(statistics.chunks(layout.statistics)).zip(own.chunks_mut(layout.coordinates));
    all.map(|((&slot, statistics), own)| (slot, statistics, own))
        .filter(|(slot, ..)| slot.free.contains(&true))
}
