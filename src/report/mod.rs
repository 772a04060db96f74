//! Tables and draws to one HTML page, and to plots as SVG, PNG and CSV.
//!
//! A [`Report`] is plain data. [`Report::of_draws`] makes one from any sampler's draws.

mod chains;
mod drawing;
mod estimates;
mod figure;
mod files;
mod page;
mod section;
mod smooth;

pub use chains::ReadChain;
pub(crate) use chains::{MOST_PLOTTED, chain_blocks};
pub use estimates::Variable;
pub(crate) use estimates::{ESTIMATE_COLUMNS, UNDEFINED, ess_cell, estimate_blocks, estimate_row};
pub(crate) use estimates::{most_telling, rhat_cell};
pub(crate) use figure::{Colour, Figure, Mark, Series};
pub(crate) use files::{is_replaceable, replace_file};
pub use page::Report;
pub(crate) use section::{Block, Section};
pub(crate) use smooth::{Weighted, grid};
