//! `--dry-run`: the fits that would be made, and the disk space that their draws need.

use std::io::{self, Write};

use indicatif::DecimalBytes;
use serde_json::json;

use super::flags::Format;
use super::overview;
use super::screen::{self, MOST_ROWS, aligned};
use crate::engine::Length;
use crate::results::Case;
use crate::run::{CaseFolder, Experiment};
use crate::store::Table;
use crate::wording::{counted, thousands};

/// One case's work. Under a stopping rule, its draws and bytes are upper bounds.
struct Workload<'a> {
    case: &'a Case,
    fits: u64,
    chains: u64,
    draws: u64,
    is_bound: bool,
    bytes: u64,
    state: &'static str,
}

impl<'a> Workload<'a> {
    fn of(target: &'a CaseFolder) -> Self {
        let case = &target.case;
        let plan = case.plan(0);
        let (draws, is_bound) = match plan.length {
            Length::Fixed(draws) => (draws, false),
            Length::Until { max_draws, .. } => (max_draws, true),
        };
        let unfinished = if target.draws_stored().is_some() { "to extend" } else { "to run" };
        Self {
            case,
            fits: case.data().groups.len() as u64,
            chains: plan.chains as u64,
            draws,
            is_bound,
            bytes: (case.bytes_per_draw() * draws as f64) as u64,
            state: if target.is_finished() { "finished" } else { unfinished },
        }
    }
}

fn at_most(is_bound: bool) -> &'static str {
    if is_bound { "at most " } else { "" }
}

pub(super) fn write(out: &mut dyn Write, experiment: &Experiment, format: Format) -> io::Result<()> {
    let work: Vec<Workload> = experiment.plan.cases.iter().map(Workload::of).collect();
    let bytes = work.iter().map(|work| work.bytes).fold(0, u64::saturating_add);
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
        let [draws, bytes] = [thousands(work.draws), DecimalBytes(work.bytes).to_string()]
            .map(|size| bound.to_owned() + &size);
        vec![name.to_owned(), work.state.to_owned(), fits, chains, draws, bytes]
    });
    let mut lines = overview::of_inputs(experiment);
    lines.push(String::new());
    lines.extend(aligned(&["case", "state", "fits", "chains", "draws", "disk"], 2, rows));
    lines.extend((work.len() > MOST_ROWS).then(|| "and more, which --format csv lists".to_owned()));
    let (fits, bound) =
        (counted(experiment.plan.fit_count() as u64, "fit"), at_most(work.iter().any(|work| work.is_bound)));
    lines.push(format!(
        "\nNo mistakes found, and nothing written. The run has {fits}, with {bound}{} of draws, in {folder}",
        DecimalBytes(bytes)
    ));
    screen::write(out, &lines)
}
