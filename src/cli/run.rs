//! `gibbous run`, and the path from a config to printed results that `fit` shares.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use rustix::process::{Resource, getrlimit};
use serde::Serialize;

use super::flags::{Flags, Format};
use super::{Exit, dry_run, overview, print, progress, say, screen, verdict};
use crate::Result;
use crate::engine::Driver;
use crate::experiment::{Config, Experiment, Options, Results, Status};
use crate::store::Table;

/// The most memory that one fit's diagnostics use to work on several columns at once.
const DIAGNOSTIC_BYTES: u64 = 1 << 30;

#[derive(Args)]
pub(super) struct Arguments {
    /// A TOML file
    config: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        experiment(Config::read(&self.config)?, &self.flags)
    }
}

/// Applies the flags to a config, runs it and prints the results.
pub(super) fn experiment(mut config: Config, flags: &Flags) -> Result<Exit> {
    flags.apply(&mut config)?;
    let memory = available_memory();
    let experiment =
        Experiment::plan(&config, Options { out: flags.out.clone(), force: flags.force, memory })?;
    if flags.dry_run {
        return print(|out| dry_run::write(out, &experiment, flags.format)).map(|()| Exit::Done);
    }
    if let Some(note) = experiment.continuation().filter(|_| !flags.quiet) {
        say(&note);
    }
    let driver =
        Driver::new(flags.threads.map_or(0, usize::from), DIAGNOSTIC_BYTES.min(memory / 4) as usize)?;
    let run = || experiment.run(&driver);
    let results = if flags.quiet { run() } else { progress::show_during(&driver, run) }?;

    print(|out| match flags.format {
        Format::Table => screen::write(out, &overview::of_results(&experiment, &results)),
        Format::Csv => results.summary_table().write_csv(out),
        Format::Json => write_json(out, &experiment, &results),
    })?;
    if flags.format != Format::Table && !flags.quiet {
        say(&verdict::of(&experiment, &results).join("\n"));
    }
    Ok(match results.status() {
        Status::Failed => Exit::SomeFitsFailed,
        Status::Unconverged if !flags.allow_unconverged => Exit::NotConverged,
        _ => Exit::Done,
    })
}

/// The machine's memory, or the limit set by `ulimit -v` or `ulimit -d` if that is less.
fn available_memory() -> u64 {
    #[cfg(target_os = "linux")]
    let machine = {
        let system = rustix::system::sysinfo();
        system.totalram as u64 * u64::from(system.mem_unit)
    };
    #[cfg(not(target_os = "linux"))]
    let machine = u64::MAX;
    [Resource::As, Resource::Data]
        .into_iter()
        .filter_map(|limit| getrlimit(limit).current)
        .fold(machine, u64::min)
}

fn write_json(out: &mut dyn Write, experiment: &Experiment, results: &Results) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        folder: String,
        converged: bool,
        warnings: Vec<String>,
        fits: Table<'a>,
        summary: Table<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        comparison: Option<Table<'a>>,
    }
    let document = Document {
        folder: experiment.folder().display().to_string(),
        converged: results.status() == Status::Converged,
        warnings: results.warnings(),
        fits: results.fits_table(),
        summary: results.summary_table(),
        comparison: results.comparison_table(),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
