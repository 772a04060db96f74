//! What a run folder keeps of each fit besides its draws.

use serde::{Deserialize, Serialize};

use crate::analysis::{Evidence, FitCheck, Loo};
use crate::engine::Outcome;

/// The widths, relative to the fit's own, of the priors that a firm choice survives.
pub(super) const WIDTHS: [f64; 2] = [10.0, 0.1];

/// A fit's evidence and predictive accuracy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Assessment {
    pub evidence: Option<Evidence>,
    /// Under each of [`WIDTHS`], from the fit's own draws.
    pub reweighted: [Option<Evidence>; 2],
    pub loo: Loo,
}

/// What is kept of a fit besides its draws.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Finished {
    pub outcome: Outcome,
    pub check: FitCheck,
    /// Made only in a sweep over k.
    pub assessment: Option<Assessment>,
}

/// A fit's results, or the reason that it failed.
pub(super) type Record = Result<Finished, String>;

pub(super) fn draws_of(record: &Record) -> u64 {
    record.as_ref().map_or(0, |finished| finished.outcome.draws)
}

/// The finished run in a case's folder.
#[derive(Default)]
pub(super) struct Held {
    /// One for each group, or none at all.
    pub records: Vec<Record>,
    /// Whether `draws.parquet` has those fits' draws.
    pub has_draws: bool,
    pub has_membership: bool,
}
