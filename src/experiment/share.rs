//! Which of a run's fits and chains a shard takes.

use super::{Experiment, Shard};

/// With this many fits for each shard, whole fits balance well enough.
const PLENTY: usize = 4;

/// A process's part in one fit.
pub(super) enum Share {
    /// Its chains, diagnostics and analysis.
    Whole,
    /// These chains alone. The merge does the rest.
    Chains(Vec<usize>),
}

impl Experiment {
    /// The case, group and share of each fit that a process has a part in. Pieces are dealt out in turn,
    /// whatever the folder holds, so every shard agrees.
    pub(super) fn shares(&self, shard: Option<Shard>) -> Vec<(usize, usize, Share)> {
        let (Shard { index, count }, fits) =
            (shard.unwrap_or(Shard { index: 1, count: 1 }), self.fit_count());
        let splits_chains = fits < PLENTY * count && !fits.is_multiple_of(count);
        let mut turns = (1..=count).cycle().map(|turn| turn == index);
        let mut shares = Vec::new();
        for (at, case) in self.cases.iter().enumerate() {
            let sampler = &case.settings.sampler;
            for group in 0..case.fit_ids.len() {
                if splits_chains && sampler.draws.is_some() {
                    let chains: Vec<_> = (0..sampler.chains).filter(|_| turns.next() == Some(true)).collect();
                    shares.extend((!chains.is_empty()).then_some((at, group, Share::Chains(chains))));
                } else if turns.next() == Some(true) {
                    shares.push((at, group, Share::Whole));
                }
            }
        }
        shares
    }
}
