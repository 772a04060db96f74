//! Gaussian process regression, with the curve integrated out.

mod cholesky;
mod covariance;
mod defaults;
mod few_sites;
mod lengths;
mod low_rank;
mod parameters;
mod periodogram;
mod posterior;
mod process;
mod shared_scores;
mod sites;
mod structure;

pub use covariance::JITTER;
pub(super) use parameters::{Choice, read as read_priors, share_slope_variance, unite_columns};
pub(super) use posterior::GaussianProcess;
pub(crate) use posterior::request;
pub use sites::MOST_SITES;
