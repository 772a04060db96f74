//! The search for the modes of a target without conditionals.

use super::cost::FREE_BUDGET;

/// The cost of a point beyond which the search is a noticeable share of a fit, and so is cut down.
pub const COSTLY_POINT: f64 = 20_000.0;
/// The cost of making a point of a line, besides scoring it.
pub const POINT_HANDLING: f64 = 30.0;
/// The leads that are followed whatever they cost, after a scan through the heaviest mode.
pub const ASSURED_LEADS: usize = 4;
/// The most such scans, for a search that keeps finding a heavier mode.
pub const MOST_MAIN_SCANS: usize = 8;
/// The most leads that are kept. The lowest would never be reached.
pub const MOST_LEADS: usize = 128;
/// The most modes that count. Each adds to the cost of every independence step.
pub const MOST_MODES: usize = 64;
/// A point is tested for being on the slopes of this many modes, since each test scores a line.
pub const NEAREST_MODES: usize = 2;
/// Where that line is scored. The points crowd towards its ends, to see the valley around a narrow mode.
pub const VALLEY_FRACTIONS: [f64; 16] =
    [0.0, 0.002, 0.02, 0.08, 0.17, 0.28, 0.39, 0.5, 0.61, 0.72, 0.83, 0.92, 0.97, 0.99, 0.999, 1.0];
/// A line with this many peaks is suspected of hiding more.
pub const FEWEST_RUGGED_PEAKS: usize = 3;
/// A gap beside a turn is split only if its ends differ by more than this. Otherwise the turn is placed well.
pub const RESOLVED: f64 = 0.1;
/// The most modes that are fitted to runs. A few are enough for adaptation to start from.
pub const MOST_RUNS: usize = 4;
/// The degrees of freedom of a mode's shape. Heavy tails keep its importance weights bounded.
pub const DEGREES_OF_FREEDOM: u32 = 8;
/// The points that weigh a mode. Its mass is needed only to within a factor of ten or so.
pub const WEIGHING_POINTS: usize = 32;
/// Chains start in modes down to e⁻⁴ of the heaviest, or 2%. Lighter ones are reached by proposals alone.
pub const DEALT_MARGIN: f64 = 4.0;
/// A mode that one chain finds by itself has between these weights in its proposal, against all the others.
pub const OWN_WEIGHTS: (f64, f64) = (0.01, 4.0);
/// An approximation's mode is climbed from unless the target is this far below its best there. Only a target with
/// much data has an approximation, so a small error in a mode's place costs a great deal of log density.
pub const ROUGH_MARGIN: f64 = 200.0;

/// What the search may cost, besides its assured steps, if following one lead has this cost. With one
/// top it goes unnoticed. With several the answer hangs on it, and it may take about as long as the fit.
pub fn budget(is_rugged: bool, exploration_cost: f64) -> f64 {
    if is_rugged { (250.0 * FREE_BUDGET).max(12.0 * exploration_cost) } else { 2.0 * FREE_BUDGET }
}

/// The leads in a row, or the starts, that must find nothing new for the search to give them up.
pub fn patience(is_rugged: bool) -> usize {
    if is_rugged { 32 } else { 12 }
}

/// The far starts that a scan tests for a valley: a third of a millisecond's worth, within limits.
pub fn screened_starts(point_cost: f64) -> usize {
    (3e5 / (VALLEY_FRACTIONS.len() as f64 * (point_cost + POINT_HANDLING))).clamp(6.0, 128.0) as usize
}

/// The points at which a line stops being refined. A period's peaks are as many as the cycles in the data.
pub fn most_line_points(point_cost: f64) -> usize {
    (80.0 * FREE_BUDGET / point_cost).clamp(8192.0, 65536.0) as usize
}

/// The sweeps that a mode is fitted to, in whole packs: a few for each coordinate.
pub fn run_length(d: usize) -> usize {
    (16 + 2 * d).next_multiple_of(8)
}

/// The log importance weight, above a mode's log mass, of a point that the mode does not account for.
/// Within a fair fit the weights spread more as d grows.
pub fn unexplained(d: usize) -> f64 {
    2.0 + (d as f64).sqrt()
}

/// How far below a normal's top its points lie: d / 2, and four standard deviations of √(d / 2).
pub fn bulk_depth(d: usize) -> f64 {
    0.5 * d as f64 + 4.0 * (0.5 * d as f64).sqrt()
}
