//! The choice of k: evidence against exact values, LOO against R, and the files and words of a sweep.

use std::collections::BTreeMap;
use std::path::Path;

use crate::common::*;
use gibbous::analysis::{Bridge, Evidence, Loo};
use gibbous::data::{self, ReadOptions, Rows};
use gibbous::engine::sample_draws;
use gibbous::engine::{Driver, Length, MemorySink, Plan};
use gibbous::math::random;
use gibbous::model::{Model, Roles, Spec};
use gibbous::sampler::{Draws, Method};
use serde::Deserialize;

/// Standard errors allowed. One comparison in 150,000 fails by chance.
const TOLERANCE: f64 = 4.5;
const TEN_COUNTS: [f64; 10] = [0.0, 1.0, 1.0, 3.0, 4.0, 7.0, 8.0, 15.0, 17.0, 30.0];

fn build(spec: &Spec, rows: &Rows) -> Model {
    spec.build(rows, &(0..rows.columns.len()).map(|at| format!("x{at}")).collect::<Vec<_>>()).unwrap()
}

fn poisson(k: usize, rate: f64, rows: &Rows) -> Model {
    let spec = format!("components = {k}\nprior.rate.gamma = {{ shape = 1, rate = {rate} }}");
    build(&toml::from_str(&spec).unwrap(), rows)
}

fn fixed(seed: u64, draws: u64) -> Plan {
    let mut plan = Plan::new(seed);
    plan.length = Length::Fixed(draws);
    plan
}

fn sample(model: &Model, method: Method, plan: &Plan) -> Draws {
    let (kernel, sink) = (model.kernel(method).unwrap(), MemorySink::default());
    let outcome = Driver::new(1, 1 << 28).unwrap().run(&*kernel, plan, &sink).unwrap();
    sample_draws(
        &sink,
        4,
        outcome.draws as usize,
        kernel.parameters().len() + 1,
        Bridge::draws_wanted(model.posterior().normalised().unwrap()) / 4 * 4,
    )
    .unwrap()
}

fn estimate(model: &Model, draws: &Draws, seed: u64) -> Evidence {
    let mut rng = random::stream(random::key(seed, &["evidence"]), 0);
    Bridge::new(model.posterior().normalised().unwrap(), draws, 4).unwrap().evidence(&mut rng).unwrap()
}

#[track_caller]
fn assert_near(name: &str, found: Evidence, exact: f64, exact_error: f64) {
    let allowed = (TOLERANCE * found.se.hypot(exact_error)).min(0.05);
    let error = found.log_marginal_likelihood - exact;
    assert!(found.trusted && error.abs() < allowed, "{name}: {found:?} is off by {error}");
}

fn read(file: &str, spec: &Spec, columns: &BTreeMap<String, String>) -> Rows {
    let column = |role: &str| columns.get(role).cloned();
    let roles = Roles {
        value: vec![columns["value"].clone()],
        exposure: column("exposure"),
        trials: column("trials"),
        inputs: Vec::new(),
    };
    let mut request = spec.request(&roles).unwrap();
    request.frequency = column("frequency");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("configs/data").join(file);
    data::read(&path, &ReadOptions::default(), &request).unwrap().groups.remove(0).rows
}

fn earthquakes() -> Rows {
    read("earthquakes.csv", &Spec::default(), &[("value".into(), "count".into())].into())
}

/// ln p(counts) under Gamma(1, `rate`) priors and flat weights, summed over every allocation. Each
/// pass adds a component and gives it every subset of the rows.
fn enumerate(counts: &[f64], k: usize, rate: f64) -> f64 {
    let all = 1usize << counts.len();
    let component = |members: usize| {
        let sum: f64 = (0..counts.len()).filter(|row| members >> row & 1 == 1).map(|row| counts[row]).sum();
        let size = f64::from(members.count_ones());
        rate * (libm::lgamma(size + 1.0) + libm::lgamma(sum + 1.0) - (sum + 1.0) * (rate + size).ln()).exp()
    };
    let one: Vec<f64> = (0..all).map(component).collect();
    let totals = (1..k).fold(one.clone(), |fewer, _| {
        let split = |rows: usize| {
            (0..all).filter(|own| own & rows == *own).map(|own| one[own] * fewer[rows ^ own]).sum()
        };
        (0..all).map(split).collect()
    });
    totals[all - 1].ln() + libm::lgamma(k as f64)
        - libm::lgamma((k + counts.len()) as f64)
        - counts.iter().map(|count| libm::lgamma(count + 1.0)).sum::<f64>()
}

fn ten_rows() -> Rows {
    Rows::collapsed(vec![TEN_COUNTS.to_vec()], None)
}

#[test]
fn evidence_matches_every_reference_mixture() {
    #[derive(Deserialize)]
    struct Case {
        name: String,
        data: String,
        columns: BTreeMap<String, String>,
        family: String,
        components: Option<usize>,
        prior: BTreeMap<String, toml::Table>,
        log_marginal_likelihood: f64,
        log_marginal_likelihood_error: f64,
    }
    let mut cases: Vec<Case> = serde_json::from_str(include_str!("../fixtures/posteriors.json")).unwrap();
    cases.retain(|case| case.components.is_some());
    assert_eq!(cases.len(), 18);
    for case in cases {
        let prior = case.prior.into_iter().map(|(parameter, mut arguments)| {
            let distribution = arguments.remove("distribution").unwrap().as_str().unwrap().to_owned();
            (parameter, toml::Table::from_iter([(distribution, arguments.into())]).into())
        });
        let (family, components) = (case.family, case.components.unwrap());
        let spec = Spec { family, components, prior: prior.collect(), ..Spec::default() };
        let model = build(&spec, &read(&case.data, &spec, &case.columns));
        let found = estimate(&model, &sample(&model, Method::Auto, &Plan::new(1)), 1);
        assert_near(&case.name, found, case.log_marginal_likelihood, case.log_marginal_likelihood_error);
    }
}

#[test]
fn evidence_matches_enumeration_with_many_components() {
    for k in 4..=6 {
        let model = poisson(k, 0.1, &ten_rows());
        let draws = sample(&model, Method::Auto, &fixed(1, 4000));
        assert_near(&format!("k = {k}"), estimate(&model, &draws, 1), enumerate(&TEN_COUNTS, k, 0.1), 0.0);
    }
}

/// Over 100 seeds the errors, in standard errors, have mean 0 ± 0.1 and root mean square 1 ± 0.07.
#[test]
fn the_standard_error_is_honest_even_for_slow_chains() {
    let deaths =
        [("value", "value"), ("frequency", "frequency")].map(|(role, name)| (role.into(), name.into()));
    let cases: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../fixtures/posteriors.json")).unwrap();
    let exact = &cases.iter().find(|case| case["name"] == "deaths_k2").unwrap()["log_marginal_likelihood"];
    let deaths = poisson(2, 0.1, &read("deaths.csv", &Spec::default(), &deaths.into()));
    for (model, method, draws, exact) in [
        (poisson(4, 0.1, &ten_rows()), Method::Auto, 1000, enumerate(&TEN_COUNTS, 4, 0.1)),
        (deaths, Method::Gibbs, 20_000, exact.as_f64().unwrap()),
    ] {
        let scores = (1..=100).map(|seed| {
            let draws = sample(&model, method, &fixed(seed, draws));
            let found = estimate(&model, &draws, seed);
            (found.log_marginal_likelihood - exact) / found.se
        });
        let (mean, square) = scores.fold((0.0, 0.0), |sums, z| (sums.0 + z / 100.0, sums.1 + z * z / 100.0));
        println!("{method:?}: mean {mean:.2}, root mean square {:.2}", square.sqrt());
        assert!(mean.abs() < 0.1 * TOLERANCE && (square.sqrt() - 1.0).abs() < 0.07 * TOLERANCE);
    }
}

/// The groups tie in the first column, so sorting by it would cut the posterior into six pieces.
#[test]
fn multivariate_evidence_does_not_depend_on_the_order_of_the_columns() {
    let mut rng = random::stream(random::key(1, &["data"]), 0);
    let mut column =
        |gap: f64| (0..600).map(|row| gap * f64::from(row % 3) + random::normal(&mut rng)).collect();
    let columns: Vec<Vec<f64>> = [0.0, 0.0, 3.0, -4.0, 0.0, 8.0].map(&mut column).into();
    let prior =
        "mean.normal = { mean = 0, sd = 10 }\nprecision.wishart = { df = 10, rate = 4 }".parse().unwrap();
    let spec = Spec { family: "multivariate-normal".into(), components: 3, prior, ..Spec::default() };
    let [tied, apart] = [columns.clone(), columns.into_iter().rev().collect()].map(|columns| {
        let model = build(&spec, &Rows::collapsed(columns, None));
        estimate(&model, &sample(&model, Method::Auto, &fixed(1, 4000)), 1)
    });
    assert_near("tied", tied, apart.log_marginal_likelihood, apart.se);
}

#[test]
fn reweighting_is_right_or_says_that_it_is_not() {
    let model = poisson(3, 0.1, &ten_rows());
    let draws = sample(&model, Method::Auto, &fixed(1, 4000));
    let bridge = Bridge::new(model.posterior().normalised().unwrap(), &draws, 4).unwrap();
    let base = estimate(&model, &draws, 1);
    let under = |width| {
        let other = model.resolved().build_widened(&ten_rows(), &["x".into()], 0, width).unwrap();
        bridge.reweighted(base, other.posterior().normalised().unwrap())
    };
    assert_near("wider", under(2.0), enumerate(&TEN_COUNTS, 3, 0.05), 0.0);
    assert!(!under(0.01).trusted);
}

#[test]
fn a_frequency_table_equals_its_rows() {
    let table = earthquakes();
    let counts =
        table.columns[0].iter().zip(&table.frequency).flat_map(|(&x, &times)| vec![x; times as usize]);
    let rows = Rows { columns: vec![counts.collect()], frequency: vec![1.0; table.observations() as usize] };
    let draws = sample(&poisson(2, 0.1, &table), Method::Auto, &Plan::new(1));
    let [of_table, of_rows] = [table, rows].map(|rows| {
        let model = poisson(2, 0.1, &rows);
        let (evidence, loo) =
            (estimate(&model, &draws, 1), Loo::new(model.posterior().row_model().unwrap(), &rows, &draws));
        [evidence.log_marginal_likelihood, evidence.se, loo.elpd, loo.se.unwrap()]
    });
    assert!(of_table.iter().zip(of_rows).all(|(a, b)| (a - b).abs() < 1e-7), "{of_table:?} {of_rows:?}");
}

/// The figures are those of R's `loo` 2.5.1, from `scripts/reference/loo.R`.
#[test]
fn loo_matches_r() {
    let mut rows = earthquakes();
    rows.columns[0].push(70.0);
    rows.frequency.push(1.0);
    let model = poisson(2, 0.1, &rows);
    let column = |step: f64, value: fn(f64) -> f64| -> Vec<f64> {
        let uniforms = (1..=1000).map(|draw| (f64::from(draw) * step.sqrt()).fract());
        uniforms.map(|u| value((u / (1.0 - u)).ln())).collect()
    };
    let named = |name: &str| match name {
        "weight[1]" => column(2.0, |z| 1.0 / (1.0 + (-0.7 - 0.2 * z).exp())),
        "weight[2]" => column(2.0, |z| 1.0 / (1.0 + (0.7 + 0.2 * z).exp())),
        "rate[1]" => column(3.0, |z| 15.5 * (0.03 * z).exp()),
        _ => column(5.0, |z| 26.5 * (0.035 * z).exp()),
    };
    let kernel = model.kernel(Method::Gibbs).unwrap();
    let draws =
        Draws { columns: kernel.parameters().iter().map(|parameter| named(&parameter.name)).collect() };
    let loo = Loo::new(model.posterior().row_model().unwrap(), &rows, &draws);
    let found = [loo.elpd, loo.se.unwrap(), loo.max_pareto_k, loo.unreliable as f64];
    let expected = [-402.0061988926213, 31.7105291864745, 1.4609165713658, 1.0];
    assert!(found.iter().zip(expected).all(|(a, b): (_, f64)| (a - b).abs() < 1e-8), "{found:?}");
}

#[test]
fn a_sweep_over_k_is_compared_and_reprinted() {
    let scratch = Scratch::new();
    scratch.write("quakes.csv", include_str!("../../configs/data/earthquakes.csv"));
    let command = "fit quakes.csv --value count -k 1..6 --out out";
    let printed = scratch.run(command, 0);
    assert_mentions(&printed.out, &["log evidence", "is chosen", "for a smaller k and"]);
    let header = "components,log_marginal_likelihood,log_marginal_likelihood_se,probability,elpd_loo,elpd_loo_se,best,converged,";
    assert!(scratch.read("out/comparison.csv").starts_with(header.as_bytes()));
    let rows = scratch.csv("out/comparison.csv");
    assert!(
        rows.iter().all(|row| number(row, "log_marginal_likelihood_se") < 0.1 && row["converged"] == "true")
    );
    assert!((rows.iter().map(|row| number(row, "probability")).sum::<f64>() - 1.0).abs() < 1e-12);

    let before = scratch.snapshot("out");
    assert_eq!(scratch.run(command, 0).out, printed.out);
    assert!(scratch.snapshot("out") == before);
    scratch.run("fit quakes.csv --value count -k 1..6 --out single --threads 1", 0);
    std::fs::remove_file(scratch.path("out/comparison.csv")).unwrap();
    scratch.run(command, 0);
    assert!(scratch.read("out/comparison.csv") == scratch.read("single/comparison.csv"));
}

/// Under this prior the evidence for three components is under twice that for two.
#[test]
fn the_chosen_k_leads_when_the_best_is_larger() {
    let scratch = Scratch::new();
    scratch.write("quakes.csv", include_str!("../../configs/data/earthquakes.csv"));
    let prior = "--set model.prior.rate.gamma={shape=1,rate=0.005}";
    let printed = scratch.run(&format!("fit quakes.csv --value count -k 1..3 {prior} --out out"), 0).out;
    assert_mentions(
        &printed,
        &["With k = 2:", "k = 2 is chosen", "the best, k = 3", "No k above 3 was tried"],
    );
    let rows = scratch.csv("out/comparison.csv");
    let marked = |column: &str| {
        rows.iter().filter(|row| row[column] == "true").map(|row| number(row, "components")).sum::<f64>()
    };
    assert_eq!([marked("chosen"), marked("best")], [2.0, 3.0]);
    scratch.run("predict out --out rows.csv", 0);
    assert!(scratch.csv("rows.csv").iter().all(|row| row["components"] == "2"));
    assert_mentions(&String::from_utf8(scratch.read("out/report.html")).unwrap(), &["With k = 2:"]);
}

#[test]
fn each_group_gets_its_own_k_without_keeping_draws() {
    let scratch = Scratch::new();
    let mut text = "gene,count,cells\n".to_owned();
    for (gene, rates) in [("a", &[9.0][..]), ("b", &[3.0, 30.0]), ("c", &[2.0, 25.0, 90.0f64])] {
        for count in (0..150).map(f64::from) {
            let pmf = |rate: &f64| (count * rate.ln() - rate - libm::lgamma(count + 1.0)).exp();
            text += &format!("{gene},{count},{}\n", (2000.0 * rates.iter().map(pmf).sum::<f64>()).round());
        }
    }
    scratch.write("genes.csv", &text);
    let command = "fit genes.csv --value count --frequency cells --by gene -k 1..4 --set output.draws=false";
    let printed = scratch.run(&format!("{command} --out out --allow-unconverged"), 0);
    assert_mentions(&printed.out, &["Of 3 comparisons", "k = 1 in 1, k = 2 in 1 and k = 3 in 1"]);
    let rows = scratch.csv("out/comparison.csv");
    let best =
        rows.iter().filter(|row| row["best"] == "true").map(|row| row["gene"].clone() + &row["components"]);
    assert_eq!(best.collect::<Vec<_>>(), ["a1", "b2", "c3"]);
    assert!(!scratch.path("out/components=2/draws.parquet").exists());
}

#[test]
fn the_winners_under_other_priors_are_those_of_full_runs() {
    let scratch = Scratch::new();
    scratch.write("quakes.csv", include_str!("../../configs/data/earthquakes.csv"));
    let run = |rate: &str| {
        let prior = format!("--set model.prior.rate.gamma={{shape=1,rate={rate}}}");
        scratch
            .run(&format!("fit quakes.csv --value count -k 1..3 {prior} --out {rate} --allow-unconverged"), 0)
    };
    let winner = |rate: &str, column: &str| {
        scratch.csv(&format!("{rate}/comparison.csv")).iter().position(|row| row[column] == "true").unwrap()
    };
    let [own, ..] = ["0.1", "0.01", "1"].map(run);
    let gives = format!("a tenfold narrower prior on rate gives k = {}", winner("1", "chosen") + 1);
    assert_mentions(&own.out, &["The choice is not firm", &gives]);
    assert_mentions(
        &scratch.csv("0.1/comparison.csv")[winner("1", "chosen")]["chosen_if"],
        &["rate narrower"],
    );
    assert_eq!(winner("0.1", "best_if_wider"), winner("0.01", "best"));
    assert_eq!(winner("0.1", "best_if_narrower"), winner("1", "best"));
}

#[test]
fn a_choice_is_firm_only_with_trusted_estimates() {
    let scratch = Scratch::new();
    assert_mentions(
        &scratch.run("fit counts.csv -k 1..2 --out long", 0).out,
        &["k = 2", "The choice is firm"],
    );
    let printed = scratch.run("fit counts.csv -k 1..2 --draws 30 --out short", 3);
    assert_mentions(&printed.out, &["evidence untrusted", "The choice is not firm"]);
    scratch.run("fit counts.csv -k 1..2 --draws 2 --out tiny", 3);
    assert!(scratch.csv("tiny/comparison.csv").iter().all(|row| row["probability"] == "NA"));
}

#[test]
fn a_run_writes_its_answers_and_keeps_them_without_draws() {
    let scratch = Scratch::new();
    let command = "fit counts.csv --set output.draws=false --out out";
    scratch.run(&format!("{command} --set output.membership=false"), 0);
    assert!(!scratch.path("out/membership.parquet").exists());
    let counts = scratch.read("out/fitted_counts.csv");
    scratch.run(command, 0);
    assert!(scratch.read("out/fitted_counts.csv") == counts);
    let observed: f64 = scratch.csv("out/fitted_counts.csv").iter().map(|row| number(row, "observed")).sum();
    assert_eq!(observed, 100.0);
    let components =
        scratch.parquet("out/membership.parquet").into_iter().map(|row| row["component"].clone());
    assert_eq!(components.collect::<String>(), "1111122222");
    assert_mentions(&scratch.run("fit counts.csv -k 1", 0).out, &["the model cannot explain the data"]);
}
