//! A run's cases and finished fits, the choice of k, and the verdict on them. It writes no file.

mod advice;
mod all_fits;
mod camps;
mod case;
mod choice;
mod choice_verdict;
mod columns;
mod contest;
mod data_notes;
mod dataset;
mod misfit;
mod one_fit;
mod shortfall;
mod verdict;

pub(crate) use all_fits::CaseRecords;
pub use all_fits::Results;
pub(crate) use camps::{chains_named, disagreement};
pub(crate) use case::{Case, Comparison};
pub(crate) use choice::{Candidate, Choice};
pub(crate) use columns::{COMPARISON_COLUMNS, FIT_COLUMNS, SUMMARY_COLUMNS};
pub(crate) use contest::Title;
pub(crate) use dataset::{Datasets, data_hash, hash_labels};
pub use one_fit::Fit;
pub(crate) use shortfall::{rhat_misses, shortfalls};
pub(crate) use verdict::{NOT_CONVERGED, converged_line, warnings};
