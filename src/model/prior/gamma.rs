//! The Gamma distribution, which several priors are made of.

use super::range::Range;
use super::table::{Argument, PriorTable};
use crate::Result;
use crate::math::random::{self, Rng};
use crate::math::vector::*;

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
        table: &mut PriorTable,
        path: &str,
        count: usize,
        (shape, rate): (f64, Option<f64>),
    ) -> Result<Vec<Self>> {
        let arguments =
            [Argument::number("shape", Range::SHAPE, shape), Argument::number("rate", Range::POSITIVE, rate)];
        let [shapes, rates] = table.prior(path, count, arguments)?;
        Ok(shapes.into_iter().zip(rates).map(|(shape, rate)| Self::new(shape, rate)).collect())
    }

    /// The one with `factor` times the scale, and the same mode.
    pub fn widened(self, factor: f64) -> Self {
        let shape = if self.shape > 1.0 { 1.0 + (self.shape - 1.0) / factor } else { self.shape };
        Self::new(shape, self.rate / factor)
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
