//! From a config to a run folder. An experiment is a list of fits: each case of a sweep, for each group.

mod answers;
mod answers_columns;
mod answers_wording;
mod assessment;
mod case;
mod comparison;
mod config;
mod custom;
mod fit;
mod held;
mod identity;
mod plan;
mod predict;
mod predict_curve;
mod predict_fits;
mod publish;
mod run;
mod settings;
mod simulate;
mod sweep;
mod tables;
mod wording;

pub use case::Case;
pub use comparison::{Choice, Winner};
pub use config::Config;
pub use custom::{Samples, sample};
pub use fit::{Fit, Status};
pub use plan::{Experiment, Options};
pub use predict::{Predicted, Prediction};
pub use run::Results;
pub use simulate::Simulation;
pub use wording::{counted, decimals_for, listed, number, thousands};
