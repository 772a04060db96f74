//! Posteriors found by closed forms, exact summation or quadrature; see `tests/fixtures/README.md`.

use std::collections::BTreeMap;
use std::path::Path;

use gibbous::data::{self, ReadOptions, Rows};
use gibbous::engine::{Length, Plan};
use gibbous::model::{Roles, Spec};
use gibbous::sampler::Method;
use serde::Deserialize;

use super::harness::*;

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    data: String,
    columns: BTreeMap<String, String>,
    family: String,
    components: Option<usize>,
    prior: BTreeMap<String, toml::Table>,
    parameters: BTreeMap<String, Exact>,
}

#[derive(Deserialize)]
struct Exact {
    mean: f64,
    sd: f64,
    error: f64,
    sd_error: f64,
    kurtosis: Option<f64>,
}

pub fn all() -> Vec<Case> {
    serde_json::from_str(include_str!("../../fixtures/posteriors.json")).unwrap()
}

/// The mixtures.
pub fn cases() -> Vec<Case> {
    let cases: Vec<Case> = all().into_iter().filter(|case| case.components.is_some()).collect();
    assert_eq!(cases.len(), 18);
    cases
}

impl Case {
    pub fn load(&self) -> (Spec, Rows) {
        let prior = self.prior.clone().into_iter().map(|(parameter, mut arguments)| {
            let distribution = arguments.remove("distribution").unwrap().as_str().unwrap().to_owned();
            (parameter, toml::Table::from_iter([(distribution, arguments.into())]).into())
        });
        let spec = Spec {
            family: self.family.clone(),
            components: self.components.unwrap(),
            prior: prior.collect(),
            ..Spec::default()
        };
        let rows = self.rows(&spec);
        (spec, rows)
    }

    pub fn rows(&self, spec: &Spec) -> Rows {
        let column = |role: &str| self.columns.get(role).cloned();
        let roles = Roles {
            value: vec![column("value").unwrap()],
            exposure: column("exposure"),
            trials: column("trials"),
            inputs: Vec::new(),
        };
        let mut request = spec.request(&roles).unwrap();
        request.frequency = column("frequency");
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("configs/data").join(&self.data);
        data::read(&path, &ReadOptions::default(), &request).unwrap().groups.remove(0).rows
    }

    /// The largest error of a mean or an sd, in standard errors.
    pub fn worst_error(&self, fit: &Fit) -> f64 {
        let errors = self.parameters.iter().map(|(name, exact)| {
            let summary = fit.summary(name);
            let (mean, sd) = (summary.mean.unwrap(), summary.sd.unwrap());
            let Some(kurtosis) = exact.kurtosis else {
                assert_eq!((mean, sd), (exact.mean, 0.0));
                return 0.0;
            };
            // A run that has missed a long tail also understates its own error, so the exact kurtosis sets a floor.
            let mcse_mean = summary.mcse_mean.unwrap();
            let mcse_sd = summary.mcse_sd.unwrap().max(mcse_mean * (kurtosis - 1.0).sqrt() / 2.0);
            ((mean - exact.mean) / mcse_mean.hypot(exact.error))
                .abs()
                .max(((sd - exact.sd) / mcse_sd.hypot(exact.sd_error)).abs())
        });
        errors.fold(0.0, f64::max)
    }

    pub fn assert_matches(&self, fit: &Fit) {
        assert!(fit.outcome.converged, "{}: {:?}", self.name, fit.outcome);
        assert!(self.worst_error(fit) < TOLERANCE, "{}: off by {} errors", self.name, self.worst_error(fit));
    }
}

pub fn until(ess: f64) -> Plan {
    let thresholds = gibbous::diagnostics::Thresholds { rhat: 1.01, ess };
    with_length(Length::Until { thresholds, max_draws: 1_000_000 })
}

fn gibbs_matches(arrange: fn(&Rows) -> Rows) {
    for case in cases() {
        let (spec, rows) = case.load();
        case.assert_matches(&fit(&model(&spec, &arrange(&rows)), Method::Gibbs, &until(3000.0)));
    }
}

#[test]
fn gibbs_matches_on_collapsed_rows() {
    gibbs_matches(as_repeated);
}

#[test]
fn gibbs_matches_on_distinct_rows() {
    gibbs_matches(expanded);
}

#[test]
fn the_defaults_match() {
    for case in cases() {
        let (spec, rows) = case.load();
        case.assert_matches(&fit(&model(&spec, &rows), Method::Auto, &Plan::new(1)));
    }
}

/// At this length a bias of 1% of a standard deviation shows.
#[test]
fn long_runs_of_auto_match() {
    for case in cases() {
        let (spec, rows) = case.load();
        case.assert_matches(&fit(&model(&spec, &rows), Method::Auto, &until(200_000.0)));
    }
}

#[test]
fn a_second_mode_is_reported() {
    let (spec, rows) = cases().into_iter().find(|case| case.name == "coup551_k2").unwrap().load();
    let fit = fit(&model(&spec, &rows), Method::Auto, &until(20_000.0));
    assert_eq!(fit.summary("weight[1]").modes.len(), 2);
}

#[test]
fn a_slightly_different_prior_does_not_match() {
    let case = cases().into_iter().find(|case| case.name == "coup551_k2_thesis").unwrap();
    let wrong = model(&spec("prior.rate.gamma = { shape = 1, rate = 0.5 }"), &case.load().1);
    assert!(case.worst_error(&fit(&wrong, Method::Gibbs, &until(3000.0))) > TOLERANCE);
}
