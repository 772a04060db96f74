//! The data as the kernels read them, and the fixed blocks that every sum over them follows.

use std::ops::Range;

use super::family::Family;
use crate::data::Rows;
use crate::math::blocks::PACKS_PER_BLOCK;
use crate::math::packed::{LANES, Lanes, Packed, flat_mut};

/// The vectors of scores in a tile. With its rows, they stay in the first-level cache.
const TILE_SCORES: usize = 256;
/// Fewer packs would not pay for a tile's set-up, and with more the product of a tile's totals could overflow.
const TILE_PACKS: [usize; 2] = [4, 48];

/// Encoded rows.
pub(crate) struct Observations {
    pub features: Packed,
    /// The part of each row's log density that no parameter affects. Adding it row by row keeps
    /// the sums small.
    pub offsets: Vec<Lanes>,
    /// Zero in the padding.
    pub frequency: Vec<Lanes>,
    /// The number of leading packs whose frequencies are all 1.
    pub single_packs: usize,
    packs_per_tile: usize,
}

/// Consecutive packs of one kind.
pub(crate) struct Tile {
    pub packs: Range<usize>,
    pub single: bool,
}

impl Observations {
    /// The chosen rows, each with a frequency of at least 1, in the order given.
    pub fn new(
        family: &dyn Family,
        rows: &Rows,
        chosen: impl ExactSizeIterator<Item = (usize, f64)>,
        slots: usize,
    ) -> Self {
        let width = family.sizes().features;
        let mut features = Packed::new(chosen.len(), width);
        let (mut offsets, mut frequency) =
            (vec![Lanes::ZERO; features.packs()], vec![Lanes::ZERO; features.packs()]);
        let (mut values, mut encoded) = (Vec::new(), vec![0.0; width]);
        features.reshape(0, width);
        for (at, (row, times)) in chosen.enumerate() {
            values.clear();
            values.extend(rows.columns.iter().map(|column| column[row]));
            flat_mut(&mut offsets)[at] = family.encode(&values, &mut encoded);
            flat_mut(&mut frequency)[at] = times;
            features.push(&encoded);
        }
        let single_packs = frequency.iter().take_while(|lanes| lanes.0 == [1.0; LANES]).count();
        let packs_per_tile = (TILE_SCORES / slots).clamp(TILE_PACKS[0], TILE_PACKS[1]);
        Self { features, offsets, frequency, single_packs, packs_per_tile }
    }

    pub fn blocks(&self) -> usize {
        self.features.packs().div_ceil(PACKS_PER_BLOCK)
    }

    pub fn tiles(&self, block: usize) -> impl Iterator<Item = Tile> {
        let end = self.features.packs().min((block + 1) * PACKS_PER_BLOCK);
        let mut start = block * PACKS_PER_BLOCK;
        std::iter::from_fn(move || {
            let single = start < self.single_packs;
            let stop =
                (start + self.packs_per_tile).min(end).min(if single { self.single_packs } else { end });
            let packs = std::mem::replace(&mut start, stop)..stop;
            (!packs.is_empty()).then_some(Tile { packs, single })
        })
    }
}
