//! The data as the kernels read them, and the fixed blocks that every sum over them follows.

use std::cell::Cell;
use std::ops::Range;

use rayon::prelude::*;

use super::family::Family;
use crate::data::Rows;
use crate::math::packed::{LANES, Lanes, Packed, flat_mut};

/// The unit of work that another thread may take.
pub(super) const PACKS_PER_BLOCK: usize = 512;
/// Nominal nanoseconds below which waking another thread costs more than it saves.
const WORTH_SHARING: f64 = 60_000.0;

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

    /// Has `add` add each block's terms to `totals`, in order. Idle threads take blocks when the
    /// work is worth `cost` nanoseconds, and the result has the same bits either way.
    pub fn sum_blocks(&self, cost: f64, totals: &mut [f64], add: impl Fn(usize, &mut [f64]) + Sync) {
        let in_pool = rayon::current_thread_index().is_some() && rayon::current_num_threads() > 1;
        if !in_pool || cost < WORTH_SHARING || self.blocks() == 1 {
            return (0..self.blocks()).for_each(|block| add(block, totals));
        }
        let mut parts = vec![0.0; self.blocks() * totals.len()];
        parts
            .par_chunks_mut(totals.len())
            .enumerate()
            .with_max_len(8)
            .for_each(|(block, part)| add(block, part));
        for part in parts.chunks(totals.len()) {
            totals.iter_mut().zip(part).for_each(|(total, term)| *total += term);
        }
    }
}

/// Lends `work` this thread's scratch vectors, which hold leftovers.
#[inline]
pub(super) fn with_scratch<T>(work: impl FnOnce(&mut Vec<Lanes>) -> T) -> T {
    thread_local!(static SCRATCH: Cell<Vec<Lanes>> = const { Cell::new(Vec::new()) });
    let mut scratch = SCRATCH.take();
    let result = work(&mut scratch);
    SCRATCH.set(scratch);
    result
}

/// The first `length` scratch vectors.
#[inline]
pub(super) fn first(scratch: &mut Vec<Lanes>, length: usize) -> &mut [Lanes] {
    if scratch.len() < length {
        scratch.resize(length, Lanes::ZERO);
    }
    &mut scratch[..length]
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
