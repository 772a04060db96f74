//! The negative binomial through every command, and against posteriors found without MCMC.

use std::path::Path;

use serde_json::{Value, json};

use crate::common::{Row, Scratch, assert_mentions, number};

/// Standard errors allowed. One comparison in 150,000 fails by chance.
const TOLERANCE: f64 = 4.5;

fn cases() -> Vec<Value> {
    serde_json::from_str(include_str!("../fixtures/configs-and-posteriors.json")).unwrap()
}

/// Runs a config as a sweep over its one k, which adds the evidence. Returns the summary and the evidence.
fn fit(mut config: Value) -> (Vec<Row>, f64) {
    let data =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("configs").join(config["data"]["path"].as_str().unwrap());
    config["data"]["path"] = json!(data);
    config["sweep"] = json!({ "model.components": [config["model"]["components"]] });
    let scratch = Scratch::new();
    scratch.write("case.toml", &toml::to_string(&config).unwrap());
    scratch.run("run case.toml --out out", 0);
    (scratch.csv("out/summary.csv"), number(&scratch.csv("out/comparison.csv")[0], "log_marginal_likelihood"))
}

/// The largest error of a mean or an sd, in standard errors.
fn worst_error(case: &Value, summary: &[Row]) -> f64 {
    assert_eq!(summary.len(), case["parameters"].as_object().unwrap().len());
    let error = |row: &Row| {
        let exact = |field: &str| case["parameters"][&row["variable"]][field].as_f64();
        let (kurtosis, mcse) = (exact("kurtosis")?, number(row, "mcse_mean"));
        let mcse_sd = number(row, "mcse_sd").max(mcse * (kurtosis - 1.0).sqrt() / 2.0);
        let of_mean = (number(row, "mean") - exact("mean")?) / mcse.hypot(exact("error")?);
        Some(of_mean.abs().max((number(row, "sd") - exact("sd")?).abs() / mcse_sd.hypot(exact("sd_error")?)))
    };
    summary.iter().filter_map(error).reduce(f64::max).unwrap()
}

#[test]
fn estimates_and_evidence_match_the_references() {
    for case in cases() {
        for sampler in [json!({}), json!({ "stop": { "ess": 100_000 } }), json!({ "method": "gibbs" })] {
            let mut config = case["config"].clone();
            config["sampler"] = sampler.clone();
            let (summary, evidence) = fit(config);
            assert!(worst_error(&case, &summary) < TOLERANCE, "{} with {sampler}: {summary:?}", case["name"]);
            assert!(
                (evidence - case["log_marginal_likelihood"].as_f64().unwrap()).abs() < 0.05,
                "{evidence}"
            );
        }
    }
}

#[test]
fn a_slightly_different_prior_does_not_match() {
    let mut case = cases().remove(1);
    case["config"]["model"]["prior"]["size"]["lognormal"]["meanlog"] = json!(3.15);
    assert!(worst_error(&case, &fit(case["config"].clone()).0) > TOLERANCE);
}

/// With every parameter fixed, the evidence is the likelihood.
#[test]
fn the_likelihood_matches_the_references() {
    for case in cases() {
        let (mut config, point) = (case["config"].clone(), case["point"]["parameters"].as_object().unwrap());
        for name in ["rate", "size", "weight"] {
            let values =
                point.iter().filter(|(column, _)| column.starts_with(name)).map(|(_, value)| value.clone());
            config["model"]["fixed"][name] = values.collect();
        }
        let spec: gibbous::model::Spec = serde_json::from_value(config["model"].clone()).unwrap();
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("configs")
            .join(config["data"]["path"].as_str().unwrap());
        let rows: Vec<Row> =
            csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect();
        let names: Vec<String> = ["value", "exposure"]
            .iter()
            .filter_map(|role| Some(config["data"][role].as_str()?.into()))
            .collect();
        let columns = names.iter().map(|name| rows.iter().map(|row| number(row, name)).collect()).collect();
        let model = spec.build(&gibbous::data::Rows::collapsed(columns, None), &names).unwrap();
        let found = model.posterior().normalised().unwrap().log_density_at(&[]);
        assert!((found - case["point"]["log_likelihood"].as_f64().unwrap()).abs() < 1e-9, "{found}");
    }
}

#[test]
fn simulated_counts_are_recovered_predicted_and_reported() {
    let scratch = Scratch::new();
    let fixed = "fixed = { rate = [3, 80], size = [2, 6], weight = [0.6, 0.4] }";
    scratch.write("truth.toml", &format!("[model]\nfamily = 'negative-binomial'\n{fixed}"));
    scratch.run("simulate truth.toml --rows 3000 --out made.csv", 0);

    let poisson = scratch.run("fit made.csv --value value -k 2 --out poisson", 0);
    assert_mentions(&(poisson.out + &poisson.err), &["cannot explain"]);
    let printed = scratch.run("fit made.csv --value value --family negative-binomial -k 1..2 --out out", 0);
    assert_eq!(
        scratch.csv("out/comparison.csv").iter().map(|row| &row["best"]).collect::<Vec<_>>(),
        ["false", "true"]
    );
    assert_mentions(&printed.out, &["size ~ Lognormal", "firm"]);
    let again =
        scratch.run("fit made.csv --value value --family negative-binomial -k 2 --out out/components=2", 0);
    assert!(!(again.out + &again.err).contains("cannot explain"));
    for (row, truth) in
        scratch.csv("out/components=2/summary.csv").iter().zip([3.0, 80.0, 2.0, 6.0, 0.6, 0.4])
    {
        assert!((number(row, "mean") - truth).abs() < TOLERANCE * number(row, "sd"), "{row:?}");
    }

    scratch.run("predict out --out rows.csv", 0);
    let rows = scratch.csv("rows.csv");
    let right = rows.iter().filter(|row| row["component"] == row["component_predicted"]).count();
    assert!(right > 2950, "{right} of {}", rows.len());
    assert!(!scratch.parquet("out/components=2/membership.parquet").is_empty());
    assert_mentions(
        &String::from_utf8(scratch.read("out/report.html")).unwrap(),
        &["Rootogram", "The fitted mixture", "size[2]"],
    );
}

/// Few rows leave sizes so vague that no learnt labels would be the same from seed to seed.
#[test]
fn vague_components_stay_sorted_by_rate() {
    let scratch = Scratch::new();
    let counts = "0 0 0 0 0 0 0 0 0 0 1 1 1 2 2 2 2 2 2 2 4 4 5 5 5 5 5 6 7 7 11 12";
    scratch.write("few.csv", &format!("count {counts}").replace(' ', "\n"));
    scratch.run("fit few.csv --family negative-binomial -k 3 --out out", 0);
    let is_sorted = |draw: &Row| [1, 2, 3].map(|j| number(draw, &format!("rate[{j}]"))).is_sorted();
    assert!(scratch.parquet("out/draws.parquet").iter().all(is_sorted));
}

/// Under the default prior, the size of a nearly Poisson component has a very long tail.
#[test]
fn a_huge_size_does_not_swap_the_labels() {
    let scratch = Scratch::new();
    scratch.run("fit counts.csv --family negative-binomial -k 2 --draws 50000 --out out", 0);
    let draws = scratch.parquet("out/draws.parquet");
    assert!(draws.iter().any(|draw| number(draw, "size[2]") > 20_000.0));
    assert!(draws.iter().all(|draw| number(draw, "rate[1]") < number(draw, "rate[2]")));
}
