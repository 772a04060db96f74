//! A folder from an earlier build opens whole, and is never continued. See `fixtures/README.md`.

use std::fs;
use std::path::Path;

use crate::common::{Row, Scratch, assert_mentions};
use serde_json::Value;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/run-folder");
/// It has a failed group, a comparison of k, and a model that misfits.
const FLAGS: &str = "--value count --exposure years --by site -k 1..2 --chains 2 --out run";
const DRAWS: &str = "--draws 300";

/// A config, a folder and any predictions for each of [`KINDS`], all from one data file.
const KINDS_FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/run-kinds");
/// Each one's name and whether it predicts.
const KINDS: [(&str, bool); 4] =
    [("multivariate", true), ("poisson-gamma", false), ("gp", true), ("density", false)];

fn run_kind(name: &str) -> String {
    format!("run {name}.toml --draws 12 --chains 2 --allow-unconverged --out {name}")
}

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        from.read_dir().unwrap().flatten().for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())));
    } else {
        fs::copy(from, to).unwrap();
    }
}

fn stored() -> Scratch {
    let scratch = Scratch::new();
    copy(Path::new(FIXTURE), &scratch.path(""));
    scratch
}

/// Checks that every stored cell is among the cells given now. Later versions may add columns.
#[track_caller]
fn assert_holds(stored: &[Row], now: &[Row]) {
    assert!(!stored.is_empty() && stored.len() == now.len());
    for (stored, now) in stored.iter().zip(now) {
        for (column, cell) in stored.iter().filter(|(column, _)| *column != "reason") {
            let numbers = cell.parse::<f64>().ok().zip(now[column].parse::<f64>().ok());
            let close = numbers.is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * (1.0 + a.abs()));
            assert!(close || *cell == now[column], "{column} was {cell}, and is now {}", now[column]);
        }
    }
}

fn rows(table: &Value) -> Vec<Row> {
    let text = |cell: &Value| match cell {
        Value::Null => "NA".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let row = |row: &Value| {
        row.as_object().unwrap().iter().map(|(name, cell)| (name.clone(), text(cell))).collect()
    };
    table.as_array().unwrap().iter().map(row).collect()
}

fn remove_report(scratch: &Scratch) {
    for name in ["run/report.html", "run/.gibbous/outline"] {
        fs::remove_file(scratch.path(name)).unwrap();
    }
}

#[test]
fn it_is_reprinted_predicted_from_and_described() {
    let scratch = stored();
    let before = scratch.snapshot("run");
    let printed = scratch.run(&format!("fit sites.csv {FLAGS} {DRAWS} --format json"), 4);
    let printed: Value = serde_json::from_str(&printed.out).unwrap();
    for table in ["summary", "fits", "comparison"] {
        assert_holds(&scratch.csv(&format!("run/{table}.csv")), &rows(&printed[table]));
    }
    let warnings = |run: &Value| run["warnings"].as_array().unwrap().len();
    assert!(warnings(&printed) >= warnings(&scratch.json("run/run.json")));
    scratch.run("predict run new.csv --out now.csv", 0);
    assert_holds(&scratch.csv("predicted.csv"), &scratch.csv("now.csv"));
    assert_mentions(&scratch.run("status run", 0).out, &["4 fits", "2 failed", "finished"]);
    // It gains the report that it lacked, and nothing else changes.
    remove_report(&scratch);
    assert!(scratch.snapshot("run") == before);
}

#[test]
fn it_is_not_extended() {
    let scratch = stored();
    let before = scratch.snapshot("run");
    assert_mentions(&scratch.run(&format!("fit sites.csv {FLAGS} --draws 400"), 2).err, &["another build"]);
    assert!(scratch.snapshot("run") == before);
}

#[test]
fn a_folder_of_each_kind_opens_in_every_command() {
    let scratch = Scratch::new();
    copy(Path::new(KINDS_FIXTURE), &scratch.path(""));
    for (name, predicts) in KINDS {
        let summary = scratch.csv(&format!("{name}/summary.csv"));
        assert_mentions(&scratch.run(&format!("status {name}"), 0).out, &["finished"]);

        scratch.run(&format!("report {name}"), 0);
        let page = String::from_utf8(scratch.read(&format!("{name}/report.html"))).unwrap();
        assert_mentions(&page, &["The fit", &format!("Trace of {}", summary[0]["variable"])]);

        let printed = |command: &str, status| {
            serde_json::from_str::<Value>(&scratch.run(&format!("{command} --format json"), status).out)
                .unwrap()
        };
        let means = |rows: &[Row]| {
            let mean =
                |row: &Row| ["variable", "mean"].map(|name| (name.to_owned(), row[name].clone())).into();
            rows[..summary.len()].iter().map(mean).collect::<Vec<Row>>()
        };
        assert_holds(&means(&summary), &means(&rows(&printed(&format!("diagnose {name}"), 3)["variables"])));
        assert_holds(&summary, &rows(&printed(&run_kind(name), 0)["summary"]));
        if predicts {
            scratch.run(&format!("predict {name} data.csv --out {name}-now.csv"), 0);
            assert_holds(&scratch.csv(&format!("{name}.csv")), &scratch.csv(&format!("{name}-now.csv")));
        }
    }
}

/// With `by`, a folder does not record its default priors. This one's draws have one `a1` for both inputs.
#[test]
fn a_gaussian_process_of_groups_keeps_its_one_slope_variance() {
    let scratch = Scratch::new();
    copy(&Path::new(KINDS_FIXTURE).with_file_name("run-gp-groups"), &scratch.path(""));
    scratch.run("predict run data.csv --out now.csv", 0);
    assert_holds(&scratch.csv("predicted.csv"), &scratch.csv("now.csv"));
    scratch.run("report run", 0);

    let summary = scratch.csv("run/summary.csv");
    let again = "run gp.toml --draws 12 --chains 2 --allow-unconverged --out run --format json";
    let printed: Value = serde_json::from_str(&scratch.run(again, 0).out).unwrap();
    assert_holds(&summary, &rows(&printed["summary"]));
}

#[test]
fn status_and_predict_read_the_records_and_not_the_tables() {
    let scratch = stored();
    for table in ["fits", "comparison"] {
        scratch.write(&format!("run/{table}.csv"), "saved;by;a;spreadsheet\n");
    }
    assert_mentions(&scratch.run("status run", 0).out, &["4 fits: 1 converged, 1 not converged, 2 failed"]);
    scratch.run("predict run new.csv --out now.csv", 0);
    assert_holds(&scratch.csv("predicted.csv"), &scratch.csv("now.csv"));

    fs::remove_file(scratch.path("run/components=2/.gibbous/state")).unwrap();
    assert_mentions(&scratch.run("status run", 1).err, &[".gibbous/state", "repeat the command"]);
}

#[test]
fn a_folder_in_a_later_format_is_refused_and_left_alone() {
    let scratch = stored();
    let mut run = scratch.json("run/run.json");
    run["format_version"] = 2.into();
    scratch.write("run/run.json", &run.to_string());
    let before = scratch.snapshot("run");
    for command in ["status run", "predict run new.csv --out -", &format!("fit sites.csv {FLAGS} {DRAWS}")] {
        assert_mentions(&scratch.run(command, 2).err, &["a run in format 2"]);
    }
    assert!(scratch.snapshot("run") == before);

    // An outline that is tagged as format 200.
    copy(Path::new(KINDS_FIXTURE), &scratch.path(""));
    fs::write(scratch.path("gp/.gibbous/outline"), [0x80, 0, 200, 1]).unwrap();
    assert_mentions(&scratch.run("report gp", 2).err, &["outline in format 200", "later gibbous"]);
}
