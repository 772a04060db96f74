//! Measurements: x ~ Normal(mean, sd), with independent Normal and Gamma priors on the mean and on
//! the precision, 1 / sd².
//!
//! The coordinates are the mean and ln sd. Statistics are measured from the current mean, so that
//! data far from zero lose no digits.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::spread::Spread;
use super::{Block, Family, Formula, Layout, Members, Pairing, Registration, Slot, free_components};
use crate::Result;
use crate::data::{Domain, Rows};
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::prior::{self, Gamma, LOG_ROOT_TAU};
use crate::model::settings::{Range, Settings};

pub(super) const NORMAL: Registration = Registration::new("normal", Domain::Real, build);

/// Above 1, so that an empty component's sd has a finite mean and variance.
const DEFAULT_SHAPE: f64 = 1.5;
/// An empty component under a very vague prior has an sd too large for a double.
const LARGEST_LOG_SD: f64 = 690.0;

struct Normal {
    means: Vec<prior::Normal>,
    precisions: Vec<Gamma>,
    starting_sd: f64,
}

fn build(rows: &Rows, names: &[String], settings: &mut Settings) -> Result<Box<dyn Family>> {
    let spread = Spread::of(rows, 0, &names[0], settings, ["mean.normal", "precision.gamma"])?;
    let means =
        prior::Normal::read(settings, "mean.normal", &[], [vec![spread.midpoint], vec![spread.range]])?;
    let default = [DEFAULT_SHAPE, 2.0 * spread.fine * spread.fine];
    let precisions = Gamma::read(settings, "precision.gamma", settings.components, default)?;
    Ok(Box::new(Normal { means, precisions, starting_sd: spread.starting_sd() }))
}

impl Family for Normal {
    fn blocks(&self) -> Vec<Block> {
        vec![
            Block::number("mean", Range::REAL),
            Block { prior: "precision", ..Block::number("sd", Range::POSITIVE) },
        ]
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        features[0] = row[0];
        -LOG_ROOT_TAU
    }

    fn coordinates(&self, block: usize, reported: &[f64], out: &mut [f64]) -> bool {
        out[0] = if block == 0 { reported[0] } else { libm::log(reported[0]) };
        true
    }

    fn same_prior(&self, block: usize, a: usize, b: usize) -> bool {
        if block == 0 { self.means[a] == self.means[b] } else { self.precisions[a] == self.precisions[b] }
    }

    fn initial(&self) -> Vec<f64> {
        vec![0.0, libm::log(self.starting_sd)]
    }

    fn move_to(&self, features: &[f64], own: &mut [f64]) {
        own[0] = features[0];
    }

    fn narrow(&self, own: &mut [f64], log_factor: f64) -> bool {
        own[1] -= log_factor;
        true
    }

    fn log_unit(&self, own: &[f64], coordinate: usize) -> f64 {
        if coordinate == 0 { own[1] } else { 0.0 }
    }

    fn moment_matching(&self) -> Option<&dyn Pairing> {
        Some(self)
    }

    fn update(&self, slots: &[Slot], statistics: &[f64], own: &mut [f64], rng: &mut Rng) {
        for (slot, statistics, own) in free_components(self.layout(), slots, statistics, own) {
            let [members, sum, mut squares] = [statistics[0], statistics[1], statistics[2]];
            if slot.free[0] {
                let (prior, precision) = (self.means[slot.index], libm::exp(-2.0 * own[1]).min(1e290));
                let total = prior.precision() + members * precision;
                let pull = prior.precision() * (prior.mean - own[0]) + precision * sum;
                let step = pull / total + random::normal(rng) / total.sqrt();
                own[0] += step;
                squares = (squares + step * (members * step - 2.0 * sum)).max(0.0);
            }
            if slot.free[1] {
                own[1] =
                    -0.5 * self.precisions[slot.index].log_posterior_draw(members / 2.0, squares / 2.0, rng);
            }
        }
    }

    fn simulate(&self, own: &[f64], row: &mut [f64], rng: &mut Rng) {
        row[0] = own[0] + libm::exp(own[1].min(LARGEST_LOG_SD)) * random::normal(rng);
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
        Layout { features: 1, coordinates: 2, locations: 1, coefficients: 3, statistics: 3, reported: 2 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, slot: Slot, own: &[Lanes], coefficients: &mut [Lanes]) -> Vector<S> {
        let log_inverse = -own.at(simd, 1);
        let inverse = log_inverse.exp();
        coefficients.copy_from_slice(&[log_inverse.lanes(), own[0], (inverse * FRAC_1_SQRT_2).lanes()]);
        let mut log_prior = splat(simd, 0.0);
        if slot.free[0] {
            log_prior += self.means[slot.index].log_density(own.at(simd, 0));
        }
        if slot.free[1] {
            log_prior += self.precisions[slot.index].log_density(inverse * inverse, log_inverse * 2.0);
        }
        log_prior
    }

    /// The precision is exp(−2 ln sd).
    #[inline(always)]
    fn log_jacobian<S: Simd>(&self, simd: S, slot: Slot, own: &[Lanes]) -> Vector<S> {
        if slot.free[1] { own.at(simd, 1).fma(-2.0, LN_2) } else { splat(simd, 0.0) }
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, own: &[Lanes], out: &mut [Lanes]) {
        out.copy_from_slice(&[own[0], own.at(simd, 1).min(LARGEST_LOG_SD).exp().lanes()]);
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
