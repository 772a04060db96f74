//! Markov chain moves, written for any model.
//!
//! A model is a [`Target`]. A [`Kernel`] joins it to a sampler and makes [`Chain`]s, which the engine runs.

mod auto;
mod bounds;
mod coarse;
mod kernel;
mod laplace;
mod method;
mod moves;
mod path;
mod point_evaluator;
pub(crate) mod proposal;
mod propriety;
mod rounding;
mod scales;
mod shared_search;
mod standard;
mod survey;
mod target;
#[cfg(test)]
pub(crate) mod toys;
mod tuning;

pub use auto::Auto;
pub use bounds::Bounds;
pub(crate) use coarse::hides_mass;
pub(crate) use kernel::OftenEmpty;
pub use kernel::{
    Acceptance, Chain, Draws, Interchangeable, Kernel, LARGEST_BATCH, LOG_POSTERIOR, Parameter,
};
pub(crate) use laplace::climb;
pub use method::{BlockSpec, Method, Moves, Numbers, ProposalSpec};
pub use moves::blockwise::{Block, Blockwise, Conditional, Update};
pub use moves::gibbs::Gibbs;
pub use moves::metropolis::BlockProposal;
pub(crate) use moves::metropolis::accepts;
pub(crate) use moves::slice;
pub use propriety::check_proper;
pub use standard::standard_kernel;
pub(crate) use survey::Landmarks;
pub use survey::Line;
pub use target::{Conditionals, Factors, Hyperparameter, Member, Target, Transition};
