//! Simulation-based calibration: over data drawn from the prior, the true value's rank among the
//! posterior draws is uniform. `scripts/calibrate.py` does the same at length.

use std::sync::Mutex;

use gibbous::data::Rows;
use gibbous::engine::{Driver, MemorySink, Plan};
use gibbous::math::packed::{Lanes, Packed};
use gibbous::math::random::{Rng, categorical, normal, uniform};
use gibbous::sampler::{Auto, Conditionals, Draws, Interchangeable, Parameter, Target, Transition};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::families::rows_of;
use super::geweke::{dirichlet, gamma, poisson, sorted};
use super::harness::*;

const BINS: usize = 8;
/// The draws that each bin of ranks spans, and the thinning between them.
const DRAWS_PER_BIN: usize = 8;
const THIN: u64 = 8;
/// A right sampler's p-value is below this for one parameter in 10,000.
pub const ALARM: f64 = 1e-4;

/// A model's prior and data, drawn without the code under test.
pub struct Case {
    pub components: usize,
    /// The columns that each parameter has for one component.
    pub widths: &'static [usize],
    /// The true parameters in column order, and data from them.
    pub simulate: fn(&mut Rng) -> (Vec<f64>, Rows),
}

/// The smallest p-value of a chi-squared test on each parameter's ranks, and the share of the fits that
/// took each path.
#[derive(Debug, Default)]
pub struct Calibration {
    pub p_value: f64,
    split_merge_after_sweeps: f64,
    targeted_starts: f64,
    relabelled: f64,
}

impl Case {
    /// Sorts the components by their first parameter, so that ranks do not depend on the labels.
    fn in_order(&self, values: &[f64]) -> Vec<f64> {
        let mut order: Vec<usize> = (0..self.components).collect();
        order.sort_by(|&a, &b| values[a * self.widths[0]].total_cmp(&values[b * self.widths[0]]));
        let (mut sorted, mut rest) = (Vec::new(), values);
        for &width in self.widths {
            sorted.extend(order.iter().flat_map(|&j| &rest[j * width..][..width]));
            rest = &rest[self.components * width..];
        }
        sorted
    }

    /// Fits the model `table`, with the split-merge moves of the model `moves`.
    pub fn calibrate(&self, table: &str, moves: &str, replications: u64) -> Calibration {
        let specs = [table, moves].map(|table| spec(&format!("components = {}\n{table}", self.components)));
        let (driver, share) = (Driver::new(1, 1 << 28).unwrap(), 1.0 / replications as f64);
        let (mut result, mut counts) = (Calibration::default(), Vec::new());
        for replication in 0..replications {
            let (truth, rows) = (self.simulate)(&mut rng(replication));
            let models = specs.each_ref().map(|spec| model(spec, &rows));
            let [model, moves] =
                models.each_ref().map(|model| model.posterior().conditionals().unwrap() as &dyn Conditionals);
            let (watched, sink) = (Watched { model, moves, calls: Mutex::default() }, MemorySink::default());
            let mut plan = fixed_chains(1, (DRAWS_PER_BIN * BINS - 1) as u64);
            (plan.thin, plan.key) = (THIN, Plan::new(replication).key);
            driver.run(&Auto::new(&watched), &plan, &sink).unwrap();

            let columns: Vec<_> = (0..truth.len()).map(|column| sink.column(column)).collect();
            let draws: Vec<Vec<f64>> = (0..columns[0].len())
                .map(|draw| columns.iter().map(|column| column[draw]).collect())
                .collect();
            let ordered: Vec<_> = draws.iter().map(|draw| self.in_order(draw)).collect();
            counts.resize(truth.len(), [0.0; BINS]);
            for (column, truth) in self.in_order(&truth).into_iter().enumerate() {
                counts[column][ordered.iter().filter(|draw| draw[column] < truth).count() / DRAWS_PER_BIN] +=
                    1.0;
            }
            let calls = watched.calls.into_inner().unwrap();
            result.split_merge_after_sweeps += share * f64::from(calls.alternations >= 20);
            result.targeted_starts += share * f64::from(calls.gave_targeted_starts);
            result.relabelled += share * f64::from(draws != ordered);
        }
        let expected = replications as f64 / BINS as f64;
        let p_value = |counts: [f64; BINS]| {
            let statistic = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
            ChiSquared::new(BINS as f64 - 1.0).unwrap().sf(statistic)
        };
        Calibration { p_value: counts.into_iter().map(p_value).fold(1.0, f64::min), ..result }
    }
}

const FEW_COUNTS: Case = Case {
    widths: &[1, 1],
    components: 2,
    simulate: |rng| {
        let (rates, weights) =
            (sorted(vec![gamma(2.0, 0.4, rng), gamma(2.0, 0.4, rng)]), dirichlet(&[1.0; 2], rng));
        let rows = rows_of(100, || vec![poisson(rates[categorical(&weights, rng)], rng)]);
        ([rates, weights].concat(), rows)
    },
};

#[test]
fn auto_is_calibrated() {
    let table = "prior.rate.gamma = { shape = 2, rate = 0.4 }";
    assert!(FEW_COUNTS.calibrate(table, table, 400).p_value > ALARM);
}

#[test]
fn the_wrong_prior_is_not() {
    let table = "prior.rate.gamma = { shape = 2, rate = 2 }";
    assert!(FEW_COUNTS.calibrate(table, table, 400).p_value < ALARM);
}

/// Many distinct rows make points costly, and short exposures leave the components overlapping.
const MANY_SHORT_EXPOSURES: Case = Case {
    widths: &[1, 1],
    components: 3,
    simulate: |rng| {
        let (rates, weights) = ([(); 3].map(|()| gamma(4.0, 2.0, rng)), dirichlet(&[1.0; 3], rng));
        let rows = rows_of(1100, || {
            let exposure = 0.1 * (1.0 + uniform(rng));
            vec![poisson(exposure * rates[categorical(&weights, rng)], rng), exposure]
        });
        ([&rates[..], &weights].concat(), rows)
    },
};
const RATES: &str = "prior = { rate.gamma = { shape = 4, rate = 2 }, weight.dirichlet.concentration = 1 }";

#[test]
fn auto_is_calibrated_with_split_merge_after_every_sweep() {
    let result = MANY_SHORT_EXPOSURES.calibrate(RATES, RATES, 120);
    assert!(result.p_value > ALARM && result.split_merge_after_sweeps > 0.5, "{result:?}");
}

/// Dropping the weights' Jacobian from the move would act like a smaller concentration.
#[test]
fn the_wrong_prior_in_the_split_merge_move_alone_is_not() {
    let wrong = RATES.replace("concentration = 1", "concentration = 0.2");
    let result = MANY_SHORT_EXPOSURES.calibrate(RATES, &wrong, 96);
    assert!(result.p_value < ALARM, "{result:?}");
}

/// Means that are often close, so that the spreads decide the labels.
const NORMALS: Case = Case {
    widths: &[1, 1, 1],
    components: 2,
    simulate: |rng| {
        let (means, sds) = ([(); 2].map(|()| normal(rng)), [(); 2].map(|()| gamma(2.0, 2.0, rng).powf(-0.5)));
        let weights = dirichlet(&[2.0; 2], rng);
        let rows = rows_of(60, || {
            let j = categorical(&weights, rng);
            vec![means[j] + sds[j] * normal(rng)]
        });
        ([&means[..], &sds, &weights].concat(), rows)
    },
};
const NORMAL_PRIORS: &str = "family = 'normal'
    prior.mean.normal = { mean = 0, sd = 1 }
    prior.precision.gamma = { shape = 2, rate = 2 }
    prior.weight.dirichlet.concentration = 2";

#[test]
fn auto_is_calibrated_on_normals_with_targeted_starts_and_learned_labels() {
    let result = NORMALS.calibrate(NORMAL_PRIORS, NORMAL_PRIORS, 400);
    assert!(result.p_value > ALARM && result.targeted_starts > 0.5 && result.relabelled > 0.25, "{result:?}");
}

#[test]
fn the_wrong_prior_on_precisions_is_not() {
    let wrong = NORMAL_PRIORS.replace("rate = 2", "rate = 4");
    let result = NORMALS.calibrate(&wrong, &wrong, 200);
    assert!(result.p_value < ALARM, "{result:?}");
}

/// A model that notes which of its moves are used. Its split-merge move may be another model's.
struct Watched<'a> {
    model: &'a dyn Conditionals,
    moves: &'a dyn Conditionals,
    calls: Mutex<Calls>,
}

#[derive(Default)]
struct Calls {
    gave_targeted_starts: bool,
    last_was_sweep: bool,
    /// The latest sweeps in a row that each came after a split-merge move.
    alternations: usize,
}

impl Conditionals for Watched<'_> {
    fn sweep(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        let mut calls = self.calls.lock().unwrap();
        calls.alternations = if calls.last_was_sweep { 0 } else { calls.alternations + 1 };
        calls.last_was_sweep = true;
        self.model.sweep(point, rng)
    }

    fn split_merge(&self, point: &mut [f64], steps: usize, rng: &mut Rng) -> Transition {
        self.calls.lock().unwrap().last_was_sweep = false;
        self.moves.split_merge(point, steps, rng)
    }

    fn good_starts(&self) -> &[Vec<f64>] {
        self.model.good_starts()
    }

    fn log_volume(&self, point: &[f64]) -> f64 {
        self.model.log_volume(point)
    }

    fn split_merge_cost(&self) -> f64 {
        self.model.split_merge_cost()
    }

    fn sweep_cost(&self) -> f64 {
        self.model.sweep_cost()
    }
}

impl Target for Watched<'_> {
    fn targeted_starts(&self, good: &[f64]) -> Vec<Vec<f64>> {
        let starts = self.model.targeted_starts(good);
        self.calls.lock().unwrap().gave_targeted_starts |= !starts.is_empty();
        starts
    }

    fn parameters(&self) -> &[Parameter] {
        self.model.parameters()
    }

    fn interchangeable(&self) -> &[Interchangeable] {
        self.model.interchangeable()
    }

    fn dimension(&self) -> usize {
        self.model.dimension()
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        self.model.log_density(points, out);
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        self.model.report(points, log_density, draws);
    }

    fn cost(&self) -> f64 {
        self.model.cost()
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        self.model.start(rng)
    }

    fn restart(&self, good: &[f64], rng: &mut Rng) -> Vec<f64> {
        self.model.restart(good, rng)
    }

    fn canonicalise(&self, point: &mut [f64]) {
        self.model.canonicalise(point);
    }

    fn restrict(&self, points: &Packed, log_density: &mut [Lanes]) {
        self.model.restrict(points, log_density);
    }
}
