//! Prior distributions that several models share.

use super::settings::{Argument, Range, Settings};
use crate::Result;
use crate::math::random::{self, Rng};
use crate::math::vector::*;

pub(crate) use crate::math::logs::LOG_ROOT_TAU;

/// Gamma(shape, rate), with density rateˢʰᵃᵖᵉ xˢʰᵃᵖᵉ⁻¹ exp(−rate x) / Γ(shape).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Gamma {
    pub shape: f64,
    pub rate: f64,
    pub log_constant: f64,
}

impl Gamma {
    pub fn new(shape: f64, rate: f64) -> Self {
        Self { shape, rate, log_constant: shape * libm::log(rate) - libm::lgamma(shape) }
    }

    /// The priors at `path` for `count` components, with a default shape and rate.
    pub fn read(
        settings: &mut Settings,
        path: &str,
        count: usize,
        [shape, rate]: [f64; 2],
    ) -> Result<Vec<Self>> {
        let arguments =
            [Argument::number("shape", Range::SHAPE, shape), Argument::number("rate", Range::POSITIVE, rate)];
        let [shapes, rates] = settings.prior(path, count, arguments)?;
        Ok(shapes.into_iter().zip(rates).map(|(shape, rate)| Self::new(shape, rate)).collect())
    }

    #[inline(always)]
    pub fn log_density<S: Simd>(&self, x: Vector<S>, log_x: Vector<S>) -> Vector<S> {
        x.fma(-self.rate, log_x.fma(self.shape - 1.0, self.log_constant))
    }

    /// The log of a draw from Gamma(shape + events, rate + exposure).
    #[inline]
    pub fn log_posterior_draw(&self, events: f64, exposure: f64, rng: &mut Rng) -> f64 {
        random::log_gamma(self.shape + events, rng) - libm::log(self.rate + exposure)
    }
}

/// Normal(mean, sd).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Normal {
    pub mean: f64,
    inverse_sd: f64,
    log_constant: f64,
}

impl Normal {
    /// The priors at `path` on each entry of each component's array, with default means and sds.
    pub fn read(
        settings: &mut Settings,
        path: &str,
        shape: &[usize],
        [means, sds]: [Vec<f64>; 2],
    ) -> Result<Vec<Self>> {
        let arguments = [
            Argument::array("mean", Range::REAL, shape, means),
            Argument::array("sd", Range::SCALE, shape, sds),
        ];
        let [means, sds] = settings.prior(path, settings.components, arguments)?;
        let prior = |(mean, sd): (f64, f64)| Self {
            mean,
            inverse_sd: 1.0 / sd,
            log_constant: -libm::log(sd) - LOG_ROOT_TAU,
        };
        Ok(means.into_iter().zip(sds).map(prior).collect())
    }

    pub fn precision(&self) -> f64 {
        self.inverse_sd * self.inverse_sd
    }

    #[inline(always)]
    pub fn log_density<S: Simd>(&self, x: Vector<S>) -> Vector<S> {
        let scaled = (x - self.mean) * self.inverse_sd;
        scaled.fma(scaled * -0.5, self.log_constant)
    }
}
