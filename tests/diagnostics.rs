//! The diagnostics against R's `posterior`, against their definitions, and on awkward input.

use std::path::Path;

use gibbous::diagnostics::{Statistic, Summary, Undefined, ess_mean, summarise};
use serde_json::Value;

fn statistics(summary: &Summary) -> [(&'static str, Statistic); 10] {
    [
        ("mean", summary.mean),
        ("sd", summary.sd),
        ("mcse_mean", summary.mcse_mean),
        ("mcse_sd", summary.mcse_sd),
        ("q5", summary.quantiles[1]),
        ("q50", summary.quantiles[2]),
        ("q95", summary.quantiles[3]),
        ("ess_bulk", summary.ess_bulk),
        ("ess_tail", summary.ess_tail),
        ("rhat", summary.rhat),
    ]
}

#[track_caller]
fn assert_close(found: Statistic, expected: Option<f64>, what: &str) {
    let agree = match (found, expected) {
        (Ok(found), Some(expected)) => (found - expected).abs() <= 1e-8 * expected.abs(),
        (found, expected) => found.is_err() && expected.is_none(),
    };
    assert!(agree, "{what}: found {found:?}, expected {expected:?}");
}

fn read_column(path: &Path, name: &str) -> Vec<f64> {
    let mut reader = csv::Reader::from_path(path).unwrap();
    let column = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
    reader.records().map(|record| record.unwrap()[column].parse().unwrap()).collect()
}

#[test]
fn every_statistic_matches_posterior() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/diagnostics");
    let expected: Value =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let files = expected["files"].as_object().unwrap();
    assert_eq!(files.len(), 15);
    for (file, entry) in files {
        let chains = entry["chains"].as_u64().unwrap() as usize;
        for (variable, values) in entry["variables"].as_object().unwrap() {
            let draws = read_column(&folder.join(file), variable);
            let summary = summarise(&draws, chains);
            for (name, found) in
                statistics(&summary).into_iter().chain([("ess_mean", ess_mean(&draws, chains))])
            {
                let what = format!("{name} of {variable} in {file}");
                if draws.len() / chains < 10 && (name.starts_with("ess") || name.starts_with("mcse")) {
                    assert_eq!(found, Err(Undefined::TooFewDraws), "{what}");
                } else {
                    assert_close(found, values["posterior"].get(name).unwrap().as_f64(), &what);
                }
            }
        }
    }
}
