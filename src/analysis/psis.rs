//! Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017), as in R's `loo`.

use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, flat, flat_mut};
use crate::math::vector::*;

/// Above this Pareto k, an importance-sampling estimate is unreliable.
pub const PARETO_LIMIT: f64 = 0.7;
/// The fewest ratios that a tail can be fitted to.
const SHORTEST_TAIL: usize = 5;

/// Sums over importance ratios whose largest have been smoothed.
pub(super) struct Smoothed {
    /// The log of the mean smoothed ratio.
    pub log_mean: f64,
    /// The mean of smoothed ratio / raw ratio.
    pub mean_change: f64,
    /// The tail's shape; infinite if it could not be fitted.
    pub pareto_k: f64,
}

/// Smooths sets of ratios of one size.
pub(super) struct Smoother {
    /// −ln(1 − p) at the tail's plotting positions p.
    exponential_quantiles: Vec<f64>,
    ratios: Vec<Lanes>,
    tail: Vec<Lanes>,
}

/// The shape and scale of a generalised Pareto distribution, from sorted values: the posterior mean
/// of θ = −shape / scale over a grid (Zhang and Stephens 2009). The shape is then drawn toward ½.
fn fit_pareto(excesses: &[f64]) -> (f64, f64) {
    let n = excesses.len() as f64;
    let (size, quartile) = (30 + excesses.len().isqrt(), excesses[(excesses.len() + 2) / 4 - 1]);
    let mut grid = vec![Lanes::ZERO; size.div_ceil(LANES)];
    for (index, theta) in flat_mut(&mut grid).iter_mut().enumerate() {
        *theta = 1.0 / excesses[excesses.len() - 1]
            + (1.0 - (size as f64 / (index as f64 + 0.5)).sqrt()) / (3.0 * quartile);
    }
    let mut profile = grid.clone();
    vectorised!(simd => for profile in &mut profile {
        let theta = profile.load(simd);
        let shape = mean_log(theta, excesses);
        *profile = (((-theta / shape).ln() - shape - 1.0) * n).lanes();
    });
    let profile = &flat(&profile)[..size];
    let top = profile.iter().copied().fold(f64::MIN, f64::max);
    let (weighted, total) = profile.iter().zip(flat(&grid)).fold((0.0, 0.0), |sums, (log_weight, theta)| {
        let weight = libm::exp(log_weight - top);
        (sums.0 + weight * theta, sums.1 + weight)
    });
    let theta = weighted / total;
    let shape = vectorised!(simd => mean_log(splat(simd, theta), excesses).lanes().0[0]);
    ((shape * n + 5.0) / (n + 10.0), -shape / theta)
}

/// The mean of ln(1 − θx), with one logarithm for four terms.
#[inline(always)]
fn mean_log<S: Simd>(theta: Vector<S>, values: &[f64]) -> Vector<S> {
    let mut sum = splat(theta.simd, 0.0);
    for four in values.chunks(4) {
        let mut product = splat(theta.simd, 1.0);
        for &value in four {
            product *= theta.fma(-value, 1.0);
        }
        sum += product.ln();
    }
    sum / values.len() as f64
}

impl Smoother {
    pub fn new(count: usize) -> Self {
        let length = (0.2 * count as f64).min(3.0 * (count as f64).sqrt()).ceil();
        let quantile = |rank: usize| -libm::log1p(-(rank as f64 + 0.5) / length);
        Self {
            exponential_quantiles: (0..length as usize).map(quantile).collect(),
            ratios: vec![Lanes::ZERO; count.div_ceil(LANES)],
            tail: vec![Lanes::ZERO; (length as usize).div_ceil(LANES)],
        }
    }

    /// Replaces the largest ratios by the quantiles of a Pareto tail fitted to them.
    pub fn smooth(&mut self, log_ratios: impl Iterator<Item = f64>) -> Smoothed {
        let (mut count, mut top) = (0, f64::MIN);
        for (to, log_ratio) in flat_mut(&mut self.ratios).iter_mut().zip(log_ratios) {
            (*to, count, top) = (log_ratio, count + 1, top.max(log_ratio));
        }
        vectorised!(simd => for ratio in &mut self.ratios {
            *ratio = (ratio.load(simd) - top).exp().max(1e-300).lanes();
        });
        let (ratios, length) = (&mut flat_mut(&mut self.ratios)[..count], self.exponential_quantiles.len());
        let result = |total: f64, change: f64, pareto_k| Smoothed {
            log_mean: top + libm::log(total / count as f64),
            mean_change: change / count as f64,
            pareto_k,
        };
        if length < SHORTEST_TAIL {
            return result(ratios.iter().sum(), count as f64, f64::INFINITY);
        }
        // Positive floats sort as their bits do.
        let (body, &mut cutoff, raw) = ratios.select_nth_unstable_by_key(count - length - 1, |x| x.to_bits());
        raw.sort_unstable_by_key(|x| x.to_bits());
        let below = body.iter().sum::<f64>() + cutoff;
        let unsmoothed = |pareto_k| result(below + raw.iter().sum::<f64>(), count as f64, pareto_k);
        if cutoff > 1.0 - 1e-9 {
            // The ratios have reached a bound, so there is no tail.
            return unsmoothed(0.0);
        }
        flat_mut(&mut self.tail).iter_mut().zip(&*raw).for_each(|(excess, raw)| *excess = raw - cutoff);
        let (shape, scale) = fit_pareto(&flat(&self.tail)[..length]);
        if !(scale / shape).is_finite() {
            return unsmoothed(f64::INFINITY);
        }
        flat_mut(&mut self.tail)[..length].copy_from_slice(&self.exponential_quantiles);
        vectorised!(simd => for tail in &mut self.tail {
            *tail = ((tail.load(simd) * shape).exp() - 1.0).fma(scale / shape, cutoff).min(1.0).lanes();
        });
        let tail = &flat(&self.tail)[..length];
        let change: f64 = tail.iter().zip(&*raw).map(|(smoothed, raw)| smoothed / raw).sum();
        result(below + tail.iter().sum::<f64>(), (count - length) as f64 + change, shape)
    }
}
