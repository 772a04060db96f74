//! What is kept of a fit besides its draws and its answers.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::assessment::Assessment;
use super::first_layout;
use super::parsimony::choose_k;
use super::weighing::Weighed;
use crate::analysis::FitCheck;
use crate::engine::Outcome;
use crate::store::Versioned;

/// The results of a fit that did not fail.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub outcome: Outcome,
    pub check: FitCheck,
    /// Made only in a sweep over k.
    pub assessment: Option<Assessment>,
}

/// A fit's results, or the reason that it failed.
pub(crate) type Record = Result<Finished, String>;

impl Versioned for Record {
    const NAME: &str = "a fit's results";
    const VERSION: u8 = 2;

    fn upgrade(version: u8, body: &[u8]) -> Option<Self> {
        (version == 1).then(|| first_layout::record(body))?
    }
}

/// The draws per chain.
pub(crate) fn draws_of(record: &Record) -> u64 {
    record.as_ref().map_or(0, |finished| finished.outcome.draws)
}

/// How a fit's k was chosen, when it was left open.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Weighing {
    /// The group's position among all the data's.
    pub group: usize,
    /// Each k that was weighed, or the reason that none could be chosen.
    pub rows: Result<Vec<Weighed>, String>,
}

impl Versioned for Weighing {
    const NAME: &str = "the evidence for each k";
    const VERSION: u8 = 1;
}

impl Weighing {
    /// The k to fit, if any has an estimate.
    pub fn chosen(&self) -> Option<usize> {
        let estimate = |row: &Weighed| Some((row.components, row.evidence?.log_marginal_likelihood));
        choose_k(self.rows.iter().flatten().filter_map(estimate))
    }
}

/// How a fit ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Status {
    /// Every free parameter met the thresholds.
    Converged,
    /// It has results, which should not be trusted yet.
    Unconverged,
    /// It has no results.
    Failed,
}

impl Status {
    pub(crate) fn of(record: &Record) -> Self {
        match record {
            Ok(finished) if finished.outcome.converged => Self::Converged,
            Ok(_) => Self::Unconverged,
            Err(_) => Self::Failed,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::Unconverged => "unconverged",
            Self::Failed => "failed",
        })
    }
}
