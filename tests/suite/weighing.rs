//! The evidence that `-k auto` finds, against that of converged fits, and the k that it chooses.

use gibbous::math::random::{self, Rng, normal, uniform};
use rand_distr::{Distribution, Poisson};

use crate::common::{Row, Scratch, number};

fn with_rows(header: &str, rows: usize, mut row: impl FnMut(usize, &mut Rng) -> String) -> Scratch {
    let (scratch, rng) = (Scratch::new(), &mut random::stream([9; 32], 0));
    scratch.write("data.csv", &(0..rows).fold(format!("{header}\n"), |text, at| text + &row(at, rng) + "\n"));
    scratch
}

fn poisson(mean: f64, rng: &mut Rng) -> f64 {
    Poisson::new(mean).unwrap().sample(rng)
}

fn comparison(scratch: &Scratch, flags: &str, k: &str) -> Vec<Row> {
    scratch.run(&format!("fit data.csv {flags} -k {k} --out out --force --no-report"), 0);
    let rows = scratch.csv("out/comparison.csv");
    std::fs::remove_dir_all(scratch.path("out")).unwrap();
    rows
}

fn chosen(rows: &[Row]) -> &str {
    &rows.iter().find(|row| row["chosen"] == "true").unwrap()["components"]
}

/// Up to one spare component, which is weighed by a bridge through splits and births.
#[track_caller]
fn assert_agrees_with_a_sweep(scratch: &Scratch, flags: &str, true_k: usize) {
    let (auto, sweep) =
        (comparison(scratch, flags, "auto"), comparison(scratch, flags, &format!("1..{}", true_k + 1)));
    assert_eq!(chosen(&auto), true_k.to_string());
    assert!(auto.len() > sweep.len());
    for (short, long) in auto.iter().zip(&sweep) {
        let gap = number(short, "log_marginal_likelihood") - number(long, "log_marginal_likelihood");
        let [own, other] = [short, long].map(|row| number(row, "log_marginal_likelihood_se"));
        assert!(
            gap.abs() < 4.0 * own.hypot(other) && own < 0.5,
            "k = {}: {gap} ± {own}",
            short["components"]
        );
    }
}

#[test]
fn counts_with_many_exposures_are_weighed_on_coarse_rows() {
    let scratch = with_rows("count,time", 4000, |at, rng| {
        let time = 0.5 + uniform(rng);
        format!("{},{time}", poisson([1.0, 6.0][at % 2] * time, rng))
    });
    assert_agrees_with_a_sweep(&scratch, "--value count --exposure time", 2);
}

#[test]
fn zero_inflated_counts_keep_their_zero_weight_from_k_to_k() {
    let scratch =
        with_rows("count", 600, |at, rng| poisson([1e-9, 4.0, 15.0, 40.0][at % 4], rng).to_string());
    assert_agrees_with_a_sweep(&scratch, "--family zero-inflated-poisson", 3);
}

#[test]
fn normals_are_weighed_on_coarse_rows() {
    let scratch = with_rows("x", 3000, |at, rng| ([0.0, 4.0, 9.0][at % 3] + normal(rng)).to_string());
    assert_agrees_with_a_sweep(&scratch, "--family normal", 3);
}

#[test]
fn multivariate_normals_are_weighed() {
    let scratch =
        with_rows("x,y", 90, |at, rng| format!("{},{}", [0.0, 7.0][at % 2] + normal(rng), normal(rng)));
    assert_agrees_with_a_sweep(&scratch, "--family multivariate-normal --value x --value y", 2);
}

/// With few rows in each, the evidence falls over the first few k.
#[test]
fn a_row_of_like_clusters_is_found_beyond_a_dip() {
    let scratch = with_rows("x", 100, |at, rng| (8.0 * (at % 10) as f64 + normal(rng)).to_string());
    let rows = comparison(&scratch, "--family normal", "auto");
    let evidence: Vec<f64> = rows.iter().map(|row| number(row, "log_marginal_likelihood")).collect();
    assert!(evidence[..8].windows(3).any(|three| three[0] > three[1].max(three[2])), "{evidence:?}");
    assert_eq!(chosen(&rows), "10");
}

/// A million counts, of which about 30 have a higher rate. A short run at k = 2 may not reach them.
#[test]
fn a_run_that_misses_its_mode_is_overruled_by_its_neighbour() {
    let times = [366_742, 368_146, 184_916, 61_063, 15_416, 3094, 524, 71, 8, 6, 6, 3, 1, 3, 0, 0, 1];
    let scratch = with_rows("x,f", times.len(), |at, _| format!("{at},{}", times[at]));
    for seed in 1..=8 {
        let rows = comparison(&scratch, &format!("--value x --frequency f --seed {seed}"), "auto");
        assert_eq!(chosen(&rows), "2", "seed {seed}");
    }
}

/// As the concentration falls to 0, spare components are empty, and the evidence for two clusters grows as k − 1.
#[test]
fn a_sparse_prior_is_weighed_through_empty_components() {
    let scratch = with_rows("x", 200, |at, rng| poisson([3.0, 30.0][at % 2], rng).to_string());
    let rows = comparison(&scratch, "--set model.prior.weight.dirichlet.concentration=0.00001", "auto");
    for (row, k) in rows[2..].iter().zip(3..) {
        let gap = number(row, "log_marginal_likelihood") - number(&rows[1], "log_marginal_likelihood");
        assert!(
            (gap - f64::from(k - 1).ln()).abs() < 4.0 * number(row, "log_marginal_likelihood_se"),
            "k = {k}: {gap}"
        );
    }
    assert!(rows.len() >= 4);
}
