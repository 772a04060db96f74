//! Typed priors on a component's parameters, and the reader of `[model.prior]`.
//!
//! A prior belongs to one parameter of every component, so it may tie the components together. It says
//! which coordinates samplers move, and gives its density, its draws and a wider self.

mod beta;
pub(super) mod cholesky;
mod contract;
mod gamma;
mod link;
mod lognormal;
mod normal;
mod precision;
mod range;
mod rate;
mod table;
#[cfg(test)]
mod tests;
mod wishart;

pub(super) use beta::BetaPrior;
pub(super) use contract::{Places, Prior, Slot};
pub(super) use gamma::Gamma;
pub(super) use link::{LARGEST_LOG, Link, log_probabilities};
pub(super) use lognormal::LogNormalPrior;
pub(super) use normal::NormalPrior;
pub(super) use precision::PrecisionPrior;
pub(super) use range::Range;
pub(super) use rate::RatePrior;
pub(super) use table::{Argument, PriorTable, Resolved};
pub(super) use wishart::WishartPrior;
