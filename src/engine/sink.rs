//! Where a fit's draws and chain states go.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::segment::ChainState;
use crate::Result;
use crate::math::spacing::evenly_spaced;
use crate::sampler::Draws;

/// The storage of one fit. Chains count from 0.
pub trait Sink: Sync {
    /// The chain's latest recorded state, if it has started.
    fn state(&self, chain: usize) -> Result<Option<ChainState>>;

    /// Keeps a segment's new draws, which may be none, together with the state after them.
    fn record(&self, chain: usize, state: ChainState, draws: Draws) -> Result<()>;

    /// Fills `out` with the chain's first draws of one column.
    fn read(&self, chain: usize, column: usize, out: &mut [f64]) -> Result<()>;

    /// Passes a chain's draws of `width` columns to `change`, a stretch at a time, and keeps each
    /// stretch that it says it changed.
    fn rewrite(&self, chain: usize, width: usize, change: &dyn Fn(&mut Draws) -> bool) -> Result<()>;
}

/// At most `wanted` evenly spaced draws from the first `draws` of each chain, chain after chain.
///
/// It takes the first `columns` columns, and holds one column of one chain at a time.
pub fn sample_draws(
    sink: &dyn Sink,
    chains: usize,
    draws: usize,
    columns: usize,
    wanted: usize,
) -> Result<Draws> {
    let positions: Vec<usize> = evenly_spaced(chains * draws, wanted).collect();
    let mut sample = Draws::new(columns, positions.len());
    let mut whole = vec![0.0; draws];
    for of_chain in positions.chunk_by(|a, b| a / draws == b / draws) {
        for (column, sampled) in sample.columns.iter_mut().enumerate() {
            sink.read(of_chain[0] / draws, column, &mut whole)?;
            sampled.extend(of_chain.iter().map(|position| whole[position % draws]));
        }
    }
    Ok(sample)
}

/// A sink that keeps everything in memory.
#[derive(Default)]
pub struct MemorySink {
    chains: Mutex<BTreeMap<usize, (ChainState, Draws)>>,
}

impl MemorySink {
    fn chains(&self) -> MutexGuard<'_, BTreeMap<usize, (ChainState, Draws)>> {
        self.chains.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Every draw of one column, chain after chain.
    pub fn column(&self, column: usize) -> Vec<f64> {
        self.chains().values().flat_map(|(_, draws)| &draws.columns[column]).copied().collect()
    }
}

impl Sink for MemorySink {
    fn state(&self, chain: usize) -> Result<Option<ChainState>> {
        Ok(self.chains().get(&chain).map(|(state, _)| state.clone()))
    }

    fn record(&self, chain: usize, state: ChainState, draws: Draws) -> Result<()> {
        let mut chains = self.chains();
        let mut all =
            chains.remove(&chain).map_or_else(|| Draws::new(draws.columns.len(), 0), |(_, all)| all);
        all.columns.iter_mut().zip(&draws.columns).for_each(|(all, new)| all.extend_from_slice(new));
        chains.insert(chain, (state, all));
        Ok(())
    }

    fn read(&self, chain: usize, column: usize, out: &mut [f64]) -> Result<()> {
        out.copy_from_slice(&self.chains()[&chain].1.columns[column][..out.len()]);
        Ok(())
    }

    fn rewrite(&self, chain: usize, _: usize, change: &dyn Fn(&mut Draws) -> bool) -> Result<()> {
        self.chains().get_mut(&chain).map(|(_, draws)| change(draws));
        Ok(())
    }
}
