//! One fit's part of the journal, as the engine sees it.

use bytes::Bytes;

use super::journal::Journal;
use super::key::{FitId, Item};
use super::versions::Versioned;
use crate::Result;
use crate::engine::{ChainState, Sink};
use crate::sampler::Draws;

/// Stores one fit's draws and chain states in a journal.
pub(crate) struct FitSink<'a> {
    pub journal: &'a Journal,
    pub fit: FitId,
}

// The kernel's bytes inside a state need no version, since only the build that wrote them continues the chain.
impl Versioned for ChainState {
    const NAME: &str = "a chain's state";
    const VERSION: u8 = 1;
}

fn blobs(chain: usize, start: u64, draws: Draws) -> impl Iterator<Item = (Item, Bytes)> {
    let columns = draws.columns.into_iter().enumerate().filter(|(_, draws)| !draws.is_empty());
    columns.map(move |(column, draws)| (Item::Draws { chain, column, start }, Journal::encode_draws(draws)))
}

impl Sink for FitSink<'_> {
    fn state(&self, chain: usize) -> Result<Option<ChainState>> {
        self.journal.get(self.fit, Item::State { chain })
    }

    fn record(&self, chain: usize, state: ChainState, draws: Draws) -> Result<()> {
        let start = state.draws() - draws.len() as u64;
        let chunks = blobs(chain, start, draws);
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

    fn rewrite(&self, chain: usize, width: usize, change: &dyn Fn(&mut Draws) -> bool) -> Result<()> {
        let all = 0..self.state(chain)?.map_or(0, |state| state.draws());
        let mut columns: Vec<_> =
            (0..width).map(|column| self.journal.draws(self.fit, chain, column, all.clone())).collect();
        let mut start = 0;
        // Every column is cut into chunks at the same draws.
        while let Some(chunks) = columns.iter_mut().map(Iterator::next).collect::<Option<Result<Vec<_>>>>() {
            let mut draws = Draws { columns: chunks?.iter().map(|chunk| chunk.to_vec()).collect() };
            let length = draws.len() as u64;
            if change(&mut draws) {
                self.journal.put(self.fit, blobs(chain, start, draws))?;
            }
            start += length;
        }
        Ok(())
    }
}
