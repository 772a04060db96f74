//! `--dry-run`: the fits that would be made, and the disk space that their draws need.

use std::io::{self, Write};

use indicatif::DecimalBytes;
use serde_json::json;

use super::flags::Format;
use super::overview;
use super::screen::{self, MOST_ROWS, aligned};
use crate::engine::Length;
use crate::results::Case;
use crate::run::{CaseFolder, Experiment, RunPlan};
use crate::store::Table;
use crate::wording::{counted, thousands};

/// One case's work. Under a stopping rule, its draws and bytes are upper bounds.
struct Workload<'a> {
    case: &'a Case,
    fits: u64,
    chains: u64,
    draws: u64,
    is_bound: bool,
    /// Unknown until k is.
    bytes: Option<u64>,
    state: &'static str,
}

impl<'a> Workload<'a> {
    fn new(case: &'a Case, state: &'static str, knows_k: bool) -> Self {
        let plan = case.plan(0);
        let (draws, is_bound) = match plan.length {
            Length::Fixed(draws) => (draws, false),
            Length::Until { max_draws, .. } => (max_draws, true),
        };
        Self {
            case,
            fits: case.data().groups.len() as u64,
            chains: plan.chains as u64,
            draws,
            is_bound,
            bytes: knows_k.then(|| (case.bytes_per_draw() * draws as f64) as u64),
            state,
        }
    }

    fn all(plan: &'a RunPlan) -> Vec<Self> {
        if !plan.knows_every_k() {
            return plan.open.iter().map(|open| Self::new(&open.case, "to weigh", false)).collect();
        }
        let of = |target: &'a CaseFolder| {
            let unfinished = if target.draws_stored().is_some() { "to extend" } else { "to run" };
            Self::new(&target.case, if target.is_finished() { "finished" } else { unfinished }, true)
        };
        plan.cases.iter().map(of).collect()
    }
}

fn at_most(is_bound: bool) -> &'static str {
    if is_bound { "at most " } else { "" }
}

pub(super) fn write(out: &mut dyn Write, experiment: &Experiment, format: Format) -> io::Result<()> {
    let work = Workload::all(&experiment.plan);
    let bytes = work.iter().try_fold(0, |sum: u64, work| Some(sum.saturating_add(work.bytes?)));
    let table = Table::new(["fit", "state", "n", "chains", "max_draws"].map(String::from).into(), || {
        work.iter().flat_map(|work| {
            work.case.data().groups.iter().enumerate().map(|(index, group)| {
                let (name, n) = (work.case.fit_name(index), group.rows.observations() as u64);
                vec![json!(name), json!(work.state), json!(n), json!(work.chains), json!(work.draws)]
            })
        })
    });
    let folder = experiment.folder().display().to_string();
    match format {
        Format::Csv => return table.write_csv(out),
        Format::Json => {
            return writeln!(out, "{:#}", json!({"folder": folder, "max_bytes": bytes, "fits": table}));
        }
        Format::Table => {}
    }
    let rows = work.iter().take(MOST_ROWS).map(|work| {
        let name = if work.case.name().is_empty() { "all" } else { work.case.name() };
        let (bound, fits, chains) = (at_most(work.is_bound), thousands(work.fits), thousands(work.chains));
        let draws = format!("{bound}{}", thousands(work.draws));
        let bytes =
            work.bytes.map_or("depends on k".to_owned(), |bytes| format!("{bound}{}", DecimalBytes(bytes)));
        vec![name.to_owned(), work.state.to_owned(), fits, chains, draws, bytes]
    });
    let mut lines = overview::of_inputs(&experiment.plan.asked_cases());
    lines.push(String::new());
    lines.extend(aligned(&["case", "state", "fits", "chains", "draws", "disk"], 2, rows));
    lines.extend((work.len() > MOST_ROWS).then(|| "and more, which --format csv lists".to_owned()));
    let (fits, bound) =
        (counted(experiment.plan.fit_count() as u64, "fit"), at_most(work.iter().any(|work| work.is_bound)));
    let size =
        bytes.map(|bytes| format!(", with {bound}{} of draws,", DecimalBytes(bytes))).unwrap_or_default();
    lines.push(format!("\nNo mistakes found, and nothing written. The run has {fits}{size} in {folder}"));
    screen::write(out, &lines)
}
