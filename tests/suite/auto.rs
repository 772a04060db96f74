//! `-k auto` everywhere that a sweep over k works. How well it weighs is tested in `weighing`.

use std::fs;

use crate::common::{Row, Scratch, assert_mentions, number};
use gibbous::{Config, Experiment, Options};

const GENES: &str = "fit genes.csv --value count --frequency cells --by gene -k auto";

/// A folder whose `genes.csv` has groups with 2, 1 and 2 components, far apart.
fn with_genes() -> Scratch {
    let (scratch, mut text) = (Scratch::new(), "gene,count,cells\n".to_owned());
    for (gene, rates) in [("a", &[3.0, 30.0][..]), ("b", &[9.0]), ("c", &[2.0, 50.0f64])] {
        for count in (0..90).map(f64::from) {
            let pmf = |rate: &f64| (count * rate.ln() - rate - libm::lgamma(count + 1.0)).exp();
            text += &format!("{gene},{count},{}\n", (100.0 * rates.iter().map(pmf).sum::<f64>()).round());
        }
    }
    scratch.write("genes.csv", &text);
    scratch
}

fn column(rows: &[Row], name: &str) -> String {
    rows.iter().map(|row| row[name].as_str()).collect()
}

fn chosen(scratch: &Scratch, run: &str) -> Vec<Row> {
    scratch.csv(&format!("{run}/comparison.csv")).into_iter().filter(|row| row["chosen"] == "true").collect()
}

fn folders(scratch: &Scratch, run: &str) -> Vec<String> {
    let names = scratch.path(run).read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.retain(|name| name.contains('='));
    names.sort();
    names
}

#[track_caller]
fn assert_same_runs(scratch: &Scratch, a: &str, b: &str) {
    assert!(scratch.read(&format!("{a}/comparison.csv")) == scratch.read(&format!("{b}/comparison.csv")));
    assert_eq!(folders(scratch, a), folders(scratch, b));
    for case in folders(scratch, a) {
        scratch.assert_same_results(&format!("{a}/{case}"), &format!("{b}/{case}"));
    }
}

#[test]
fn only_the_chosen_k_is_fitted_and_it_is_the_fit_of_that_k() {
    let scratch = Scratch::new();
    let printed = scratch.run("fit counts.csv -k auto --out out", 0).out;
    assert_mentions(&printed, &["With k = 2:", "rate[2]", "Converged: every R-hat", "k = 2 is chosen"]);
    assert_eq!(folders(&scratch, "out"), ["components=2"]);
    let rows = scratch.csv("out/comparison.csv");
    assert!(column(&rows, "components").starts_with("123"));
    assert!(column(&rows, "converged").starts_with("NAtrueNA"));
    assert!((rows.iter().map(|row| number(row, "probability")).sum::<f64>() - 1.0).abs() < 1e-12);
    scratch.run("fit counts.csv -k 2 --out plain", 0);
    scratch.assert_same_results("out/components=2", "plain");

    let before = scratch.snapshot("out");
    let again = scratch.run("fit counts.csv -k auto --out out", 0);
    assert!(again.out == printed && again.err.contains("nothing was sampled"));
    scratch.run("report out", 0);
    assert!(scratch.snapshot("out") == before);
    let page = String::from_utf8(scratch.read("out/report.html")).unwrap();
    assert_mentions(&page, &["k = 2 is chosen", "Probability of each k", "Trace of rate[2]"]);
    assert_mentions(&scratch.run("status out", 0).out, &["1 fit: 1 converged", "finished"]);
    assert_mentions(&scratch.run("fit counts.csv -k 1..3 --out out", 2).err, &["a different run"]);
}

#[test]
fn each_group_has_its_own_k_and_only_that_fit() {
    let scratch = with_genes();
    let printed = scratch.run(&format!("{GENES} --out out"), 0).out;
    assert_mentions(&printed, &["in 3 groups", "k = 1 in 1 and k = 2 in 2"]);
    let rows = chosen(&scratch, "out");
    assert_eq!([column(&rows, "gene"), column(&rows, "components")], ["abc", "212"]);
    assert_eq!(column(&scratch.csv("out/components=2/fits.csv"), "gene"), "ac");
    assert_eq!(column(&scratch.csv("out/fits.csv"), "gene"), "bac");

    scratch.run("predict out --out all.csv", 0);
    let k_of = |row: &Row| if row["gene"] == "b" { "1" } else { "2" };
    assert!(
        scratch.csv("all.csv").iter().all(|row| row["components"] == k_of(row) && row["component"] != "NA")
    );
}

#[test]
fn a_group_that_cannot_be_weighed_fails_alone() {
    let scratch = Scratch::new();
    scratch.write("sites.csv", include_str!("../fixtures/run-folder/sites.csv"));
    let command = "fit sites.csv --value count --exposure years --by site -k auto --out out";
    assert_mentions(&scratch.run(command, 4).out, &["site=a: every exposure is zero"]);
    assert_eq!(column(&chosen(&scratch, "out"), "site"), "b");
    assert_mentions(&scratch.run(command, 4).err, &["nothing was sampled"]);
}

#[test]
fn a_case_whose_settings_changed_is_refused_whatever_k_it_would_choose() {
    let scratch = Scratch::new();
    let command = |family: &str| {
        format!("fit counts.csv -k auto --set sweep.case=[{{name='a',model.family='{family}'}}] --out out")
    };
    scratch.run(&command("poisson"), 0);
    assert_mentions(&scratch.run(&command("exponential"), 2).err, &["a different run", "model.family"]);
}

#[test]
fn shards_and_extensions_give_the_bits_of_one_run() {
    let scratch = with_genes();
    let fit = |flags: &str| scratch.run(&format!("{GENES} --allow-unconverged --no-report {flags}"), 0);
    fit("--draws 300 --threads 1 --out whole");
    for draws in [100, 300] {
        for shard in ["2/2", "1/2"] {
            fit(&format!("--draws {draws} --shard {shard} --out shared"));
        }
        let status = scratch.run("status shared --format csv", 0).out;
        assert_mentions(&status, &["1/2,done,2,2", "2/2,done,1,1"]);
        scratch.run("merge shared --allow-unconverged", 0);
    }
    assert_same_runs(&scratch, "whole", "shared");

    fs::remove_dir_all(scratch.path("shared/components=2")).unwrap();
    fit("--draws 300 --out shared");
    assert_same_runs(&scratch, "whole", "shared");
}

#[test]
fn other_keys_are_swept_beside_it_and_earlier_values_stay() {
    let scratch = Scratch::new();
    scratch.write("auto.toml", "data.path = \"counts.csv\"\nmodel.components = \"auto\"\n");
    let run =
        |seeds: &str| scratch.run(&format!("run auto.toml --set sweep.sampler.seed={seeds} --out out"), 0);
    run("[1,2]");
    run("[3]");
    assert_eq!(folders(&scratch, "out"), [1, 2, 3].map(|seed| format!("seed={seed},components=2")));
    assert_eq!(column(&chosen(&scratch, "out"), "sampler.seed"), "123");
    assert_mentions(&scratch.run("predict out --out -", 2).err, &["name one of its cases"]);
}

#[test]
fn a_dry_run_weighs_nothing_and_knows_a_finished_choice() {
    let scratch = Scratch::new();
    let command = "fit counts.csv -k auto --out out";
    let printed = scratch.run(&format!("{command} --dry-run"), 0).out;
    assert_mentions(&printed, &["k to be chosen", "components=auto", "to weigh", "depends on k"]);
    assert!(!scratch.path("out").exists());
    scratch.run(command, 0);
    let longer = scratch.run(&format!("{command} --draws 50000 --dry-run --format csv"), 0).out;
    assert_mentions(&longer, &["components=2,to extend"]);
}

#[test]
fn what_suits_only_one_k_is_refused() {
    let scratch = Scratch::new();
    for (setting, message) in [
        ("model.fixed.rate=[2,50]", "`model.fixed.rate` suits only one number of components"),
        ("model.prior.rate.gamma={shape=[1],rate=1}", "`model.prior.rate.gamma.shape` suits only one"),
        ("model.prior.weight.dirichlet.concentration=[1,2,3]", "suits only one"),
        ("model.prior.rate.gamma={shape=-1,rate=1}", "must be a number"),
        ("model.kind=poisson-gamma", "only a mixture has components"),
        ("sweep.case=[{name='a',model.components=2}]", "for every case of a sweep, or for none"),
        ("sweep.model.components=[1,'auto']", "for every case of a sweep, or for none"),
    ] {
        assert_mentions(&scratch.run(&format!("fit counts.csv -k auto --set {setting}"), 2).err, &[message]);
    }
    assert_mentions(&scratch.run("fit counts.csv -k best", 2).err, &["\"auto\""]);
    let simulate = "simulate run.toml --set model.components=auto --rows 5 --out -";
    assert_mentions(&scratch.run(simulate, 2).err, &["--set model.components=K"]);
    assert!(!scratch.path("runs").exists());
}

#[test]
fn the_library_gives_the_chosen_fit_and_its_evidence() {
    let scratch = Scratch::new();
    let mut config = Config::read(&scratch.path("run.toml")).unwrap();
    config.assign("model.components=auto").unwrap();
    let mut options = Options::default();
    options.out = Some(scratch.path("out"));
    let experiment = Experiment::plan(&config, options).unwrap();
    let results = experiment.run(&experiment.driver(1).unwrap()).unwrap();
    let [fit] = results.chosen().collect::<Vec<_>>()[..] else { panic!() };
    let stored = number(&chosen(&scratch, "out")[0], "log_marginal_likelihood");
    assert_eq!((fit.components(), fit.evidence().unwrap().log_marginal_likelihood), (2, stored));
}
