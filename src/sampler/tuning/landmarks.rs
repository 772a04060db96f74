//! The values that are tried for a parameter. Ranges are (first, last, step).

/// The log of an unbounded parameter's size: 0.001 to 10⁹ by factors of two. Further out, rounding in
/// the density makes false peaks.
pub const LOG_SIZES: (f64, f64, f64) = (-7.0, 21.0, 0.7);
/// The log of a parameter's distance from its one bound: 10⁻⁶ to 10⁹.
pub const LOG_GAPS: (f64, f64, f64) = (-14.0, 21.0, 0.5);
/// The share of the way between two bounds,
pub const SHARES: (f64, f64, f64) = (0.02, 0.98, 0.02);
/// and its logit, for what lies close to either.
pub const LOGITS: (f64, f64, f64) = (-12.0, 12.0, 0.75);
/// The log of the distance from a mode, in its standard deviations: 3 to 3,000.
pub const LOG_REACHES: (f64, f64, f64) = (1.0, 8.0, 0.5);
/// Where points are costly, one value in this many is tried.
pub const COSTLY_THINNING: usize = 3;
/// Two parameters trade values if they share this many numbers, which is more than priors alone give.
pub const FEWEST_SHARED: usize = 4;
/// The most trades: every pair of six.
pub const MOST_TRADES: usize = 15;
