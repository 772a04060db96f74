//! Rows from a model: a finished run's answers for a table, and data simulated from a config.

mod fits;
mod prediction;
mod row_answers;
mod simulation;

pub(crate) use prediction::Prediction;
pub(crate) use simulation::Simulation;
