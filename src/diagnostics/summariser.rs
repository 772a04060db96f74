//! Joins the statistics of a column, sharing tables and scratch space between columns.

use std::sync::{Mutex, PoisonError};

use super::indicator::ess_above;
use super::marginal::Marginal;
use super::modes::modes;
use super::moments::{Extent, Moments, Units};
use super::runs::{Run, sorted_runs};
use super::scores::NormalScores;
use super::series::Series;
use super::shape::Shape;
use super::spectrum::Spectrum;
use super::{QUANTILES, Statistic, Summary, Undefined, ranks};

/// Summarises one column. For several columns of one shape, a [`Summariser`] is faster.
pub fn summarise(draws: &[f64], chains: usize) -> Summary {
    Summariser::new(chains, Shape::of(draws, chains).draws_per_chain).summarise(draws)
}

/// Summarises columns of one shape, from any number of threads.
///
/// It holds a table the size of a column, and three columns of scratch space for each concurrent call.
pub struct Summariser {
    spectrum: Spectrum,
    scores: NormalScores,
    idle_scratch: Mutex<Vec<Vec<f64>>>,
}

impl Summariser {
    /// Prepares for columns of `chains` chains with `draws_per_chain` draws each.
    pub fn new(chains: usize, draws_per_chain: usize) -> Self {
        let shape = Shape { chains, draws_per_chain };
        let scores = NormalScores::new(shape.size().map_or(0, |_| shape.split_size()));
        Self { spectrum: Spectrum::new(shape), scores, idle_scratch: Mutex::default() }
    }

    /// Summarises `draws`, which holds chain after chain.
    pub fn summarise(&self, draws: &[f64]) -> Summary {
        let extent = match self.spectrum.shape.check(draws).and_then(|()| Extent::of(draws)) {
            Ok(extent) => extent,
            Err(reason) => return Summary::undefined(reason),
        };
        if extent.is_point() {
            let (sd, reason) = match draws.len() {
                1 => (Err(Undefined::TooFewDraws), Undefined::TooFewDraws),
                _ => (Ok(0.0), Undefined::Constant),
            };
            let value = Ok(extent.min);
            return Summary { mean: value, sd, quantiles: [value; 5], ..Summary::undefined(reason) };
        }
        self.with_ranks(draws, |sorted, series| self.describe(draws, Units::new(extent), sorted, series))
    }

    /// Lends `task` the sorted runs of finite `draws`, and their normal scores as half chains.
    pub(super) fn with_ranks<T>(&self, draws: &[f64], task: impl FnOnce(&mut [Run], &mut [f64]) -> T) -> T {
        let idle = || self.idle_scratch.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = idle().pop();
        let mut scratch = reused.unwrap_or_else(|| vec![0.0; 3 * draws.len()]);
        let (series, space) = scratch.split_at_mut(draws.len());
        let spare = bytemuck::cast_slice_mut(&mut series[..draws.len() / 2 * 2]);
        let sorted = sorted_runs(self.spectrum.shape, draws, bytemuck::cast_slice_mut(space), spare);
        ranks::normalise(self.spectrum.shape, draws, sorted, &self.scores, series);
        let result = task(sorted, series);
        idle().push(scratch);
        result
    }

    fn describe(&self, draws: &[f64], units: Units, sorted: &mut [Run], series: &mut [f64]) -> Summary {
        let bulk = Series::new(&self.spectrum, series, |_, _| ());
        let (ess_bulk, bulk_rhat) = (bulk.ess(), bulk.rhat());

        let marginal = Marginal::new(sorted, draws.len());
        let quantiles = QUANTILES.map(|probability| marginal.quantile(probability));
        let modes = ess_bulk.map_or(Vec::new(), |ess| modes(&marginal.edges, units, ess));
        let [_, low, median, high, _] = quantiles;
        let folded_rhat = ranks::folded_rhat(self.spectrum.shape, sorted, median, &self.scores);

        let [low_ess, high_ess] = [low, high].map(|quantile| ess_above(&self.spectrum, draws, quantile));
        let Moments { mean, sd, mcse_mean, mcse_sd } = Moments::of(&self.spectrum, draws, units, series);
        Summary {
            mean,
            sd,
            mcse_mean,
            mcse_sd,
            quantiles: quantiles.map(Ok),
            ess_bulk,
            ess_tail: worse(low_ess, high_ess, f64::min),
            rhat: worse(bulk_rhat, folded_rhat, f64::max),
            modes,
        }
    }
}

fn worse(first: Statistic, second: Statistic, pick: fn(f64, f64) -> f64) -> Statistic {
    Ok(pick(first?, second?))
}
