//! Each family beyond Poisson: Geweke's test of its conditionals, and its log density against them.

use gibbous::data::Rows;
use gibbous::engine::Plan;
use gibbous::math::random::{Rng, categorical, normal, uniform};
use gibbous::sampler::Method;

use super::geweke::{Joint, dirichlet, gamma, poisson, sorted};
use super::hard::assert_finite;
use super::harness::*;

type Row<'a> = &'a dyn Fn(&[f64], &mut Rng) -> Vec<f64>;

pub fn rows_of(n: usize, mut row: impl FnMut() -> Vec<f64>) -> Rows {
    let rows: Vec<Vec<f64>> = (0..n).map(|_| row()).collect();
    Rows::collapsed(
        (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).collect()).collect(),
        None,
    )
}

/// Geweke's test, with split-merge steps; that a small change to the prior fails it; and that `auto`,
/// which relies on the log density and its Jacobian, agrees with Gibbs on one data set.
fn check(table: &str, (right, wrong): (&str, &str), prior: &dyn Fn(&mut Rng) -> Vec<f64>, row: Row) {
    let data = |parameters: &[f64], rng: &mut Rng| rows_of(9, || row(parameters, rng));
    let joint = Joint { prior, data: &data, steps: 30_000, split_merges: 1 };
    let (z, planted) = (joint.worst_z(table), joint.worst_z(&table.replace(right, wrong)));
    assert!(z < TOLERANCE && planted > TOLERANCE, "{z}, and {planted} with {wrong}");

    let rng = &mut rng(5);
    let truth = prior(rng);
    let model = model(&spec(table), &rows_of(40, || row(&truth, rng)));
    let [auto, gibbs] = [Method::Auto, Method::Gibbs].map(|method| fit(&model, method, &fixed(30_000)));
    // Sums over the components do not depend on the labels.
    let family = |name: &String| {
        name.split_once('[').map_or(name.clone(), |(stem, rest)| format!("{stem}{}", &rest[1..]))
    };
    for name in auto.names.iter().filter(|name| !name.starts_with("weight")).chain([&"lp__".to_owned()]) {
        let [a, b] = [&auto, &gibbs].map(|fit| {
            let siblings = fit.names.iter().filter(|other| family(other) == family(name) && *other != name);
            siblings.fold(fit.column(name), |sum, other| {
                sum.iter().zip(fit.column(other)).map(|(a, b)| a + b).collect()
            })
        });
        assert!(a.iter().all(|&value| value == a[0]) || z_score(&a, &b).abs() < TOLERANCE, "{name}");
    }
}

fn two_sorted(mut draw: impl FnMut() -> f64) -> Vec<f64> {
    sorted(vec![draw(), draw()])
}

fn with_weights(parameters: Vec<f64>, rng: &mut Rng) -> Vec<f64> {
    [parameters, dirichlet(&[1.0; 2], rng)].concat()
}

/// A component, drawn by the last two parameters.
fn pick(parameters: &[f64], rng: &mut Rng) -> usize {
    categorical(&parameters[parameters.len() - 2..], rng)
}

#[test]
fn poisson_with_a_hyperprior() {
    let prior = |rng: &mut Rng| {
        let beta = gamma(12.0, 6.0, rng);
        with_weights(two_sorted(|| gamma(2.0, beta, rng)), rng)
    };
    let table = "prior.rate.gamma = { shape = 2, rate.gamma = { shape = 12, rate = 6 } }";
    check(table, ("12", "13.5"), &prior, &|p, rng| vec![poisson(p[pick(p, rng)], rng)]);
}

#[test]
fn zero_inflated_poisson() {
    let prior = |rng: &mut Rng| {
        let parameters = [vec![dirichlet(&[2.0, 4.0], rng)[0]], two_sorted(|| gamma(3.0, 2.0, rng))].concat();
        with_weights(parameters, rng)
    };
    let row = |p: &[f64], rng: &mut Rng| {
        let exposure = 0.5 + uniform(rng);
        vec![if uniform(rng) < p[0] { 0.0 } else { poisson(p[1 + pick(p, rng)] * exposure, rng) }, exposure]
    };
    let table = "family = 'zero-inflated-poisson'
        prior = { rate.gamma = { shape = 3, rate = 2 }, zero_weight.beta = { alpha = 2, beta = 4 } }";
    check(table, ("beta = 4", "beta = 4.6"), &prior, &row);
}

#[test]
fn binomial() {
    let prior = |rng: &mut Rng| with_weights(two_sorted(|| dirichlet(&[0.8, 2.0], rng)[0]), rng);
    let row = |p: &[f64], rng: &mut Rng| {
        let (prob, trials) = (p[pick(p, rng)], (uniform(rng) * 4.0).ceil());
        vec![(0..trials as usize).filter(|_| uniform(rng) < prob).count() as f64, trials]
    };
    check("family = 'binomial'\nprior.prob.beta = { alpha = 0.8, beta = 2 }", ("0.8", "1"), &prior, &row);
}

#[test]
fn exponential() {
    let prior = |rng: &mut Rng| with_weights(two_sorted(|| gamma(3.0, 2.0, rng)), rng);
    let table = "family = 'exponential'\nprior.rate.gamma = { shape = 3, rate = 2 }";
    check(table, ("= 3", "= 3.3"), &prior, &|p, rng| vec![-uniform(rng).ln() / p[pick(p, rng)]]);
}

const NORMAL: &str = "family = 'normal'
    prior = { mean.normal = { mean = 1, sd = 0.8 }, precision.gamma = { shape = 5, rate = 4 } }";

fn normal_row(p: &[f64], rng: &mut Rng) -> Vec<f64> {
    let j = pick(p, rng);
    vec![p[j] + p[2 + j] * normal(rng)]
}

#[test]
fn univariate_normal() {
    let prior = |rng: &mut Rng| {
        let means = two_sorted(|| 1.0 + 0.8 * normal(rng));
        with_weights(
            [means, vec![gamma(5.0, 4.0, rng).powf(-0.5), gamma(5.0, 4.0, rng).powf(-0.5)]].concat(),
            rng,
        )
    };
    check(NORMAL, ("rate = 4", "rate = 4.3"), &prior, &normal_row);
}

#[test]
fn fixed_values_stay_and_the_rest_is_right() {
    let prior =
        |rng: &mut Rng| vec![0.5, 1.0 + 0.8 * normal(rng), gamma(5.0, 4.0, rng).powf(-0.5), 1.5, 0.3, 0.7];
    let table =
        format!("{NORMAL}\nfixed = {{ mean = [0.5, 'free'], sd = ['free', 1.5], weight = [0.3, 'free'] }}");
    check(&table, ("mean = 1,", "mean = 1.2,"), &prior, &normal_row);
}

#[test]
fn multivariate_normal() {
    // A Wishart with whole degrees of freedom is a sum of outer products.
    let cov = |rng: &mut Rng| {
        let vectors: Vec<[f64; 2]> = (0..14).map(|_| [normal(rng) / 3.0, normal(rng) / 4.0]).collect();
        let [a, b, c] =
            [(0, 0), (0, 1), (1, 1)].map(|(i, j)| vectors.iter().map(|v| v[i] * v[j]).sum::<f64>());
        [c, -b, -b, a].map(|entry| entry / (a * c - b * b)).to_vec()
    };
    let prior = |rng: &mut Rng| {
        let first = two_sorted(|| normal(rng));
        let means = vec![first[0], 2.0 + 0.5 * normal(rng), first[1], 2.0 + 0.5 * normal(rng)];
        with_weights([means, cov(rng), cov(rng)].concat(), rng)
    };
    let row = |p: &[f64], rng: &mut Rng| {
        let j = pick(p, rng);
        let (mean, cov, z) = (&p[2 * j..], &p[4 + 4 * j..], normal(rng));
        let slope = cov[1] / cov[0].sqrt();
        vec![mean[0] + cov[0].sqrt() * z, mean[1] + slope * z + (cov[3] - slope * slope).sqrt() * normal(rng)]
    };
    let table = "family = 'multivariate-normal'
        prior = { mean.normal = { mean = [0, 2], sd = [1, 0.5] }, precision.wishart = { df = 14, rate = [9, 16] } }";
    check(table, ("df = 14", "df = 15"), &prior, &row);
}

fn assert_recovers(table: &str, rows: &Rows, truth: &[(&str, f64)]) {
    let fit = fit(&model(&spec(table), rows), Method::Auto, &Plan::new(1));
    assert!(fit.outcome.converged);
    for (name, value) in truth {
        let (mean, sd) = (fit.summary(name).mean.unwrap(), fit.summary(name).sd.unwrap());
        assert!((mean - value).abs() < TOLERANCE * sd && sd < 0.1 * value, "{name}: {mean} and {sd}");
    }
}

#[test]
fn count_families_recover_the_truth() {
    let rng = &mut rng(6);
    let truth = [("rate[1]", 3.0), ("rate[2]", 12.0), ("weight[1]", 0.6), ("zero_weight", 0.25)];
    let mut count = |zero: f64| vec![poisson([0.0, 3.0, 12.0][categorical(&[zero, 0.45, 0.3], rng)], rng)];
    assert_recovers("family = 'zero-inflated-poisson'", &rows_of(5000, || count(0.25)), &truth);
    let table = "prior.rate.gamma = { shape = 1, rate.gamma = { shape = 1, rate = 1 } }";
    assert_recovers(table, &rows_of(5000, || count(0.0)), &truth[..3]);
}

#[test]
fn binomial_rows_may_be_all_empty_or_all_full() {
    for (successes, rest) in [(0.0, 0.0), (8.0, 8.0), (0.0, 8.0)] {
        let rows = Rows::collapsed(vec![vec![successes, rest], vec![8.0; 2]], Some(vec![40.0; 2]));
        let fit = fit(&model(&spec("family = 'binomial'"), &rows), Method::Auto, &Plan::new(1));
        assert_finite(&fit);
        assert!(fit.outcome.converged);
    }
}

/// The thesis's table 1.1: one component gives the conjugate posterior.
#[test]
fn one_component_is_conjugate() {
    let (bits, reals) = (vec![1.0, 0.0, 1.0, 1.0, 0.0], vec![2.5, 3.5, 4.5]);
    let cases = [
        (
            "family = 'binomial'\nprior.prob.beta = { alpha = 2, beta = 1 }",
            bits,
            "prob[1]",
            5.0 / 8.0,
            15.0 / 576.0,
        ),
        (
            "family = 'normal'\nprior.mean.normal = { mean = 0, sd = 1 }\nfixed.sd = 1",
            reals,
            "mean[1]",
            10.5 / 4.0,
            0.25,
        ),
    ];
    for (table, values, name, mean, variance) in cases {
        let model = model(&spec(&format!("components = 1\n{table}")), &Rows::collapsed(vec![values], None));
        let summary = fit(&model, Method::Auto, &fixed(20_000)).summary(name).clone();
        assert!((summary.mean.unwrap() - mean).abs() < TOLERANCE * summary.mcse_mean.unwrap());
        assert!((summary.sd.unwrap() - f64::sqrt(variance)).abs() < TOLERANCE * summary.mcse_sd.unwrap());
    }
}
