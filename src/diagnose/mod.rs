//! Summarises and judges any sampler's draws, a variable at a time.
//!
//! A [`DiagnoseRequest`] names some files. `column_store` reads their columns, `chains` finds the chains
//! in them, `findings` says what is wrong with those, and a [`Diagnosis`] has the results.

mod chains;
mod column_store;
mod diagnosis;
mod findings;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod request;
mod variable;

pub use chains::Selection;
pub use diagnosis::{Diagnosis, Sample};
pub use findings::Findings;
pub use request::DiagnoseRequest;
pub use variable::Variable;
