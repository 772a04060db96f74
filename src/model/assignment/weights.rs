//! Mixture weights: fixed ones, and free ones that share the rest under a Dirichlet prior.
//!
//! The coordinates are the logs of the free weights' ratios to the last of them.

use crate::math::logs::LOG_ZERO;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::{Error, Result};

/// Lets thirds be written 0.3333.
const SUM_TOLERANCE: f64 = 1e-3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Weight {
    Fixed(f64),
    /// With this concentration.
    Free(f64),
}

pub(super) struct Weights {
    pub each: Vec<Weight>,
    /// The free weights' places and concentrations.
    free: Vec<(usize, f64)>,
    /// The log of each fixed weight, and for a free one the log of what the free ones share.
    log_scales: Vec<f64>,
    log_constant: f64,
}

impl Weights {
    /// `key` is where a mistake in the fixed values would be.
    pub fn new(concentrations: &[f64], fixed: &[Option<f64>], key: &str) -> Result<Self> {
        let free: Vec<_> =
            concentrations.iter().copied().enumerate().filter(|(j, _)| fixed[*j].is_none()).collect();
        let taken: f64 = fixed.iter().flatten().sum();
        if if free.is_empty() { (taken - 1.0).abs() > SUM_TOLERANCE } else { taken >= 1.0 } {
            return Err(Error::input(format!("the fixed weights add up to {taken}"))
                .for_key(key)
                .with_help("they must add up to 1, or to less than 1 when some are free"));
        }
        let total = if free.is_empty() && (taken - 1.0).abs() > 1e-12 { taken } else { 1.0 };
        let weight = |(fixed, concentration): (&Option<f64>, &f64)| match fixed {
            Some(weight) => Weight::Fixed(weight / total),
            None if free.len() == 1 => Weight::Fixed(1.0 - taken),
            None => Weight::Free(*concentration),
        };
        let each: Vec<_> = fixed.iter().zip(concentrations).map(weight).collect();
        let free = if free.len() == 1 { Vec::new() } else { free };
        let log_scale = |weight: &Weight| match weight {
            Weight::Fixed(weight) => libm::log(*weight).max(LOG_ZERO),
            Weight::Free(_) => libm::log(1.0 - taken),
        };
        let alphas = free.iter().map(|(_, concentration)| *concentration);
        let log_constant = if free.is_empty() {
            0.0
        } else {
            libm::lgamma(alphas.clone().sum()) - alphas.map(libm::lgamma).sum::<f64>()
        };
        Ok(Self { log_scales: each.iter().map(log_scale).collect(), each, free, log_constant })
    }

    pub fn dimension(&self) -> usize {
        self.free.len().saturating_sub(1)
    }

    pub fn fixed(&self, index: usize) -> Option<f64> {
        if let Weight::Fixed(value) = self.each[index] { Some(value) } else { None }
    }

    /// Where a weight's log ratio is in a point. It has none if it is fixed or the last free one.
    pub fn coordinate(&self, index: usize) -> Option<usize> {
        self.free[..self.dimension()].iter().position(|(free, _)| *free == index)
    }

    /// Writes every log weight. Returns the log prior and the log Jacobian.
    #[inline(always)]
    pub fn expand<S: Simd>(
        &self,
        simd: S,
        ratios: &[Lanes],
        log_weights: &mut [Lanes],
    ) -> (Vector<S>, Vector<S>) {
        let zero = splat(simd, 0.0);
        for (log_weight, &log_scale) in log_weights.iter_mut().zip(&self.log_scales) {
            *log_weight = Lanes::splat(log_scale);
        }
        let mut top = zero;
        for ratio in ratios {
            top = top.max(ratio.load(simd));
        }
        // The largest term is 1. Counts in the billions make the others' last digits matter.
        let (mut leader, mut others) = (zero, zero);
        for ratio in ratios {
            others += (leader.min(ratio.load(simd)) - top).exp();
            leader = leader.max(ratio.load(simd));
        }
        let log_total = others.ln_1p();
        let (mut log_prior, mut log_jacobian) = (splat(simd, self.log_constant), zero);
        for (at, &(index, concentration)) in self.free.iter().enumerate() {
            let log_share = ratios.get(at).unwrap_or(&Lanes::ZERO).load(simd) - top - log_total;
            log_weights[index] = (log_weights[index].load(simd) + log_share).lanes();
            log_prior = log_share.fma(concentration - 1.0, log_prior);
            log_jacobian += log_share;
        }
        (log_prior, log_jacobian)
    }

    /// Draws the free weights from Dirichlet(concentration + members), as logs up to a constant.
    pub fn update(&self, members: impl Fn(usize) -> f64, log_weights: &mut [f64], rng: &mut Rng) {
        for &(index, concentration) in &self.free {
            log_weights[index] = random::log_gamma(concentration + members(index), rng);
        }
    }

    /// From coordinates to log weights, the free ones up to a constant.
    pub fn unpack(&self, ratios: &[f64], log_weights: &mut Vec<f64>) {
        log_weights.clone_from(&self.log_scales);
        for (at, &(index, _)) in self.free.iter().enumerate() {
            log_weights[index] = ratios.get(at).copied().unwrap_or(0.0);
        }
    }

    /// The reverse of [`Weights::unpack`].
    pub fn pack(&self, log_weights: &[f64], ratios: &mut [f64]) {
        for (ratio, &(index, _)) in ratios.iter_mut().zip(&self.free) {
            *ratio = log_weights[index] - log_weights[self.free[self.dimension()].0];
        }
    }
}
