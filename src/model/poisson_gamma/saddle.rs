//! The pieces of Loader's (2000) saddle-point form of a log density: its value at the peak, less a deviance.
//!
//! The usual form adds terms of size y ln y that cancel, and so has no digits left for counts near 2^53.

use crate::math::logs::LOG_ROOT_TAU;
use crate::math::vector::*;

/// Below this, four terms of the series for x − ln(1 + x) are good to 12 digits. Above it, a deviance
/// matters only for counts under about 1e7, which lose little to an error of 1e-14 in the logarithm.
const SERIES_BELOW: f64 = 1e-3;
/// From here Stirling's series is exact in doubles.
const STIRLING_FROM: f64 = 8.0;

/// x − ln(1 + x), given that logarithm to an absolute precision.
#[inline(always)]
pub(super) fn deviance<S: Simd>(x: Vector<S>, log: Vector<S>) -> Vector<S> {
    let series = x.fma(-0.2, 0.25).fma(x, -1.0 / 3.0).fma(x, 0.5) * (x * x);
    x.abs().simd_lt(SERIES_BELOW).select(series, x - log)
}

/// x ln x − x − ln Γ(x).
#[inline(always)]
pub(super) fn log_peak<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (log, inverse, is_small) = (x.ln(), splat(x.simd, 1.0) / x, x.simd_lt(STIRLING_FROM));
    let large = log.fma(0.5, -LOG_ROOT_TAU) - stirling_series(inverse) * inverse;
    if is_small.any_true() { is_small.select(x * (log - 1.0) - x.lgamma(), large) } else { large }
}
