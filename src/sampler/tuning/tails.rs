//! The check for long tails around the main mode.

/// Where each coordinate is tried, in standard deviations: further out than light tails propose.
pub const DISTANCES: [f64; 6] = [-8.0, -5.0, -3.0, 3.0, 5.0, 8.0];
/// Points this far below the mode in log density hold too little mass to matter.
pub const NEGLIGIBLE: f64 = 11.0;
/// The log importance weight, above the mode's, at which a chain would stick for several steps.
pub const STICKY: f64 = 1.5;
/// A tail this much higher than a normal's, in log density, is not one that a rough climb would explain.
pub const ABOVE_NORMAL: f64 = 0.5;
/// The most parts that are added. Each adds to the cost of every step.
pub const MOST_ADDED: usize = 6;
/// A new part's share of the weight. A tail holds little mass, so more would waste proposals.
pub const NEW_PART_SHARE: f64 = 0.04;
