//! Gaussian process regression, with the curve integrated out.

mod cholesky;
mod defaults;
mod lengths;
mod parameters;
mod posterior;
mod process;
mod sites;

pub(super) use parameters::{read as read_priors, share_slope_variance};
pub(super) use posterior::GaussianProcess;
pub(crate) use posterior::request;
pub use process::JITTER;
pub use sites::MOST_SITES;
