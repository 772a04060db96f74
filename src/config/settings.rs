//! The keys of a config, their defaults and their limits.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::keys::make_whole;
use super::slurm::SlurmSettings;
use super::type_errors::reword;
use crate::data::{Missing, ReadOptions, Request};
use crate::diagnostics::Thresholds;
use crate::engine::{Length, Plan};
use crate::math::random;
use crate::model::{Roles, Spec};
use crate::sampler::{BlockSpec, Method, Moves, ProposalSpec};
use crate::store::MOST_DRAWS;
use crate::wording::thousands;
use crate::{Error, Result};

const MOST_CHAINS: u64 = 65_536;
const MOST_THINNING: u64 = 1_000_000;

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
pub(crate) struct SamplerSettings {
    method: Method,
    proposal: Option<ProposalSpec>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    block: Vec<BlockSpec>,
    pub chains: usize,
    seed: u64,
    warmup: Option<u64>,
    pub draws: Option<u64>,
    thin: u64,
    stop: StopSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct StopSettings {
    rhat: f64,
    ess: f64,
    max_draws: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct OutputSettings {
    pub dir: Option<PathBuf>,
    pub draws: bool,
    pub membership: bool,
    pub report: bool,
}

impl Default for SamplerSettings {
    fn default() -> Self {
        let stop = StopSettings::default();
        Self {
            method: Method::default(),
            proposal: None,
            block: Vec::new(),
            chains: Plan::DEFAULT_CHAINS,
            seed: 1,
            warmup: None,
            draws: None,
            thin: 1,
            stop,
        }
    }
}

impl Default for StopSettings {
    fn default() -> Self {
        let Thresholds { rhat, ess } = Plan::DEFAULT_THRESHOLDS;
        Self { rhat, ess, max_draws: Plan::DEFAULT_MAX_DRAWS }
    }
}

impl Default for OutputSettings {
    fn default() -> Self {
        Self { dir: None, draws: true, membership: true, report: true }
    }
}

/// A JSON Schema for a config.
pub fn config_schema() -> serde_json::Value {
    schemars::schema_for!(Settings).to_value()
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

impl SamplerSettings {
    /// Refuses values out of range.
    pub fn check(&self) -> Result<()> {
        let refuse = |key: &str, rule: String| {
            Err(Error::input(format!("sampler.{key} must be {rule}")).for_key(format!("sampler.{key}")))
        };
        let chains = self.chains as u64;
        let counts = [
            ("chains", Some(chains), 1..=MOST_CHAINS),
            ("draws", self.draws, 1..=MOST_DRAWS / chains.max(1)),
            ("warmup", self.warmup, 0..=MOST_DRAWS),
            ("thin", Some(self.thin), 1..=MOST_THINNING),
            ("stop.max_draws", Some(self.stop.max_draws), 1..=MOST_DRAWS),
        ];
        for (key, value, range) in counts {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                let [least, most, value] = [*range.start(), *range.end(), value].map(thousands);
                return refuse(key, format!("from {least} to {most}, not {value}"));
            }
        }
        let StopSettings { rhat, ess, .. } = self.stop;
        if !(rhat > 1.0 && rhat.is_finite()) {
            return refuse("stop.rhat", format!("a number above 1, such as 1.01, not {rhat}"));
        }
        if !(ess > 0.0 && ess.is_finite()) {
            return refuse("stop.ess", format!("a number above 0, such as 2000, not {ess}"));
        }
        Ok(())
    }

    pub fn moves(&self) -> Moves {
        Moves { method: self.method, proposal: self.proposal.clone(), blocks: self.block.clone() }
    }

    /// The chains of the group with these labels.
    pub fn plan(&self, labels: &[String]) -> Plan {
        let StopSettings { rhat, ess, max_draws } = self.stop;
        let max_draws = max_draws.min(MOST_DRAWS / self.chains as u64);
        let length = self
            .draws
            .map_or(Length::Until { thresholds: Thresholds { rhat, ess }, max_draws }, Length::Fixed);
        Plan {
            key: random::key(self.seed, labels),
            chains: self.chains,
            warmup: self.warmup,
            thin: self.thin,
            length,
        }
    }
}
