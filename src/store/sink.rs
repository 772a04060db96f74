//! One fit's share of the journal, as the engine sees it.

use super::{FitId, Item, Journal};
use crate::Result;
use crate::engine::{ChainState, Sink};
use crate::sampler::Draws;

/// Stores one fit's draws and chain states in a journal.
pub(crate) struct FitSink<'a> {
    pub journal: &'a Journal,
    pub fit: FitId,
}

impl Sink for FitSink<'_> {
    fn state(&self, chain: usize) -> Result<Option<ChainState>> {
        self.journal.get(self.fit, Item::State { chain })
    }

    fn record(&self, chain: usize, state: ChainState, draws: Draws) -> Result<()> {
        let start = state.draws() - draws.len() as u64;
        let columns = draws.columns.into_iter().enumerate().filter(|(_, draws)| !draws.is_empty());
        let chunks = columns
            .map(|(column, draws)| (Item::Draws { chain, column, start }, Journal::encode_draws(draws)));
        self.journal.put(self.fit, chunks.chain([(Item::State { chain }, self.journal.encode(&state)?)]))
    }

    fn read(&self, chain: usize, column: usize, out: &mut [f64]) -> Result<()> {
        let mut filled = 0;
        for draws in self.journal.draws(self.fit, chain, column, 0..out.len() as u64) {
            let draws = draws?;
            out[filled..filled + draws.len()].copy_from_slice(&draws);
            filled += draws.len();
        }
        Ok(())
    }
}
