//! Measurements: x ~ Normal(mean, sd), with independent priors on the mean and on
//! the precision, 1 / sd².
//!
//! The coordinates are the mean and ln sd. Statistics are measured from the current mean, so that
//! data far from zero lose no digits.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use super::shared::measurements::{Measurements, precision_default};
use crate::Result;
use crate::data::Domain;
use crate::math::linear::Matrix;
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::component::{
    Blocks, Conjugate, Data, Family, Formula, Layout, LocationScale, Members, NormalWishart, Pairing,
    Registration,
};
use crate::model::lattice::{Lattice, Zone};
use crate::model::prior::{Factored, GammaPrior, LARGEST_LOG, Link, MeanPrior, Place, PriorTable, Slot};
use crate::sampler::accepts;

inventory::submit!(Registration::new("normal", Domain::Real, build));

/// The default prior's scale, in variances of the data. At 1, a handful of rows would get intervals that are too short.
const PRIOR_VARIANCES: f64 = 4.0;
/// Past so many steps in an sd, rounding is a thousandth of the variance.
const COARSE_STEPS: f64 = 9.0;
/// Times any number of members, this is still a double.
const LARGEST_PRECISION: f64 = 1e290;

struct Normal {
    mean: Arc<MeanPrior>,
    precision: Arc<GammaPrior>,
    blocks: Blocks,
    lattice: Lattice,
    starting_sd: f64,
}

fn build(data: Data, table: &mut PriorTable) -> Result<Box<dyn Family>> {
    let measured = Measurements::of(data, table, "sd")?;
    let mean = MeanPrior::read(table, "mean", None, measured.centre())?;
    let default =
        precision_default(measured.centre().map(|(_, covariance)| PRIOR_VARIANCES * covariance[(0, 0)]));
    let precision = GammaPrior::read(table, "precision", Link::LogSd, default)?;
    let (mean, precision) = (table.varied(mean), table.varied(precision));
    let blocks = Blocks::new("mean", &mean).and("sd", &precision);
    let lattice = measured.lattices(table, None)?.remove(0);
    Ok(Box::new(Normal { mean, precision, blocks, lattice, starting_sd: measured.starting_sds[0] }))
}

impl Family for Normal {
    fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        features[0] = row[0];
        -LOG_ROOT_TAU
    }

    /// A coarse step is kept, on the lattice of the value that is overwritten. Rounding gives back step² / 12.
    fn simulate(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        let (step, sd) = (self.lattice.step_at(theta[0]).size(), libm::exp(theta[1].min(LARGEST_LOG)));
        if sd >= COARSE_STEPS * step {
            return self.draw_exact(theta, row, rng);
        }
        let exact = theta[0] + (sd * sd - step * step / 12.0).max(0.0).sqrt() * random::normal(rng);
        row[0] += step * ((exact - row[0]) / step).round();
    }

    fn initial(&self) -> Vec<f64> {
        vec![0.0, libm::log(self.starting_sd)]
    }

    fn move_to(&self, features: &[f64], theta: &mut [f64]) {
        theta[0] = features[0];
    }

    fn log_unit(&self, theta: &[f64], coordinate: usize) -> f64 {
        if coordinate == 0 { theta[1] } else { 0.0 }
    }

    fn conjugate(&self) -> Option<&dyn Conjugate> {
        Some(self)
    }

    fn location_scale(&self) -> Option<&dyn LocationScale> {
        Some(self)
    }

    fn normal_wishart(&self) -> Option<&dyn NormalWishart> {
        Some(self)
    }

    fn moment_matching(&self) -> Option<&dyn Pairing> {
        Some(self)
    }
}

impl LocationScale for Normal {
    fn draw_exact(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        row[0] = theta[0] + libm::exp(theta[1].min(LARGEST_LOG)) * random::normal(rng);
    }

    fn log_total(&self, theta: &[f64]) -> f64 {
        self.lattice.step_at(theta[0]).log_total(theta[1])
    }

    fn with_floors(&self, floors: &[(Zone, f64)]) -> Option<Arc<dyn Family>> {
        let (mean, precision, blocks) = (self.mean.clone(), self.precision.clone(), self.blocks.clone());
        Some(Arc::new(Self { mean, precision, blocks, lattice: self.lattice.at_least(floors), ..*self }))
    }

    fn narrow(&self, theta: &mut [f64], log_factor: f64) {
        theta[1] -= log_factor;
    }

    fn set_spread(&self, theta: &mut [f64], root: &Matrix) {
        theta[1] = root.log_diagonal();
    }
}

/// Gamma(a, b) is the Wishart with 2a degrees of freedom and rate 2b.
impl NormalWishart for Normal {
    fn wisharts(&self, slots: &[Slot], theta: &[f64], rng: &mut Rng) -> Option<Vec<Factored>> {
        let places = self.blocks.places(1, slots);
        let shared = self.precision.draw_hyperparameters(places, theta, rng);
        let wishart = |place| {
            let prior = self.precision.given(shared, place, theta, rng);
            Some(Factored { df: 2.0 * prior.shape, root: Matrix::diagonal(&[2.0 * prior.rate]).cholesky()? })
        };
        places.free().map(wishart).collect()
    }

    fn set_precision(&self, theta: &mut [f64], factor: &Matrix) {
        theta[1] = -factor.log_diagonal();
    }
}

impl Conjugate for Normal {
    fn update(&self, slots: &[Slot], statistics: &[f64], theta: &mut [f64], rng: &mut Rng) {
        let shared = self.precision.draw_hyperparameters(self.blocks.places(1, slots), theta, rng);
        for (index, (slot, statistics)) in slots.iter().zip(statistics.as_chunks().0).enumerate() {
            let (&[members, sum, mut squares], at) = (statistics, 2 * index);
            if slot.free[0] {
                let (prior, factor) = self.mean.given(slot.component, &theta[at..], rng);
                let (prior_precision, precision) = (
                    factor * prior.precision[(0, 0)],
                    libm::exp(-2.0 * theta[at + 1]).min(LARGEST_PRECISION),
                );
                let total = prior_precision + members * precision;
                let pull = prior_precision * (prior.centre[0] - theta[at]) + precision * sum;
                let step = pull / total + random::normal(rng) / total.sqrt();
                let log_change =
                    members * self.lattice.log_change([theta[at], theta[at] + step], theta[at + 1]);
                if log_change >= 0.0 || accepts(log_change, random::uniform(rng)) {
                    theta[at] += step;
                    squares = (squares + step * (members * step - 2.0 * sum)).max(0.0);
                }
            }
            if slot.free[1] {
                let place = Place { slot: index, component: slot.component, at: at + 1 };
                let prior = self.precision.given(shared, place, theta, rng);
                let logs =
                    [-2.0 * theta[at + 1], prior.log_posterior_draw(members / 2.0, squares / 2.0, rng)];
                let posterior = (prior.shape + members / 2.0, prior.rate + squares / 2.0);
                theta[at + 1] = -0.5 * self.lattice.step_at(theta[at]).update(logs, members, posterior, rng);
            }
        }
    }
}

/// The log of a pair's sd over that of its heavier member.
fn log_widening(share: f64, contrast: &[f64]) -> f64 {
    let heavy = 1.0 + share * contrast[0] * contrast[0];
    0.5 * libm::log((1.0 - share) * heavy + share * libm::exp(2.0 * contrast[1]))
}

/// The parent has the pair's mean and variance. The contrast is the gap between their means, in sds of
/// the heavier, and the log ratio of their sds.
impl Pairing for Normal {
    fn merge(&self, share: f64, [heavy, light]: [&[f64]; 2], parent: &mut [f64], contrast: &mut [f64]) {
        let gap = light[0] - heavy[0];
        contrast.copy_from_slice(&[gap * libm::exp(-heavy[1]), light[1] - heavy[1]]);
        parent.copy_from_slice(&[heavy[0] + share * gap, heavy[1] + log_widening(share, contrast)]);
    }

    fn split(&self, share: f64, parent: &[f64], contrast: &[f64], [heavy, light]: [&mut [f64]; 2]) -> f64 {
        let log_sd = parent[1] - log_widening(share, contrast);
        let gap = contrast[0] * libm::exp(log_sd);
        heavy.copy_from_slice(&[parent[0] - share * gap, log_sd]);
        light.copy_from_slice(&[heavy[0] + gap, log_sd + contrast[1]]);
        log_sd
    }
}

impl Formula for Normal {
    #[inline(always)]
    fn layout(&self) -> Layout {
        Layout { features: 1, coordinates: 2, coefficients: 3, statistics: 3 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, theta: &[Lanes], coefficients: &mut [Lanes]) {
        let log_inverse = -theta.at(simd, 1);
        coefficients.copy_from_slice(&[
            (log_inverse - self.lattice.log_totals(theta.at(simd, 0), -log_inverse)).lanes(),
            theta[0],
            (log_inverse.exp() * FRAC_1_SQRT_2).lanes(),
        ]);
    }

    #[inline(always)]
    fn log_density<S: Simd>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        row: impl Operands<S>,
    ) -> Vector<S> {
        let scaled = (row.at(simd, 0) - coefficients.at(simd, 1)) * coefficients.at(simd, 2);
        scaled.fma(-scaled, coefficients.at(simd, 0))
    }

    #[inline(always)]
    fn tally<S: Simd>(&self, simd: S, coefficients: OneLane, members: Members, sums: &mut [Lanes]) {
        let mean = coefficients.at(simd, 1);
        members.add_up(
            simd,
            sums,
            #[inline(always)]
            |row| {
                let offset = row.at(simd, 0) - mean;
                [offset, offset * offset]
            },
        );
    }
}
