//! The command line: a file for each command. Only this module prints or picks an exit status.

mod allocator;
mod diagnose;
mod dry_run;
mod example;
mod fit;
mod flags;
mod interrupt;
mod markov;
mod merge;
mod overview;
mod predict;
mod progress;
mod report;
mod run;
mod screen;
mod simulate;
mod stage;
mod status;
mod submit;
mod tooling;

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub use self::allocator::Allocator;
use crate::math::level;
use crate::{Error, ErrorKind, Result};

const STATUSES: &str = "Exit status: 0 done; 1 the system failed; 2 bad usage, config or data; \
    3 results written but not converged; 4 some fits of a batch failed; 75 stopped early and resumable.";

/// Bayesian mixture models by parallel MCMC.
#[derive(Parser)]
#[command(name = "gibbous", version, after_help = STATUSES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a mixture to a data file
    #[command(after_help = STATUSES)]
    Fit(fit::Arguments),
    /// Run the experiment in a config file
    #[command(after_help = STATUSES)]
    Run(run::Arguments),
    /// Send the experiment in a config file to Slurm, as a job array and a job that merges it
    Submit(submit::Arguments),
    /// Show what is done, running and failed in a run folder
    Status(status::Arguments),
    /// Join the shards in a run folder, and give the verdict
    #[command(after_help = STATUSES)]
    Merge(merge::Arguments),
    /// Summarise any sampler's draws, and judge their convergence
    #[command(after_help = STATUSES)]
    Diagnose(diagnose::Arguments),
    /// Give each row's memberships and its own rate, probability or mean
    Predict(predict::Arguments),
    /// Write a run's HTML report again, and its plots as SVG, PNG and CSV
    Report(report::Arguments),
    /// Make data from a model's fixed parameters or its prior
    Simulate(simulate::Arguments),
    /// Analyse a finite Markov chain from its transition matrix
    Markov(markov::Arguments),
    /// List the shipped examples, or write one into the current folder
    Example(example::Arguments),
    /// Print completions for a shell
    Completions(tooling::Completions),
    /// Print a JSON Schema for configs
    Schema,
}

/// The exit statuses.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    SystemFailed = 1,
    BadInput = 2,
    NotConverged = 3,
    SomeFitsFailed = 4,
    Stopped = 75,
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let exit = level::requested().and_then(|_| match command {
        Command::Fit(arguments) => arguments.execute(),
        Command::Run(arguments) => arguments.execute(),
        Command::Submit(arguments) => arguments.execute(),
        Command::Status(arguments) => arguments.execute(),
        Command::Merge(arguments) => arguments.execute(),
        Command::Diagnose(arguments) => arguments.execute(),
        Command::Predict(arguments) => arguments.execute(),
        Command::Report(arguments) => arguments.execute(),
        Command::Simulate(arguments) => arguments.execute(),
        Command::Markov(arguments) => arguments.execute(),
        Command::Example(arguments) => arguments.execute(),
        Command::Completions(arguments) => arguments.execute(Arguments::command()),
        Command::Schema => tooling::schema(),
    });
    ExitCode::from(exit.unwrap_or_else(report) as u8)
}

/// Explains an error, and gives its exit status.
fn report(error: Error) -> Exit {
    say(&format!("error: {error}"));
    match error.kind() {
        ErrorKind::Input => Exit::BadInput,
        ErrorKind::System => Exit::SystemFailed,
        ErrorKind::Stopped => Exit::Stopped,
    }
}

/// Writes a message to standard error. If that fails there is nowhere left to report it.
fn say(message: &str) {
    let _ = io::stderr().write_all(format!("{}\n", screen::printable(message)).as_bytes());
}

/// Writes results to standard output. A reader that has seen enough is no failure.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::system("write to", Path::new("standard output"), cause))
        }
        _ => Ok(()),
    }
}
