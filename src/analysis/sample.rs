//! A bounded sample of a fit's draws, and how much work its answers may take.

use crate::Result;
use crate::engine::Sink;
use crate::sampler::Draws;

/// The positions of `wanted` evenly spaced items among `total`, or of them all if they are fewer.
pub(crate) fn evenly_spaced(total: usize, wanted: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
    let wanted = wanted.min(total);
    (0..wanted).map(move |index| ((2 * index + 1) as u128 * total as u128 / (2 * wanted) as u128) as usize)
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

/// Nominal nanoseconds that one answer may take. It comes from sizes, never from a clock, so results repeat.
#[derive(Clone, Copy, Debug)]
pub struct Budget(pub f64);

impl Budget {
    /// How many repeats of a job that costs `each` it pays for, kept within the limits.
    pub fn repeats(self, each: f64, least: usize, most: usize) -> usize {
        ((self.0 / each) as usize).max(least).min(most)
    }
}
