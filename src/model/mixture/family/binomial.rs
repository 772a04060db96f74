//! Successes in trials: x ~ Binomial(trials, prob), with a Beta prior. One trial is Bernoulli.
//!
//! The coordinate is logit prob. Given its members, prob ~ Beta(α + Σsuccesses, β + Σfailures).

use super::{
    Block, Family, Formula, LOG_ZERO, Layout, Members, Registration, Slot, free_components,
    linear_log_density,
};
use crate::data::{Domain, Role, RowFault, Rows};
use crate::math::linear::dot;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::settings::{Argument, Range, Settings};
use crate::{Error, Result};

pub(super) const BINOMIAL: Registration = Registration {
    bounded: true,
    extra: Some((Role::Trials, Domain::Count)),
    check: Some(within_trials),
    ..Registration::new("binomial", Domain::Count, build)
};

fn trials(row: &[f64]) -> f64 {
    row.get(1).copied().unwrap_or(1.0)
}

fn within_trials(row: &[f64]) -> Option<RowFault> {
    let help = match row.len() {
        1 => {
            "without a trials column every value must be 0 or 1; name that column with --trials or data.trials"
        }
        _ => "correct the row, or check that the two columns are not swapped",
    };
    (row[0] > trials(row)).then(|| RowFault {
        column: 0,
        message: format!("{} successes are more than the row's trials ({})", row[0], trials(row)),
        help: help.into(),
    })
}

struct Binomial {
    /// α, β and −ln B(α, β).
    priors: Vec<[f64; 3]>,
    mean_trials: f64,
}

fn log_beta(a: f64, b: f64) -> f64 {
    libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b)
}

fn build(rows: &Rows, _: &[String], settings: &mut Settings) -> Result<Box<dyn Family>> {
    if rows.columns.get(1).is_some_and(|trials| trials.iter().all(|&trials| trials == 0.0)) {
        return Err(Error::input("every row has zero trials, so the data say nothing about a probability"));
    }
    let arguments = ["alpha", "beta"].map(|name| Argument::number(name, Range::SHAPE, 0.5));
    let [alphas, betas] = settings.prior("prob.beta", settings.components, arguments)?;
    Ok(Box::new(Binomial {
        priors: alphas.into_iter().zip(betas).map(|(a, b)| [a, b, -log_beta(a, b)]).collect(),
        mean_trials: rows
            .columns
            .get(1)
            .map_or(1.0, |trials| dot(trials, &rows.frequency) / rows.observations()),
    }))
}

/// ln p and ln (1 − p), from logit p.
#[inline(always)]
fn log_probabilities<S: Simd>(logit: Vector<S>) -> (Vector<S>, Vector<S>) {
    let shared = (-logit.abs()).exp().ln_1p();
    (logit.min(0.0) - shared, -logit.max(0.0) - shared)
}

impl Family for Binomial {
    fn blocks(&self) -> Vec<Block> {
        vec![Block::number("prob", Range::PROBABILITY)]
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        let (successes, failures) = (row[0], trials(row) - row[0]);
        features.copy_from_slice(&[successes, failures]);
        if failures < 0.0 {
            LOG_ZERO
        } else {
            -libm::log(trials(row) + 1.0) - log_beta(successes + 1.0, failures + 1.0)
        }
    }

    fn coordinates(&self, _: usize, reported: &[f64], out: &mut [f64]) -> bool {
        out[0] = libm::log(reported[0] / (1.0 - reported[0])).clamp(LOG_ZERO, -LOG_ZERO);
        true
    }

    fn same_prior(&self, _: usize, a: usize, b: usize) -> bool {
        self.priors[a] == self.priors[b]
    }

    fn move_to(&self, features: &[f64], own: &mut [f64]) {
        own[0] = libm::log((features[0] + 0.5) / (features[1] + 0.5));
    }

    fn log_unit(&self, own: &[f64], _: usize) -> f64 {
        let odds = libm::exp(-own[0].abs());
        -0.5 * libm::log1p(self.mean_trials * odds / (1.0 + odds).powi(2))
    }

    fn update(&self, slots: &[Slot], statistics: &[f64], own: &mut [f64], rng: &mut Rng) {
        for (slot, statistics, own) in free_components(self.layout(), slots, statistics, own) {
            let [alpha, beta, _] = self.priors[slot.index];
            own[0] =
                random::log_gamma(alpha + statistics[1], rng) - random::log_gamma(beta + statistics[2], rng);
        }
    }

    fn simulate(&self, own: &[f64], row: &mut [f64], rng: &mut Rng) {
        row[0] = random::binomial(trials(row), 1.0 / (1.0 + libm::exp(-own[0])), rng);
    }
}

impl Formula for Binomial {
    #[inline(always)]
    fn layout(&self) -> Layout {
        Layout { features: 2, coordinates: 1, locations: 1, coefficients: 3, statistics: 3, reported: 1 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, slot: Slot, own: &[Lanes], coefficients: &mut [Lanes]) -> Vector<S> {
        let (success, failure) = log_probabilities(own.at(simd, 0));
        coefficients.copy_from_slice(&[Lanes::ZERO, success.lanes(), failure.lanes()]);
        let [alpha, beta, log_constant] = self.priors[slot.index];
        if slot.free[0] {
            success.fma(alpha - 1.0, failure.fma(beta - 1.0, log_constant))
        } else {
            splat(simd, 0.0)
        }
    }

    #[inline(always)]
    fn log_jacobian<S: Simd>(&self, simd: S, _: Slot, own: &[Lanes]) -> Vector<S> {
        let (success, failure) = log_probabilities(own.at(simd, 0));
        success + failure
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, own: &[Lanes], out: &mut [Lanes]) {
        out[0] = log_probabilities(own.at(simd, 0)).0.exp().lanes();
    }

    #[inline(always)]
    fn log_density<S: Simd>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        row: impl Operands<S>,
    ) -> Vector<S> {
        linear_log_density(simd, coefficients, row)
    }

    #[inline(always)]
    fn tally<S: Simd>(&self, simd: S, _: OneLane, members: Members, sums: &mut [Lanes]) {
        members.add_up(
            simd,
            sums,
            #[inline(always)]
            |row| [row.at(simd, 0), row.at(simd, 1)],
        );
    }
}
