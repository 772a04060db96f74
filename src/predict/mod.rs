//! Rows from a model: a finished run's answers for a table, and data simulated from a config.

mod curve;
mod fits;
mod prediction;
mod simulation;

pub(crate) use prediction::Prediction;
pub(crate) use simulation::Simulation;
