//! From a model and its draws to the answers that it was fitted for.

mod check;
mod evidence;
mod fitted;
mod loo;
mod membership;
mod psis;
mod replicate;
mod sample;

pub use check::{Feature, Finding, FitCheck};
pub use evidence::{Bridge, Evidence};
pub use fitted::{FittedCount, FittedCounts};
pub use loo::Loo;
pub use membership::{Memberships, Unit};
pub use psis::PARETO_LIMIT;
pub use replicate::Replication;
pub(crate) use sample::evenly_spaced;
pub use sample::{Budget, sample_draws};
