//! One fit, from the command to the run folder and the terminal.

use std::process::Stdio;

use crate::common::{Scratch, assert_mentions, counts, finish, number};

#[test]
fn the_folder_holds_the_exact_posterior_in_the_stated_layout() {
    let scratch = Scratch::new();
    let prior = "--set model.prior.rate.gamma={shape=1,rate=0.1}";
    scratch.run(&format!("run run.toml --out out {prior}"), 0);

    // With the components certain, each rate is Gamma(1 + sum, 0.1 + n) and the weight is Beta(61, 41).
    let (summary, draws) = (scratch.csv("out/summary.csv"), scratch.parquet("out/draws.parquet"));
    for (variable, exact) in
        [("weight[1]", 61.0 / 102.0), ("rate[1]", 121.0 / 60.1), ("rate[2]", 2001.0 / 40.1)]
    {
        let row = summary.iter().find(|row| row["variable"] == variable).unwrap();
        assert!((number(row, "mean") - exact).abs() < 4.5 * number(row, "mcse_mean"), "{row:?}");
        let mean = draws.iter().map(|draw| number(draw, variable)).sum::<f64>() / 4000.0;
        assert!((mean / number(row, "mean") - 1.0).abs() < 1e-12);
    }
    assert_eq!(draws.len(), 4000);
    for (index, draw) in draws.iter().enumerate() {
        let indices = [".chain", ".iteration", ".draw"].map(|column| number(draw, column) as usize);
        assert_eq!(indices, [index / 1000 + 1, index % 1000 + 1, index + 1]);
        assert!(number(draw, "lp__").is_finite());
    }
    let header = "variable,mean,sd,mcse_mean,mcse_sd,q2.5,q5,q50,q95,q97.5,ess_bulk,ess_tail,rhat\n";
    assert!(scratch.read("out/summary.csv").starts_with(header.as_bytes()));
    let fit = &scratch.csv("out/fits.csv")[0];
    assert_eq!([&fit["status"], &fit["n"], &fit["draws"]], ["converged", "100", "1000"]);
    let run = scratch.json("out/run.json");
    assert_eq!(run["converged"], true);
    assert_eq!(run["config"]["sampler"]["chains"], 4);
    assert!(run["config"]["model"]["prior"]["weight"].is_object());

    let permissions = |name| scratch.path(name).metadata().unwrap().permissions();
    assert_eq!(permissions("out/draws.parquet"), permissions("counts.csv"));
    assert_eq!(scratch.snapshot("out").len(), 9);
}

#[test]
fn flags_a_config_and_any_thread_count_give_the_same_draws() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --out config --threads 1", 0);
    for threads in [2, 7] {
        scratch.run(&format!("fit counts.csv -k 2 --draws 1e3 --out flags --force --threads {threads}"), 0);
        scratch.assert_same_results("config", "flags");
    }
    scratch.run("run run.toml --out more --chains 5", 0);
    assert!(scratch.parquet("more/draws.parquet")[..4000] == scratch.parquet("config/draws.parquet"));
}

#[test]
fn the_terminal_says_what_was_read_and_gives_a_verdict() {
    let scratch = Scratch::new();
    let text = counts().fold("site;count\n".to_owned(), |text, count| format!("{text}a;{count}\n"));
    scratch.write("wide.csv", &text);
    let printed = scratch.run("fit wide.csv --value count --quiet", 0);
    assert_mentions(&printed.out, &["100 rows", "semicolons", "unused columns: site", "Gamma", "rate[2]"]);
    assert_mentions(&printed.out, &["Converged", "2,000", "runs/wide-"]);
    assert_eq!(printed.err, "");
}

#[test]
fn a_mean_gains_a_digit_only_when_the_draws_support_it() {
    let scratch = Scratch::new();
    // The weight's sd is 0.048, so its mean has a fourth decimal once the ESS passes about 230,000.
    for (draws, decimals) in [(1000, 3), (150_000, 4)] {
        let out = scratch.run(&format!("run run.toml --method gibbs --draws {draws}"), 0).out;
        let mean = out.split_whitespace().skip_while(|word| *word != "weight[1]").nth(1).unwrap();
        assert_eq!(mean.len(), "0.".len() + decimals, "{out}");
    }
}

#[test]
fn a_short_run_is_written_but_not_passed() {
    let scratch = Scratch::new();
    let printed = scratch.run("run run.toml --draws 30 --out out", 3);
    assert_mentions(&printed.out, &["Not converged", "bulk ESS is below 400 for", "--draws"]);
    assert_eq!(scratch.csv("out/fits.csv")[0]["status"], "unconverged");
    scratch.run("run run.toml --draws 30 --out out --allow-unconverged", 0);

    assert_mentions(&scratch.run("run run.toml --draws 1 --out one", 3).out, &["R-hat is undefined"]);
    assert_eq!(scratch.csv("one/summary.csv")[0]["rhat"], "NA");
    assert_mentions(&scratch.run("fit counts.csv --set sampler.stop.max_draws=50", 3).out, &["max_draws="]);
}

#[test]
fn csv_and_json_are_all_that_standard_output_carries() {
    let scratch = Scratch::new();
    let printed: serde_json::Value =
        serde_json::from_str(&scratch.run("run run.toml --format json", 0).out).unwrap();
    let summary = format!("{}/summary.csv", printed["folder"].as_str().unwrap());
    assert_eq!(printed["summary"][0]["mean"], number(&scratch.csv(&summary)[0], "mean"));
    assert_eq!(scratch.run("run run.toml --format csv", 0).out.as_bytes(), scratch.read(&summary));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let scratch = Scratch::new();
    for format in ["table", "csv", "json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = scratch.command(&format!("run run.toml --quiet --format {format}"));
        assert_eq!(finish(command.stdout(Stdio::from(writer)), 0).err, "");
    }
}

#[test]
fn paths_in_a_config_are_relative_to_it() {
    let scratch = Scratch::new();
    scratch.write("study/a.toml", "data.path = '../counts.csv'\noutput = { dir = 'results', draws = false }");
    scratch.run("run study/a.toml", 0);
    assert!(scratch.path("study/results/summary.csv").exists());
    assert!(!scratch.path("study/results/draws.parquet").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn draws_that_outgrow_the_memory_budget_are_the_same() {
    let scratch = Scratch::new();
    let arguments = "run run.toml -q --draws 300000 --threads 1 --method gibbs --out";
    scratch.run(&format!("{arguments} free"), 0);
    // The draws take 48 MB, and an eighth of the limit may be held in memory.
    let mut limited = std::process::Command::new("sh");
    limited.args([
        "-c",
        &format!("ulimit -d 160000 && exec \"$0\" {arguments} limited"),
        env!("CARGO_BIN_EXE_gibbous"),
    ]);
    finish(limited.current_dir(scratch.path("")), 0);
    scratch.assert_same_results("free", "limited");
    assert_eq!(scratch.snapshot("limited").len(), 9);
}
