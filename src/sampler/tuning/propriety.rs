//! The check that a density is proper. A stricter value refuses more densities that are only very vague.

/// A slice width or a coordinate beyond this is taken to be unbounded, and a width below its inverse 0.
pub const UNBOUNDED: f64 = 1e60;
/// A slice narrower than this, relative to its coordinate, holds only a few floats.
pub const THINNEST: f64 = 8.0 * f64::EPSILON;
/// Standard deviations at which even a Cauchy density has fallen by e¹⁸.
pub const FAR: f64 = 1e4;
/// A log density that has fallen by less than this, so far out, is flat.
pub const LEAST_FALL: f64 = 3.0;
/// A coordinate is named in the error if it moves at least this share as far as the one that moves most.
pub const NAMED_SHARE: f64 = 0.01;
/// A normal's mode is about d / 2 above its typical points. One that is higher by this plus 2d may be
/// the neck of a funnel.
pub const FUNNEL_HEIGHT: f64 = 10.0;
/// The most rounds of following a funnel, which bounds the check's time.
pub const MOST_DESCENTS: usize = 400;
/// The rounds without a new highest point that show that a funnel has an end.
pub const PATIENCE: usize = 20;
