//! The config language: TOML, `--set`, sweeps, and the place of each mistake.

mod auto;
mod document;
mod keys;
mod read_options;
mod sampler;
mod schema;
mod settings;
mod slurm;
mod sweep;
mod type_errors;

pub(crate) use auto::{AUTO, COMPONENTS, asks_for_auto, check_auto, take_auto};
pub use document::Config;
pub(crate) use document::RELATIVE_TO;
pub(crate) use keys::overlap;
pub(crate) use read_options::read_options;
pub(crate) use sampler::SamplerSettings;
pub(crate) use schema::config_schema;
pub(crate) use settings::Settings;
pub(crate) use slurm::SlurmSettings;
pub(crate) use sweep::{Sweep, Variant};
