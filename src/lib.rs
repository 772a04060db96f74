//! A parallel multi-chain MCMC engine for Bayesian finite mixtures.
//!
//! [`sample`] runs a model of your own. [`experiment`] runs a config, as the `gibbous` command does.

pub mod analysis;
pub mod cli;
pub mod data;
pub mod diagnostics;
pub mod engine;
mod error;
pub mod experiment;
pub mod markov;
pub mod math;
pub mod model;
pub mod report;
pub mod sampler;
pub mod store;
mod wording;

pub use engine::Plan;
pub use error::{Error, ErrorKind, Location, Result};
pub use experiment::{Samples, sample};
pub use model::LogDensity;
pub use sampler::{Bounds, Method};
