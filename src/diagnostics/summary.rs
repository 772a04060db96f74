//! What is reported about a column of draws.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The probabilities of [`Summary::quantiles`].
pub const QUANTILES: [f64; 5] = [0.025, 0.05, 0.5, 0.95, 0.975];

/// Why a statistic has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Undefined {
    /// All draws are equal.
    Constant,
    /// A draw, or the statistic itself, is infinite or not a number.
    NotFinite,
    /// R-hat needs 4 draws a chain, and an ESS needs 10.
    TooFewDraws,
    /// The draws vary, but a series derived from them (a tail indicator, say) does not.
    TooManyTies,
    /// Chains differ from each other and none of them moves, so R-hat is infinite.
    StuckChains,
    /// The draws do not divide into the stated chains.
    UnequalChains,
    /// Positions in a column are held in 32 bits.
    TooManyDraws,
}

impl fmt::Display for Undefined {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Constant => "all draws are equal",
            Self::NotFinite => "some values are infinite or not a number",
            Self::TooFewDraws => "there are too few draws",
            Self::TooManyTies => "too many draws share the same value",
            Self::StuckChains => "the chains are stuck at different values",
            Self::UnequalChains => "the chains have unequal lengths",
            Self::TooManyDraws => "there are more than 4 billion draws",
        })
    }
}

impl std::error::Error for Undefined {}

/// A finite number, or the reason that there is none.
pub type Statistic = Result<f64, Undefined>;

/// One peak of a marginal distribution.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mode {
    /// Where the draws are densest.
    pub location: f64,
    /// The share of the draws between the valleys on either side.
    pub mass: f64,
}

/// The estimates from one column of draws, and how far they can be trusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The mean of all draws.
    pub mean: Statistic,
    /// Their standard deviation, with divisor n - 1.
    pub sd: Statistic,
    /// The Monte Carlo standard error of `mean`.
    pub mcse_mean: Statistic,
    /// The Monte Carlo standard error of `sd`.
    pub mcse_sd: Statistic,
    /// The quantiles at [`QUANTILES`], interpolated as by R's type 7.
    pub quantiles: [Statistic; 5],
    /// The effective sample size of the rank-normalised split chains.
    pub ess_bulk: Statistic,
    /// The smaller effective sample size of the 5% and 95% quantiles.
    pub ess_tail: Statistic,
    /// The larger rank-normalised split R-hat of the draws and of their distances from the median.
    pub rhat: Statistic,
    /// The peaks in ascending order of location if there are clearly several; otherwise empty.
    pub modes: Vec<Mode>,
}

impl Summary {
    pub(super) fn undefined(reason: Undefined) -> Self {
        let none = Err(reason);
        Self {
            mean: none,
            sd: none,
            mcse_mean: none,
            mcse_sd: none,
            quantiles: [none; 5],
            ess_bulk: none,
            ess_tail: none,
            rhat: none,
            modes: Vec::new(),
        }
    }
}

/// What a column must reach to count as converged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    /// The largest acceptable R-hat.
    pub rhat: f64,
    /// The smallest acceptable bulk and tail ESS.
    pub ess: f64,
}

impl Thresholds {
    /// The advice of Vehtari et al. (2021).
    pub const USUAL: Self = Self { rhat: 1.01, ess: 400.0 };

    /// Whether R-hat and both effective sample sizes are defined and acceptable.
    pub fn met_by(&self, summary: &Summary) -> bool {
        summary.rhat.is_ok_and(|rhat| rhat <= self.rhat)
            && [summary.ess_bulk, summary.ess_tail].iter().all(|ess| ess.is_ok_and(|ess| ess >= self.ess))
    }

    /// Whether the chains mix well, and only a pile of equal draws leaves the tail ESS undefined. More
    /// draws will not change that.
    pub(crate) fn blocked_by_ties(&self, summary: &Summary) -> bool {
        summary.ess_tail == Err(Undefined::TooManyTies)
            && self.met_by(&Summary { ess_tail: summary.ess_bulk, ..summary.clone() })
    }

    /// Whether a column gives no reason to draw more.
    pub(crate) fn settled_by(&self, summary: &Summary) -> bool {
        self.met_by(summary) || self.blocked_by_ties(summary)
    }
}
