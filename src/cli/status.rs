//! `gibbous status`: what is done, running and failed in a run folder.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::flags::Format;
use super::screen::{self, MOST_ROWS, aligned};
use super::{Exit, print};
use crate::Result;
use crate::run::{FolderStatus, Tally, Work, WorkState};
use crate::store::Table;
use crate::wording::{counted, thousands};

const COLUMNS: [&str; 6] = ["shard", "state", "fits", "done", "failed", "draws"];

#[derive(Args)]
pub(super) struct Arguments {
    /// A run folder
    dir: PathBuf,
    /// How the status is printed
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        show(&self.dir, &FolderStatus::of(&self.dir)?, self.format).map(|()| Exit::Done)
    }
}

fn row(work: &Work) -> Vec<Value> {
    let shard = work.shard.map_or("all".to_owned(), |shard| shard.to_string());
    vec![
        json!(shard),
        json!(work.state),
        json!(work.fits),
        json!(work.done),
        json!(work.failed),
        json!(work.draws),
    ]
}

/// The whole run's state in a word, and what to do next.
fn summary(found: &FolderStatus) -> (&'static str, &'static str) {
    let shards = || found.work.iter().filter(|work| work.shard.is_some());
    if found.work.is_empty() {
        ("finished", "")
    } else if found.work.iter().any(|work| work.state == WorkState::Running) {
        ("running", " The counts are those of the last checkpoint.")
    } else if shards().next().is_none() {
        ("stopped", " Next: run the same command, which resumes it.")
    } else if shards().all(|work| work.state == WorkState::Done) {
        ("unmerged", " Next: run `gibbous merge` on it.")
    } else {
        ("incomplete", " Next: run the shards that are stopped or missing, then merge.")
    }
}

pub(super) fn show(dir: &Path, found: &FolderStatus, format: Format) -> Result<()> {
    let (state, next) = summary(found);
    let finished = found.results.iter().filter(|_| found.work.is_empty()).map(|tally| {
        let done = tally.converged + tally.unconverged;
        vec![
            json!("all"),
            json!(state),
            json!(done + tally.failed),
            json!(done),
            json!(tally.failed),
            Value::Null,
        ]
    });
    let table =
        Table::new(COLUMNS.map(String::from).into(), || found.work.iter().map(row).chain(finished.clone()));
    let folder = dir.display().to_string();
    print(|out| match format {
        Format::Csv => table.write_csv(out),
        Format::Json => {
            writeln!(
                out,
                "{:#}",
                json!({"folder": folder, "state": state, "results": found.results, "work": table})
            )
        }
        Format::Table => {
            let mut lines = of_work(&found.work);
            lines.extend(found.results.as_ref().map(of_results));
            lines.push(format!("The run in {folder} is {state}.{next}"));
            screen::write(out, &lines)
        }
    })
}

fn of_results(tally: &Tally) -> String {
    let all = counted(tally.converged + tally.unconverged + tally.failed, "fit");
    let [converged, unconverged, failed] = [tally.converged, tally.unconverged, tally.failed].map(thousands);
    format!("Results for {all}: {converged} converged, {unconverged} not converged, {failed} failed.")
}

fn of_work(work: &[Work]) -> Vec<String> {
    if work.is_empty() {
        return Vec::new();
    }
    let cell = |value: &Value| value.as_u64().map_or(value.as_str().unwrap_or("").to_owned(), thousands);
    // When not all fit on the screen, those that need no attention make way.
    let shown = work
        .iter()
        .filter(|each| work.len() <= MOST_ROWS || each.state != WorkState::Done || each.failed > 0);
    let mut lines =
        aligned(&COLUMNS, 2, shown.take(MOST_ROWS).map(|work| row(work).iter().map(cell).collect()));
    lines.extend((work.len() > MOST_ROWS).then(|| "--format csv lists every shard".to_owned()));
    lines.push(String::new());
    let weighed: u64 = work.iter().map(|work| work.weighed).sum();
    lines.extend((weighed > 0).then(|| format!("k has been weighed for {}.", counted(weighed, "fit"))));
    let count = |state| work.iter().filter(|work| work.shard.is_some() && work.state == state).count();
    let [done, running, stopped, missing] =
        [WorkState::Done, WorkState::Running, WorkState::Stopped, WorkState::Missing].map(count);
    if done + running + stopped + missing > 0 {
        lines.push(format!("Shards: {done} done, {running} running, {stopped} stopped, {missing} missing."));
    }
    lines
}
