//! The flags that commands share.

use std::io;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::{Exit, say};
use crate::Result;
use crate::config::Config;
use crate::fit::Status;
use crate::run::Shard;
use crate::store::{Destination, Existing};
use crate::wording::{counted, thousands};

pub(super) const THREADS: RangeInclusive<u16> = 1..=4096;

/// Parses a flag's whole number as a config's is parsed, so that `1e6` and `1_000_000` serve.
pub(super) fn whole<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: Copy + PartialOrd + Into<u64> + TryFrom<u64>,
{
    move |text| {
        let number = Config::whole_number(text).and_then(|number| T::try_from(number).ok());
        number.filter(|number| range.contains(number)).ok_or_else(|| {
            let [least, most] = [*range.start(), *range.end()].map(|end| thousands(end.into()));
            format!("give a whole number from {least} to {most}, written like 2000, 2_000 or 2e3")
        })
    }
}

/// The flag of every command that writes files where the user says.
#[derive(Args)]
pub(super) struct Force {
    /// Replace files that are already there with other contents
    #[arg(long)]
    force: bool,
}

impl Force {
    pub fn existing(&self) -> Existing {
        if self.force { Existing::Replace } else { Existing::Keep }
    }
}

/// Where `predict` and `simulate` put their rows.
#[derive(Args)]
pub(super) struct RowsOut {
    /// The file to write, ending in .csv, .tsv, .csv.gz, .tsv.gz or .parquet; - for CSV on standard output
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    force: Force,
    /// Print no notes
    #[arg(long, short)]
    quiet: bool,
}

impl RowsOut {
    pub fn write<T>(&self, write: impl FnOnce(Destination) -> Result<T>) -> Result<T> {
        if self.out == *"-" {
            write(Destination::Stream(&mut io::stdout()))
        } else {
            write(Destination::File(&self.out, self.force.existing()))
        }
    }

    /// Gives the notes, and says where the rows went.
    pub fn announce(&self, rows: u64, notes: &[String]) {
        if self.quiet {
            return;
        }
        notes.iter().for_each(|note| say(&format!("note: {note}")));
        if self.out != *"-" {
            say(&format!("wrote {} to {}", counted(rows, "row"), self.out.display()));
        }
    }
}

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
    pub run_flags: RunFlags,
}

/// The flags that change no file, which `merge` takes too.
#[derive(Args)]
pub(super) struct RunFlags {
    /// Threads, which never change the results [default: one for each available core]
    #[arg(long, value_name = "N", help_heading = "Sampling", value_parser = whole(THREADS))]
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

impl RunFlags {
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
    settings.iter().try_for_each(|setting| config.assign(setting))
}
