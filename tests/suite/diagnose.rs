//! `gibbous diagnose` on other samplers' files, against the R package posterior.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::{Row, Scratch};
use gibbous::ErrorKind;
use gibbous::diagnose::DiagnoseRequest;
use gibbous::engine::Driver;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

const STAN: [&str; 2] = ["stan_1.csv", "stan_2.csv"];
const CODA: [&str; 3] = ["CODAindex.txt", "CODAchain1.txt", "CODAchain2.txt"];

fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

fn with_fixtures() -> Scratch {
    let scratch = Scratch::new();
    for name in STAN.iter().chain(&CODA).chain(&["expected.csv"]) {
        scratch.write(name, &fixture(&format!("diagnose/{name}")));
    }
    scratch
}

#[track_caller]
fn json(scratch: &Scratch, arguments: &str, status: i32) -> Value {
    serde_json::from_str(&scratch.run(&format!("diagnose --format json {arguments}"), status).out).unwrap()
}

fn cells(document: &Value, column: &str) -> Vec<Value> {
    document["variables"].as_array().unwrap().iter().map(|row| row[column].clone()).collect()
}

#[track_caller]
fn assert_close(found: &Value, expected: Option<f64>) {
    match found.as_f64().zip(expected) {
        Some((found, expected)) => {
            assert!((found - expected).abs() <= 1e-8 * expected.abs(), "{found} {expected}")
        }
        None => assert_eq!(found.as_f64(), expected),
    }
}

#[test]
fn real_stan_and_jags_files_give_posteriors_figures() {
    let scratch = with_fixtures();
    let (stan, coda) = (STAN.join(" "), CODA.join(" "));
    for (format, paths) in
        [("stan", &*stan), ("coda", &coda), ("coda", CODA[0]), ("coda", &CODA[1..].join(" "))]
    {
        let found = json(&scratch, paths, 3);
        let expected: Vec<Row> =
            scratch.csv("expected.csv").into_iter().filter(|row| row["format"] == format).collect();
        assert_eq!(
            cells(&found, "variable"),
            expected.iter().map(|row| &*row["variable"]).collect::<Vec<_>>()
        );
        for (index, row) in expected.iter().enumerate() {
            for (column, cell) in
                row.iter().filter(|(column, _)| !["format", "variable"].contains(&column.as_str()))
            {
                assert_close(&found["variables"][index][column], cell.parse().ok());
            }
        }
    }
}

#[test]
fn a_running_stan_chain_is_read_up_to_its_last_whole_line() {
    let scratch = Scratch::new();
    let top = "# num_warmup = 3\n# save_warmup = 1\n# thin = 2\nlp__,divergent__,a.1.2,b\n9,1,9,9\n9,1,9,9\n";
    let rows = "# a \"quote\n# 1, 2\n-1,0,1,inf\n-2,1,2,-nan\n\n# more\n-3,0,6,1\n";
    for last in ["-4,0", "-4,0,7,1"] {
        scratch.write("live.csv", &format!("{top}{rows}{last}"));
        let found = json(&scratch, "live.csv", 3);
        assert_eq!(cells(&found, "variable"), ["lp__", "a[1,2]", "b"]);
        assert_eq!(cells(&found, "mean")[..2], [-2.0, 3.0]);
        assert_eq!(found["samples"][0]["divergences"], 1);
        assert_eq!(found["variables"][2]["undefined"]["mean"], "some values are infinite or not a number");
    }
    assert_eq!(cells(&json(&scratch, "live.csv --variables a[1,*],b", 3), "variable"), ["a[1,2]", "b"]);
    assert!(scratch.run("diagnose live.csv --variables c", 2).err.contains("no variable matches `c`"));
}

#[test]
fn nested_rhat_is_posteriors() {
    let (scratch, mut compared) = (Scratch::new(), 0);
    let expected: Value = serde_json::from_str(&fixture("diagnostics/expected.json")).unwrap();
    for (name, file) in expected["files"].as_object().unwrap() {
        let Some(sets) = file["superchain_ids"].as_array().and_then(|ids| ids.last()) else { continue };
        scratch.write("draws.csv", &fixture(&format!("diagnostics/{}.csv", name.trim_end_matches(".csv"))));
        let found = json(&scratch, &format!("draws.csv --allow-unconverged --superchains {sets}"), 0);
        for row in found["variables"].as_array().unwrap() {
            let expected = &file["variables"][row["variable"].as_str().unwrap()]["posterior"];
            assert_close(&row["rhat_nested"], expected["rhat_nested"].as_f64());
            compared += 1;
        }
    }
    assert!(compared > 20);
}

/// Four chains of uniform draws as `change` leaves them, interleaved and with the last draw first.
fn uniform_chains(change: fn(&mut [f64; 4])) -> String {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut text = "chain,iteration,x\n".to_owned();
    for iteration in (1..=1000).rev() {
        let mut draws: [f64; 4] = std::array::from_fn(|_| rng.random());
        change(&mut draws);
        text.extend(draws.iter().zip(1..).map(|(draw, chain)| format!("{chain},{iteration},{draw}\n")));
    }
    text
}

#[test]
fn what_is_wrong_is_named() {
    let scratch = Scratch::new();
    let verdict = |change, status| {
        scratch.write("draws.csv", &uniform_chains(change));
        scratch.run("diagnose draws.csv", status).out
    };
    assert!(verdict(|_| (), 0).contains("Converged"));
    assert!(verdict(|draws| draws[1] = 0.25, 3).contains("chain 2 is stuck"));
    assert!(verdict(|draws| draws[3] = draws[0], 3).contains("chains 1 and 4 are copies"));
    assert!(verdict(|draws| draws[2] += 1.0, 3).contains("in chains 1, 2 and 4 and 1."));
    assert!(verdict(|draws| *draws = [1.0; 4], 3).contains("every chain is stuck"));
    scratch.write("draws.csv", "x\n1\n3\n2\n");
    assert!(scratch.run("diagnose draws.csv", 3).out.contains("too few draws: 1 chain of 3 draws"));
    scratch.write("draws.csv", "iteration,x\n1,1\n2,3\n1,2\n");
    assert!(scratch.run("diagnose draws.csv", 2).err.contains("draws 1 and 3 are both iteration 1"));
}

#[test]
fn a_sweep_with_groups_gives_the_runs_own_summary() {
    let scratch = Scratch::new();
    let rows = crate::common::counts()
        .zip(["north", "south"].iter().cycle())
        .map(|(count, site)| format!("{site},{count}\n"));
    scratch.write("sites.csv", &format!("site,count\n{}", rows.collect::<String>()));
    scratch.run("fit sites.csv --value count --by site -k 1..2 --out sweep", 0);
    scratch.write("again.csv", &scratch.run("diagnose sweep --variables rate,weight --format csv", 0).out);
    let expected = scratch.csv("sweep/summary.csv").into_iter().map(|mut row| {
        let components = row.remove("model.components").unwrap();
        row.insert("case".to_owned(), format!("components={components}"));
        row
    });
    assert_eq!(scratch.csv("again.csv"), expected.collect::<Vec<_>>());
}

#[test]
fn a_report_has_plots_and_replaces_no_other_file() {
    let scratch = with_fixtures();
    scratch.run("diagnose CODAindex.txt --report chains.html", 3);
    let page = String::from_utf8(scratch.read("chains.html")).unwrap();
    assert!(page.contains("theta[2,1]") && page.contains("<svg") && page.contains("too few draws"));
    assert!(scratch.run("diagnose CODAindex.txt --report stan_1.csv", 2).err.contains("is not a report"));
}

/// Damages one of the files at a time. Each result must be a diagnosis or a mistake of the user's.
fn survives_damage(names: &[&str]) {
    const INSERTS: [&str; 14] =
        ["\n", "\r", "#", "\"", ",", " ", "-", "0", "inf", "nan", "1e308", "99999999999999999999", ".", "\0"];
    let (scratch, driver, mut rng) =
        (with_fixtures(), Driver::new(2, 0).unwrap(), ChaCha8Rng::seed_from_u64(7));
    let paths: Vec<PathBuf> = names.iter().map(|name| scratch.path(name)).collect();
    let (request, mut outcomes) =
        (DiagnoseRequest { paths, memory: 1 << 16, ..DiagnoseRequest::default() }, [0; 2]);
    for path in request.paths.iter().cycle().take(600) {
        let original = fs::read(path).unwrap();
        let mut bytes = original.clone();
        for _ in 0..rng.random_range(1..4) {
            let start = rng.random_range(0..=bytes.len());
            let end = bytes.len().min(start + rng.random_range(0..40));
            match rng.random_range(0..5) {
                0 => bytes.truncate(start),
                1 => drop(bytes.splice(start..end, [rng.random::<u8>()])),
                2 => bytes.extend_from_within(start..end),
                _ => drop(bytes.splice(start..start, INSERTS[rng.random_range(0..INSERTS.len())].bytes())),
            }
        }
        fs::write(path, &bytes).unwrap();
        let result = request.diagnose(&driver);
        outcomes[usize::from(result.is_ok())] += 1;
        assert!(result.err().is_none_or(|error| error.kind() == ErrorKind::Input));
        fs::write(path, original).unwrap();
    }
    assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}

#[test]
fn damaged_stan_files_are_read_or_refused() {
    survives_damage(&STAN);
}

#[test]
fn damaged_coda_files_are_read_or_refused() {
    survives_damage(&CODA);
}
