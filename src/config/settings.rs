//! The keys of a config, their defaults and their limits.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::keys::make_whole;
use super::sampler::SamplerSettings;
use super::slurm::SlurmSettings;
use super::type_errors::reword;
use crate::Result;
use crate::data::{Missing, ReadOptions, Request};
use crate::model::{Roles, Spec};

/// Everything that one case of an experiment sets.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
#[schemars(title = "gibbous config", description = "The data, model, sampler and output of a run.")]
pub(crate) struct Settings {
    pub data: DataSettings,
    pub model: Spec,
    pub sampler: SamplerSettings,
    pub output: OutputSettings,
    /// Keys and the values that they take in turn: one fit for each combination.
    // Always empty, since a sweep is expanded first. It is here to be suggested for a misspelling.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    #[serde(skip_serializing)]
    sweep: (),
    #[serde(skip_serializing)]
    pub slurm: SlurmSettings,
    /// The config applies this to its paths. It is here to have its type checked.
    #[serde(skip_serializing, rename = "relative_to")]
    _relative_to: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct DataSettings {
    pub path: Option<PathBuf>,
    value: Option<Names>,
    frequency: Option<String>,
    exposure: Option<String>,
    trials: Option<String>,
    inputs: Option<Names>,
    by: Option<Names>,
    /// What the report plots the data against.
    pub x: Option<String>,
    delimiter: Option<char>,
    decimal: Option<char>,
    header: Option<bool>,
    skip: Option<usize>,
    encoding: Option<String>,
    missing: Missing,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a column's name in quotes, or a list of them")]
enum Names {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct OutputSettings {
    pub dir: Option<PathBuf>,
    pub draws: bool,
    pub membership: bool,
    pub report: bool,
}

impl Default for OutputSettings {
    fn default() -> Self {
        Self { dir: None, draws: true, membership: true, report: true }
    }
}

fn names(names: Option<&Names>) -> Vec<String> {
    match names {
        None => Vec::new(),
        Some(Names::One(name)) => vec![name.clone()],
        Some(Names::Several(names)) => names.clone(),
    }
}

impl Settings {
    /// Gives a table's keys their types. An error names the key at fault.
    pub fn from_table(mut table: Table) -> Result<Self> {
        for (name, value) in &mut table {
            // A model's other numbers are real, and must stay so.
            let counts = if name == "model" { value.get_mut("components") } else { Some(value) };
            counts.into_iter().for_each(make_whole);
        }
        serde_path_to_error::deserialize(Value::Table(table))
            .map_err(|cause| reword(&cause.path().to_string(), cause.inner().message()))
    }

    /// The same settings with another k.
    pub fn with_components(&self, components: usize) -> Self {
        Self { model: Spec { components, ..self.model.clone() }, ..self.clone() }
    }

    /// The columns that the model needs from the data file.
    pub fn request(&self) -> Result<Request> {
        let data = &self.data;
        let roles = Roles {
            value: names(data.value.as_ref()),
            exposure: data.exposure.clone(),
            trials: data.trials.clone(),
            inputs: names(data.inputs.as_ref()),
        };
        Ok(Request {
            frequency: data.frequency.clone(),
            by: names(data.by.as_ref()),
            ..self.model.request(&roles)?
        })
    }
}

impl DataSettings {
    pub fn read_options(&self) -> ReadOptions {
        let Self { delimiter, decimal, header, skip, encoding, missing, .. } = self.clone();
        ReadOptions { delimiter, decimal, header, skip, encoding, missing }
    }
}
