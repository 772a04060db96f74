//! The search for walls and false peaks beside a chain.

/// Changes in a point, in units of its last digit, that cannot matter to a density that doubles can hold,
pub const NUDGES: [f64; 8] = [-21.0, -8.0, -3.0, 0.0, 1.0, 5.0, 13.0, 34.0];
/// and the jump in log density between two of them that shows rounding at work.
pub const NOISE: f64 = 1.0;
/// A chain is tested again when it rises this far above its last test. A false peak that holds it is higher.
pub const SUSPECT_RISE: f64 = 10.0;
/// That level sinks by this much a round, since one test may miss. Tests then cost about 1% of the points.
pub const SINKING: f64 = 0.5;
/// Where each coordinate is tried, in slice widths. The widths may be rough, so these span a wide range.
pub const REACHES: [f64; 3] = [0.3, 1.5, 12.0];
/// A wall whose top is this far below the chain in log density cuts off too little to matter.
pub const NEGLIGIBLE: f64 = 8.0;
/// The halvings that place a wall: enough that nothing else changes across it, and few enough that
/// the points on either side are not rounded onto it.
pub const BISECTIONS: usize = 24;
