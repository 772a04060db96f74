//! Geweke's joint-distribution test. Drawing data given the parameters, then sweeping given those
//! data, leaves the prior in place only if every conditional is right.

use gibbous::data::Rows;
use gibbous::math::packed::{Lanes, Packed};
use gibbous::math::random::{Rng, categorical};
use gibbous::sampler::Draws;
use rand::RngExt;
use rand_distr::{Gamma, Poisson};

use super::harness::*;

/// A model's prior and data, drawn without the code under test. Parameters are in column order.
pub struct Joint<'a> {
    pub prior: &'a dyn Fn(&mut Rng) -> Vec<f64>,
    pub data: &'a dyn Fn(&[f64], &mut Rng) -> Rows,
    pub steps: usize,
    /// Split-merge steps after each sweep.
    pub split_merges: usize,
}

pub fn gamma(shape: f64, rate: f64, rng: &mut Rng) -> f64 {
    rng.sample(Gamma::new(shape, 1.0 / rate).unwrap())
}

pub fn poisson(mean: f64, rng: &mut Rng) -> f64 {
    Poisson::new(mean).map_or(0.0, |poisson| rng.sample(poisson))
}

pub fn dirichlet(concentrations: &[f64], rng: &mut Rng) -> Vec<f64> {
    let gammas: Vec<f64> = concentrations.iter().map(|&shape| gamma(shape, 1.0, rng)).collect();
    gammas.iter().map(|value| value / gammas.iter().sum::<f64>()).collect()
}

pub fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

impl Joint<'_> {
    /// The largest z-score among the free parameters, their squares and their neighbours' products.
    pub fn worst_z(&self, table: &str) -> f64 {
        let (spec, rng) = (spec(table), &mut rng(0));
        let direct: Vec<Vec<f64>> = (0..self.steps).map(|_| (self.prior)(rng)).collect();
        let first = model(&spec, &(self.data)(&direct[0], rng));
        let (mut point, mut parameters) =
            (first.posterior().conditionals().unwrap().start(rng), direct[0].clone());
        let mut chained = Vec::new();
        for _ in 0..self.steps {
            let model = model(&spec, &(self.data)(&parameters, rng));
            model.posterior().conditionals().unwrap().sweep(&mut point, rng);
            (0..self.split_merges)
                .for_each(|_| _ = model.posterior().conditionals().unwrap().split_merge(&mut point, 7, rng));
            let mut draw = Draws::new(parameters.len(), 1);
            model.posterior().conditionals().unwrap().report(
                &Packed::from_rows(point.len(), [&point]),
                &[Lanes::ZERO],
                &mut draw,
            );
            parameters = draw.columns.concat();
            chained.push(parameters.clone());
        }
        let free: Vec<usize> = (0..parameters.len())
            .filter(|&at| !first.posterior().conditionals().unwrap().parameters()[at].fixed)
            .collect();
        let products = free
            .iter()
            .zip(free.iter().cycle().skip(1))
            .flat_map(|(&a, &b)| [vec![a], vec![a, a], vec![a, b]]);
        let scores = products.map(|factors| {
            let series = |draws: &[Vec<f64>]| -> Vec<f64> {
                draws.iter().map(|draw| factors.iter().map(|&at| draw[at]).product()).collect()
            };
            z_score(&series(&direct), &series(&chained[100..])).abs()
        });
        scores.fold(0.0, f64::max)
    }
}

/// Counts at the given exposures, from rates followed by weights.
fn counts(parameters: &[f64], exposures: &[f64], rng: &mut Rng) -> Rows {
    let (rates, weights) = parameters.split_at(parameters.len() / 2);
    let counts =
        exposures.iter().map(|exposure| poisson(rates[categorical(weights, rng)] * exposure, rng)).collect();
    Rows::collapsed(vec![counts, exposures.to_vec()], None)
}

fn three_components(exposures: &[f64], table: &str, split_merges: usize) -> f64 {
    let prior = |rng: &mut Rng| {
        [sorted((0..3).map(|_| gamma(2.0, 1.0, rng)).collect()), dirichlet(&[1.5; 3], rng)].concat()
    };
    let data = |parameters: &[f64], rng: &mut Rng| counts(parameters, exposures, rng);
    Joint { prior: &prior, data: &data, steps: 60_000, split_merges }
        .worst_z(&format!("components = 3\n{table}"))
}

const RIGHT: &str = "prior = { rate.gamma = { shape = 2, rate = 1 }, weight.dirichlet.concentration = 1.5 }";
const DISTINCT: [f64; 11] = [0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 1.2];

#[test]
fn poisson_conditionals_keep_the_prior() {
    // One pack of distinct rows with a remainder, then rows repeated a few times, then many times.
    for exposures in [&DISTINCT[..], &[0.3; 20], &[0.03; 90]] {
        let z = three_components(exposures, RIGHT, 0);
        assert!(z < TOLERANCE, "{z} with {} rows", exposures.len());
    }
}

#[test]
fn sweeps_with_split_merges_keep_the_prior() {
    assert!(three_components(&DISTINCT, RIGHT, 4) < TOLERANCE);
}

#[test]
fn slightly_wrong_conditionals_are_caught() {
    for (right, wrong) in [("shape = 2", "shape = 2.1"), ("rate = 1 ", "rate = 1.05 "), ("= 1.5", "= 1.75")] {
        let z = three_components(&DISTINCT, &RIGHT.replace(right, wrong), 0);
        assert!(z > TOLERANCE, "{z} with {wrong}");
    }
}

#[test]
fn components_with_priors_of_their_own_keep_them() {
    let prior = |rng: &mut Rng| {
        let pair = sorted(vec![gamma(2.0, 1.0, rng), gamma(2.0, 1.0, rng)]);
        [vec![pair[0], gamma(0.7, 0.5, rng), pair[1]], dirichlet(&[1.0, 2.0, 1.0], rng)].concat()
    };
    let data = |parameters: &[f64], rng: &mut Rng| counts(parameters, &DISTINCT, rng);
    let table = "components = 3
        prior.rate.gamma = { shape = [2, 0.7, 2], rate = [1, 0.5, 1] }
        prior.weight.dirichlet.concentration = [1, 2, 1]";
    assert!(Joint { prior: &prior, data: &data, steps: 60_000, split_merges: 1 }.worst_z(table) < TOLERANCE);
}
