//! Split-merge steps alone. Parameters from the prior are a posterior draw given data made from them, so they
//! are still from the prior after any exact move.

use gibbous::data::Rows;
use gibbous::math::random::{normal, uniform};
use gibbous::sampler::{Draws, Method};

use super::families::rows_of;
use super::geweke::poisson;
use super::harness::*;

const REPLICATIONS: usize = 20_000;

/// The largest z-score of a change in the coordinates or their squares. The points and `rows` rows like
/// `blank` come from the model `table`, and the moves are those of `assumed`.
fn worst_z(table: &str, assumed: &str, blank: &[f64], rows: usize) -> f64 {
    let (source, assumed, rng) = (spec(table), spec(assumed), &mut rng(20));
    let source = model(&source, &rows_of(1, || blank.to_vec()));
    let (source, mut changes, mut moved) = (source.posterior(), Vec::new(), 0);
    for _ in 0..REPLICATIONS {
        let (values, scorer) = source.row_model().unwrap().at_prior_draw(rng);
        let draw = Draws { columns: values.into_iter().map(|value| vec![value]).collect() };
        let before: Vec<f64> = source.normalised().unwrap().points(&draw).row(0).collect();
        let data = rows_of(rows, || {
            let mut row = blank.to_vec();
            scorer.simulate(0, &mut row, rng);
            row
        });
        let (model, mut after) = (model(&assumed, &data), before.clone());
        (0..3).for_each(|_| _ = model.posterior().conditionals().unwrap().split_merge(&mut after, 7, rng));
        moved += usize::from(after != before);
        changes.push(after.iter().zip(&before).flat_map(|(a, b)| [a - b, a * a - b * b]).collect::<Vec<_>>());
    }
    assert!(moved > REPLICATIONS / 4, "only {moved} moved");
    let z = |at: usize| {
        let sum = |power| changes.iter().map(|change| change[at].powi(power)).sum::<f64>();
        (sum(1) / sum(2).sqrt()).abs()
    };
    (0..changes[0].len()).map(z).fold(0.0, f64::max)
}

fn check(table: &str, (right, wrong): (&str, &str), blank: &[f64], rows: usize) {
    let table =
        if table.contains("components") { table.to_owned() } else { format!("components = 3\n{table}") };
    let [z, planted] =
        [&table, &table.replace(right, wrong)].map(|moves| worst_z(&table, moves, blank, rows));
    assert!(z < TOLERANCE && planted > TOLERANCE, "{z}, and {planted} with {wrong}");
}

#[test]
fn poisson_rates_beside_a_structural_zero() {
    let table = "family = 'zero-inflated-poisson'\nprior.rate.gamma = { shape = 3, rate = 0.5 }";
    check(table, ("shape = 3", "shape = 3.4"), &[1.0, 2.0], 12);
}

#[test]
fn rates_under_a_hyperprior_beside_a_fixed_weight() {
    let table = "prior.rate.gamma = { shape = 2, rate.gamma = { shape = 8, rate = 16 } }
        fixed.weight = ['free', 0.2, 'free']";
    check(table, ("shape = 2", "shape = 2.5"), &[1.0], 6);
}

#[test]
fn two_classes_of_waiting_times_with_sparse_weights() {
    let table = "family = 'exponential'\ncomponents = 4
        prior = { rate.gamma = { shape = [2, 5, 2, 5], rate = 1 }, weight.dirichlet.concentration = 0.5 }";
    check(table, ("0.5", "0.6"), &[1.0], 10);
}

#[test]
fn binomial_probabilities() {
    check("family = 'binomial'\nprior.prob.beta = { alpha = 2, beta = 3 }", ("2", "2.3"), &[1.0, 30.0], 8);
}

const NORMAL: &str = "family = 'normal'
    prior = { mean.normal = { mean = 0, sd = 2 }, precision.gamma = { shape = 3, rate = 4 } }";

#[test]
fn normals_that_keep_their_variance() {
    check(NORMAL, ("rate = 4", "rate = 4.5"), &[0.0], 20);
}

#[test]
fn normals_with_a_fixed_mean_or_sd() {
    check(&format!("{NORMAL}\nfixed.mean = 0"), ("rate = 4", "rate = 4.5"), &[0.0], 20);
    check(&format!("{NORMAL}\nfixed.sd = 2"), ("sd = 2 }", "sd = 2.3 }"), &[0.0], 20);
}

#[test]
fn multivariate_normals_that_keep_their_covariance() {
    let table = "family = 'multivariate-normal'
        prior = { mean.normal = { mean = 0, sd = [1, 2, 0.5] }, precision.wishart = { df = 8, rate = [8, 30, 2] } }";
    check(table, ("df = 8", "df = 9"), &[0.0; 3], 5);
}

#[test]
fn multivariate_normals_with_a_fixed_mean_or_covariance() {
    let table = "family = 'multivariate-normal'
        prior = { mean.normal = { mean = 0, sd = [1, 2] }, precision.wishart = { df = 6, rate = [8, 30] } }";
    check(&format!("{table}\nfixed.mean = [0, 1]"), ("df = 6", "df = 7"), &[0.0; 2], 5);
    check(&format!("{table}\nfixed.cov = [[1, 0.5], [0.5, 4]]"), ("[1, 2]", "[1.2, 2]"), &[0.0; 2], 5);
}

/// Sweeps and independence steps alone need over 30,000 draws a chain for either.
#[test]
fn a_spare_component_converges_in_few_draws() {
    let rng = &mut rng(21);
    let mut cluster = [0.0, 1.0, 2.0].into_iter().cycle();
    let measurements = rows_of(1000, || vec![6.0 * cluster.next().unwrap() + normal(rng)]);
    let counts: Rows = rows_of(3000, || {
        let exposure = 1.0 + 3.0 * uniform(rng);
        vec![poisson(exposure * 5f64.powf(cluster.next().unwrap()), rng), exposure]
    });
    for (table, rows) in [("family = 'normal'\ncomponents = 4", measurements), ("components = 4", counts)] {
        let plan = capped(15_000);
        assert!(fit(&model(&spec(table), &rows), Method::Auto, &plan).outcome.converged, "{table}");
    }
}
