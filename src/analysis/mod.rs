//! From a model and its draws to the answers that it was fitted for.

mod budget;
mod check;
mod curve;
mod evidence;
mod evidence_region;
mod fitted_counts;
mod heaping;
mod loo;
mod mass_ratio;
mod membership;
mod neighbours;
mod piles;
mod posterior_predictive;
mod psis;
mod replicates;
mod short_run;
mod sparse_normal;

pub use budget::Budget;
pub use check::{Feature, Finding, FitCheck};
pub use curve::{Curve, CurvePoint};
pub use evidence::{Bridge, Evidence};
pub use fitted_counts::{FittedCount, FittedCounts};
pub use heaping::Heaping;
pub use loo::Loo;
pub(crate) use mass_ratio::MassRatio;
pub use membership::{Memberships, Unit};
pub use neighbours::Likeness;
pub use piles::{Pile, Place, Ties};
pub use posterior_predictive::Replication;
pub use psis::PARETO_LIMIT;
pub(crate) use short_run::{ShortRun, Step, mean_log_likelihood};
