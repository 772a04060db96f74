//! Memberships, fitted counts, the fit check, predictions and simulated data.
//!
//! Tolerances are 4.5 Monte Carlo standard errors, so a right answer misses one about once in 150,000.

use crate::common::{Row, Scratch, assert_mentions, number};
use gibbous::analysis::{Budget, Feature, FitCheck, FittedCounts, Memberships, Replication};
use gibbous::data::Rows;
use gibbous::engine::{Driver, Length, MemorySink, Plan, sample_draws};
use gibbous::math::random::{self, Rng};
use gibbous::model::{Model, Spec};
use gibbous::sampler::{Draws, Method};
use rand_distr::{Binomial, Distribution, Poisson};
use serde_json::Value;

const Z: f64 = 4.5;
const COUP: &str = include_str!("../../configs/data/coup551.csv");

/// A model with nearly independent draws.
struct Fitted {
    model: Model,
    rows: Rows,
    draws: Draws,
}

impl Fitted {
    fn new(spec: &str, columns: Vec<Vec<f64>>, draws: usize) -> Self {
        let names = vec!["x".to_owned(); columns.len()];
        let rows = Rows::collapsed(columns, None);
        let model = toml::from_str::<Spec>(spec).unwrap().build(&rows, &names).unwrap();
        let (sink, length) = (MemorySink::default(), Length::Fixed(5 * draws as u64));
        let mut plan = Plan::new(1);
        (plan.key, plan.length) = (rows.hash(), length);
        Driver::new(1, 1 << 28).unwrap().run(&*model.kernel(Method::Auto).unwrap(), &plan, &sink).unwrap();
        let draws = sample_draws(
            &sink,
            4,
            5 * draws,
            model.posterior().row_model().unwrap().parameters().len(),
            draws,
        )
        .unwrap();
        Self { model, rows, draws }
    }

    fn compare(&self, budget: f64) -> (FitCheck, Option<FittedCounts>) {
        let model = self.model.posterior().row_model().unwrap();
        Replication { model, rows: &self.rows, draws: &self.draws, key: [1; 32] }.compare(Budget(budget))
    }
}

fn coup(components: usize, shape: f64, rate: f64, draws: usize) -> Fitted {
    let rows = csv::Reader::from_reader(COUP.as_bytes()).into_deserialize::<Row>();
    let counts = rows.map(|row| number(&row.unwrap(), "count")).collect();
    let spec = format!("components = {components}\nprior.rate.gamma = {{ shape = {shape}, rate = {rate} }}");
    Fitted::new(&spec, vec![counts], draws)
}

#[track_caller]
fn assert_near(found: f64, exact: f64, error: f64) {
    assert!((found - exact).abs() <= Z * error, "{found} against {exact}, with error {error}");
}

fn poisson(rate: f64, rng: &mut Rng) -> f64 {
    Poisson::new(rate).unwrap().sample(rng)
}

#[test]
fn coup_memberships_and_predictive_match_the_exact_sums() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../fixtures/posteriors.json")).unwrap();
    for (name, shape, rate) in [("coup551_k2", 1.0, 0.1), ("coup551_k2_thesis", 0.5, 0.5)] {
        let case = cases.iter().find(|case| case["name"] == name).unwrap();
        let exact =
            |key: &str| case[key].as_array().unwrap().iter().map(|row| row["probability"].as_f64().unwrap());
        let fit = coup(2, shape, rate, 20_000);
        let units = Memberships::new(fit.model.posterior().row_model().unwrap(), &fit.draws)
            .of(&fit.rows, 0..fit.rows.len());
        let first: Vec<f64> = units.iter().map(|unit| unit.as_ref().unwrap().membership[0]).collect();
        assert_eq!(first.len(), exact("membership").count());
        for (&found, exact) in first.iter().zip(exact("membership")) {
            // A probability with mean p has variance at most p (1 − p).
            assert_near(found, exact, (exact * (1.0 - exact) / 20_000.0).sqrt());
        }
        if name.ends_with("thesis") {
            let share = first.iter().zip(&fit.rows.frequency).map(|(p, f)| p * f).sum::<f64>() / 46.0;
            assert_near(share, 0.41865, 0.165 / 20_000f64.sqrt());
        }
        let counts = fit.compare(1e9).1.unwrap().0;
        for (count, exact) in counts.iter().zip(exact("predictive_pmf")) {
            // By quadrature, a count's probability has a posterior sd of at most 0.03, and 4 times its mean.
            // Only the rarest counts pass that: at 30, with a mean of 3.2e-6, it is 4.7e-5.
            let sd = (4.0 * exact).max(0.03 * exact.sqrt()).min(0.03);
            assert_near(count.expected / 46.0, exact, sd / 2000f64.sqrt());
        }
        assert_near(counts.iter().map(|count| count.expected).sum(), 46.0, 1e-10);
    }
}

/// Example 1.4.2 of Abu Hamdah (2015): the rate is Gamma(380, 46.1), so a new count is negative binomial.
#[test]
fn one_component_gives_the_negative_binomial_predictive() {
    let fit = coup(1, 1.0, 0.1, 2000);
    let (counts, (mean, sd)) = (fit.compare(1e9).1.unwrap().0, (380.0 / 46.1, 380f64.sqrt() / 46.1));
    for (value, exact) in [(0, 0.0002873472), (5, 0.0840278189), (8, 0.1376512284), (15, 0.0115306074)] {
        // The delta method, with its second-order term.
        let spread = exact * ((value as f64 / mean - 1.0).abs() * sd + sd * sd / mean);
        assert_near(counts[value].expected / 46.0, exact, spread / 2000f64.sqrt());
    }
    // Binomial(46, 0.138) has its 2.5% and 97.5% points at 2 and 11.
    assert!(counts[8].band[0].abs_diff(2) <= 1 && counts[8].band[1].abs_diff(11) <= 1, "{:?}", counts[8]);
    let unit =
        Memberships::new(fit.model.posterior().row_model().unwrap(), &fit.draws).of_new_unit().unwrap();
    assert_near(unit.mean[0], mean, sd / 2000f64.sqrt());
    assert_near(unit.sd[0], sd, sd / 4000f64.sqrt());
}

#[test]
fn huge_counts_keep_their_digits_and_a_short_table() {
    let rng = &mut random::stream([2; 32], 0);
    let counts = (0..200).map(|row| poisson(if row < 100 { 3.0 } else { 1e9 }, rng)).collect();
    let fit = Fitted::new("components = 2", vec![counts], 1000);
    let small = Memberships::new(fit.model.posterior().row_model().unwrap(), &fit.draws)
        .of(&fit.rows, 0..1)
        .remove(0)
        .unwrap();
    let sd = (small.mean[0] / 100.0).sqrt();
    assert_near(small.sd[0], sd, sd / 2000f64.sqrt());
    let counts = fit.compare(5e6).1.unwrap().0;
    assert!(counts.len() < 405 && counts.iter().map(|count| count.observed).sum::<u64>() == 200);
    assert!(counts.windows(2).all(|pair| pair[0].value_to == Some(pair[1].value - 1)));
}

/// At a true false-alarm rate of 1%, over 8 alarms in 200 fits has a chance of 2e-4.
#[test]
fn a_right_model_seldom_fails_the_check() {
    type Make = fn(&mut Rng) -> Vec<f64>;
    let models: [(&str, Make); 5] = [
        ("components = 2", |rng| vec![poisson(if random::uniform(rng) < 0.7 { 1.0 } else { 9.0 }, rng)]),
        ("components = 1", |rng| {
            let exposure = random::normal(rng).exp();
            vec![poisson(2.0 * exposure, rng), exposure]
        }),
        ("components = 1\nfamily = 'binomial'", |rng| {
            vec![Binomial::new(12, 0.3).unwrap().sample(rng) as f64, 12.0]
        }),
        ("components = 1\nfamily = 'normal'", |rng| vec![(3.0 * random::normal(rng)).round()]),
        ("components = 1\nfamily = 'exponential'", |rng| vec![-random::uniform(rng).ln()]),
    ];
    let (rng, mut alarms) = (&mut random::stream([3; 32], 0), Vec::new());
    for (spec, make) in models {
        for size in [15, 60, 300, 1500].repeat(10) {
            let rows: Vec<_> = (0..size).map(|_| make(rng)).collect();
            let columns = (0..rows[0].len()).map(|at| rows.iter().map(|row| row[at]).collect()).collect();
            alarms.extend(
                Fitted::new(spec, columns, 100).compare(4e5).0.misfits.pop().map(|it| (spec, size, it)),
            );
        }
    }
    assert!(alarms.len() <= 8, "{alarms:?}");
}

#[test]
fn the_check_names_what_a_wrong_model_misses() {
    let rng = &mut random::stream([4; 32], 0);
    let mut misfits = |family: &str, make: fn(usize, &mut Rng) -> f64| {
        let values = (0..400).map(|row| make(row, rng)).collect();
        let check =
            Fitted::new(&format!("components = 1\nfamily = '{family}'"), vec![values], 100).compare(4e5).0;
        check.misfits.into_iter().map(|it| (it.feature, it.observed > it.expected)).collect::<Vec<_>>()
    };
    let zeros = misfits("poisson", |row, rng| if row < 100 { 0.0 } else { poisson(6.0, rng) });
    assert!(zeros.contains(&(Feature::Zeros, true)) && zeros.contains(&(Feature::Dispersion, true)));
    assert!(misfits("poisson", |row, _| (9 + row % 3) as f64).contains(&(Feature::Dispersion, false)));
    let outlier = misfits("normal", |row, rng| if row == 0 { 9.0 } else { random::normal(rng) });
    assert!(outlier.contains(&(Feature::Largest, true)));
    let humps = misfits("normal", |row, rng| 8.0 * (row % 2) as f64 + random::normal(rng));
    assert!(humps.iter().any(|(feature, _)| matches!(feature, Feature::Between(..))));
}

#[test]
fn predictions_copy_the_input_and_agree_with_the_run() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --out run", 0);
    let fitted = scratch.parquet("run/membership.parquet");
    assert_eq!(fitted.iter().map(|row| number(row, "frequency")).sum::<f64>(), 100.0);
    scratch.run("predict run --out all.csv", 0);
    let all = scratch.csv("all.csv");
    assert!(all.iter().map(|row| row["count"].parse::<u32>().unwrap()).eq(crate::common::counts()));
    for row in &all {
        let same = fitted.iter().find(|other| other["count"] == row["count"]).unwrap();
        for column in ["membership[1]", "membership[2]", "component", "unit_mean", "unit_sd"] {
            assert_eq!(number(row, column), number(same, column));
        }
    }

    scratch.write("new.csv", "id,component,count\n007,\"a, b\",1\n008,x,60\n009,y,\n");
    scratch.run("predict run new.csv --out new.parquet", 0);
    scratch.run("predict run new.parquet --out again.csv", 0);
    let rows = scratch.csv("again.csv");
    assert_eq!(
        [&rows[0]["id"], &rows[0]["component"], &rows[1]["component_predicted"]],
        ["007", "a, b", "2"]
    );
    // With no value, the weight's posterior mean: Beta(61, 41), over some 2,000 effective draws.
    assert_near(number(&rows[2], "membership[1]"), 61.0 / 102.0, 0.048 / 2000f64.sqrt());
    scratch.write("ids.csv", "id\nA\n");
    assert_mentions(&scratch.run("predict run ids.csv --out ids-out.csv", 0).err, &["`count`", "new unit"]);
    assert_eq!(scratch.csv("ids-out.csv")[0]["unit_mean"], rows[2]["unit_mean"]);
}

#[test]
fn a_refused_prediction_changes_no_file() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --out run", 0);
    scratch.write("bad.csv", "count\n1\n2.5\n");
    let before = scratch.snapshot(".");
    for (arguments, phrase) in [
        ("run --out ./run/../counts.csv", "would be overwritten"),
        ("run bad.csv --out bad.csv", "would be overwritten"),
        ("run --out run/summary.csv", "would be overwritten"),
        ("run --out out.txt", ".tsv.gz and .parquet"),
        ("run bad.csv --out out.csv", "line 3"),
        ("counts.csv --out out.csv", "not the folder of a finished run"),
    ] {
        assert_mentions(&scratch.run(&format!("predict {arguments}"), 2).err, &[phrase]);
    }
    assert!(scratch.snapshot(".") == before);
}

#[test]
fn each_group_is_answered_by_its_best_k_on_any_threads() {
    let scratch = Scratch::new();
    let rows = crate::common::counts().map(|count| format!("two,{count}\n-one,{}\n", 4 + count % 2));
    scratch.write("sites.csv", &format!("site,count\n{}", rows.collect::<String>()));
    for threads in [1, 3] {
        scratch.run(
            &format!("fit sites.csv --value count --by site -k 1..2 --threads {threads} --out run{threads}"),
            0,
        );
    }
    for file in ["membership.parquet", "fitted_counts.csv"] {
        assert!(
            scratch.read(&format!("run1/components=2/{file}"))
                == scratch.read(&format!("run3/components=2/{file}"))
        );
    }
    scratch.write("new.csv", "site,count\n-one,50\ntwo,50\nthree,50\n");
    assert_mentions(&scratch.run("predict run1 new.csv --out out.csv", 0).err, &["no fit", "`three`"]);
    let rows = scratch.csv("out.csv");
    let column = |name: &str| rows.iter().map(|row| row[name].as_str()).collect::<Vec<_>>();
    assert_eq!([column("components"), column("component")], [["1", "2", "NA"]; 2]);
}

#[test]
fn simulated_data_follow_fixed_values_or_a_written_prior() {
    let scratch = Scratch::new();
    scratch.write("model.toml", "[model]\ncomponents = 2\n");
    let command = "simulate model.toml --out out.csv --force --rows";
    assert_mentions(&scratch.run(&format!("{command} 10"), 2).err, &["`rate`", "[model.prior]"]);

    scratch.run(
        &format!("{command} 20000 --set model.fixed.rate=[2,9] --set model.fixed.weight=[0.25,0.75]"),
        0,
    );
    let rows = scratch.csv("out.csv");
    let second: Vec<f64> =
        rows.iter().filter(|row| row["component"] == "2").map(|row| number(row, "value")).collect();
    assert_near(second.len() as f64, 15_000.0, (20_000.0 * 0.25 * 0.75f64).sqrt());
    assert_near(second.iter().sum::<f64>() / second.len() as f64, 9.0, 3.0 / 15_000f64.sqrt());

    // The lower of two Exponential(1) rates is Exponential(2).
    scratch.run(&format!("{command} 1 --replicates 4000 --set model.prior.rate.gamma={{shape=1,rate=1}}"), 0);
    let rows = scratch.csv("out.csv");
    assert_eq!(rows[3999]["replicate"], "4000");
    assert_near(
        rows.iter().map(|row| number(row, "rate[1]")).sum::<f64>() / 4000.0,
        0.5,
        0.5 / 4000f64.sqrt(),
    );
}

#[test]
fn default_priors_are_scaled_to_the_config_s_data_file() {
    let scratch = Scratch::new();
    let simulate = "simulate run.toml --rows 20 --replicates 5 --out -";
    let printed = scratch.run(simulate, 0);
    assert_mentions(&printed.err, &["`rate`", "scaled to counts.csv"]);
    scratch.run("run run.toml --out run", 0);
    let prior = &scratch.json("run/run.json")["config"]["model"]["prior"]["rate"]["hierarchical_gamma"];
    let arguments = prior.to_string().replace(':', "=").replace('"', "");
    let written = format!("--set model.prior.rate.hierarchical_gamma={arguments}");
    assert_eq!(scratch.run(&format!("{simulate} {written}"), 0).out, printed.out);
    assert_mentions(&scratch.run(&format!("{simulate} --set data.path=lost.csv"), 2).err, &["no lost.csv"]);
    assert_mentions(&scratch.run(&format!("{simulate} --set model.kind=gp"), 2).err, &["mixtures only"]);
}

#[test]
fn a_bounded_family_stays_within_its_trials() {
    let scratch = Scratch::new();
    scratch.write("model.toml", "[model]\nfamily = 'binomial'\ncomponents = 1\nfixed.prob = 0.5\n");
    scratch.run("simulate model.toml --rows 200 --out coins.csv", 0);
    scratch.run("fit coins.csv --value value --family binomial -k 1 --out run", 0);
    assert!(scratch.csv("run/fitted_counts.csv").iter().map(|row| &row["value_to"]).eq(["0", "1"]));
}

#[test]
fn changed_data_do_not_pass_for_the_fitted_data() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --out run", 0);
    let rows: String = crate::common::counts().map(|count| format!("x;{count}.0\n")).collect();
    scratch.write("counts.csv", &format!("note;count\n{rows}"));
    assert_mentions(&scratch.run("predict run --out -", 2).err, &["counts.csv has changed since the fit"]);
    scratch.run("fit counts.csv --value count --out named", 0);
    scratch.write("counts.csv", &format!("note,count\n{}", rows.replace(';', ",")));
    scratch.run("predict named --out -", 0);
    for text in [format!("note;count\n{rows}x;7\n"), "other\n1\n".to_owned()] {
        scratch.write("counts.csv", &text);
        assert_mentions(&scratch.run("predict named --out -", 2).err, &["has changed since the fit"]);
        scratch.run("predict named counts.csv --out -", 0);
    }
}

#[test]
fn a_row_of_totals_is_refused_as_in_a_fit() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --out plain", 0);
    scratch.write("table.csv", "count,n\n1,30\n2,30\n50,40\n");
    scratch.run("fit table.csv --value count --frequency n --out table", 0);
    for (run, flags, text) in [
        ("plain", "", "id,count\na,1\nb,2\nTotal,3\nc,4\n"),
        ("plain", "", "id,count\n1,1\n2,2\n3,3\n4,4\nall,10\n"),
        ("table", "--frequency n", "id,count,n\n1,1,5\n2,2,5\n3,3,5\n4,4,5\nall,0,20\n"),
    ] {
        scratch.write("new.csv", text);
        let refusal = scratch.run(&format!("predict {run} new.csv --out out.csv"), 2).err;
        assert_mentions(&refusal, &["row of totals"]);
        assert_eq!(refusal, scratch.run(&format!("fit new.csv --value count {flags}"), 2).err);
    }
    assert!(!scratch.path("out.csv").exists());
}

#[test]
fn a_kind_without_predictions_is_named() {
    let scratch = Scratch::new();
    for (name, phrases) in [
        ("pumps", ["a poisson-gamma model", "`rate[i]`"]),
        ("beta-binomial", ["a density model", "draws.parquet"]),
    ] {
        scratch.run(&format!("example {name}"), 0);
        scratch.run(&format!("run {name}.toml --out {name}"), 0);
        assert_mentions(&scratch.run(&format!("predict {name} --out -"), 2).err, &phrases);
    }
}
