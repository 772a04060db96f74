//! What must hold for every registered family. A new family gets these tests by registering.

mod geweke;
mod student_t;
mod vectors;

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::model::Mixture;
use super::posterior::MixturePosterior;
use crate::data::Rows;
use crate::math::linear::dot;
use crate::math::logs::log_sum_exp;
use crate::math::packed::{Lanes, Packed, flat};
use crate::math::random::{self, Rng};
use crate::model::component::{Data, Registration};
use crate::model::predictive::{RowModel, Scorer};
use crate::model::prior::{PriorTable, Slot, Widening};
use crate::model::{Posterior, family};
use crate::sampler::Target;

/// Standard errors allowed. One comparison in 2 million fails by chance, and there are under 10,000.
const TOLERANCE: f64 = 5.0;
/// Exposures or trials, which rows take in turn.
const SIZES: [f64; 3] = [3.0, 4.0, 6.0];

/// A family, under its default priors for a few small values.
#[derive(Clone)]
struct Case {
    registration: &'static Registration,
    names: Vec<String>,
    scale: Rows,
    prior: toml::Table,
}

fn rng(number: u64) -> Rng {
    random::stream([7; 32], number)
}

/// Priors besides the defaults, each for the families whose location it names and that can read it.
const WRITTEN: [&str; 6] = [
    "rate.gamma = { shape = 2, rate = 1 }",
    "rate.gamma = { shape = 2, rate.gamma = { shape = 4, rate = 1 } }",
    "prob.beta = { alpha = 2, beta = 3 }",
    "prob.beta_mixture = { alphas = [0.5, 4], betas = [3, 1], weights = [1, 2] }",
    "mean.normal = { mean = 2, sd = 2 }\nprecision.gamma = { shape = 2, rate = 1 }",
    "mean.normal = { mean = 2, sd = 2 }\nprecision.wishart = { df = 5, rate = [1, 3] }",
];

/// Every family, under its defaults and under each of [`WRITTEN`] that suits it.
fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for registration in family::all() {
        let mut columns = vec![vec![1.0, 2.0, 3.0]];
        columns.extend(registration.multivariate.then(|| vec![2.0, 1.0, 5.0]));
        columns.extend(registration.size.map(|_| SIZES.to_vec()));
        let (names, scale) = (vec![String::new(); columns.len()], Rows::collapsed(columns, None));
        let case = |prior: &str| Case {
            registration,
            names: names.clone(),
            scale: scale.clone(),
            prior: prior.parse().unwrap(),
        };
        // Simulated rows are exact.
        let exact = case("resolution.nearest.step = 0");
        cases.push(if exact.try_mixture(1, None).is_ok() { exact } else { case("") });
        cases.extend(WRITTEN.map(case).into_iter().filter(|case| case.try_mixture(1, None).is_ok()));
    }
    assert!(cases.len() > 2 * family::all().len() && family::all().len() > 6);
    cases
}

fn widening(prior: usize, factor: f64) -> Option<Widening> {
    Some(Widening { prior, factor })
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.registration.name, self.prior)
    }
}

impl Case {
    fn try_mixture(
        &self,
        components: usize,
        widening: Option<Widening>,
    ) -> crate::Result<(Mixture, Vec<String>)> {
        let fixed = toml::Table::new();
        let mut table = PriorTable::new(&self.prior, &fixed, components, widening);
        let mixture = Mixture::new(
            self.registration,
            Data { names: &self.names, rows: Some(&self.scale) },
            &mut table,
        )?;
        Ok((mixture, table.finish()?.varied))
    }

    fn mixture(&self, components: usize, widening: Option<Widening>) -> Mixture {
        self.try_mixture(components, widening).unwrap_or_else(|error| panic!("{self}: {error}")).0
    }

    /// Rows in the order drawn, whose exposures or trials are `sizes` in turn.
    fn simulate(&self, scorer: &dyn Scorer, count: usize, sizes: &[f64], rng: &mut Rng) -> Rows {
        let mut columns = vec![Vec::new(); self.names.len()];
        for &size in sizes.iter().cycle().take(count) {
            let mut row = vec![size; columns.len()];
            scorer.simulate(0, &mut row, rng);
            columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        }
        Rows { columns, frequency: vec![1.0; count] }
    }
}

/// How many standard errors some draws are from following a density, in the worst of three boxes. Over the
/// draws, the mean of 1 / density inside a box is its volume.
fn misfit(columns: &[Vec<f64>], log_density: &[f64]) -> f64 {
    let n = log_density.len();
    let sorted = |column: &Vec<f64>| {
        // Boxes come from the first tenth of the draws, and are judged on the rest.
        let mut first = column[..n / 10].to_vec();
        first.sort_by(f64::total_cmp);
        first
    };
    let sorted: Vec<_> = columns.iter().map(sorted).collect();
    let in_box = |percents: [usize; 2]| {
        let sides: Vec<_> =
            sorted.iter().map(|column| percents.map(|percent| column[percent * n / 1000])).collect();
        let log_volume: f64 = sides.iter().map(|[low, high]| libm::log(high - low)).sum();
        let is_inside = |row: usize| {
            columns.iter().zip(&sides).all(|(column, [low, high])| (low..=high).contains(&&column[row]))
        };
        let term = |row: usize| if is_inside(row) { libm::exp(-log_volume - log_density[row]) } else { 0.0 };
        let terms: Vec<f64> = (n / 10..n).map(term).collect();
        let (mean, square) =
            terms.iter().fold((0.0, 0.0), |sums, term| (sums.0 + term, sums.1 + term * term));
        let (mean, square) = (mean / terms.len() as f64, square / terms.len() as f64);
        // A value that is almost certain has no spread, and may be missed a few times.
        (mean - 1.0).abs() / (((square - mean * mean).max(0.0) / terms.len() as f64).sqrt() + 2.0 / n as f64)
    };
    let worst = [[10, 60], [25, 75], [40, 90]].map(in_box);
    assert!(!worst.iter().any(|misfit| misfit.is_nan()));
    worst.into_iter().fold(0.0, f64::max)
}

/// The same for counts: the worst of their frequencies, among those that are large enough to be near normal.
fn count_misfit(counts: &[f64], log_density: &[f64]) -> f64 {
    let (n, mut seen) = (counts.len() as f64, BTreeMap::new());
    for (count, log_density) in counts.iter().zip(log_density) {
        seen.entry(*count as u64).or_insert((0.0, n * libm::exp(*log_density))).0 += 1.0;
    }
    let common = seen.into_values().filter(|(observed, expected)| f64::max(*expected, *observed) >= 50.0);
    let z = common.map(|(observed, expected): (f64, f64)| {
        (observed - expected).abs() / (expected * (1.0 - expected / n) + 1.0).sqrt()
    });
    z.reduce(f64::max).expect("some count is common")
}

/// Each column less its regression on the first. That keeps volumes, and keeps a thin band inside its boxes.
fn sheared(columns: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mean = columns[0].iter().sum::<f64>() / columns[0].len() as f64;
    let first: Vec<f64> = columns[0].iter().map(|value| value - mean).collect();
    let residuals = columns[1..].iter().map(|column| {
        let slope = dot(column, &first) / dot(&first, &first);
        column.iter().zip(&first).map(|(value, first)| value - slope * first).collect()
    });
    [columns[0].clone()].into_iter().chain(residuals).collect()
}

#[test]
fn simulated_rows_follow_the_density() {
    for case in cases() {
        let (mixture, rng) = (case.mixture(1, None), &mut rng(0));
        let (shape, mut worst_of_wrong) = (mixture.shape, 0f64);
        for size in SIZES {
            let [(_, scorer), (_, other)] = [(); 2].map(|_| mixture.at_prior_draw(rng));
            let rows = case.simulate(&*scorer, 60_000, &[size], rng);
            let misfit_of = |scorer: &dyn Scorer| {
                let mut scores = Packed::default();
                scorer.score(0, &mixture.encode(&rows, 0..rows.len()), &mut scores);
                let total = |row| log_sum_exp(scores.row(row).collect::<Vec<_>>().into_iter()).max(-300.0);
                let log_density: Vec<f64> = (0..rows.len()).map(total).collect();
                if shape.counts {
                    count_misfit(&rows.columns[0], &log_density)
                } else {
                    misfit(&sheared(&rows.columns[..shape.values]), &log_density)
                }
            };
            assert!(misfit_of(&*scorer) < TOLERANCE, "{case}: {}", misfit_of(&*scorer));
            worst_of_wrong = worst_of_wrong.max(misfit_of(&*other));
        }
        assert!(worst_of_wrong > TOLERANCE, "{case}: another component's density passed");
    }
}

/// The misfit of one parameter's draws in two components of `source`, against the prior that `judge` has.
fn prior_misfit(judge: &Mixture, parameter: usize, source: &Mixture) -> f64 {
    let (blocks, rng) = (judge.family.blocks(), &mut rng(1));
    let free: Vec<bool> = (0..blocks.all().len()).map(|at| at == parameter).collect();
    let slots = [0, 1].map(|component| Slot { component, free: free.clone() });
    let draws = (0..100_000).map(|_| {
        let mut theta = judge.family.initial().repeat(2);
        source.family.blocks().draw_prior(&slots, &mut theta, rng);
        theta
    });
    let theta = Packed::from_rows(2 * blocks.width(), draws);
    let mut log_density = vec![Lanes::ZERO; theta.packs()];
    blocks.add_log_prior(&slots, &theta, &mut log_density);
    blocks.add_log_jacobian(&slots, &theta, &mut log_density);
    let coordinates = blocks.all()[parameter].coordinates.clone().flat_map(|at| [at, at + blocks.width()]);
    let columns: Vec<Vec<f64>> =
        coordinates.map(|at| (0..theta.rows()).map(|row| theta.get(row, at)).collect()).collect();
    misfit(&columns, &flat(&log_density)[..theta.rows()])
}

#[test]
fn prior_draws_follow_the_priors_density() {
    cases().par_iter().for_each(|case| {
        let mixture = case.mixture(2, None);
        for (parameter, block) in mixture.family.blocks().all().iter().enumerate() {
            let misfit = prior_misfit(&mixture, parameter, &mixture);
            assert!(misfit < TOLERANCE, "{case} {}: {misfit}", block.name);
        }
    });
}

#[test]
fn each_varied_prior_widens_alone_and_stays_a_density() {
    cases().par_iter().for_each(|case| {
        let (mixture, varied) = case.try_mixture(2, None).unwrap();
        assert_eq!(varied[varied.len() - 1], "weight");
        for (index, name) in varied.iter().enumerate() {
            let wider = case.mixture(2, widening(index, 3.0));
            let point = Packed::from_rows(mixture.space.dimension, [mixture.prior_point(&mut rng(2))]);
            let [before, after] = [&mixture, &wider].map(|mixture| {
                let mut log_prior = Vec::new();
                mixture.prepare(&point, &mut Default::default(), &mut log_prior);
                log_prior[0].0[0]
            });
            assert_ne!(before, after, "{case} {name}");
            if let Some(at) =
                mixture.family.blocks().all().iter().position(|block| block.prior.name() == name)
            {
                let [own, other] = [&wider, &mixture].map(|judge| prior_misfit(judge, at, &wider));
                assert!(own < TOLERANCE && other > TOLERANCE, "{case} {name}: {own}, {other}");
            }
        }
    });
}

#[test]
fn reported_draws_give_back_their_points() {
    for case in cases() {
        let (posterior, rng) = (MixturePosterior::new(case.mixture(2, None), &case.scale), &mut rng(3));
        let starts: Vec<_> = (0..11).map(|_| posterior.start(rng)).collect();
        let points = Packed::from_rows(posterior.dimension(), &starts);
        let mut draws = crate::sampler::Draws::new(Target::parameters(&posterior).len() + 1, 0);
        posterior.report(&points, &[Lanes::ZERO; 2], &mut draws);
        let back = posterior.normalised().unwrap().points(&draws);
        for (row, start) in starts.iter().enumerate() {
            assert!(back.row(row).zip(start).all(|(a, b)| (a - b).abs() < 1e-9), "{case}");
        }
    }
}
