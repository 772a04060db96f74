//! Markov chain moves, written for any model.

mod auto;
mod gibbs;
mod independence;
mod kernel;
mod path;
mod peak;
pub(crate) mod proposal;
mod target;

pub use auto::Auto;
pub use gibbs::Gibbs;
pub use kernel::{Chain, Draws, Interchangeable, Kernel, LARGEST_BATCH, LOG_POSTERIOR, Parameter};
pub use target::{Conditionals, Target};

/// How a posterior is sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// The best mix of moves for the model, tuned in warm-up.
    #[default]
    Auto,
    /// Draws from the full conditionals alone.
    Gibbs,
}
