//! The flags that `fit` and `run` share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::Exit;
use crate::experiment::{Config, Shard, Status};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Args)]
pub(super) struct Flags {
    /// Independent chains [default: 4]
    #[arg(long, value_name = "N", help_heading = "Sampling", allow_negative_numbers = true)]
    chains: Option<String>,
    /// Draws that each chain discards [default: each chain chooses]
    #[arg(long, value_name = "N", help_heading = "Sampling", allow_negative_numbers = true)]
    warmup: Option<String>,
    /// Draws that each chain keeps [default: until the chains converge]
    #[arg(long, value_name = "N", help_heading = "Sampling", allow_negative_numbers = true)]
    draws: Option<String>,
    /// Keep one draw in N [default: 1]
    #[arg(long, value_name = "N", help_heading = "Sampling", allow_negative_numbers = true)]
    thin: Option<String>,
    /// The random seed [default: 1]
    #[arg(long, value_name = "N", help_heading = "Sampling", allow_negative_numbers = true)]
    seed: Option<String>,
    /// The sampler, such as gibbs [default: auto]
    #[arg(long, value_name = "NAME", help_heading = "Sampling")]
    method: Option<String>,
    /// Set any config key, as in --set sampler.stop.ess=500; may be repeated
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Sampling")]
    set: Vec<String>,
    /// Do share I of N, counted from 1; `gibbous merge` joins the shares
    #[arg(long, value_name = "I/N", help_heading = "Sampling")]
    pub shard: Option<Shard>,

    /// The run folder [default: runs/NAME-HASH]
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    pub out: Option<PathBuf>,
    /// Start afresh, replacing the run in the folder
    #[arg(long, help_heading = "Output")]
    pub force: bool,
    /// Leave out the HTML report
    #[arg(long, help_heading = "Output")]
    no_report: bool,
    /// Check everything and list the fits, but write nothing
    #[arg(long, help_heading = "Output")]
    pub dry_run: bool,
    #[command(flatten)]
    pub manner: Manner,
}

/// The flags that change no file, which `merge` takes too.
#[derive(Args)]
pub(super) struct Manner {
    /// Threads, which never change the results [default: one for each available core]
    #[arg(long, value_name = "N", help_heading = "Sampling", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,
    /// Save and stop with status 75 after this long, such as 90s, 30m or 12h
    #[arg(long, value_name = "TIME", help_heading = "Sampling", value_parser = humantime::parse_duration)]
    pub max_time: Option<Duration>,
    /// How results are printed
    #[arg(long, value_enum, default_value = "table", help_heading = "Output")]
    pub format: Format,
    /// Print no progress or notes
    #[arg(long, short, help_heading = "Output")]
    pub quiet: bool,
    /// Exit with status 0 even if a fit has not converged
    #[arg(long, help_heading = "Output")]
    pub allow_unconverged: bool,
}

impl Manner {
    /// The exit status of a run whose worst fit ended so.
    pub fn exit(&self, worst: Status) -> Exit {
        match worst {
            Status::Failed => Exit::SomeFitsFailed,
            Status::Unconverged if !self.allow_unconverged => Exit::NotConverged,
            _ => Exit::Done,
        }
    }
}

impl Flags {
    /// Sets the keys that the flags stand for.
    pub fn apply(&self, config: &mut Config) -> Result<()> {
        let sampler = [
            ("chains", &self.chains),
            ("warmup", &self.warmup),
            ("draws", &self.draws),
            ("thin", &self.thin),
            ("seed", &self.seed),
            ("method", &self.method),
        ];
        for (name, text) in sampler.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()?))) {
            config.set(&format!("sampler.{name}"), Config::value(text), &format!("--{name} {text}"))?;
        }
        if self.no_report {
            config.set("output.report", false.into(), "--no-report")?;
        }
        set_keys(config, &self.set)
    }
}

/// Applies each `--set KEY=VALUE`.
pub(super) fn set_keys(config: &mut Config, settings: &[String]) -> Result<()> {
    settings.iter().try_for_each(|setting| {
        let (key, text) = setting.split_once('=').ok_or_else(|| {
            Error::input(format!("--set {setting} gives no value"))
                .with_help("write it as --set sampler.stop.ess=500")
        })?;
        config.set(key.trim(), Config::value(text.trim()), &format!("--set {setting}"))
    })
}
