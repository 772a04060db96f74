//! Running again in a folder that already holds something.

use crate::common::{Scratch, assert_mentions, number};

#[test]
fn a_finished_run_is_reprinted_and_a_longer_one_is_kept() {
    let scratch = Scratch::new();
    let first = scratch.run("run run.toml", 0);
    let before = scratch.snapshot("runs");
    let again = scratch.run("run run.toml --threads 1 --no-report", 0);
    assert_eq!(again.out, first.out);
    assert_mentions(&again.err, &["nothing was sampled"]);
    assert_mentions(&scratch.run("run run.toml --draws 500", 0).err, &["1,000 draws", "longer run is kept"]);
    assert!(scratch.snapshot("runs") == before);
}

#[test]
fn an_extended_run_equals_a_fresh_one() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --thin 3 --draws 37 --out extended", 3);
    assert_mentions(
        &scratch.run("run run.toml --thin 3 --draws 2500 --out extended", 0).err,
        &["Continuing"],
    );
    scratch.run("run run.toml --thin 3 --draws 2500 --out fresh", 0);
    scratch.assert_same_results("extended", "fresh");
}

#[test]
fn an_extension_does_not_warm_up_again() {
    let scratch = Scratch::new();
    let warmup_seconds = |draws| {
        scratch.run(&format!("run run.toml --draws {draws} --out out"), 0);
        number(&scratch.csv("out/fits.csv")[0], "cpu_seconds_warmup")
    };
    assert_eq!(warmup_seconds(1000), warmup_seconds(2000));
}

#[test]
fn a_stricter_rule_extends_and_a_looser_one_changes_the_verdict() {
    let scratch = Scratch::new();
    scratch.run("fit counts.csv --out extended", 0);
    for out in ["extended", "fresh"] {
        scratch.run(&format!("fit counts.csv --set sampler.stop.ess=20000 --out {out}"), 0);
    }
    scratch.assert_same_results("extended", "fresh");

    scratch.run("fit counts.csv --set sampler.stop={ess=1e9,max_draws=2000} --out capped", 3);
    scratch.run("fit counts.csv --out capped", 0);
    assert_eq!(scratch.json("capped/run.json")["converged"], true);
    assert_eq!(scratch.csv("capped/fits.csv")[0]["draws"], "2000");
}

#[test]
fn lost_or_damaged_files_are_made_again() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --out whole", 0);
    scratch.run("run run.toml --out out", 0);
    for file in ["out/draws.parquet", "out/.gibbous/state"] {
        scratch.write(file, "cut short");
        scratch.run("run run.toml --out out", 0);
        scratch.assert_same_results("out", "whole");
    }
    std::fs::remove_file(scratch.path("out/summary.csv")).unwrap();
    scratch.run("run run.toml --out out", 0);
    scratch.assert_same_results("out", "whole");
}

#[test]
fn a_different_run_is_refused_with_every_file_intact() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --out out", 0);
    scratch.write("other.csv", "count\n1\n2\n30\n");
    let before = scratch.snapshot("out");
    for (change, difference) in [
        ("--seed 2", "sampler.seed is 1 there but 2 here"),
        ("--set model.prior.weight.dirichlet.concentration=3", "model.prior.weight.dirichlet.concentration"),
        ("--set data.path=other.csv", "the data differ"),
        ("--set sweep.sampler.seed=1..2", "sweep"),
    ] {
        assert_mentions(
            &scratch.run(&format!("run run.toml --out out {change}"), 2).err,
            &[difference, "--force"],
        );
        assert!(scratch.snapshot("out") == before);
    }
}

#[test]
fn force_replaces_only_what_gibbous_wrote() {
    let scratch = Scratch::new();
    scratch.run("fit counts.csv -k 1..2 --out out", 0);
    scratch.write("out/notes.txt", "mine");
    scratch.write("out/components=1/notes.txt", "mine");
    scratch.run("run run.toml --out out --force", 0);
    assert_eq!(scratch.read("out/notes.txt"), b"mine");
    assert_eq!(scratch.snapshot("out/components=1").len(), 1);
    assert!(!scratch.path("out/components=2").exists());

    scratch.write("theirs/summary.csv", "mine");
    assert_mentions(&scratch.run("run run.toml --out theirs --force", 2).err, &["summary.csv"]);
    assert_eq!(scratch.read("theirs/summary.csv"), b"mine");
}
