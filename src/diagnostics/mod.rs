//! Summaries and convergence diagnostics: pure functions of draws.
//!
//! The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), as the R package
//! `posterior` computes them. Draws are given chain after chain, and chains have equal lengths.

mod ess;
mod groups;
mod indicator;
mod marginal;
mod modes;
mod moments;
mod nested;
mod ranks;
mod runs;
mod scores;
mod series;
mod shape;
mod spectrum;
mod summariser;
mod summary;

pub use groups::{ChainGroup, chain_groups};
pub use moments::ess_mean;
pub use nested::rhat_nested;
pub use summariser::{Summariser, summarise};
pub use summary::{Mode, QUANTILES, Statistic, Summary, Thresholds, Undefined};
