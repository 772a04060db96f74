//! The model's split-merge and birth-death move.

/// The proposals in one move. With the chain's state they fill one pack.
pub const STEPS: usize = 7;
/// The cost of a move, besides that of its steps.
pub const OVERHEAD: f64 = 300.0;
/// The cost of a point below which the move never follows every sweep, because its overhead would buy
/// many independence steps.
pub const LEAST_POINT_COST: f64 = 300.0;
/// Otherwise it is tried up to this many times,
pub const TRIALS: usize = 48;
/// and follows every sweep if this many succeed. One success may only be the end of warm-up.
pub const SUCCESSES: usize = 2;
/// The trials end early once the move has found nothing to try this many times.
pub const MOST_IDLE: usize = 8;
/// Its share of a round's cost when the other moves mix slowly.
pub const LARGE_SHARE: f64 = 0.25;
/// Its share otherwise: a small price for the chance of reaching a missed mode.
pub const SMALL_SHARE: f64 = 0.015;
/// A series of these moves costs about so many sweeps. A sweep hardly moves a spare component among many rows.
pub const SWEEPS_PER_SERIES: f64 = 5.0;
/// It has at most so many, by when the spare components have forgotten where they were.
pub const LONGEST_SERIES: f64 = 24.0;
/// The steps of a regrouping on each side of its scans,
pub const REGROUPING_STEPS: usize = 1;
/// and the same when a component is spare. Those steps then do nearly all of the mixing.
pub const SPARE_REGROUPING_STEPS: usize = 3;
