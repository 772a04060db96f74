//! The files that a user names: their formats, and that none is lost.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use crate::common::{Scratch, assert_mentions, finish};

const SIMULATE: &str = "simulate model.toml --rows";

/// A finished run in `run`, and a model to simulate from.
fn fitted() -> Scratch {
    let scratch = Scratch::new();
    scratch.run("run run.toml --out run", 0);
    scratch.write("model.toml", "[model.fixed]\nrate = [2, 9]\n");
    scratch
}

#[test]
fn a_file_with_other_contents_is_replaced_only_by_force() {
    let scratch = fitted();
    for (command, file) in [
        ("predict run --out rows.csv", "rows.csv"),
        ("predict run --out rows.parquet", "rows.parquet"),
        ("simulate model.toml --rows 9000 --out made.csv.gz", "made.csv.gz"),
        ("diagnose run --report chains.html", "chains.html"),
        ("report run --plots plots", "plots/01-count-by-row.csv"),
        ("example coup", "data/coup551.csv"),
    ] {
        scratch.run(command, 0);
        let written = scratch.read(file);
        scratch.run(command, 0);
        let mut edited = written.clone();
        edited[written.len() - 1] ^= 1;
        fs::write(scratch.path(file), edited).unwrap();
        let before = scratch.snapshot(".");
        assert_mentions(&scratch.run(command, 2).err, &[file, "already here", "--force"]);
        assert!(scratch.snapshot(".") == before, "{command}");
        scratch.run(&format!("{command} --force"), 0);
        assert!(scratch.read(file) == written, "{command}");
    }
}

#[test]
fn force_spares_inputs_and_a_failure_loses_nothing() {
    let scratch = fitted();
    scratch.write("bad.csv", "count\n1\n2.5\n");
    scratch.write("mine.csv", "count\n7\n");
    symlink("counts.csv", scratch.path("link.csv")).unwrap();
    let before = scratch.snapshot(".");
    for (command, phrase) in [
        ("predict run --out link.csv", "is an input"),
        ("predict run mine.csv --out counts.csv", "is an input"),
        ("predict run bad.csv --out mine.csv", "line 3"),
        ("simulate run.toml --rows 5 --out counts.csv", "is an input"),
        ("simulate model.toml --rows 5 --out run/fits.csv", "a run's results"),
        ("diagnose run --report run/draws.parquet", "is not a report"),
    ] {
        assert_mentions(&scratch.run(&format!("{command} --force"), 2).err, &[phrase]);
    }
    let input = fs::File::open(scratch.path("mine.csv")).unwrap();
    let printed = finish(scratch.command("predict run - --out mine.csv --force").stdin(input), 2);
    assert_mentions(&printed.err, &["is an input"]);
    assert!(scratch.snapshot(".") == before);
}

#[test]
fn a_replaced_file_keeps_its_links_and_permissions() {
    let scratch = fitted();
    scratch.write("private.csv", "old");
    fs::set_permissions(scratch.path("private.csv"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("private.csv", scratch.path("link.csv")).unwrap();
    scratch.run("predict run --out link.csv --force", 0);
    assert!(scratch.path("link.csv").is_symlink() && scratch.csv("private.csv").len() == 100);
    assert_eq!(scratch.path("private.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_config_may_simulate_its_own_missing_data_file_again() {
    let scratch = fitted();
    let command = format!("{SIMULATE} 50 --set data.path=made.csv --out made.csv");
    scratch.run(&command, 0);
    scratch.run(&command, 0);
    assert_mentions(&scratch.run(&format!("{command} --seed 2 --force"), 2).err, &["is an input"]);
}

#[test]
fn every_text_format_holds_the_same_rows() {
    let scratch = fitted();
    for (name, command) in [("p", "predict run".to_owned()), ("s", format!("{SIMULATE} 1e4"))] {
        let printed = scratch.run(&format!("{command} --out -"), 0);
        assert!(printed.out.lines().count() > 100 && printed.err.is_empty() && !scratch.path("-").exists());
        for (ending, delimiter) in [("csv", ","), ("TSV", "\t"), ("csv.gz", ","), ("tsv.gz", "\t")] {
            scratch.run(&format!("{command} --out {name}.{ending}"), 0);
            let (bytes, mut text) = (scratch.read(&format!("{name}.{ending}")), String::new());
            if ending.ends_with("gz") {
                flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap();
            } else {
                text = String::from_utf8(bytes).unwrap();
            }
            assert!(text == printed.out.replace(',', delimiter), "{name}.{ending}");
        }
    }
}

#[test]
fn a_reader_that_has_seen_enough_ends_the_rows_quietly() {
    let scratch = fitted();
    let mut command = scratch.command(&format!("{SIMULATE} 4e9 --out -"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
