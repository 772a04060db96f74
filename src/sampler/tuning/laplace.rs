//! Newton's method and the Laplace approximation. Lengths are in standard deviations along the present axes.

use std::ops::Range;

/// The most coordinates. A Hessian takes d² points, and past this costs more than its use saves.
pub const MOST_DIMENSIONS: usize = 64;
/// The most rounds, for a density with no mode to find.
pub const MOST_ROUNDS: usize = 60;
/// The rounds that a climb is taken to need, when its cost is foreseen.
pub const USUAL_ROUNDS: f64 = 8.0;
/// The step of the differences. It is long, so they measure the mode's bulk and not rounding.
pub const STEP: f64 = 0.5;
/// A log density beyond this counts as not finite, so that products of its differences cannot overflow.
pub const LARGEST_LOG_DENSITY: f64 = 1e100;
/// What the axes are divided by when a difference leaves the support.
pub const RETREAT: f64 = 8.0;
/// The least curvature that is believed, so that an axis grows at most fourfold in a round.
pub const LEAST_CURVATURE: f64 = 1.0 / 16.0;
/// The curvature of an axis 30 times too long. Beyond it, a round only shortens the axes.
pub const STEEP: f64 = 900.0;
/// The multiples of Newton's step that the line search tries: one pack, mostly of cautious ones.
pub const STRIDES: [f64; 8] = [0.004, 0.02, 0.08, 0.25, 0.55, 1.0, 1.7, 4.0];
/// A relative change above this is a change of labels, not the rounding of a round trip.
pub const ROUNDING: f64 = 1e-9;
/// A climb has arrived when the squared distance to the mode is below this,
pub const ARRIVED_DISTANCE: f64 = 0.05;
/// or a round gains less log density than this. Adaptation mends a rough centre, so both are loose.
pub const ARRIVED_GAIN: f64 = 0.005;
/// Curvatures that show the axes to be about one standard deviation long.
pub const SCALED: Range<f64> = 0.4..2.5;
/// The rounds after which badly scaled axes are accepted, since a flat direction never scales.
pub const MOST_SCALING_ROUNDS: usize = 12;
/// The dip in log density that counts as a valley. A smaller one takes curved ridges for separate modes.
pub const VALLEY_DEPTH: f64 = 0.5;
