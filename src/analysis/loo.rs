//! Leave-one-out cross-validation from one fit, by importance sampling with ratios 1 / p(xᵢ | θ).

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::psis::{PARETO_LIMIT, Smoother};
use crate::data::Rows;
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Packed};
use crate::math::softmax::to_odds;
use crate::math::vector::*;
use crate::model::RowModel;
use crate::sampler::Draws;

/// The rows whose likelihoods under every draw are in memory at once.
const BLOCK: usize = 32;

/// How well a model predicts each observation from the others.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loo {
    /// Σᵢ ln p(xᵢ | the other observations).
    pub elpd: f64,
    /// Its standard error over data sets. One observation gives none.
    pub se: Option<f64>,
    /// The largest Pareto k of any observation; infinite if a tail could not be fitted.
    pub max_pareto_k: f64,
    /// The observations whose Pareto k is above [`PARETO_LIMIT`].
    pub unreliable: u64,
}

impl Loo {
    /// The draws worth using. With many rows each has little influence, and fewer draws do.
    #[doc(hidden)]
    pub fn draws_wanted(rows: &Rows) -> usize {
        (20_000_000 / rows.len().max(1)).clamp(400, 4000)
    }

    /// PSIS-LOO from nearly independent draws. A row with frequency f is left out once for each of
    /// its f observations, with the other f − 1 kept in.
    #[doc(hidden)]
    pub fn new(model: &dyn RowModel, rows: &Rows, draws: &Draws) -> Self {
        let scorer = model.at_draws(draws);
        let block = |first: usize| {
            let range = first..rows.len().min(first + BLOCK);
            let encoded = model.encode(rows, range.clone());
            let (mut terms, mut log_likelihood) = (Packed::default(), Packed::new(range.len(), draws.len()));
            for draw in 0..draws.len() {
                scorer.score(draw, &encoded, &mut terms);
                vectorised!(simd => for pack in 0..range.len().div_ceil(LANES) {
                    let (top, total) = to_odds(simd, terms.pack_mut(pack));
                    log_likelihood.pack_mut(pack)[draw] = (top + total.ln_positive()).lanes();
                });
            }
            let mut smoother = Smoother::new(draws.len());
            (0..range.len()).map(move |row| {
                // A raw ratio times its likelihood is 1, which leaves only the change made by smoothing.
                let smoothed = smoother.smooth(log_likelihood.row(row).map(|value| -value));
                (libm::log(smoothed.mean_change) - smoothed.log_mean, smoothed.pareto_k)
            })
        };
        let pointwise: Vec<_> = (0..rows.len()).into_par_iter().step_by(BLOCK).flat_map_iter(block).collect();

        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            pointwise.iter().zip(&rows.frequency).map(|(&(elpd, k), times)| times * term(elpd, k)).sum()
        };
        let (n, elpd) = (rows.observations(), sum(&|elpd, _| elpd));
        let squares = sum(&|term, _| (term - elpd / n).powi(2));
        Self {
            elpd,
            se: (n > 1.0).then(|| (squares * n / (n - 1.0)).sqrt()),
            max_pareto_k: pointwise.iter().map(|&(_, k)| k).fold(f64::MIN, f64::max),
            unreliable: sum(&|_, k| f64::from(k > PARETO_LIMIT)) as u64,
        }
    }
}
