//! Normal components for values that were recorded to a step h.
//!
//! A density that is narrower than the step gains without limit from ties. So it is divided by a total of at least
//! h Σₘ Normal(m h | 0, sd), the most that it can sum to over the recordable values, and no value is then more
//! than certain. That sum is 1.01 at sd = h / 2, and 1 to eight digits from sd = h. Below h / 2 the total rises
//! steeply, or a row of spikes would fit any rounded values better than the one normal that made them.

use std::f64::consts::{LN_2, PI};

use crate::math::level::vectorised;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::sampler::slice;

/// ln(sd / h) beyond which the total is 1 in doubles.
const SMOOTH_FROM: f64 = 0.4;
/// The total's log grows by this times the square of ln(h / 2sd). An sd then stays within a few percent of h / 2.
const STEEPNESS: f64 = 25.0;

/// The step that holds from some value upward.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Zone {
    pub from: f64,
    /// 0 stands for exact values.
    pub step: f64,
}

/// One column's steps. They may change along it, as with significant digits, and a component has the one at its mean.
pub(crate) struct Lattice(Vec<(f64, Step)>);

/// The log of a step.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Step(f64);

impl Lattice {
    /// The zones are in order. Values below them all are exact.
    pub fn new(zones: &[Zone]) -> Self {
        Self(zones.iter().map(|zone| (zone.from, Step(libm::log(zone.step)))).collect())
    }

    /// The same with steps at least as large as each of `floors` has, from its start up to its end.
    pub fn at_least(&self, floors: &[(Zone, f64)]) -> Self {
        let ends = floors.iter().flat_map(|(zone, end)| [zone.from, *end]);
        let mut starts: Vec<f64> = self.0.iter().map(|zone| zone.0).chain(ends).collect();
        starts.sort_by(f64::total_cmp);
        let step = |from: f64| {
            let over = floors.iter().filter(|(zone, end)| (zone.from..*end).contains(&from));
            Step(libm::log(over.map(|(zone, _)| zone.step).fold(0.0, f64::max)).max(self.step_at(from).0))
        };
        let mut zones: Vec<_> = starts.into_iter().map(|from| (from, step(from))).collect();
        zones.dedup_by_key(|zone| zone.1);
        Self(zones)
    }

    #[inline]
    pub fn step_at(&self, mean: f64) -> Step {
        let below = self.0.partition_point(|(from, _)| mean >= *from);
        self.0[..below].last().map_or(Step(f64::NEG_INFINITY), |zone| zone.1)
    }

    /// The log of each component's total.
    #[inline(always)]
    pub fn log_totals<S: Simd>(&self, mean: Vector<S>, log_sd: Vector<S>) -> Vector<S> {
        let mut log_step = splat(mean.simd, f64::NEG_INFINITY);
        for &(from, Step(log)) in &self.0 {
            log_step = mean.simd_ge(from).select(splat(mean.simd, log), log_step);
        }
        log_totals(log_sd - log_step)
    }

    /// The change in each member's log density, beyond a normal's, when a mean moves to another zone.
    #[inline]
    pub fn log_change(&self, [old, new]: [f64; 2], log_sd: f64) -> f64 {
        self.step_at(old).log_total(log_sd) - self.step_at(new).log_total(log_sd)
    }
}

/// The log of the total, from ln(sd / h). By Poisson's summation formula the sum is 1 + 2 Σ q^(m²), with
/// q = exp(−2π² sd² / h²). From sd = h / 2, two terms are exact.
#[inline(always)]
fn log_totals<S: Simd>(log_ratio: Vector<S>) -> Vector<S> {
    let (is_rough, zero) = (log_ratio.simd_lt(SMOOTH_FROM), splat(log_ratio.simd, 0.0));
    if !is_rough.any_true() {
        return zero;
    }
    let shortfall = (-log_ratio - LN_2).max(0.0);
    let q = ((log_ratio.max(-LN_2) * 2.0).exp() * (-2.0 * PI * PI)).exp();
    let sum = ((q * q).fma(q * q, q) * 2.0).ln_1p();
    is_rough.select(shortfall.fma(STEEPNESS, 1.0).fma(shortfall, sum), zero)
}

impl Step {
    pub fn size(self) -> f64 {
        libm::exp(self.0)
    }

    /// The log of one component's total.
    #[inline]
    pub fn log_total(self, log_sd: f64) -> f64 {
        if log_sd - self.0 >= SMOOTH_FROM { 0.0 } else { self.rough_log_total(log_sd) }
    }

    fn rough_log_total(self, log_sd: f64) -> f64 {
        vectorised!(simd => log_totals(splat(simd, log_sd - self.0)).lanes().0[0])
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
        let sd = shape.sqrt().recip();
        slice::scalar(current, sd, |log| shape * log - rate * libm::exp(log) - penalty(log), rng)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_total_is_the_sum_over_the_lattice() {
        let lattice = Lattice::new(&[Zone { from: 1.0, step: 0.2 }, Zone { from: 5.0, step: 1.0 }]);
        for sd in [1e-9, 0.02, 0.05, 0.0797, 0.0799, 0.1, 0.2, 0.29, 0.3, 5.0] {
            let density =
                |m: i32| libm::exp(-0.5 * (0.2 * f64::from(m) / sd).powi(2)) / (sd * (2.0 * PI).sqrt());
            let exact = libm::log(0.2 * (-400..=400).map(density).sum::<f64>());
            let excess = lattice.step_at(1.0).log_total(libm::log(sd)) - exact;
            assert!(if sd < 0.1 { excess > 1.0 } else { excess.abs() < 1e-13 }, "{sd}");
            assert_eq!(lattice.step_at(0.9).log_total(libm::log(sd)), 0.0);
        }
    }
}
