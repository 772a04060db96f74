//! `gibbous diagnose`: the summary and convergence of any sampler's draws.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::flags::{Force, Format, THREADS, whole};
use super::overview::screenful;
use super::screen::{self, MOST_ROWS, aligned, headed};
use super::{Exit, print, say};
use crate::Result;
use crate::config::read_options;
use crate::data::ReadOptions;
use crate::diagnose::{DiagnoseRequest, Diagnosis, Sample, Selection, Variable};
use crate::engine::Driver;
use crate::report::{ESTIMATE_COLUMNS, estimate_row, rhat_cell};
use crate::run::available_memory;
use crate::store::Table;
use crate::wording::{counted, listed, thousands};

const READING_KEYS: [&str; 5] = ["delimiter", "decimal", "header", "skip", "encoding"];

#[derive(Args)]
pub(super) struct Arguments {
    /// Run folders, or CSV, Parquet, CmdStan or CODA files. Several files are several chains
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only these variables, as in 'mu,theta[1,*]'. A name covers its elements
    #[arg(long, value_name = "PATTERNS")]
    variables: Vec<String>,
    /// Columns whose labels split the draws into separate posteriors [default: text before the chain column]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    by: Vec<String>,
    /// Judge by nested R-hat: the chains fall, in order, into K sets that each share a start
    #[arg(long, value_name = "K", value_parser = whole(2..=u32::MAX))]
    superchains: Option<u32>,
    /// How a text file is written, as in data.decimal=,
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = whole(THREADS))]
    threads: Option<u16>,
    /// How results are printed
    #[arg(long, value_enum, default_value = "table", help_heading = "Output")]
    format: Format,
    /// Also write an HTML report, with plots of the chains
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
    /// Print no notes or verdict beside CSV or JSON
    #[arg(long, short, help_heading = "Output")]
    quiet: bool,
    /// Exit with status 0 even if the chains have not converged
    #[arg(long, help_heading = "Output")]
    allow_unconverged: bool,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        let variables = self.variables.iter().flat_map(|list| patterns(list)).collect();
        let options = read_options(&ReadOptions::default(), &self.set, &READING_KEYS)?;
        let request = DiagnoseRequest {
            paths: self.paths,
            selection: Selection { variables, by: self.by, options },
            superchains: self.superchains.map(|sets| sets as usize),
            memory: available_memory(),
        };
        let diagnosis = request.diagnose(&Driver::new(self.threads.map_or(0, usize::from), 0)?)?;
        if let Some(path) = &self.report {
            diagnosis.write_report(path, self.force.existing())?;
        }
        print(|out| match self.format {
            Format::Table => screen::write(out, &overview(&diagnosis)),
            Format::Csv => diagnosis.variables_table(false).write_csv(out),
            Format::Json => write_json(out, &diagnosis),
        })?;
        if self.format != Format::Table && !self.quiet {
            say(&[diagnosis.notes.clone(), diagnosis.verdict()].concat().join("\n"));
        }
        Ok(if diagnosis.converged() || self.allow_unconverged { Exit::Done } else { Exit::NotConverged })
    }
}

/// Splits a list at the commas that are outside brackets.
fn patterns(list: &str) -> impl Iterator<Item = String> {
    let mut is_inside = false;
    let parts = list.split(move |character| {
        is_inside = character == '[' || (is_inside && character != ']');
        character == ',' && !is_inside
    });
    parts.map(|pattern| pattern.trim().to_owned())
}

fn write_json(out: &mut dyn Write, diagnosis: &Diagnosis) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        converged: bool,
        files: Vec<String>,
        notes: &'a [String],
        samples: Table<'a>,
        variables: Table<'a>,
    }
    let document = Document {
        converged: diagnosis.converged(),
        files: diagnosis.files.iter().map(|file| file.display().to_string()).collect(),
        notes: &diagnosis.notes,
        samples: diagnosis.samples_table(),
        variables: diagnosis.variables_table(true),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

fn overview(diagnosis: &Diagnosis) -> Vec<String> {
    let files = listed(diagnosis.files.iter().map(|file| file.display()), 4);
    let mut lines: Vec<String> =
        headed("Draws", [files].into_iter().chain(diagnosis.notes.clone())).collect();
    if let [sample] = &diagnosis.samples[..] {
        let divergences =
            sample.findings.divergences.map(|count| format!(", with {}", counted(count, "divergence")));
        let size = format!("{} of {}", size(sample), counted(sample.variables.len() as u64, "variable"));
        lines.extend(headed("Chains", [size + &divergences.unwrap_or_default()]));
    }
    lines.push(String::new());
    lines.extend(table(diagnosis));
    lines.push(String::new());
    lines.extend(diagnosis.verdict());
    lines
}

fn size(sample: &Sample) -> String {
    format!("{} x {}", thousands(sample.chains as u64), counted(sample.draws as u64, "draw"))
}

fn row(variable: &Variable) -> Vec<String> {
    let mut row =
        estimate_row(&variable.name, &variable.summary, variable.is_constant().then_some("constant"));
    row.extend(variable.rhat_nested.filter(|_| !variable.is_constant()).map(|rhat| rhat_cell(rhat.ok())));
    row
}

/// The estimates, or a line for each sample if there are too many of both.
fn table(diagnosis: &Diagnosis) -> Vec<String> {
    let columns: Vec<&str> =
        ESTIMATE_COLUMNS.into_iter().chain(diagnosis.is_nested.then_some("rhat_nested")).collect();
    let total: usize = diagnosis.samples.iter().map(|sample| sample.variables.len()).sum();
    let mut lines = match &diagnosis.samples[..] {
        [sample] => aligned(&columns, 1, screenful(sample.variables.iter().map(row).collect())),
        samples if total <= MOST_ROWS => {
            let rows = samples.iter().flat_map(|sample| {
                let names =
                    std::iter::once(diagnosis.name_of(sample)).chain(std::iter::repeat(String::new()));
                names.zip(&sample.variables).map(|(name, variable)| [vec![name], row(variable)].concat())
            });
            aligned(&[&["sample"], &columns[..]].concat(), 2, rows)
        }
        samples => {
            let mut samples: Vec<&Sample> = samples.iter().collect();
            samples.sort_by_key(|sample| sample.findings.problems.is_empty());
            let rows = samples.into_iter().take(MOST_ROWS).map(|sample| {
                let status = if sample.findings.problems.is_empty() { "converged" } else { "unconverged" };
                vec![diagnosis.name_of(sample), status.to_owned(), size(sample)]
            });
            aligned(&["sample", "status", "chains"], 2, rows)
        }
    };
    lines.extend((total > MOST_ROWS).then(|| {
        format!(
            "--format csv lists all {}, and --variables chooses among them.",
            counted(total as u64, "row")
        )
    }));
    lines
}
