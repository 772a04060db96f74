//! Counts: x ~ Poisson(rate × exposure), with a Gamma prior on the rate.
//!
//! The coordinate is ln rate. Given its members, rate ~ Gamma(shape + Σx, prior rate + Σexposure)
//! (Abu Hamdah 2015, section 5.2.1).

use super::{Block, Family, Formula, LOG_ZERO, Layout, Registration, Slot};
use crate::data::{Domain, RowFault, Rows};
use crate::math::packed::Lanes;
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::model::mixture::tiles::Members;
use crate::model::prior::Gamma;
use crate::model::settings::{Range, Settings};
use crate::{Error, Result};

pub(super) const POISSON: Registration = Registration {
    name: "poisson",
    value: Domain::Count,
    extra: Some(("exposure", Domain::NonNegative)),
    check: Some(needs_exposure),
    build,
};

fn needs_exposure(row: &[f64]) -> Option<RowFault> {
    (row[0] > 0.0 && row.get(1) == Some(&0.0)).then(|| RowFault {
        column: 1,
        message: format!("a count of {} cannot happen with no exposure", row[0]),
        help: "correct the exposure, or remove the row".into(),
    })
}

struct Poisson {
    priors: Vec<Gamma>,
    overall_rate: f64,
}

fn build(rows: &Rows, _: &[String], settings: &mut Settings) -> Result<Box<dyn Family>> {
    let (mut events, mut total_exposure, mut highest) = (0f64, 0f64, 0f64);
    for (row, (count, frequency)) in rows.columns[0].iter().zip(&rows.frequency).enumerate() {
        let exposure = rows.columns.get(1).map_or(1.0, |exposures| exposures[row]);
        events += frequency * count;
        total_exposure += frequency * exposure;
        // One event in a brief exposure is no sign of a high rate.
        highest = highest.max((count - 1.0) / exposure);
    }
    if total_exposure == 0.0 {
        return Err(Error::input("every exposure is zero, so the data say nothing about a rate"));
    }
    let overall_rate = events.max(1.0) / total_exposure;
    let priors =
        Gamma::read(settings, "rate.gamma", settings.components, [0.5, 0.5 / highest.max(overall_rate)])?;
    Ok(Box::new(Poisson { priors, overall_rate }))
}

impl Family for Poisson {
    fn blocks(&self) -> Vec<Block> {
        vec![Block::number("rate", Range::NON_NEGATIVE)]
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        let (count, exposure) = (row[0], row.get(1).copied().unwrap_or(1.0));
        features.copy_from_slice(&[count, exposure]);
        if count > 0.0 { count * libm::log(exposure) - libm::lgamma(count + 1.0) } else { 0.0 }
    }

    fn coordinates(&self, _: usize, reported: &[f64], out: &mut [f64]) -> bool {
        out[0] = libm::log(reported[0]).max(LOG_ZERO);
        true
    }

    fn same_prior(&self, _: usize, a: usize, b: usize) -> bool {
        self.priors[a] == self.priors[b]
    }

    fn start_at(&self, features: &[f64], own: &mut [f64]) {
        let [count, exposure] = [features[0], features[1]];
        own[0] = libm::log(if count > 0.0 {
            count / exposure
        } else {
            (0.5 / exposure).min(0.5 * self.overall_rate).min(1e300)
        });
    }

    fn update(&self, slot: Slot, statistics: &[f64], own: &mut [f64], rng: &mut Rng) {
        own[0] = self.priors[slot.index].log_posterior_draw(statistics[1], statistics[2], rng);
    }
}

impl Formula for Poisson {
    #[inline(always)]
    fn layout(&self) -> Layout {
        Layout { features: 2, coordinates: 1, coefficients: 3, statistics: 3, reported: 1 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, slot: Slot, own: &[Lanes], coefficients: &mut [Lanes]) -> Vector<S> {
        let log_rate = own.at(simd, 0);
        let rate = log_rate.exp();
        coefficients.copy_from_slice(&[Lanes::ZERO, own[0], (-rate).lanes()]);
        if slot.free[0] { self.priors[slot.index].log_density(rate, log_rate) } else { splat(simd, 0.0) }
    }

    #[inline(always)]
    fn log_jacobian<S: Simd>(&self, simd: S, _: Slot, own: &[Lanes]) -> Vector<S> {
        own.at(simd, 0)
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, own: &[Lanes], out: &mut [Lanes]) {
        out[0] = own.at(simd, 0).exp().lanes();
    }

    #[inline(always)]
    fn log_density<S: Simd>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        row: impl Operands<S>,
    ) -> Vector<S> {
        let level = row.at(simd, 1).fma(coefficients.at(simd, 2), coefficients.at(simd, 0));
        row.at(simd, 0).fma(coefficients.at(simd, 1), level)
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
