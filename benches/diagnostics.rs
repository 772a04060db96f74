//! The cost a value of summarising one column.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use gibbous::diagnostics::Summariser;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const CHAINS: usize = 4;

/// A name, the draws a chain, the autocorrelation of moves, the share of repeats, and a transformation.
type Case = (&'static str, usize, f64, f64, fn(f64) -> f64);

const CASES: [Case; 10] = [
    ("independent", 250_000, 0.0, 0.0, |z| z),
    ("repeats_20%", 250_000, 0.0, 0.2, |z| 3.0 + z / 10.0),
    ("heavy_tails", 250_000, 0.0, 0.2, |z| (5.0 * z).sinh()),
    ("integers", 250_000, 0.0, 0.0, |z| (3.0 * z).round()),
    ("stuck", 250_000, 0.999_999, 0.0, |z| z),
    ("repeats_20%", 5_000, 0.0, 0.2, |z| z),
    ("correlation_0.95", 5_000, 0.95, 0.0, |z| z),
    ("repeats_20%", 1_000, 0.0, 0.2, |z| z),
    ("correlation_0.5", 1_000, 0.5, 0.0, |z| z),
    ("correlation_0.95", 1_000, 0.95, 0.0, |z| z),
];

fn column(&(_, length, correlation, repeats, transform): &Case, rng: &mut ChaCha8Rng) -> Vec<f64> {
    let mut state = 0.0;
    let draw = |index| {
        let noise: f64 = rng.sample(StandardNormal);
        if index % length == 0 {
            state = noise;
        } else if !rng.random_bool(repeats) {
            state = correlation * state + (1.0 - correlation * correlation).sqrt() * noise;
        }
        transform(state)
    };
    (0..CHAINS * length).map(draw).collect()
}

fn summarise(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("summarise");
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for case @ &(name, length, ..) in &CASES {
        // Many columns, or the branch predictor would learn a short one by heart.
        let columns: Vec<_> = (0..500_000 / length).map(|_| column(case, &mut rng)).collect();
        let (summariser, mut columns) = (Summariser::new(CHAINS, length), columns.iter().cycle());
        group.throughput(Throughput::Elements((CHAINS * length) as u64));
        group.bench_function(format!("{CHAINS}x{length}/{name}"), |bencher| {
            bencher.iter(|| columns.next().map(|column| summariser.summarise(column)))
        });
    }
    for length in [1_000, 250_000] {
        group.throughput(Throughput::Elements((CHAINS * length) as u64));
        group.bench_function(format!("{CHAINS}x{length}/new"), |bencher| {
            bencher.iter(|| Summariser::new(CHAINS, black_box(length)))
        });
    }
}

criterion_group!(benches, summarise);
criterion_main!(benches);
