//! How many chains a fit runs, and for how long.

use crate::diagnostics::Thresholds;
use crate::math::random;

const VALUES_PER_SEGMENT: usize = 1 << 20;

/// The draws at which a segment ends. Keeping track of each stored column takes memory too,
/// so a model with very many may hold more values at a time.
pub(super) fn most_draws(width: usize) -> usize {
    (VALUES_PER_SEGMENT / width).max((8 * VALUES_PER_SEGMENT / width).min(400)).clamp(64, 1 << 15)
}

/// The chains of one fit.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The generator's key. Chain `c` uses its stream `c`.
    pub key: [u8; 32],
    /// The number of chains.
    pub chains: usize,
    /// Draws to discard after tuning. Left out, each chain runs until it has settled.
    pub warmup: Option<u64>,
    /// One draw in this many is kept.
    pub thin: u64,
    /// When to stop.
    pub length: Length,
}

/// When sampling stops.
#[derive(Clone, Debug)]
pub enum Length {
    /// After this many draws per chain.
    Fixed(u64),
    /// At the first check that every parameter passes.
    Until {
        /// What each parameter must reach.
        thresholds: Thresholds,
        /// The most draws per chain.
        max_draws: u64,
    },
}

impl Plan {
    /// Four chains that run until R-hat is at most 1.01 and every ESS is at least 2,000.
    pub fn new(seed: u64) -> Self {
        let length =
            Length::Until { thresholds: Thresholds { rhat: 1.01, ess: 2000.0 }, max_draws: 1_000_000 };
        Self { key: random::key(seed, &[""; 0]), chains: 4, warmup: None, thin: 1, length }
    }

    /// What counts as converged.
    pub fn thresholds(&self) -> Thresholds {
        match &self.length {
            Length::Fixed(_) => Thresholds::USUAL,
            Length::Until { thresholds, .. } => Thresholds { ..*thresholds },
        }
    }

    /// The bytes that running `width` columns up to the first check takes, besides the draws that a sink
    /// holds: a segment in hand, and the sink's note of each column of each segment.
    pub(crate) fn least_memory(&self, width: usize) -> u64 {
        const NOTE_BYTES: u64 = 170;
        let (draws, segment) = (self.checks()[0], most_draws(width) as u64);
        let notes = self.chains as u64 * draws.div_ceil(segment);
        width as u64 * (segment.min(draws) * size_of::<f64>() as u64 + notes * NOTE_BYTES)
    }

    /// The lengths at which the chains are judged. They grow by halves from 100, whatever the draws
    /// are, and skip those with fewer draws than the ESS wanted.
    pub(super) fn checks(&self) -> Vec<u64> {
        match &self.length {
            Length::Fixed(draws) => vec![*draws],
            Length::Until { thresholds, max_draws } => {
                std::iter::successors(Some(100u64), |draws| draws.checked_add(draws / 4 * 2))
                    .take_while(|draws| draws < max_draws)
                    .filter(|&draws| draws as f64 * self.chains as f64 >= thresholds.ess)
                    .chain([*max_draws])
                    .collect()
            }
        }
    }
}
