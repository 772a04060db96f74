//! Simulation-based calibration: over data drawn from the prior, the true value's rank among the
//! posterior draws is uniform. `scripts/calibrate.py` does the same at length.

use gibbous::data::Rows;
use gibbous::engine::Plan;
use gibbous::math::random::categorical;
use gibbous::sampler::Method;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::geweke::{dirichlet, gamma, poisson, sorted};
use super::harness::*;

const REPLICATIONS: u64 = 400;
const BINS: usize = 8;

/// The smallest p-value of a chi-squared test on each parameter's ranks.
fn least_p_value(table: &str) -> f64 {
    let mut counts = [[0.0; BINS]; 4];
    for replication in 0..REPLICATIONS {
        let rng = &mut rng(replication);
        let (rates, weights) =
            (sorted(vec![gamma(2.0, 0.4, rng), gamma(2.0, 0.4, rng)]), dirichlet(&[1.0; 2], rng));
        let data = (0..100).map(|_| poisson(rates[categorical(&weights, rng)], rng)).collect();
        let mut plan = fixed_chains(1, 8 * BINS as u64 - 1);
        (plan.thin, plan.key) = (8, Plan::new(replication).key);
        let fit = fit(&model(&spec(table), &Rows::collapsed(vec![data], None)), Method::Auto, &plan);
        for (column, truth) in [rates, weights].concat().into_iter().enumerate() {
            counts[column][fit.sink.column(column).iter().filter(|&&draw| draw < truth).count() / 8] += 1.0;
        }
    }
    let expected = REPLICATIONS as f64 / BINS as f64;
    let statistics =
        counts.map(|counts| counts.iter().map(|count: &f64| (count - expected).powi(2) / expected).sum());
    statistics
        .map(|statistic| ChiSquared::new(BINS as f64 - 1.0).unwrap().sf(statistic))
        .into_iter()
        .fold(1.0, f64::min)
}

/// The false-alarm rate is 3 in 10,000.
#[test]
fn auto_is_calibrated() {
    assert!(least_p_value("prior.rate.gamma = { shape = 2, rate = 0.4 }") > 1e-4);
}

#[test]
fn the_wrong_prior_is_not() {
    assert!(least_p_value("prior.rate.gamma = { shape = 2, rate = 2 }") < 1e-4);
}
