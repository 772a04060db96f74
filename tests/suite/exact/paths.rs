//! Data large enough for every path at once: several blocks, distinct rows and repeated ones.

use gibbous::data::Rows;
use gibbous::math::random::{categorical, uniform};
use gibbous::sampler::Method;
use statrs::distribution::{Continuous, Discrete, Gamma, Poisson};

use super::geweke::poisson;
use super::harness::*;

const RATES: [f64; 3] = [2.0, 6.0, 15.0];
const SPEC: &str = "components = 3\nprior.rate.gamma = { shape = 2, rate = 0.1 }";

/// Half of the exposures are distinct; the others repeat, some often and some seldom.
fn mixed_rows(n: usize) -> Rows {
    let rng = &mut rng(1);
    let exposure = |row: usize| match row % 4 {
        0 => 1.0,
        1 => (10.0 + (uniform(rng) * 50.0).floor()) / 20.0,
        _ => 0.3 + 2.0 * uniform(rng),
    };
    let exposures: Vec<f64> = (0..n).map(exposure).collect();
    let counts = exposures
        .iter()
        .map(|exposure| poisson(RATES[categorical(&[0.5, 0.3, 0.2], rng)] * exposure, rng))
        .collect();
    Rows::collapsed(vec![counts, exposures], None)
}

#[test]
fn the_log_posterior_is_the_textbook_one() {
    for rows in [mixed_rows(60), mixed_rows(12_000)] {
        for method in [Method::Gibbs, Method::Auto] {
            let fit = fit(&model(&spec(SPEC), &rows), method, &fixed(5));
            for (draw, found) in fit.column("lp__").into_iter().enumerate() {
                let [rates, weights] = ["rate", "weight"]
                    .map(|name| [1, 2, 3].map(|j| fit.column(&format!("{name}[{j}]"))[draw]));
                let likelihood = (0..rows.len()).map(|row| {
                    let pmf = |j: usize| {
                        Poisson::new(rates[j] * rows.columns[1][row])
                            .unwrap()
                            .pmf(rows.columns[0][row] as u64)
                    };
                    rows.frequency[row] * (0..3).map(|j| weights[j] * pmf(j)).sum::<f64>().ln()
                });
                let prior = rates.map(|rate| Gamma::new(2.0, 0.1).unwrap().ln_pdf(rate)).iter().sum::<f64>()
                    + 2f64.ln();
                let expected = likelihood.sum::<f64>() + prior;
                assert!((found / expected - 1.0).abs() < 1e-11, "{found} against {expected}");
                assert!(rates.is_sorted());
            }
        }
    }
}

#[test]
fn collapsed_and_distinct_rows_give_one_posterior() {
    let rows = mixed_rows(12_000);
    let [collapsed, distinct] = [rows.clone(), expanded(&rows)]
        .map(|rows| fit(&model(&spec(SPEC), &rows), Method::Gibbs, &fixed(4000)));
    for name in &collapsed.names {
        assert!(z_score(&collapsed.column(name), &distinct.column(name)).abs() < TOLERANCE, "{name}");
    }
}

#[test]
fn sharing_rows_among_threads_changes_no_bit() {
    let model = model(&spec(SPEC), &mixed_rows(80_000));
    for method in [Method::Gibbs, Method::Auto] {
        let plan = fixed_chains(2, 40);
        let [one, two, seven] =
            [1, 2, 7].map(|threads| fit_on(threads, &model, method, &plan).column("lp__"));
        assert!(one == two && one == seven);
    }
}
