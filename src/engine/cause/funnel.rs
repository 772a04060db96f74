//! Funnels (Neal 2003): as one parameter nears an end of its range, others close in and the density rises.
//!
//! The shape must show within single chains, since chains in unrelated modes differ in spread and density too.

use std::collections::BTreeSet;

use super::{Cause, MOST_COLUMNS, MOST_SUSPECTS, thinned};
use crate::Result;
use crate::engine::outcome::Prefix;
use crate::math::spacing::evenly_spaced;

/// A chain's draws are ordered by the suspected scale, and cut into this many bands.
const BANDS: usize = 4;
/// A spread from fewer draws is too rough.
const FEWEST_IN_BAND: usize = 25;
/// The last band is at least this many times as wide as the first. Chance gives about 1.5.
const LEAST_FLARE: f64 = 3.0;
/// The neck lies within this many of the mouth's spreads from its middle. A curved ridge's does not.
const MOST_OFFSET: f64 = 2.0;
/// The share of the chains that must show the shape, or be trapped in its neck.
const LEAST_SUPPORT: f64 = 0.75;

/// The median of some values, and their median distance from it.
#[derive(Clone, Copy)]
struct Band {
    middle: f64,
    spread: f64,
}

impl Band {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.collect();
        let half = values.len() / 2;
        let middle = *values.select_nth_unstable_by(half, f64::total_cmp).1;
        values.iter_mut().for_each(|value| *value = (*value - middle).abs());
        Self { middle, spread: *values.select_nth_unstable_by(half, f64::total_cmp).1 }
    }
}

/// For each chain, its draws in order from the suspected neck to the mouth.
struct Axis(Vec<Vec<usize>>);

impl Axis {
    fn new(scale: &[Vec<f64>], narrows_downward: bool) -> Self {
        let sign = if narrows_downward { 1.0 } else { -1.0 };
        let order = |chain: &Vec<f64>| {
            let mut order: Vec<usize> = (0..chain.len()).collect();
            order.sort_by(|&a, &b| (sign * chain[a]).total_cmp(&(sign * chain[b])));
            order
        };
        Self(scale.iter().map(order).collect())
    }

    /// Each chain's bands of a quantity, which is a function of the chain and the draw.
    fn bands(&self, value: impl Fn(usize, usize) -> f64) -> Vec<[Band; BANDS]> {
        let of_chain = |(chain, order): (usize, &Vec<usize>)| {
            let size = order.len() / BANDS;
            let draws = |band: usize| order[band * size..][..size].iter();
            std::array::from_fn(|band| Band::of(draws(band).map(|&draw| value(chain, draw))))
        };
        self.0.iter().enumerate().map(of_chain).collect()
    }
}

fn falls(density: &[Band; BANDS]) -> bool {
    density.windows(2).all(|pair| pair[0].middle > pair[1].middle)
}

fn flares(bands: &[Band; BANDS]) -> bool {
    let [neck, .., mouth] = bands;
    bands.windows(2).all(|pair| pair[0].spread < pair[1].spread)
        && mouth.spread > LEAST_FLARE * neck.spread
        && (neck.middle - mouth.middle).abs() < MOST_OFFSET * mouth.spread
}

/// The chains that are trapped in the neck, if a quantity with these bands is squeezed in a funnel.
fn trapped_chains(bands: &[[Band; BANDS]], density: &[[Band; BANDS]]) -> Option<Vec<usize>> {
    let (showing, others): (Vec<usize>, Vec<usize>) =
        (0..bands.len()).partition(|&chain| falls(&density[chain]) && flares(&bands[chain]));
    let is_deeper = |chain: usize, than: usize| {
        bands[chain][BANDS - 1].spread < bands[than][0].spread
            && density[chain][BANDS - 1].middle > density[than][0].middle
    };
    let deeper_than_any = |chain: &usize| showing.iter().any(|&than| is_deeper(*chain, than));
    let support = showing.len() + others.into_iter().filter(deeper_than_any).count();
    (support as f64 >= LEAST_SUPPORT * bands.len() as f64)
        .then(|| (0..bands.len()).filter(deeper_than_any).collect())
}

pub(super) fn find(prefix: &Prefix, parameters: usize, failing: &[usize]) -> Result<Option<Cause>> {
    if failing.is_empty() || prefix.draws < BANDS * FEWEST_IN_BAND {
        return Ok(None);
    }
    let log_posterior = thinned(prefix, parameters)?;
    let read = |column| Ok((column, thinned(prefix, column)?));
    let columns = evenly_spaced(parameters, MOST_COLUMNS).map(read).collect::<Result<Vec<_>>>()?;
    for &scale in failing.iter().take(MOST_SUSPECTS) {
        let values = thinned(prefix, scale)?;
        let others: Vec<_> = columns.iter().filter(|(column, _)| *column != scale).collect();
        for narrows_downward in [true, false] {
            let axis = Axis::new(&values, narrows_downward);
            let density = axis.bands(|chain, draw| log_posterior[chain][draw]);
            if !density.iter().any(falls) {
                continue;
            }
            // Parameters may close in on a constant, or on a common mean that is itself uncertain.
            let alone = others.iter().map(|(a, x)| ([*a, *a], axis.bands(|chain, draw| x[chain][draw])));
            let gaps = others.iter().zip(others.iter().skip(1)).map(|((a, x), (b, y))| {
                ([*a, *b], axis.bands(|chain, draw| x[chain][draw] - y[chain][draw]))
            });
            let (mut squeezed, mut trapped) = (BTreeSet::new(), BTreeSet::new());
            for (pair, bands) in alone.chain(gaps) {
                if let Some(chains) = trapped_chains(&bands, &density) {
                    squeezed.extend(pair);
                    trapped.extend(chains);
                }
            }
            if !squeezed.is_empty() {
                let [squeezed, trapped] = [squeezed, trapped].map(Vec::from_iter);
                return Ok(Some(Cause::Funnel { scale, narrows_downward, squeezed, trapped }));
            }
        }
    }
    Ok(None)
}
