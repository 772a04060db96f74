//! The ratio of two densities' integrals, from their log ratio at draws.

use super::psis::{PARETO_LIMIT, Smoother};
use crate::diagnostics::ess_mean;
use crate::math::level::vectorised;
use crate::math::logs::log_sum_exp;
use crate::math::packed::{LANES, Lanes, flat, flat_mut};
use crate::math::vector::*;

/// An estimate of the ratio's log.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MassRatio {
    pub log: f64,
    pub se: f64,
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub(super) fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

/// The squared relative error of a mean of `size` effective values.
fn squared_error(values: &[f64], size: f64) -> f64 {
    variance(values) / mean(values).powi(2) / size
}

/// Sets `out` to 1 / (1 + exp(sign × (log weight − shift))).
fn logistic(log_weights: &[Lanes], sign: f64, shift: f64, out: &mut [Lanes]) {
    vectorised!(simd => for (out, log_weight) in out.iter_mut().zip(log_weights) {
        *out = (splat(simd, 1.0) / (((log_weight.load(simd) - shift) * sign).exp() + 1.0)).lanes();
    });
}

/// The effective size of terms that come chain after chain.
fn effective_size(terms: &[f64], chains: usize) -> Option<f64> {
    Some(ess_mean(terms, chains).ok()?.min(terms.len() as f64))
}

impl MassRatio {
    /// Its product with an independent estimate.
    pub fn and(self, other: Self) -> Self {
        Self { log: self.log + other.log, se: libm::hypot(self.se, other.se) }
    }

    /// By Meng and Wong's (1996) optimal bridge, given the log ratio at draws from the `upper` density and from the
    /// `lower`. Each comes from so many chains, or with none is independent. The error is Frühwirth-Schnatter's (2004), in which each side counts for its
    /// effective size.
    pub fn bridged(upper: &[f64], lower: &[f64], chains: [Option<usize>; 2]) -> Option<Self> {
        let packed = |values: &[f64]| {
            let mut packed = vec![Lanes::ZERO; values.len().div_ceil(LANES)];
            flat_mut(&mut packed)[..values.len()].copy_from_slice(values);
            packed
        };
        // With s = ln(ratio × lower draws / upper draws), the terms are 1 / (1 + w / eˢ) for the upper draws and
        // 1 / (1 + eˢ / w) for the lower. At the solution their sums are equal.
        let (logs, mut terms) = ([upper, lower].map(packed), [upper, lower].map(packed));
        let least_upper = upper.iter().copied().fold(f64::INFINITY, f64::min);
        let most_lower = lower.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let mut shift = least_upper.midpoint(most_lower);
        for _ in 0..200 {
            logistic(&logs[0], 1.0, shift, &mut terms[0]);
            logistic(&logs[1], -1.0, shift, &mut terms[1]);
            let sums = [&flat(&terms[1])[..lower.len()], &flat(&terms[0])[..upper.len()]]
                .map(|terms| terms.iter().sum::<f64>());
            // Each log sum has a slope of at most 1 in s, so half a step cannot overshoot.
            let step = 0.5 * libm::log(sums[0] / sums[1]);
            if step.abs() < 1e-9 || !step.is_finite() {
                break;
            }
            shift += step;
        }
        let error = |side: usize, count: usize| {
            let terms = &flat(&terms[side])[..count];
            let size =
                chains[side].map_or(count as f64, |chains| effective_size(terms, chains).unwrap_or(1.0));
            squared_error(terms, size).min(1.0)
        };
        let se = (error(0, upper.len()) + error(1, lower.len())).sqrt();
        // If the two sides do not overlap, the answer could be anywhere in the gap.
        let se = se.max(0.5 * (least_upper - most_lower));
        let log = shift - libm::log(lower.len() as f64 / upper.len() as f64);
        (log + se).is_finite().then_some(Self { log, se })
    }

    /// By the lowest of the chains' plain means of the ratio, at draws from the lower density. It may be far too low,
    /// but by Markov's inequality is seldom much too high, whatever any chain on the upper density has missed.
    pub fn at_least(lower: &[f64], chains: usize) -> Option<Self> {
        let of_chain = |chain: &[f64]| {
            // A chain that had yet to settle would break that inequality.
            let late = &chain[chain.len() / 2..];
            let log = log_sum_exp(late.iter().copied()) - libm::log(late.len() as f64);
            let ratios: Vec<f64> = late.iter().map(|log_ratio| libm::exp(log_ratio - log)).collect();
            log.is_finite().then(|| Self { log, se: squared_error(&ratios, ratios.len() as f64).sqrt() })
        };
        let each: Option<Vec<_>> = lower.chunks(lower.len() / chains).map(of_chain).collect();
        each?.into_iter().min_by(|a, b| a.log.total_cmp(&b.log))
    }

    /// By Pareto-smoothed importance sampling, given the log ratio at draws from the lower density alone. Also says
    /// whether the weights' tail is light enough to trust.
    pub fn weighted(lower: &[f64], chains: usize) -> (Self, bool) {
        let smoothed = Smoother::new(lower.len()).smooth(lower.iter().copied());
        let ratios: Vec<f64> =
            lower.iter().map(|log_ratio| libm::exp(log_ratio - smoothed.log_mean)).collect();
        let se = squared_error(&ratios, effective_size(&ratios, chains).unwrap_or(1.0)).sqrt();
        (Self { log: smoothed.log_mean, se }, smoothed.pareto_k < PARETO_LIMIT)
    }
}
