//! A parallel multi-chain MCMC engine for Bayesian finite mixtures.
//!
//! | To | Start from |
//! |---|---|
//! | Run a config, as the `gibbous` command does | [`Experiment`] |
//! | Sample a model of your own | [`sample()`] |
//! | Judge any sampler's draws | [`diagnostics::summarise`] |
//! | Analyse a finite Markov chain | [`markov::Chain`] |

mod cluster;
mod config;
pub mod diagnostics;
mod error;
mod fit;
pub mod markov;
mod predict;
mod report;
mod results;
mod run;
mod sample;
mod store;
mod wording;

// These are open only to this package's binary, tests and benchmarks, and may change in any release.
#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod data;
#[doc(hidden)]
pub mod diagnose;
#[doc(hidden)]
pub mod engine;
#[doc(hidden)]
pub mod math;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod sampler;
#[cfg(feature = "fuzz")]
#[doc(hidden)]
pub use store::fuzz as store_fuzz;

#[doc(inline)]
pub use crate::{
    analysis::{Evidence, Loo},
    config::Config,
    engine::{Camp, Cause, Disagreement, Driver, Length, Outcome, Plan, Stall},
    error::{Error, ErrorKind, Location, Result},
    fit::Status,
    model::LogDensity,
    results::{Fit, Results},
    run::{Experiment, Options},
    sample::{Samples, sample},
    sampler::{Acceptance, Bounds, Method, Moves, Numbers, Parameter, ProposalSpec},
};
