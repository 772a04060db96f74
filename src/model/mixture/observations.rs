//! The data as the kernels read them, and the fixed blocks that every sum over them follows.

use std::ops::Range;

use super::family::Family;
use crate::data::Rows;
use crate::math::blocks::PACKS_PER_BLOCK;
use crate::math::packed::{LANES, Lanes, Packed, flat_mut};

/// Encoded rows: full packs of rows seen once, then the rest by rising frequency.
pub(super) struct Observations {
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
pub(super) struct Tile {
    pub packs: Range<usize>,
    pub single: bool,
}

impl Observations {
    pub fn new(family: &dyn Family, rows: &Rows, slots: usize) -> Self {
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by(|&a, &b| rows.frequency[a].total_cmp(&rows.frequency[b]));
        Self::of(family, rows, order.into_iter().map(|row| (row, rows.frequency[row])), slots)
    }

    /// The chosen rows, each with a frequency of at least 1, in the order given.
    pub fn of(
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
        Self { features, offsets, frequency, single_packs, packs_per_tile: (256 / slots).clamp(4, 48) }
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

/// Compiles `$body` with `$slots` as a constant for the commonest numbers of components, so that
/// their loops unroll into registers.
macro_rules! unrolled {
    ($slots:ident => $body:expr) => {
        match $slots {
            2 => {
                let $slots = 2;
                $body
            }
            3 => {
                let $slots = 3;
                $body
            }
            4 => {
                let $slots = 4;
                $body
            }
            _ => $body,
        }
    };
}
pub(super) use unrolled;
