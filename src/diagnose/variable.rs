//! What one pass over a variable's draws finds.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::FixedState;
use serde_json::Value;

use crate::diagnostics::{Statistic, Summary, Undefined};
use crate::report::tables::summary_statistics;
use crate::results::SUMMARY_COLUMNS;

/// Chains that move less often, as short ones of 0s and 1s do, may be equal by chance.
pub(super) const LEAST_MOVES_TO_COMPARE: usize = 32;

/// One variable of one posterior.
pub struct Variable {
    /// Its name, with any indices in brackets.
    pub name: String,
    /// Its estimates and diagnostics.
    pub summary: Summary,
    /// Nested R-hat, if it was asked for.
    pub rhat_nested: Option<Statistic>,
    /// The chains in which it never moves, from 0.
    pub(super) still_chains: Vec<usize>,
    /// Whether it has no draws in this group, as when only other groups have such a variable.
    pub(super) is_absent: bool,
}

impl Variable {
    /// Whether all its draws are equal, as those of a value that the model fixes are.
    pub fn is_constant(&self) -> bool {
        self.summary.rhat == Err(Undefined::Constant)
    }

    /// Why each statistic that has no value has none.
    pub(super) fn reasons(&self) -> Value {
        let named = SUMMARY_COLUMNS[1..].iter().copied().zip(summary_statistics(&self.summary));
        let named = named.chain(self.rhat_nested.map(|rhat| ("rhat_nested", rhat)));
        named.filter_map(|(name, statistic)| Some((name, statistic.err()?.to_string()))).collect()
    }
}

/// A hash of a chain's draws, for finding copies. It is a sum, so that variables can come in any order.
#[derive(Default)]
pub(super) struct Fingerprint {
    pub hash: AtomicU64,
    /// How often a draw differs from the one before.
    pub moves: AtomicU64,
}

/// Adds a variable's draws to each chain's fingerprint, and lists the chains in which it never moves.
pub(super) fn add_to_fingerprints(
    draws: &[f64],
    variable: usize,
    fingerprints: &[Fingerprint],
) -> Vec<usize> {
    let mut still = Vec::new();
    for (index, (chain, fingerprint)) in
        draws.chunks_exact(draws.len() / fingerprints.len()).zip(fingerprints).enumerate()
    {
        let bits: &[u64] = bytemuck::cast_slice(chain);
        let moves = bits.windows(2).filter(|pair| pair[0] != pair[1]).take(LEAST_MOVES_TO_COMPARE).count();
        fingerprint.hash.fetch_add(FixedState::with_seed(variable as u64).hash_one(bits), Ordering::Relaxed);
        fingerprint.moves.fetch_add(moves as u64, Ordering::Relaxed);
        still.extend((moves == 0).then_some(index));
    }
    still
}
