//! Results as tables, figures and one HTML page.
//!
//! A [`Report`] is plain data. A run makes one from its outline, and [`Report::of_draws`] from any sampler's draws.

mod batch;
mod comparison;
mod drawing;
mod estimates;
mod figure;
mod inputs;
mod outline;
mod page;
mod plots;
mod section;
pub(crate) mod tables;

pub use estimates::Variable;
pub(crate) use estimates::{ESTIMATE_COLUMNS, estimate_row, rhat_cell};
pub(crate) use inputs::{chains_line, describe_inputs};
pub(crate) use outline::{check_report, has_report, remove_report, rewrite_report, write_report};
pub use page::Report;
pub(crate) use page::is_replaceable;
pub(crate) use plots::data::ReportRequest;
