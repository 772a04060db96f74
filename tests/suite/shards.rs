//! Shards, their merge and their status.

use std::fs;

use crate::common::{Scratch, assert_mentions, counts};
use serde_json::Value;

const BATCH: &str = "fit sites.csv --value count --exposure years --by site -k 1..2";

/// A folder with `sites.csv`, whose first group cannot be fitted.
fn with_sites() -> Scratch {
    let scratch = Scratch::new();
    let rows = (1..=4).flat_map(|site| counts().map(move |count| format!("{site},{count},{site}\n")));
    scratch.write("sites.csv", &("site,count,years\n0,0,0\n".to_owned() + &rows.collect::<String>()));
    scratch
}

/// Runs the shards all at once, into `out`.
fn run_shards(scratch: &Scratch, command: &str, indices: &[usize], count: usize) {
    std::thread::scope(|scope| {
        for index in indices {
            scope.spawn(move || scratch.run(&format!("{command} --out out --shard {index}/{count}"), 0));
        }
    });
}

fn status(scratch: &Scratch) -> Value {
    serde_json::from_str(&scratch.run("status out --format json", 0).out).unwrap()
}

fn total(status: &Value, column: &str) -> u64 {
    status["work"].as_array().unwrap().iter().filter_map(|work| work[column].as_u64()).sum()
}

#[test]
fn shards_of_a_batch_merge_to_the_local_run_from_any_folder() {
    let scratch = with_sites();
    scratch.run(&format!("{BATCH} --out local"), 4);
    run_shards(&scratch, BATCH, &[1, 2, 3], 3);
    let before = status(&scratch);
    assert_eq!(before["state"], "unmerged");
    assert_eq!(["fits", "done", "failed"].map(|column| total(&before, column)), [10, 8, 2]);
    crate::common::finish(scratch.command("merge .").current_dir(scratch.path("out")), 4);
    scratch.assert_same_results("out/components=2", "local/components=2");
    for file in ["summary.csv", "comparison.csv", "components=2/membership.parquet"] {
        assert!(scratch.read(&format!("out/{file}")) == scratch.read(&format!("local/{file}")), "{file}");
    }
    assert_eq!(scratch.snapshot("out").len(), scratch.snapshot("local").len());
    assert_mentions(&scratch.run("merge out", 4).out, &["2 failed", "finished"]);
}

#[test]
fn chains_are_shared_out_and_a_merged_run_is_extended_by_shards() {
    let scratch = Scratch::new();
    for (draws, count) in [(1000, 3), (1700, 6)] {
        let command = format!("run run.toml --draws {draws}");
        run_shards(&scratch, &command, &Vec::from_iter(1..=count), count);
        assert_eq!(total(&status(&scratch), "draws"), 4 * draws);
        scratch.run("merge out", 0);
        scratch.run(&format!("{command} --out local --force"), 0);
        scratch.assert_same_results("out", "local");
    }
}

#[test]
fn a_finished_fit_is_not_made_again_and_a_damaged_one_is() {
    let scratch = with_sites();
    let command = format!("{BATCH} --set output.draws=false");
    run_shards(&scratch, &command, &[1, 2], 2);
    let before = scratch.snapshot("out");
    run_shards(&scratch, &command, &[1], 2);
    assert!(scratch.snapshot("out") == before);
    for (path, bytes) in scratch.snapshot("out/.gibbous/work/2-of-2") {
        if path.extension().is_some() {
            fs::write(path, [&[0; 2000], bytes.get(2000..).unwrap_or_default()].concat()).unwrap();
        }
    }
    scratch.run("merge out", 4);
    scratch.run(&format!("{command} --out local"), 4);
    assert!(scratch.read("out/summary.csv") == scratch.read("local/summary.csv"));
}

#[test]
fn merge_names_missing_shards_and_gives_the_verdict() {
    let scratch = Scratch::new();
    run_shards(&scratch, "run run.toml --draws 20", &[1, 3], 4);
    assert_mentions(&scratch.run("merge out", 2).err, &["2/4", "4/4"]);
    assert_mentions(&scratch.run("status out", 0).out, &["2 done", "2 missing"]);
    run_shards(&scratch, "run run.toml --draws 20", &[2, 4], 4);
    assert_mentions(&scratch.run("merge out", 3).out, &["Not converged"]);
}

#[test]
fn shards_of_another_config_count_or_data_are_refused() {
    let scratch = Scratch::new();
    run_shards(&scratch, "run run.toml", &[1], 2);
    assert_mentions(&scratch.run("run run.toml --out out --shard 2/2 --seed 2", 2).err, &["sampler.seed"]);
    assert_mentions(&scratch.run("run run.toml --out out --shard 2/3", 2).err, &["in 2 shards"]);
    for change in ["--draws 999", "--seed 2 --force"] {
        run_shards(&scratch, &format!("run run.toml {change}"), &[2], 2);
        assert_mentions(&scratch.run("merge out", 2).err, &["mixes shards", "2/2"]);
    }
    run_shards(&scratch, "run run.toml --force", &[2], 2);
    let data = String::from_utf8(scratch.read("counts.csv")).unwrap();
    scratch.write("counts.csv", &format!("{data}7\n"));
    assert_mentions(&scratch.run("merge out", 2).err, &["data"]);
    scratch.write("counts.csv", &data);
    scratch.run("merge out", 0);
    for shard in ["0/2", "3/2", "2", "a/b"] {
        assert_mentions(&scratch.run(&format!("run run.toml --shard {shard}"), 2).err, &["--shard"]);
    }
    assert_mentions(&scratch.run("status nowhere", 2).err, &["holds no run"]);
}

#[test]
fn a_narrower_sweep_loses_neither_unfinished_work_nor_rows_on_top() {
    let scratch = Scratch::new();
    run_shards(&scratch, "fit counts.csv -k 2..3 --draws 1000", &[1], 2);
    assert_mentions(&scratch.run("fit counts.csv -k 2..2 --out out", 2).err, &["components=3"]);
    for (range, out) in [("2..3", "out"), ("1..1", "out"), ("1..3", "whole")] {
        scratch.run(&format!("fit counts.csv -k {range} --draws 1000 --allow-unconverged --out {out}"), 0);
    }
    for file in ["summary.csv", "comparison.csv"] {
        assert!(scratch.read(&format!("out/{file}")) == scratch.read(&format!("whole/{file}")), "{file}");
    }
    scratch.run("run run.toml --out out --force", 0);
    assert!((1..=3).all(|k| !scratch.path(&format!("out/components={k}")).exists()));
}

#[test]
fn uneven_groups_of_a_model_with_a_rate_for_each_row_are_each_fitted_as_if_alone() {
    let scratch = Scratch::new();
    scratch.write("units.csv", "site,count\na,1\na,5\nb,2\nb,3\nb,9\nb,4\nc,7\nc,0\nc,2\n");
    scratch.write("c.csv", "site,count\nc,7\nc,0\nc,2\n");
    let fit = |file: &str, flags: &str| {
        let model = "--value count --by site --set model={kind='poisson-gamma',fixed={alpha=2}}";
        scratch.run(&format!("fit {file}.csv {model} {flags}"), 0)
    };
    // A chain is longer than half a page of the file, so pages hold both nulls and draws.
    fit("units", "--draws 17000 --chains 2 --out whole");
    fit("c", "--draws 17000 --chains 2 --out alone");
    let summary = scratch.csv("whole/summary.csv");
    assert!(summary[..3].iter().map(|row| &row["variable"]).eq(["rate[1]", "rate[2]", "beta"]));
    assert_eq!(summary[8..], scratch.csv("alone/summary.csv"));
    let mut draws = scratch.parquet("whole/draws.parquet").split_off(4 * 17_000);
    assert!(draws.iter_mut().all(|row| row.remove("rate[4]").unwrap() == "null"));
    assert!(draws == scratch.parquet("alone/draws.parquet"));

    fit("units", "--draws 1000 --chains 2 --out extended");
    assert_mentions(&fit("units", "--draws 17000 --chains 2 --out extended").err, &["Continuing"]);
    scratch.assert_same_results("whole", "extended");
    for shard in ["1/2", "2/2"] {
        fit("units", &format!("--draws 17000 --chains 2 --out shards --shard {shard}"));
    }
    scratch.run("merge shards", 0);
    scratch.assert_same_results("whole", "shards");

    let diagnosed = scratch.run("diagnose whole --format csv", 0);
    assert_eq!(diagnosed.out.lines().skip(1).filter(|line| !line.contains("lp__")).count(), summary.len());
    assert_mentions(&diagnosed.err, &["left out rate[3] and rate[4]"]);
    scratch.run("report whole", 0);
}
