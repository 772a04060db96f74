//! Typed priors on a component's parameters, and the reader of `[model.prior]`.
//!
//! A prior belongs to one parameter of every component, so it may tie the components together. It says
//! which coordinates samplers move, and gives its density, its draws and a wider self.
//!
//! Hyperparameters are integrated out of a prior's density. A Gibbs update draws them, uses them and forgets them.

mod beta;
pub(super) mod cholesky;
mod contract;
mod gamma;
mod gamma_prior;
mod hierarchical_wishart;
mod link;
mod lognormal;
mod mean;
mod range;
mod regimes;
mod table;
#[cfg(test)]
mod tests;
mod wishart;

pub(super) use beta::BetaPrior;
pub(super) use contract::{Place, Places, Prior, Slot};
pub(super) use gamma::Gamma;
pub(super) use gamma_prior::{GammaDefault, GammaPrior};
pub(super) use hierarchical_wishart::HierarchicalWishart;
pub(super) use link::{LARGEST_LOG, Link, log_probabilities};
pub(super) use lognormal::LogNormalPrior;
pub(super) use mean::MeanPrior;
pub(super) use range::Range;
pub(super) use table::{Argument, PriorTable, Resolved, Widening};
pub(super) use wishart::{Factored, PrecisionMatrixPrior, Scatter, WishartPrior};
