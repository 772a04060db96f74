//! One Gibbs sweep, beside the z-update as a plain scalar loop. `GIBBOUS_SIMD` picks the level.

use std::hint::black_box;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use gibbous::data::Rows;
use gibbous::math::random::{self, Rng};
use gibbous::model::Spec;
use gibbous::sampler::{Conditionals, Target};
use rand::RngExt;
use rand_distr::Poisson;

/// Rates 2, 6, 15 and onwards.
fn rate(component: usize) -> f64 {
    [2.0, 6.0].get(component).copied().unwrap_or(15.0 * (component as f64 - 1.0))
}

fn counts(n: usize, k: usize, exposure: impl Fn(&mut Rng) -> f64, rng: &mut Rng) -> Vec<Vec<f64>> {
    let exposures: Vec<f64> = (0..n).map(|_| exposure(rng)).collect();
    let count = |exposure: &f64| {
        let mean = rate(rng.random_range(0..k)) * exposure;
        rng.sample(Poisson::new(mean).unwrap())
    };
    vec![exposures.iter().map(count).collect(), exposures]
}

/// What one would write by hand: scores, the maximum, exponentials, one uniform, and a tally.
fn plain_loop(
    n: usize,
    k: usize,
    score: impl Fn(usize, usize) -> f64,
    mut tally: impl FnMut(usize, usize),
    rng: &mut Rng,
) {
    let mut odds = vec![0.0; k];
    for row in 0..n {
        let mut top = f64::NEG_INFINITY;
        for (component, odds) in odds.iter_mut().enumerate() {
            *odds = score(row, component);
            top = top.max(*odds);
        }
        let mut total = 0.0;
        for odds in &mut odds {
            total += (*odds - top).exp();
            *odds = total;
        }
        let threshold = rng.random::<f64>() * total;
        tally(row, odds[..k - 1].iter().filter(|&&running| running <= threshold).count());
    }
}

/// Returns a closure that sweeps once.
fn sweeper(family: &str, k: usize, columns: Vec<Vec<f64>>, mut rng: Rng) -> impl FnMut() -> f64 + use<> {
    let names = vec![String::new(); columns.len()];
    let spec = Spec { family: family.into(), components: k, ..Spec::default() };
    let model = spec.build(&Rows::collapsed(columns, None), &names).unwrap();
    let mut point = model.mixture().start(&mut rng);
    move || model.mixture().sweep(&mut point, &mut rng)
}

fn distinct_rows(criterion: &mut Criterion, rng: &mut Rng) {
    for k in [2, 3, 8, 32] {
        let mut group = criterion.benchmark_group(format!("poisson/k={k}"));
        for n in [100, 1000, 10_000, 100_000, 1_000_000, 10_000_000] {
            let seed = rng.clone();
            let data = std::cell::LazyCell::new(|| {
                counts(n, k, |rng| (0.5 * random::normal(rng)).exp(), &mut seed.clone())
            });
            let mut sweep = None;
            group.throughput(Throughput::Elements(n as u64));
            group.bench_function(BenchmarkId::new("kernel", n), |bencher| {
                bencher.iter(sweep.get_or_insert_with(|| sweeper("poisson", k, data.clone(), seed.clone())));
            });
            group.bench_function(BenchmarkId::new("plain", n), |bencher| {
                let (counts, exposures) = (&data[0], &data[1]);
                let terms: Vec<[f64; 3]> =
                    (0..k).map(|j| black_box([-(k as f64).ln(), rate(j).ln(), rate(j)])).collect();
                let score = |row: usize, j: usize| {
                    terms[j][0] + counts[row] * terms[j][1] - exposures[row] * terms[j][2]
                };
                let mut sums = vec![[0.0; 3]; k];
                let mut tally = |row: usize, j: usize| {
                    sums[j] = [sums[j][0] + 1.0, sums[j][1] + counts[row], sums[j][2] + exposures[row]]
                };
                bencher.iter(|| plain_loop(n, k, score, &mut tally, rng));
                black_box(sums);
            });
        }
    }
}

fn collapsed_rows(criterion: &mut Criterion, rng: &mut Rng) {
    for n in [10_000, 10_000_000] {
        let mut sweep = None;
        criterion.bench_function(&format!("collapsed/k=3/{n}"), |bencher| {
            bencher.iter(
                sweep.get_or_insert_with(|| sweeper("poisson", 3, counts(n, 3, |_| 1.0, rng), rng.clone())),
            );
        });
    }
}

fn main() {
    let quick = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200));
    let mut criterion = quick.measurement_time(Duration::from_millis(600)).configure_from_args();
    let rng = &mut random::stream(random::key(1, &["bench"]), 0);
    distinct_rows(&mut criterion, rng);
    collapsed_rows(&mut criterion, rng);
    criterion.final_summary();
}
