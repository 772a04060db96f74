//! One Gibbs sweep, beside the z-update as a plain scalar loop. `GIBBOUS_SIMD` picks the level.

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use gibbous::data::Rows;
use gibbous::math::random::{self, Rng, normal, uniform};
use gibbous::model::Spec;
use rand::RngExt;
use rand_distr::Poisson;

/// Rates 2, 6, 15 and onwards.
fn rate(component: usize) -> f64 {
    [2.0, 6.0].get(component).copied().unwrap_or(15.0 * (component as f64 - 1.0))
}

fn generator() -> Rng {
    random::stream(random::key(1, &["bench"]), 0)
}

/// Rows from components picked at random.
fn simulate<const D: usize>(n: usize, k: usize, row: impl Fn(usize, &mut Rng) -> [f64; D]) -> Vec<[f64; D]> {
    let rng = &mut generator();
    (0..n).map(|_| row(rng.random_range(0..k), rng)).collect()
}

fn count(rate: f64, exposure: f64, rng: &mut Rng) -> [f64; 2] {
    [Poisson::new(rate * exposure).map_or(0.0, |poisson| rng.sample(poisson)), exposure]
}

/// What one would write by hand: scores, the maximum, exponentials, one uniform, and a tally.
fn plain_loop<R>(
    rows: &[R],
    k: usize,
    score: impl Fn(&R, usize) -> f64,
    mut tally: impl FnMut(&R, usize),
    rng: &mut Rng,
) {
    let mut odds = vec![0.0; k];
    for row in rows {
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
fn sweeper<const D: usize>(family: &str, k: usize, rows: &[[f64; D]]) -> impl FnMut() -> f64 + use<D> {
    let columns = (0..D).map(|column| rows.iter().map(|row| row[column]).collect()).collect();
    let spec = Spec { family: family.into(), components: k, ..Spec::default() };
    let model = spec.build(&Rows::collapsed(columns, None), &[const { String::new() }; D]).unwrap();
    let mut rng = generator();
    let mut point = model.posterior().conditionals().unwrap().start(&mut rng);
    move || model.posterior().conditionals().unwrap().sweep(&mut point, &mut rng)
}

/// One family at one size. `slots` counts the plain loop's components, a structural zero included.
struct Case<'a> {
    family: &'a str,
    k: usize,
    slots: usize,
    n: usize,
}

impl Case<'_> {
    /// `terms` are a component's precomputed numbers; `score` and `add` are the plain loop's formulas.
    fn compare<const D: usize, T, S: Default + Clone>(
        &self,
        criterion: &mut Criterion,
        row: impl Fn(usize, &mut Rng) -> [f64; D],
        terms: impl Fn(usize) -> T,
        score: impl Fn(&T, &[f64; D]) -> f64,
        add: impl Fn(&mut S, &[f64; D]),
    ) {
        let &Self { family, k, slots, n } = self;
        let (rows, mut sweep, mut rng) = (LazyCell::new(|| simulate(n, slots, &row)), None, generator());
        let mut group = criterion.benchmark_group(format!("{family}/columns={D}/k={k}"));
        group.throughput(Throughput::Elements(n as u64));
        group.bench_function(BenchmarkId::new("kernel", n), |bencher| {
            bencher.iter(sweep.get_or_insert_with(|| sweeper(family, k, &rows)));
        });
        group.bench_function(BenchmarkId::new("plain", n), |bencher| {
            let (rows, terms) = (&rows[..], black_box((0..slots).map(&terms).collect::<Vec<_>>()));
            let mut sums = vec![S::default(); slots];
            bencher.iter(|| {
                plain_loop(
                    rows,
                    slots,
                    |row, j| score(&terms[j], row),
                    |row, j| add(&mut sums[j], row),
                    &mut rng,
                )
            });
            black_box(sums);
        });
    }

    fn counts(&self, criterion: &mut Criterion) {
        let rate = |j: usize| if j < self.k { rate(j) } else { 1e-300 };
        let row = |j, rng: &mut Rng| count(rate(j), (0.5 * normal(rng)).exp(), rng);
        self.compare(criterion, row, |j| [0.0, rate(j).ln(), -rate(j)], linear, add_two);
    }

    fn vectors<const D: usize>(&self, criterion: &mut Criterion) {
        let row = |j: usize, rng: &mut Rng| std::array::from_fn::<f64, D, _>(|_| j as f64 + normal(rng));
        let terms = |j: usize| {
            (0.0, [j as f64; D], std::array::from_fn(|a| std::array::from_fn(|b| f64::from(a == b))))
        };
        // The dimension is hidden from the compiler, as a program that reads it from a file finds it.
        let d = black_box(D);
        let score = |(level, mean, factor): &(f64, [f64; D], [[f64; D]; D]), row: &[f64; D]| {
            let scaled = (0..d).map(|a| (0..=a).map(|b| factor[a][b] * (row[b] - mean[b])).sum::<f64>());
            level - 0.5 * scaled.map(|z| z * z).sum::<f64>()
        };
        let add = |sums: &mut Vec<f64>, row: &[f64; D]| {
            sums.resize(1 + d + d * d, 0.0);
            sums[0] += 1.0;
            for a in 0..d {
                sums[1 + a] += row[a];
                (0..=a).for_each(|b| sums[1 + d + a * d + b] += row[a] * row[b]);
            }
        };
        self.compare(criterion, row, terms, score, add);
    }
}

fn linear(terms: &[f64; 3], row: &[f64; 2]) -> f64 {
    terms[0] + terms[1] * row[0] + terms[2] * row[1]
}

fn add_two(sums: &mut [f64; 3], row: &[f64; 2]) {
    *sums = [sums[0] + 1.0, sums[1] + row[0], sums[2] + row[1]];
}

fn other_families(criterion: &mut Criterion) {
    let case = |family| Case { family, k: 3, slots: 3, n: 100_000 };
    Case { slots: 4, ..case("zero-inflated-poisson") }.counts(criterion);

    let prob = |j: usize| 0.3 + 0.002 * j as f64;
    let successes = |j, rng: &mut Rng| {
        let trials = (1e6 * uniform(rng)).ceil();
        [random::binomial(trials, prob(j), rng), trials]
    };
    let terms = |j| [0.0, (prob(j) / (1.0 - prob(j))).ln(), (1.0 - prob(j)).ln()];
    case("binomial").compare(criterion, successes, terms, linear, add_two);

    let add = |sums: &mut [f64; 3], [x]: &[f64; 1]| add_two(sums, &[*x, x * x]);
    let wait = |j, rng: &mut Rng| [-uniform(rng).ln() / rate(j)];
    case("exponential").compare(
        criterion,
        wait,
        |j| [rate(j).ln(), rate(j)],
        |terms, [x]| terms[0] - terms[1] * x,
        add,
    );
    let score = |[level, mean, inverse]: &[f64; 3], [x]: &[f64; 1]| level - ((x - mean) * inverse).powi(2);
    case("normal").compare(
        criterion,
        |j, rng| [2.0 * j as f64 + normal(rng)],
        |j| [0.0, 2.0 * j as f64, 0.7],
        score,
        add,
    );

    case("multivariate-normal").vectors::<2>(criterion);
    Case { k: 8, slots: 8, ..case("multivariate-normal") }.vectors::<10>(criterion);
}

fn main() {
    let quick = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200));
    let mut criterion = quick.measurement_time(Duration::from_millis(600)).configure_from_args();
    for k in [2, 3, 8, 32] {
        for n in [100, 1000, 10_000, 100_000, 1_000_000, 10_000_000] {
            Case { family: "poisson", k, slots: k, n }.counts(&mut criterion);
        }
    }
    other_families(&mut criterion);
    for n in [10_000, 10_000_000] {
        let mut sweep = None;
        criterion.bench_function(&format!("collapsed/k=3/{n}"), |bencher| {
            bencher.iter(sweep.get_or_insert_with(|| {
                sweeper("poisson", 3, &simulate(n, 3, |j, rng| count(rate(j), 1.0, rng)))
            }));
        });
    }
    criterion.final_summary();
}
