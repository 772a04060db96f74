//! Normal components for values that were recorded to a step h.
//!
//! A density that is narrower than the step gains without limit from ties. So it is divided by
//! h Σₘ Normal(m h | 0, sd), the most that it can sum to over the recordable values, and no value is then more
//! than certain. That total is 1.01 at sd = h / 2, and 1 to eight digits from sd = h.

use std::f64::consts::PI;

use crate::math::level::vectorised;
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::sampler::slice;

/// ln(sd / h) beyond which the total is 1 in doubles.
const SMOOTH_FROM: f64 = 0.4;

#[derive(Clone, Copy)]
pub(crate) struct Lattice {
    /// −∞ for exact values.
    log_step: f64,
}

impl Lattice {
    /// A step of 0 stands for exact values.
    pub fn new(step: f64) -> Self {
        Self { log_step: libm::log(step) }
    }

    /// The log of the total. By Poisson's summation formula, it is ln(1 + 2 Σ q^(m²)) with q = exp(−2π² sd² / h²),
    /// and also that with q = exp(−h² / 2sd²), less ln(√(2π) sd / h). The smaller q needs three terms.
    #[inline(always)]
    pub fn log_totals<S: Simd>(self, log_sd: Vector<S>) -> Vector<S> {
        let (log_ratio, zero) = (log_sd - self.log_step, splat(log_sd.simd, 0.0));
        let is_rough = log_ratio.simd_lt(SMOOTH_FROM);
        if !is_rough.any_true() {
            return zero;
        }
        let width = log_ratio + LOG_ROOT_TAU;
        let q = ((width.abs() * 2.0).exp() * -PI).exp();
        let fourth = (q * q) * (q * q);
        let series = (fourth.fma(fourth * q, fourth) + q) * 2.0;
        is_rough.select(series.ln_1p() - width.min(0.0), zero)
    }

    /// The same for one sd.
    #[inline]
    pub fn log_total(self, log_sd: f64) -> f64 {
        if log_sd - self.log_step >= SMOOTH_FROM {
            return 0.0;
        }
        self.rough_log_total(log_sd)
    }

    fn rough_log_total(self, log_sd: f64) -> f64 {
        vectorised!(simd => self.log_totals(splat(simd, log_sd)).lanes().0[0])
    }

    /// The next log precision of a component with so many members. For exact values it would be Gamma(shape, rate),
    /// and `proposed` is such a draw. Rejection sampling tries that once, and failing that the `current` value takes
    /// a slice step. The chance of failing does not depend on the current value, so the mix is exact.
    #[inline]
    pub fn update(
        self,
        [current, proposed]: [f64; 2],
        members: f64,
        (shape, rate): (f64, f64),
        rng: &mut Rng,
    ) -> f64 {
        let penalty = |log: f64| members * self.log_total(-0.5 * log);
        let of_proposed = penalty(proposed);
        if of_proposed == 0.0 || libm::log(random::uniform(rng)) < -of_proposed {
            return proposed;
        }
        // The total cancels the members' part of the shape where the sd is small, and the step widens to suit.
        let sd = (shape - members / 2.0).max(1.0).sqrt().recip();
        slice::scalar(current, sd, |log| shape * log - rate * libm::exp(log) - penalty(log), rng)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_total_is_the_sum_over_the_lattice() {
        for sd in [1e-9, 0.02, 0.05, 0.0797, 0.0799, 0.1, 0.2, 0.29, 0.3, 5.0] {
            let density = |m: i32| libm::exp(-0.5 * (0.2 * f64::from(m) / sd).powi(2) - LOG_ROOT_TAU) / sd;
            let exact = libm::log(0.2 * (-400..=400).map(density).sum::<f64>());
            assert!((Lattice::new(0.2).log_total(libm::log(sd)) - exact).abs() < 1e-13, "{sd}");
            assert_eq!(Lattice::new(0.0).log_total(libm::log(sd)), 0.0);
        }
    }
}
