//! The normal score of every rank and half rank.

use std::f64::consts::{SQRT_2, TAU};

use statrs::function::erf::erfc_inv;

use crate::math::level::vectorised;

/// A Taylor series serves probabilities within 1 part in this many of its centre: an error below 1e-13.
const REACH: usize = 64;

/// Blom's scores: rank r of n becomes the normal quantile of (r - 3/8) / (n + 1/4).
pub(super) struct NormalScores {
    /// The scores up to the median, at index 2r - 1. The rest follow by symmetry.
    lower: Vec<f64>,
}

impl NormalScores {
    pub fn new(size: usize) -> Self {
        let step = 0.5 / (size as f64 + 0.25);
        let mut lower = vec![0.0; size + 1];
        let mut start = 0;
        while start < size {
            let end = size.min(start + 2 * (start / REACH) + 1);
            let centre = (start + end - 1) as f64 / 2.0;
            expand_quantile((centre + 0.25) * step, step, &mut lower[start..end]);
            start = end;
        }
        Self { lower }
    }

    /// The score shared by `tied` equal values that have `below` values under them.
    #[inline(always)]
    pub fn get(&self, below: usize, tied: usize) -> f64 {
        let index = 2 * below + tied;
        match self.lower.get(index) {
            Some(&score) => score,
            None => -self.lower[2 * (self.lower.len() - 1) - index],
        }
    }
}

/// Fills `out` with the normal quantiles of probabilities `step` apart and centred on `probability`.
fn expand_quantile(probability: f64, step: f64, out: &mut [f64]) {
    let z = -SQRT_2 * erfc_inv(2.0 * probability);
    let square = z * z;
    // In powers of u = (change in probability) / (normal density at z).
    let coefficients = [
        z,
        1.0,
        z / 2.0,
        (1.0 + 2.0 * square) / 6.0,
        z * (7.0 + 6.0 * square) / 24.0,
        (7.0 + square * (46.0 + 24.0 * square)) / 120.0,
        z * (127.0 + square * (326.0 + 120.0 * square)) / 720.0,
    ];
    let u_step = step * TAU.sqrt() * libm::exp(square / 2.0);
    let centre = (out.len() - 1) as f64 / 2.0;
    vectorised!(_ => {
        let (coefficients, u_step, centre) = (coefficients, u_step, centre);
        for (index, out) in out.iter_mut().enumerate() {
            let u = (f64::from(index as i32) - centre) * u_step;
            *out = coefficients.iter().rfold(0.0, |sum, coefficient| sum * u + coefficient);
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_matches_the_quantile_function_at_every_half_rank() {
        for size in [2, 16, 4_000, 300_000] {
            let scores = NormalScores::new(size);
            for index in 1..=size {
                let rank = (index + 1) as f64 / 2.0;
                let exact = -SQRT_2 * erfc_inv(2.0 * (rank - 0.375) / (size as f64 + 0.25));
                assert!((scores.get(0, index) - exact).abs() < 1e-13, "rank {rank} of {size}");
                assert!((scores.get(0, 2 * size - index) + exact).abs() < 1e-13, "rank {rank} from the top");
            }
        }
    }
}
