//! Markov chain moves, written for any model.

mod gibbs;
mod kernel;
mod target;

pub use gibbs::Gibbs;
pub use kernel::{Chain, Draws, Kernel, LARGEST_BATCH, LOG_POSTERIOR, Parameter};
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
