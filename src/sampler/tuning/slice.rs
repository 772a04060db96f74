//! Slice steps.

use std::ops::Range;

/// The most widths that an interval may span, which bounds a step's cost when the width is too small.
pub const MOST_WIDTHS: f64 = 32.0;
/// The share of its width at which an interval has collapsed. It is far below what rounding resolves.
pub const COLLAPSED: f64 = 1e-30;
/// The width to aim for, over a step's last interval. Too wide costs less than too narrow, since
/// shrinking is geometric and stepping out is linear.
pub const WIDTH_PER_INTERVAL: f64 = 1.5;
/// Ratios of the aim to the width that may be noise, and so are averaged over the steps.
pub const NOISY_RATIOS: Range<f64> = 0.05..20.0;
/// The share of any other log ratio that is corrected at once, to cross many orders of magnitude.
pub const FAST_GAIN: f64 = 0.7;
/// The smallest width or scale. Its square is still a float.
pub const NARROWEST: f64 = 1e-150;
/// The largest width, for the same reason.
pub const WIDEST: f64 = 1e150;
/// A good width in standard deviations: about the length of a typical slice of a normal, or a little more.
pub const WIDTH_IN_SDS: f64 = 4.0;
/// The points that a step with such a width is taken to score.
pub const POINTS_PER_STEP: f64 = 6.0;
