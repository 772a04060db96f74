//! `gibbous run`, and the path from a config to printed results that `fit` shares.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::flags::{Flags, Format, RunFlags};
use super::progress::Display;
use super::{Exit, dry_run, interrupt, overview, print, say, screen};
use crate::Result;
use crate::config::Config;
use crate::engine::Driver;
use crate::fit::Status;
use crate::report::tables::{comparison_table, fits_table, summary_table};
use crate::results::Results;
use crate::run::{Experiment, OnFit, Options, Shard, continuation};
use crate::store::Table;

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
    let options = Options { out: flags.out.clone(), force: flags.force, ..Options::default() };
    // A dry run has nothing to save, so a signal simply ends it.
    if flags.dry_run {
        let experiment = Experiment::plan(&config, options)?;
        return print(|out| dry_run::write(out, &experiment, flags.run_flags.format)).map(|()| Exit::Done);
    }
    interrupt::watch(flags.run_flags.max_time, |watched| {
        let experiment = Experiment::plan(&config, options)?;
        let (experiment, display) = (watched.experiment.get_or_init(|| experiment), &watched.display);
        if let Some(shard) = flags.shard {
            return one_shard(experiment, shard, display, &flags.run_flags);
        }
        if let Some(note) = continuation(&experiment.plan).filter(|_| !flags.run_flags.quiet) {
            say(&note);
        }
        to_the_end(experiment, display, &flags.run_flags)
    })
}

/// Gives `work` a driver and a place to send finished fits, and shows its progress.
fn drive<T>(
    experiment: &Experiment,
    display: &Display,
    flags: &RunFlags,
    work: impl FnOnce(&Driver, OnFit) -> Result<T>,
) -> Result<T> {
    let driver = experiment.driver(flags.threads.map_or(0, usize::from))?;
    if flags.quiet {
        return work(&driver, &|_| {});
    }
    display.during(&driver, || work(&driver, &|fit| display.add(fit)))
}

fn one_shard(experiment: &Experiment, shard: Shard, display: &Display, flags: &RunFlags) -> Result<Exit> {
    drive(experiment, display, flags, |driver, on_fit| experiment.run_shard(driver, shard, on_fit))?;
    let folder = experiment.folder().display().to_string();
    if flags.format == Format::Json {
        print(|out| {
            writeln!(out, "{:#}", serde_json::json!({"folder": folder, "shard": shard.to_string()}))
        })?;
    }
    if !flags.quiet {
        say(&format!("Shard {shard} is done. When all are, run `gibbous merge` on {folder}"));
    }
    Ok(Exit::Done)
}

/// Finishes an experiment and prints its results.
pub(super) fn to_the_end(experiment: &Experiment, display: &Display, flags: &RunFlags) -> Result<Exit> {
    let results = drive(experiment, display, flags, |driver, on_fit| experiment.run_telling(driver, on_fit))?;
    print(|out| match flags.format {
        Format::Table => screen::write(out, &overview::of_results(experiment, &results)),
        Format::Csv => summary_table(results.swept, results.fits()).write_csv(out),
        Format::Json => write_json(out, experiment, &results),
    })?;
    if flags.format != Format::Table && !flags.quiet {
        say(&overview::of_verdict(experiment, &results).join("\n"));
    }
    Ok(flags.exit(results.status()))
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
        fits: fits_table(results.swept, results.fits()),
        summary: summary_table(results.swept, results.fits()),
        comparison: comparison_table(results),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
