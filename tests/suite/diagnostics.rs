//! The diagnostics against R's `posterior`, against their definitions, and on awkward input.

use std::path::Path;
use std::process::Command;

use gibbous::diagnostics::{
    Statistic, Summariser, Summary, Thresholds, Undefined, chain_groups, ess_mean, summarise,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde_json::Value;
use statrs::distribution::{ContinuousCDF, Normal};

#[path = "../fixtures/diagnostics/definitions.rs"]
mod definitions;

/// A standard normal AR(1) series in which a share of the draws repeat the one before.
fn series(seed: u64, size: usize, correlation: f64, repeats: f64) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut state: f64 = rng.sample(StandardNormal);
    let draw = |_| {
        if !rng.random_bool(repeats) {
            let noise: f64 = rng.sample(StandardNormal);
            state = correlation * state + (1.0 - correlation * correlation).sqrt() * noise;
        }
        state
    };
    (0..size).map(draw).collect()
}

fn map(draws: &[f64], transform: impl Fn(f64) -> f64) -> Vec<f64> {
    draws.iter().map(|&draw| transform(draw)).collect()
}

/// Chains of `length` draws, each moved by `shift(chain)`.
fn shifted(draws: &[f64], length: usize, shift: impl Fn(usize) -> f64) -> Vec<f64> {
    draws.iter().enumerate().map(|(index, draw)| draw + shift(index / length)).collect()
}

fn uniform(normal: f64) -> f64 {
    Normal::standard().cdf(normal)
}

type Transform = fn(f64) -> f64;

/// Maps from a normal to other unimodal distributions.
const UNIMODAL: [(&str, Transform); 9] = [
    ("normal", |z| z),
    ("flat", uniform),
    ("skewed", f64::exp),
    ("bounded", f64::abs),
    ("Cauchy", |z| (std::f64::consts::PI * (uniform(z) - 0.5)).tan()),
    ("spike at zero", |z| uniform(z).powi(12)),
    ("integers and signed zeros", |z| (3.0 * z).round()),
    ("three decimals", |z| (1e3 * z).round() / 1e3),
    ("far outliers", |z| if z > 3.0 { 1e9 * z } else { z }),
];

fn statistics(summary: &Summary) -> [(&'static str, Statistic); 10] {
    [
        ("mean", summary.mean),
        ("sd", summary.sd),
        ("mcse_mean", summary.mcse_mean),
        ("mcse_sd", summary.mcse_sd),
        ("q5", summary.quantiles[1]),
        ("q50", summary.quantiles[2]),
        ("q95", summary.quantiles[3]),
        ("ess_bulk", summary.ess_bulk),
        ("ess_tail", summary.ess_tail),
        ("rhat", summary.rhat),
    ]
}

#[track_caller]
fn assert_close(found: Statistic, expected: Option<f64>, what: &str) {
    let agree = match (found, expected) {
        (Ok(found), Some(expected)) => (found - expected).abs() <= 1e-8 * expected.abs(),
        (found, expected) => found.is_err() && expected.is_none(),
    };
    assert!(agree, "{what}: found {found:?}, expected {expected:?}");
}

fn read_column(path: &Path, name: &str) -> Vec<f64> {
    let mut reader = csv::Reader::from_path(path).unwrap();
    let column = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
    reader.records().map(|record| record.unwrap()[column].parse().unwrap()).collect()
}

#[test]
fn every_statistic_matches_posterior() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/diagnostics");
    let expected: Value =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let files = expected["files"].as_object().unwrap();
    assert_eq!(files.len(), 15);
    for (file, entry) in files {
        let chains = entry["chains"].as_u64().unwrap() as usize;
        for (variable, values) in entry["variables"].as_object().unwrap() {
            let draws = read_column(&folder.join(file), variable);
            let summary = summarise(&draws, chains);
            for (name, found) in
                statistics(&summary).into_iter().chain([("ess_mean", ess_mean(&draws, chains))])
            {
                let what = format!("{name} of {variable} in {file}");
                if draws.len() / chains < 10 && (name.starts_with("ess") || name.starts_with("mcse")) {
                    assert_eq!(found, Err(Undefined::TooFewDraws), "{what}");
                } else {
                    assert_close(found, values["posterior"].get(name).unwrap().as_f64(), &what);
                }
            }
        }
    }
}

fn assert_matches_definitions(draws: &[f64], chains: usize, what: &str) {
    let found = statistics(&summarise(draws, chains));
    for ((name, found), expected) in found.into_iter().zip(definitions::statistics(draws, chains)) {
        // A mean that is zero but for rounding has no relative accuracy.
        if name != "mean" || expected.abs() > 1e-12 {
            assert_close(
                found,
                Some(expected).filter(|value| value.is_finite()),
                &format!("{name} of {what}"),
            );
        }
    }
}

#[test]
fn random_shapes_match_the_definitions() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for seed in 0..360 {
        let (name, transform) = UNIMODAL[seed % UNIMODAL.len()];
        let (chains, length) = (rng.random_range(1..6), rng.random_range(12..600));
        let (correlation, repeats) = (rng.random_range(-0.7..1.0), [0.0, 0.3, 0.8][rng.random_range(0..3)]);
        let draws = map(&series(seed as u64, chains * length, correlation, repeats), transform);
        assert_matches_definitions(&draws, chains, &format!("{name}, {chains} x {length}, seed {seed}"));
    }
}

#[test]
fn long_columns_match_the_definitions() {
    let draws = series(2, 4 * 40_001, 0.3, 0.2);
    for (name, transform) in UNIMODAL {
        assert_matches_definitions(&map(&draws, transform), 4, name);
    }
}

#[test]
fn chains_that_stay_correlated_to_the_last_lag_match_the_definitions() {
    let draws = shifted(&series(3, 2 * 16_601, 0.9, 0.0), 16_601, |chain| 6.0 * chain as f64);
    assert_matches_definitions(&draws, 2, "separated chains");
}

#[test]
fn a_change_of_scale_changes_only_the_units() {
    let draws = series(4, 4 * 501, 0.5, 0.2);
    let plain = statistics(&summarise(&draws, 4));
    for scale in [1e-20, 1e-200, 1e-300, 1e200, 4e307] {
        let scaled = statistics(&summarise(&map(&draws, |draw| draw * scale), 4));
        for ((name, found), (_, plain)) in scaled.into_iter().zip(plain) {
            let unit = if name.starts_with("ess") || name == "rhat" { 1.0 } else { scale };
            assert_close(found, Some(plain.unwrap() * unit), &format!("{name} at {scale:e}"));
        }
    }
}

#[test]
fn undefined_statistics_give_their_reason() {
    let constant = summarise(&[2.5; 40], 4);
    assert_eq!((constant.mean, constant.sd, constant.quantiles), (Ok(2.5), Ok(0.0), [Ok(2.5); 5]));
    assert_eq!([constant.rhat, constant.ess_bulk, constant.mcse_mean], [Err(Undefined::Constant); 3]);
    assert_eq!(
        summarise(&shifted(&[0.1; 400], 100, |chain| chain as f64), 4).rhat,
        Err(Undefined::StuckChains)
    );
    assert_eq!(summarise(&[0.1, 0.3].repeat(50), 2).mcse_sd, Err(Undefined::TooManyTies));
    assert_eq!(summarise(&[1.0, 2.0, 3.0], 1).rhat, Err(Undefined::TooFewDraws));
    assert_eq!(summarise(&[], 4).mean, Err(Undefined::TooFewDraws));
    assert_eq!(summarise(&[1.0, 2.0, 3.0], 2).mean, Err(Undefined::UnequalChains));
    assert_eq!(summarise(&[1.0, 2.0], 0).mean, Err(Undefined::UnequalChains));
    for (place, bad) in [(0, f64::NAN), (17, f64::INFINITY), (43, f64::NEG_INFINITY)] {
        let mut draws = series(5, 44, 0.0, 0.0);
        draws[place] = bad;
        assert_eq!([summarise(&draws, 4).mean, ess_mean(&draws, 4)], [Err(Undefined::NotFinite); 2]);
    }
}

#[test]
fn extreme_values_and_tiny_shapes_give_finite_numbers_or_reasons() {
    let pool = [0.0, -0.0, 5e-324, -5e-324, 1e-300, 1.0, 1.0 + f64::EPSILON, -3.0, 1e300, f64::MAX, f64::MIN];
    let mut rng = ChaCha8Rng::seed_from_u64(6);
    for _ in 0..20_000 {
        let (chains, longest) = (rng.random_range(1..5), [4, 14, 150][rng.random_range(0..3)]);
        let values: Vec<_> =
            (0..rng.random_range(1..6)).map(|_| pool[rng.random_range(0..pool.len())]).collect();
        let size = chains * rng.random_range(0..longest);
        let draws: Vec<_> = (0..size).map(|_| values[rng.random_range(0..values.len())]).collect();
        let summary = summarise(&draws, chains);
        let defined = statistics(&summary).into_iter().flat_map(|(_, statistic)| statistic);
        let groups = chain_groups(&draws, chains);
        let mut numbers = defined
            .chain(summary.quantiles.into_iter().flatten())
            .chain(groups.iter().map(|group| group.mean));
        assert!(numbers.all(f64::is_finite), "{summary:?} and {groups:?} from {draws:?}");
    }
}

#[test]
fn a_shared_summariser_gives_the_bits_of_a_fresh_one() {
    let columns: Vec<_> = (0..32).map(|seed| series(seed, 4 * 999, 0.5, seed as f64 / 33.0)).collect();
    let summariser = Summariser::new(4, 999);
    columns.par_iter().for_each(|column| assert_eq!(summariser.summarise(column), summarise(column, 4)));
}

/// The level is fixed once a process, so this test runs itself again for each.
#[test]
fn every_vector_level_gives_the_same_bits() {
    const EXPECTED: &str = "GIBBOUS_TEST_SUMMARIES";
    let summaries = [0.5, 0.9999].map(|correlation| summarise(&series(7, 4 * 3_001, correlation, 0.2), 4));
    let found = format!("{summaries:?}");
    if let Ok(expected) = std::env::var(EXPECTED) {
        return assert_eq!(found, expected);
    }
    for (level, _) in gibbous::math::level::available() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg("every_vector_level_gives_the_same_bits").env("GIBBOUS_SIMD", level).env(EXPECTED, &found);
        let report = String::from_utf8(again.output().unwrap().stdout).unwrap();
        assert!(report.contains("ok. 1 passed"), "{level}: {report}");
    }
}

/// Unit normal peaks at 0 and 20, with `share` of the draws in the second.
fn two_peaks(share: f64) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(8);
    series(9, 4_000, 0.0, 0.0).iter().map(|draw| draw + 20.0 * f64::from(rng.random_bool(share))).collect()
}

#[test]
fn a_summary_survives_postcard() {
    for summary in [summarise(&two_peaks(0.3), 4), summarise(&[1.0; 8], 2)] {
        assert_eq!(
            postcard::from_bytes::<Summary>(&postcard::to_stdvec(&summary).unwrap()).unwrap(),
            summary
        );
    }
}

#[test]
fn thresholds_are_inclusive_and_undefined_fails() {
    let passes = |rhat, ess_bulk, ess_tail| {
        let mut summary = summarise(&[1.0], 1);
        (summary.rhat, summary.ess_bulk, summary.ess_tail) = (Ok(rhat), Ok(ess_bulk), ess_tail);
        Thresholds { rhat: 1.01, ess: 400.0 }.met_by(&summary)
    };
    assert!(passes(1.01, 400.0, Ok(400.0)));
    assert!(!passes(1.011, 400.0, Ok(400.0)));
    assert!(!passes(1.01, 399.0, Ok(400.0)));
    assert!(!passes(1.01, 400.0, Err(Undefined::TooManyTies)));
}

#[test]
fn distant_peaks_are_found_even_when_chains_never_cross() {
    let stuck = shifted(&series(10, 4_000, 0.0, 0.0), 1_000, |chain| 20.0 * f64::from(chain == 2));
    for (draws, share) in [(two_peaks(0.3), 0.3), (two_peaks(0.045), 0.045), (stuck, 0.25)] {
        let modes = summarise(&draws, 4).modes;
        assert_eq!(modes.len(), 2, "{modes:?}");
        assert!(modes[0].location.abs() < 1.0 && (modes[1].location - 20.0).abs() < 1.0, "{modes:?}");
        // Four binomial standard errors, and one cell of the outline.
        let tolerance = 4.0 * f64::sqrt(share * (1.0 - share) / 4e3) + 1.0 / 128.0;
        assert!((modes[1].mass - share).abs() < tolerance, "{modes:?}");
        assert!((modes[0].mass + modes[1].mass - 1.0).abs() < 1e-12);
    }
    assert_eq!(summarise(&two_peaks(0.01), 4).modes, []);
}

#[test]
fn a_shallow_valley_is_found_with_enough_draws() {
    // Peaks near 0.5 and 0.94, with a valley at about 0.8 of the lower one's height.
    let mut rng = ChaCha8Rng::seed_from_u64(11);
    let draw = |z: &f64| match rng.random_range(0..100) {
        0..45 => 0.48 + 0.16 * z,
        45..68 => 0.85 + 0.12 * z,
        _ => 0.94 + 0.04 * z,
    };
    let draws: Vec<_> = series(12, 20_000, 0.0, 0.0).iter().map(draw).collect();
    let modes = summarise(&draws, 4).modes;
    assert_eq!(modes.len(), 2, "{modes:?}");
    assert!((modes[0].location - 0.5).abs() < 0.1 && modes[1].location > 0.9, "{modes:?}");
}

#[test]
fn unimodal_draws_seldom_raise_an_alarm() {
    let summariser = Summariser::new(4, 1_000);
    let mut alarms = Vec::new();
    for seed in 0..200 {
        let (correlation, repeats) = [(0.0, 0.0), (0.0, 0.3), (0.8, 0.75), (0.95, 0.0)][seed as usize % 4];
        let draws = series(seed, 4_000, correlation, repeats);
        let flagged = |(_, transform): &(&str, Transform)| {
            !summariser.summarise(&map(&draws, transform)).modes.is_empty()
        };
        alarms.extend(UNIMODAL.into_iter().filter(flagged).map(|(name, _)| (name, seed)));
    }
    // At a rate of 1 in 1,000, more than 7 of 1,800 has probability below 0.001.
    assert!(alarms.len() <= 7, "{alarms:?}");
}

#[test]
fn chains_are_grouped_by_where_they_sit() {
    let draws = series(13, 4_000, 0.5, 0.2);
    assert_eq!(chain_groups(&draws, 4).len(), 1);
    let groups = chain_groups(&shifted(&draws, 1_000, |chain| -2.0 * f64::from(chain == 2)), 4);
    assert_eq!(groups.iter().map(|group| &group.chains[..]).collect::<Vec<_>>(), [&[0, 1, 3][..], &[2]]);
    assert_close(Ok(groups[1].mean), Some(draws[2_000..3_000].iter().sum::<f64>() / 1e3 - 2.0), "mean");
}

#[test]
fn a_thousand_chains_are_grouped_too() {
    let draws = series(14, 1_024 * 200, 0.5, 0.0);
    assert_eq!(chain_groups(&draws, 1_024).len(), 1);
    let place = |chain: usize| if chain == 7 { -30.0 } else { 10.0 * f64::from(chain.is_multiple_of(4)) };
    let groups = chain_groups(&shifted(&draws, 200, place), 1_024);
    assert_eq!(groups.iter().map(|group| group.chains.len()).collect::<Vec<_>>(), [767, 256, 1]);
    assert_eq!(groups[2].chains, [7]);
}
