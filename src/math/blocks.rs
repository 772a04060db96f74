//! Sums over fixed blocks of rows, which idle threads may share.

use rayon::prelude::*;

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
