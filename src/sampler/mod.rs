//! Markov chain moves, written for any model.

mod auto;
mod blockwise;
mod bounds;
mod gibbs;
mod independence;
mod kernel;
mod metropolis;
mod moves;
mod path;
mod peak;
mod probe;
pub(crate) mod proposal;
mod scout;
pub(crate) mod slice;
mod standard;
mod target;

pub use auto::Auto;
pub use blockwise::{Block, Blockwise, Conditional, Update};
pub use bounds::Bounds;
pub use gibbs::Gibbs;
pub use kernel::{
    Acceptance, Chain, Draws, Interchangeable, Kernel, LARGEST_BATCH, LOG_POSTERIOR, Parameter,
};
pub use metropolis::Candidates;
pub(crate) use metropolis::accepts;
pub use moves::{BlockSpec, Method, Moves, Numbers, ProposalSpec};
pub use scout::check_proper;
pub use standard::standard_kernel;
pub use target::{Conditionals, Factors, Target, Transition};
