//! Each vector path against plain loops, and each vector level against the portable, scalar one.

use std::process::Command;

use super::{Case, SIZES, cases, rng};
use crate::data::Rows;
use crate::math::level;
use crate::math::logs::log_sum_exp;
use crate::math::packed::{Packed, flat};
use crate::model::mixture::MixturePosterior;
use crate::model::mixture::model::{Mixture, Prepared};
use crate::model::predictive::RowModel;
use crate::sampler::{Conditionals, Target};

const COMPONENTS: usize = 3;

/// Data for each path: eight points at once, rows seen once in two blocks, and rows repeated few and many times.
fn data_sets(case: &Case) -> [Rows; 4] {
    let (mixture, rng) = (case.mixture(COMPONENTS, None), &mut rng(5));
    let (_, scorer) = mixture.at_prior_draw(rng);
    [(37, 1), (4201, 1), (203, 5), (203, 500)].map(|(count, most)| Rows {
        frequency: (0..count).map(|row| (1 + row * 7 % most) as f64).collect(),
        ..case.simulate(&*scorer, count, &SIZES, rng)
    })
}

/// The log likelihood, one row and one component at a time.
fn plain_log_likelihood(mixture: &Mixture, rows: &Rows, point: &[f64]) -> f64 {
    let mut prepared = Prepared::default();
    mixture.prepare(&Packed::from_rows(point.len(), [point]), &mut prepared, &mut Vec::new());
    let theta: Vec<f64> = prepared.expanded.theta.row(0).collect();
    let of_row = |row: usize| {
        let values: Vec<f64> = rows.columns.iter().map(|column| column[row]).collect();
        let mut features = vec![0.0; mixture.family.sizes().features];
        let offset = mixture.family.encode(&values, &mut features);
        let features = Packed::from_rows(features.len(), [features]);
        let slots = theta.chunks(mixture.space.width).zip(prepared.expanded.assignment.log_shares.row(0));
        let terms: Vec<f64> = slots
            .map(|(theta, log_share)| log_share + mixture.family.scores_of(theta, features.pack(0))[0].0[0])
            .collect();
        rows.frequency[row] * (offset + log_sum_exp(terms.into_iter()))
    };
    (0..rows.len()).map(of_row).sum::<f64>()
}

#[test]
fn every_path_matches_a_plain_loop() {
    for case in cases() {
        for rows in data_sets(&case) {
            let (mixture, rng) = (case.mixture(COMPONENTS, None), &mut rng(6));
            let posterior = MixturePosterior::new(case.mixture(COMPONENTS, None), &rows);
            let points: Vec<_> = (0..9).map(|_| mixture.prior_point(rng)).collect();
            let (packed, mut batch, mut priors) =
                (Packed::from_rows(posterior.dimension(), &points), Vec::new(), Vec::new());
            posterior.log_density(&packed, &mut batch);
            assert!(posterior.log_prior(&packed, &mut priors));
            for ((point, batched), log_prior) in points.iter().zip(flat(&batch)).zip(flat(&priors)) {
                let plain = log_prior + plain_log_likelihood(&mixture, &rows, point);
                let swept = posterior.sweep(&mut point.clone(), rng);
                let error = (batched - plain).abs().max((swept - plain).abs());
                assert!(
                    error < 1e-11 * plain.abs(),
                    "{case}, {} rows: {batched} and {swept}, not {plain}",
                    rows.len()
                );
            }
        }
    }
}

/// A process keeps one level, so this test runs itself again for each.
#[test]
fn every_level_gives_the_same_bits() {
    const CHILD: &str = "GIBBOUS_TEST_CHILD";
    let mut hasher = blake3::Hasher::new();
    for case in cases() {
        for rows in data_sets(&case) {
            let (posterior, rng) =
                (MixturePosterior::new(case.mixture(COMPONENTS, None), &rows), &mut rng(7));
            let mut point = posterior.start(rng);
            for _ in 0..2 {
                hasher.update(&posterior.sweep(&mut point, rng).to_le_bytes());
                posterior.split_merge(&mut point, 7, rng);
                hasher.update(bytemuck::cast_slice(&point));
            }
        }
    }
    let hash = hasher.finalize().to_string();
    if std::env::var_os(CHILD).is_some() {
        return println!("{hash}");
    }
    for (name, _) in level::available() {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child
            .args(["vectors::every_level_gives_the_same_bits", "--nocapture"])
            .env(CHILD, "1")
            .env("GIBBOUS_SIMD", name);
        assert!(String::from_utf8_lossy(&child.output().unwrap().stdout).contains(&hash), "{name}");
    }
}
