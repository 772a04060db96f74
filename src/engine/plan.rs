//! How many chains a fit runs, and for how long.

use super::outcome::Outcome;
use super::stall::Stall;
use crate::diagnostics::{Summary, Thresholds};
use crate::math::random;
use crate::sampler::Parameter;

/// The values that a segment holds in memory: 8 MB.
const VALUES_PER_SEGMENT: usize = 1 << 20;
/// A sink keeps a note of each column of each segment. So that these do not outweigh the draws, a model
/// with very many columns may hold this many values,
const VALUES_PER_WIDE_SEGMENT: usize = 8 * VALUES_PER_SEGMENT;
/// in up to this many draws.
const DRAWS_PER_WIDE_SEGMENT: usize = 400;
/// The limits on a segment's draws, whatever the number of columns.
const FEWEST_DRAWS: usize = 64;
const MOST_DRAWS: usize = 1 << 15;
/// The draws per chain at the first check. R-hat and ESS from fewer are too noisy to stop on.
const FIRST_CHECK: u64 = 100;
/// A run aims this far past the ESS wanted, since the parameter that failed may not be the worst.
const ESS_MARGIN: f64 = 1.05;
/// From check to check it grows by a factor within these. Less would give noise many chances to pass, and
/// more would trust an ESS from few draws.
const GROWTHS: [f64; 2] = [1.15, 2.5];
/// No run is given up with fewer draws per chain, since a rare jump between modes may be yet to come.
const LEAST_PATIENCE: u64 = 10_000;
/// A run is given up only if it would reach under this share of the ESS wanted, which allows for a noisy ESS.
const HOPELESS_SHARE: f64 = 0.5;

/// The draws of `width` columns at which a segment ends.
pub(super) fn most_draws(width: usize) -> usize {
    let wide = (VALUES_PER_WIDE_SEGMENT / width).min(DRAWS_PER_WIDE_SEGMENT);
    (VALUES_PER_SEGMENT / width).max(wide).clamp(FEWEST_DRAWS, MOST_DRAWS)
}

/// The chains of one fit. Start from [`Plan::new`], and assign to the fields.
///
/// ```
/// let mut plan = gibbous::Plan::new(1);
/// plan.chains = 8;
/// plan.length = gibbous::Length::Fixed(5000);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The generator's key. Chain `c` uses its stream `c`.
    pub key: [u8; 32],
    /// The number of chains.
    pub chains: usize,
    /// Draws to discard after tuning. Left out, each chain runs until it has settled.
    pub warmup: Option<u64>,
    /// One draw in this many is kept.
    pub thin: u64,
    /// When to stop.
    pub length: Length,
}

/// When sampling stops.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Length {
    /// After this many draws per chain.
    Fixed(u64),
    /// At the first check that every parameter passes, or once one has stalled beyond hope.
    Until {
        /// What each parameter must reach.
        thresholds: Thresholds,
        /// The most draws per chain.
        max_draws: u64,
    },
}

impl Plan {
    /// The number of chains, unless it is set.
    pub const DEFAULT_CHAINS: usize = 4;
    /// The stopping rule, unless it is set. With this ESS a mean's Monte Carlo error is 2% of the posterior sd.
    pub const DEFAULT_THRESHOLDS: Thresholds = Thresholds { ess: 2000.0, ..Thresholds::USUAL };
    /// The most draws per chain under a stopping rule, unless it is set.
    pub const DEFAULT_MAX_DRAWS: u64 = 1_000_000;

    /// Four chains that run until R-hat is at most 1.01 and every ESS is at least 2,000.
    pub fn new(seed: u64) -> Self {
        Self {
            key: random::key(seed, &[""; 0]),
            chains: Self::DEFAULT_CHAINS,
            warmup: None,
            thin: 1,
            length: Length::Until {
                thresholds: Self::DEFAULT_THRESHOLDS,
                max_draws: Self::DEFAULT_MAX_DRAWS,
            },
        }
    }

    /// What counts as converged.
    pub fn thresholds(&self) -> Thresholds {
        match self.length {
            Length::Fixed(_) => Thresholds::USUAL,
            Length::Until { thresholds, .. } => thresholds,
        }
    }

    /// Whether every free parameter's summary meets the thresholds.
    pub fn is_converged<'a>(
        &self,
        parameters: impl IntoIterator<Item = &'a Parameter>,
        summaries: &[Summary],
    ) -> bool {
        let mut pairs = parameters.into_iter().zip(summaries);
        pairs.all(|(parameter, summary)| parameter.fixed || self.thresholds().met_by(summary))
    }

    /// Whether this plan would ask for no more draws than an outcome has.
    pub fn is_long_enough<'a>(
        &self,
        parameters: impl IntoIterator<Item = &'a Parameter>,
        outcome: &Outcome,
    ) -> bool {
        let mut pairs = parameters.into_iter().zip(&outcome.summaries);
        match self.length {
            Length::Fixed(draws) => outcome.draws >= draws,
            Length::Until { max_draws, .. } => {
                outcome.draws >= max_draws
                    || outcome.stall.is_some_and(|stall| self.gives_up_on(&stall))
                    || pairs.all(|(parameter, summary)| self.needs_no_more(parameter, summary))
            }
        }
    }

    /// The stopping rule for one parameter: it is fixed, has converged, or cannot gain from more draws.
    pub(super) fn needs_no_more(&self, parameter: &Parameter, summary: &Summary) -> bool {
        parameter.fixed || self.thresholds().settled_by(summary)
    }

    /// Whether an ESS would fall far short at the most draws allowed, even if it grew in proportion from now on.
    pub(super) fn is_out_of_reach(&self, draws: u64, ess: f64) -> bool {
        let Length::Until { thresholds, max_draws } = self.length else { return false };
        draws >= LEAST_PATIENCE && ess * (max_draws as f64 / draws as f64) < HOPELESS_SHARE * thresholds.ess
    }

    /// Whether a stall ends a run.
    pub(super) fn gives_up_on(&self, stall: &Stall) -> bool {
        let [.., (draws, ess)] = stall.history;
        stall.is_sustained() && self.is_out_of_reach(draws, ess)
    }

    /// The bytes that running `width` columns up to the first check takes, besides the draws that a sink
    /// holds: a segment in hand, and the sink's note of each column of each segment.
    pub(crate) fn least_memory(&self, width: usize) -> u64 {
        const NOTE_BYTES: u64 = 170;
        let (draws, segment) = (self.checks()[0], most_draws(width) as u64);
        let notes = self.chains as u64 * draws.div_ceil(segment);
        width as u64 * (segment.min(draws) * size_of::<f64>() as u64 + notes * NOTE_BYTES)
    }

    /// The length to aim for after `draws` have given this ESS, which may have failed on R-hat alone.
    pub(super) fn next_length(&self, draws: u64, ess: f64) -> u64 {
        let growth = ESS_MARGIN * self.thresholds().ess / ess;
        let aim = (draws as f64 * growth.clamp(GROWTHS[0], GROWTHS[1])) as u64;
        // A stalled run is given up as soon as it may be.
        if draws < LEAST_PATIENCE { aim.min(LEAST_PATIENCE) } else { aim }
    }

    /// The lengths at which the chains may be judged. Each is a tenth more than the last, whatever the
    /// draws are. Those with fewer draws than the ESS wanted are skipped.
    pub(super) fn checks(&self) -> Vec<u64> {
        match &self.length {
            Length::Fixed(draws) => vec![*draws],
            Length::Until { thresholds, max_draws } => {
                std::iter::successors(Some(FIRST_CHECK), |draws| draws.checked_add(draws / 20 * 2))
                    .take_while(|draws| draws < max_draws)
                    .filter(|&draws| draws as f64 * self.chains as f64 >= thresholds.ess)
                    .chain([*max_draws])
                    .collect()
            }
        }
    }
}
