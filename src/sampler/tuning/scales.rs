//! The first estimate of each coordinate's scale, by slice sweeps.

use std::ops::Range;

/// The most sweeps, for a target that never settles.
pub const MOST_SWEEPS: usize = 80;
/// A sweep is calm if it changes every width by a factor in this range,
pub const STEADY_RATIOS: Range<f64> = 0.2..5.0;
/// and raises the log density by less than this plus d, which a chain at equilibrium seldom does.
pub const CALM_RISE: f64 = 10.0;
/// The calm sweeps in a row that end the estimate. One may be luck.
pub const CALM_SWEEPS: usize = 3;
/// The points per coordinate that an estimate is taken to score.
pub const POINTS_PER_COORDINATE: f64 = 50.0;
