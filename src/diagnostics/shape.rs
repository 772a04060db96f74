//! How a column divides into chains and half chains.

use super::Undefined;

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub chains: usize,
    pub draws_per_chain: usize,
}

impl Shape {
    pub fn of(draws: &[f64], chains: usize) -> Self {
        Self { chains, draws_per_chain: draws.len().checked_div(chains).unwrap_or(0) }
    }

    /// The number of draws, if a column of this shape can be summarised.
    pub fn size(self) -> Result<usize, Undefined> {
        match self.chains.saturating_mul(self.draws_per_chain) {
            0 => Err(Undefined::TooFewDraws),
            size if u32::try_from(size).is_ok() => Ok(size),
            _ => Err(Undefined::TooManyDraws),
        }
    }

    pub fn check(self, draws: &[f64]) -> Result<(), Undefined> {
        if draws.len() != self.chains.saturating_mul(self.draws_per_chain) {
            return Err(Undefined::UnequalChains);
        }
        self.size().map(drop)
    }

    pub fn half_length(self) -> usize {
        self.draws_per_chain / 2
    }

    pub fn half_count(self) -> usize {
        2 * self.chains
    }

    /// The number of draws in all half chains together.
    pub fn split_size(self) -> usize {
        self.half_count() * self.half_length()
    }

    /// The first and second half of each chain in turn.
    pub fn halves(self, draws: &[f64]) -> impl Iterator<Item = &[f64]> {
        let length = self.half_length();
        draws
            .chunks_exact(self.draws_per_chain)
            .flat_map(move |chain| [&chain[..length], &chain[chain.len() - length..]])
    }

    /// The middle draws of chains of odd length. They count in estimates, but belong to neither half.
    pub fn middles(self, draws: &[f64]) -> impl Iterator<Item = f64> {
        let count = self.chains * (self.draws_per_chain % 2);
        draws[self.half_length()..].iter().copied().step_by(self.draws_per_chain).take(count)
    }
}
