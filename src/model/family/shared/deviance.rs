//! Poisson log probabilities that keep their digits for huge counts (after Loader 2000).
//!
//! x ln m − m − ln x! is a small difference of terms near x ln x. With δ = ln(m / x) it is
//! −x (eᵟ − 1 − δ), plus the log probability at m = x.

use crate::data::Rows;
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::vector::*;

/// Counts up to this lose under 1e-10 each by the plain formula.
pub(crate) const LARGE_COUNT: f64 = 1e4;
/// Larger counts that add up to no more than this lose under 1e-4 together.
const LARGE_TOTAL: f64 = 1e10;
/// Below this δ, six terms of the series are exact in doubles. Above it, the subtraction loses under 1e-9 of the result.
const SERIES_LIMIT: f64 = 0.01;

/// Whether a column's counts need this care. Without rows they might.
pub(crate) fn is_needed(rows: Option<&Rows>, column: usize) -> bool {
    rows.is_none_or(|rows| {
        let counts = rows.columns.get(column).into_iter().flatten().zip(&rows.frequency);
        counts.filter(|(count, _)| **count > LARGE_COUNT).map(|(count, times)| count * times).sum::<f64>()
            > LARGE_TOTAL
    })
}

/// The log probability of a count whose mean is itself.
pub(crate) fn log_peak(count: f64) -> f64 {
    if count > LARGE_COUNT {
        -LOG_ROOT_TAU - 0.5 * libm::log(count) - 1.0 / (12.0 * count)
    } else {
        crate::math::poisson_offset(count, count) - count
    }
}

/// The log probability of a count less its [`log_peak`], given its mean m and δ, which is any number for a count of 0.
#[inline(always)]
pub(crate) fn log_fall<S: Simd>(count: Vector<S>, mean: Vector<S>, delta: Vector<S>) -> Vector<S> {
    let mut series = splat(count.simd, 1.0 / 5040.0);
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0] {
        series = series.fma(delta, 1.0 / factorial);
    }
    let is_near = delta.abs().simd_lt(SERIES_LIMIT) & count.simd_gt(0.0);
    is_near.select(-(series * delta * delta * count), count.fma(delta, count - mean))
}
