//! Sums over fixed blocks of rows, which idle threads may share, and each thread's scratch space.

use std::cell::Cell;

use rayon::prelude::*;

use super::packed::Lanes;

/// The unit of work that another thread may take.
pub const PACKS_PER_BLOCK: usize = 512;
/// Nominal nanoseconds below which waking another thread costs more than it saves.
const WORTH_SHARING: f64 = 60_000.0;

/// Has `add` add each block's terms to `totals`, in order. Idle threads take blocks when the work is
/// worth `cost` nanoseconds, and the result has the same bits either way.
pub fn sum_blocks(blocks: usize, cost: f64, totals: &mut [f64], add: impl Fn(usize, &mut [f64]) + Sync) {
    let in_pool = rayon::current_thread_index().is_some() && rayon::current_num_threads() > 1;
    if !in_pool || cost < WORTH_SHARING || blocks == 1 {
        return (0..blocks).for_each(|block| add(block, totals));
    }
    let mut parts = vec![0.0; blocks * totals.len()];
    parts.par_chunks_mut(totals.len()).enumerate().with_max_len(8).for_each(|(block, part)| add(block, part));
    for part in parts.chunks(totals.len()) {
        totals.iter_mut().zip(part).for_each(|(total, term)| *total += term);
    }
}

/// Lends `work` this thread's scratch vectors, which hold leftovers.
#[inline]
pub fn with_scratch<T>(work: impl FnOnce(&mut Vec<Lanes>) -> T) -> T {
    thread_local!(static SCRATCH: Cell<Vec<Lanes>> = const { Cell::new(Vec::new()) });
    let mut scratch = SCRATCH.take();
    let result = work(&mut scratch);
    SCRATCH.set(scratch);
    result
}

/// The first `length` scratch vectors.
#[inline]
pub fn first(scratch: &mut Vec<Lanes>, length: usize) -> &mut [Lanes] {
    if scratch.len() < length {
        scratch.resize(length, Lanes::ZERO);
    }
    &mut scratch[..length]
}
