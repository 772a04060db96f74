//! Nested R-hat, for many short chains (Margossian et al., "Nested R-hat", Bayesian Analysis).

use super::moments::{Extent, Units};
use super::shape::Shape;
use super::{Statistic, Undefined};

/// Nested R-hat of `chains` chains, which fall in order into `superchains` sets that each share a start.
///
/// It is `sqrt(1 + B / W)`: B is the variance of the superchains' means, and W the mean over superchains
/// of the variance of their chains' means plus the variance within those chains.
pub fn rhat_nested(draws: &[f64], chains: usize, superchains: usize) -> Statistic {
    let shape = Shape::of(draws, chains);
    shape.check(draws)?;
    if !chains.is_multiple_of(superchains) {
        return Err(Undefined::UnequalChains);
    }
    if superchains < 2 || draws.len() == superchains {
        return Err(Undefined::TooFewDraws);
    }
    let extent = Extent::of(draws)?;
    if extent.is_point() {
        return Err(Undefined::Constant);
    }
    let units = Units::new(extent);
    let of_chains: Vec<_> = draws
        .chunks_exact(shape.draws_per_chain)
        .map(|chain| mean_and_variance(chain.iter().map(|&draw| units.reduce(draw))))
        .collect();
    let of_superchains: Vec<_> = of_chains.chunks_exact(chains / superchains).map(pooled).collect();
    let (_, between) = mean_and_variance(of_superchains.iter().map(|&(mean, _)| mean));
    let (within, _) = mean_and_variance(of_superchains.iter().map(|&(_, variance)| variance));
    Some((1.0 + between / within).sqrt()).filter(|rhat| rhat.is_finite()).ok_or(Undefined::StuckChains)
}

/// The mean of some chains, and their variance between plus within.
fn pooled(chains: &[(f64, f64)]) -> (f64, f64) {
    let (mean, between) = mean_and_variance(chains.iter().map(|&(mean, _)| mean));
    let (within, _) = mean_and_variance(chains.iter().map(|&(_, variance)| variance));
    (mean, between + within)
}

/// The variance of one value is 0, and so, exactly, is that of equal values.
fn mean_and_variance(values: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, f64) {
    let (count, origin) = (values.len() as f64, values.clone().next().unwrap_or(0.0));
    let mean = origin + values.clone().map(|value| value - origin).sum::<f64>() / count;
    (mean, values.map(|value| (value - mean) * (value - mean)).sum::<f64>() / (count - 1.0).max(1.0))
}
