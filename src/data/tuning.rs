//! Sizes and limits that bear on the reader's speed, and never on its results.

/// A size that was chosen for speed. A fuzzer gets its logarithm, which short inputs reach.
pub(super) const fn tuned(size: usize) -> usize {
    if cfg!(feature = "fuzz") { size.ilog2() as usize } else { size }
}

/// A full cache is given up once its misses outnumber its hits by this many, which is rarely chance.
const MOST_EXCESS_MISSES: u64 = tuned(1 << 12) as u64;

/// Counts the hits and misses of a full cache, to tell whether looking in it still pays.
#[derive(Default)]
pub(super) struct HitRate {
    excess_misses: u64,
}

impl HitRate {
    #[inline]
    pub fn pays(&self) -> bool {
        self.excess_misses < MOST_EXCESS_MISSES
    }

    #[inline]
    pub fn hit(&mut self, times: u64) {
        self.excess_misses = self.excess_misses.saturating_sub(times);
    }

    #[inline]
    pub fn miss(&mut self) {
        self.excess_misses += 1;
    }
}
