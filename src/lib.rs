//! A parallel multi-chain MCMC engine for Bayesian finite mixtures.

pub mod data;

pub mod diagnostics;

pub mod engine;
mod error;
pub mod math;
pub mod model;
pub mod sampler;

pub use error::{Error, ErrorKind, Location, Result};
