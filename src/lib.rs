//! A parallel multi-chain MCMC engine for Bayesian finite mixtures.

pub mod analysis;
pub mod cli;
pub mod data;

pub mod diagnostics;

pub mod engine;
mod error;
pub mod experiment;
pub mod math;
pub mod model;
pub mod sampler;
pub mod store;

pub use error::{Error, ErrorKind, Location, Result};
