//! The config language: TOML, `--set`, sweeps, and the place of each mistake.

mod document;
mod keys;
mod read_options;
mod sampler;
mod settings;
mod slurm;
mod sweep;
mod type_errors;

pub use document::Config;
pub(crate) use document::RELATIVE_TO;
pub(crate) use keys::overlap;
pub(crate) use read_options::read_options;
pub(crate) use sampler::SamplerSettings;
pub(crate) use settings::{Settings, config_schema};
pub(crate) use slurm::SlurmSettings;
pub(crate) use sweep::{Sweep, Variant};
