//! Decides when a tuned chain has forgotten its start.

use serde::{Deserialize, Serialize};

use crate::diagnostics::ess_mean;
use crate::sampler::{Draws, Parameter};

/// The draws in the first window, which is the shortest warm-up.
const FIRST_WINDOW: usize = 60;
/// A window this long ends warm-up even if it drifts. R-hat then judges the chain.
const LAST_WINDOW: usize = 8000;
/// A window this many autocorrelation times long has no drift left: a trend gives an ESS near 2.
const SETTLED_ESS: f64 = 8.0;
/// Watching more parameters costs more, and makes it likelier that one fails by chance.
const WATCHED_PARAMETERS: usize = 24;

/// Watches a chain over doubling windows, until one of them looks stationary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Settling {
    window: usize,
    /// Each watched column, with its draws in this window.
    series: Vec<(usize, Vec<f64>)>,
}

impl Settling {
    /// Watches the log posterior and an even spread of the free parameters.
    pub fn new(parameters: &[Parameter]) -> Self {
        let free: Vec<usize> = (0..parameters.len()).filter(|&column| !parameters[column].fixed).collect();
        let spread = free.iter().step_by(free.len().div_ceil(WATCHED_PARAMETERS).max(1)).copied();
        let series = spread.chain([parameters.len()]).map(|column| (column, Vec::new())).collect();
        Self { window: FIRST_WINDOW, series }
    }

    /// Takes the next draws, and says whether warm-up is over.
    pub fn observe(&mut self, draws: &Draws) -> bool {
        for (column, series) in &mut self.series {
            series.extend_from_slice(&draws.columns[*column]);
        }
        let seen = self.series[0].1.len();
        if seen < self.window {
            return false;
        }
        // A column that does not move shows no drift; R-hat will judge it.
        let settled =
            self.series.iter().all(|(_, series)| ess_mean(series, 1).unwrap_or(SETTLED_ESS) >= SETTLED_ESS);
        self.series.iter_mut().for_each(|(_, series)| series.clear());
        self.window = 2 * seen;
        settled || seen >= LAST_WINDOW
    }
}
