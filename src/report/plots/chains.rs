//! Each variable's trace, density, ranks and autocorrelation, chain by chain.

use super::smooth::Weighted;
use crate::Result;
use crate::math::spacing::evenly_spaced;
use crate::report::estimates::Variable;
use crate::report::figure::{Colour, Figure, Mark, Series};
use crate::report::section::Block;
use crate::wording::thousands;

/// The most variables whose chains are plotted.
pub(crate) const MOST_PLOTTED: usize = 24;
/// As many as there are colours.
const MOST_CHAINS: usize = 8;
/// After reading this many draws, no further variable is begun.
const MOST_READ: usize = 80_000_000;
/// The points of a trace plot, over all its chains.
const TRACE_POINTS: usize = 1200;
/// The evenly spaced draws of a chain behind its density and ranks.
const SAMPLE_DRAWS: usize = 2000;
/// The consecutive draws of a chain behind its autocorrelation.
const STRETCH_DRAWS: usize = 4000;
const MOST_LAGS: usize = 30;
const RANK_BINS: usize = 20;

/// Given a variable's position and a chain's, both from 0, appends that chain's draws to an empty list.
pub type ReadChain<'a> = dyn FnMut(usize, usize, &mut Vec<f64>) -> Result<()> + 'a;

/// What the plots need of one chain.
struct Chain {
    trace: Vec<[f64; 2]>,
    /// Finite.
    sample: Vec<f64>,
    autocorrelation: Vec<[f64; 2]>,
}

impl Chain {
    fn new(draws: &[f64], trace_points: usize) -> Self {
        let sample = evenly_spaced(draws.len(), SAMPLE_DRAWS).map(|at| draws[at]);
        Self {
            trace: evenly_spaced(draws.len(), trace_points).map(|at| [at as f64 + 1.0, draws[at]]).collect(),
            sample: sample.filter(|draw| draw.is_finite()).collect(),
            autocorrelation: autocorrelation(&draws[draws.len().saturating_sub(STRETCH_DRAWS)..]),
        }
    }
}

/// Each lag with its correlation, which is not a number if the draws are constant.
fn autocorrelation(draws: &[f64]) -> Vec<[f64; 2]> {
    let mean = draws.iter().sum::<f64>() / draws.len() as f64;
    let centred: Vec<_> = draws.iter().map(|draw| draw - mean).collect();
    let mut products = [0.0; MOST_LAGS + 1];
    for (at, first) in centred.iter().enumerate() {
        products.iter_mut().zip(&centred[at..]).for_each(|(sum, later)| *sum += first * later);
    }
    (0..products.len().min(draws.len())).map(|lag| [lag as f64, products[lag] / products[0]]).collect()
}

/// For each chain, the share of its draws in each bin of the pooled ranks. Ties share their mean rank.
fn rank_shares(chains: &[Chain]) -> Vec<[f64; RANK_BINS]> {
    let labelled =
        chains.iter().enumerate().flat_map(|(at, chain)| chain.sample.iter().map(move |&x| (x, at)));
    let mut pooled: Vec<_> = labelled.collect();
    pooled.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut shares, mut below) = (vec![[0.0; RANK_BINS]; chains.len()], 0);
    for ties in pooled.chunk_by(|a, b| a.0 == b.0) {
        let bin = (2 * below + ties.len()) * RANK_BINS / (2 * pooled.len());
        ties.iter().for_each(|&(_, at)| shares[at][bin] += 1.0 / chains[at].sample.len() as f64);
        below += ties.len();
    }
    shares
}

fn figures(name: &str, chains: &[Chain]) -> Vec<Figure> {
    let each = |mark: Mark, points: &dyn Fn(usize) -> Vec<[f64; 2]>| -> Vec<Series> {
        let series =
            |at: usize| Series::new(&format!("chain {}", at + 1), mark, Colour::Numbered(at), points(at));
        (0..chains.len()).map(series).collect()
    };
    let level = |y: f64, end: f64| [Series::new("", Mark::Dashed, Colour::Ink, [[0.0, y], [end, y]])];
    let density = |at: usize| {
        let sample = Weighted::new(chains[at].sample.iter().map(|&draw| [draw, 1.0]));
        sample.map_or_else(Vec::new, |sample| {
            sample.density([0.001, 0.999].map(|end| sample.quantile(end)), 1.0)
        })
    };
    let (shares, bin) = (rank_shares(chains), 100.0 / RANK_BINS as f64);
    let steps = |at: usize| {
        let step =
            |(index, share): (usize, &f64)| [index, index + 1].map(|edge| [edge as f64 * bin, 100.0 * share]);
        shares[at].iter().enumerate().flat_map(step).collect()
    };
    let ranks = each(Mark::Line, &steps).into_iter().chain(level(bin, 100.0));
    let lags = each(Mark::Line, &|at| chains[at].autocorrelation.clone());
    let lags = lags.into_iter().chain(level(0.0, MOST_LAGS as f64));
    let trace = each(Mark::Hairline, &|at| chains[at].trace.clone());
    vec![
        Figure::new(&format!("Trace of {name}"), ["draw", name], trace),
        Figure::new(&format!("Density of {name}"), [name, "density"], each(Mark::Line, &density)).with_zero(),
        Figure::new(&format!("Ranks of {name}"), ["rank, as a percentile", "% of draws"], ranks).with_zero(),
        Figure::new(&format!("Autocorrelation of {name}"), ["lag", "autocorrelation"], lags),
    ]
}

/// The plots of the `plotted` variables, which are given with their positions among `total`.
pub(crate) fn chain_blocks(
    plotted: &[(usize, Variable)],
    total: usize,
    chains: usize,
    read: &mut ReadChain,
) -> Result<Vec<Block>> {
    let shown = chains.min(MOST_CHAINS);
    let (mut blocks, mut draws, mut count, mut longest) = (Vec::new(), Vec::new(), 0, 0);
    for (position, variable) in plotted {
        if count >= MOST_READ {
            break;
        }
        let chain = |chain: usize| {
            draws.clear();
            read(*position, chain, &mut draws)?;
            (count, longest) = (count + draws.len(), longest.max(draws.len()));
            Ok(Chain::new(&draws, TRACE_POINTS / shown))
        };
        let chains = (0..shown).map(chain).collect::<Result<Vec<_>>>()?;
        blocks.push(Block::Panel(variable.name.clone(), figures(&variable.name, &chains)));
    }
    let mut text = "Chains that mix well overlap in their traces and densities, have level ranks, and lose \
        their autocorrelation within a few lags."
        .to_owned();
    let points = TRACE_POINTS / shown.max(1);
    if longest > points {
        text += &format!(" Each trace shows {} evenly spaced draws.", thousands(points as u64));
    }
    if chains > shown {
        text += &format!(" These are the first {shown} of {} chains.", thousands(chains as u64));
    }
    if total > blocks.len() {
        let [some, all] = [blocks.len(), total].map(|count| thousands(count as u64));
        text += &format!(" Of {all} variables, {some} are shown: of each name, those that mix worst.");
    }
    blocks.insert(0, Block::Text(text));
    Ok(blocks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_above_another_has_all_the_high_ranks() {
        let chain = |start: u32| Chain::new(&(start..start + 100).map(f64::from).collect::<Vec<_>>(), 10);
        let shares = rank_shares(&[chain(100), chain(0)]);
        for (bin, (upper, lower)) in shares[0].iter().zip(shares[1]).enumerate() {
            let high = if bin < RANK_BINS / 2 { 0.0 } else { 0.1 };
            assert!((upper - high).abs() < 1e-12 && (lower - (0.1 - high)).abs() < 1e-12);
        }
    }

    #[test]
    fn alternating_draws_have_alternating_autocorrelation() {
        let draws: Vec<_> = (0..100).map(|at| f64::from(at % 2)).collect();
        assert_eq!(autocorrelation(&draws)[..3], [[0.0, 1.0], [1.0, -0.99], [2.0, 0.98]]);
    }
}
