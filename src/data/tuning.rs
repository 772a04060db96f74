//! Sizes and judgements that bear on the reader's speed, and never on its results.

/// A size that was chosen for speed. A fuzzer gets its logarithm, which short inputs reach.
pub(super) const fn tuned(size: usize) -> usize {
    if cfg!(feature = "fuzz") { size.ilog2() as usize } else { size }
}

/// Tells when a full cache has missed so much more than it has hit that looking in it does not pay.
#[derive(Default)]
pub(super) struct MissLimit {
    excess_misses: u64,
}

impl MissLimit {
    #[inline]
    pub fn lasts(&self) -> bool {
        self.excess_misses < tuned(1 << 12) as u64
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
