//! From a model and its draws to the answers that it was fitted for.

mod check;
mod fitted;
mod membership;
mod replicate;
mod sample;

pub use check::{Feature, Finding, FitCheck};
pub use fitted::{FittedCount, FittedCounts};
pub use membership::{Memberships, Unit};
pub use replicate::Replication;
pub(crate) use sample::evenly_spaced;
pub use sample::{Budget, sample_draws};
