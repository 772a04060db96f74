//! The search for modes by short runs.

/// The sweeps in a first run. Shorter runs try more starts, and rank them less well.
pub const SHORT_RUN: usize = 12;
/// The sweeps in a second run, for a candidate whose rank is in doubt.
pub const LONG_RUN: usize = 48;
/// The search ends after a streak of runs that find nothing better. The streak may cost this share of
/// the free budget,
pub const BUDGET_SHARE: f64 = 0.25;
/// but has at least this many runs, since a missed mode is a wrong answer,
pub const LEAST_PATIENCE: f64 = 8.0;
/// and at most this many in `d` coordinates, so that cheap fits stay quick. Few coordinates have few modes.
pub fn most_patience(d: usize) -> f64 {
    (3.0 * d as f64).clamp(LEAST_PATIENCE, 32.0)
}

/// The most runs from random starts, in lengths of that streak, for a search that keeps improving.
pub const MOST_STREAKS: usize = 6;
/// The most times that the target is asked for targeted starts. Each may cost a pass over the data.
pub const MOST_REQUESTS: usize = 3;
/// Long runs are tried on rival candidates only if a climb costs this many of them.
pub const LONG_RUNS_PER_CLIMB: f64 = 10.0;
/// Only so many of the best candidates get one. In many coordinates, noise makes nearly all look like rivals.
pub const MOST_RIVALS: usize = 3;

/// The gain in log density that counts as progress. Within one normal mode its sd is √(d / 2).
pub fn noise(d: usize) -> f64 {
    5.0 + 2.0 * (d as f64).sqrt()
}

/// The independent searches whose results every chain gets: four, which so many threads can share, or fewer
/// where a sweep takes a tenth of a millisecond.
pub fn parts(sweep_cost: f64) -> usize {
    (3e5 / sweep_cost).clamp(1.0, 4.0) as usize
}

/// The sweeps from a start that the data point to. Where they are costly, rows are many and few are needed.
pub fn good_start_run(sweep_cost: f64) -> usize {
    if parts(sweep_cost) > 1 { LONG_RUN } else { SHORT_RUN }
}

/// How far below the best a candidate's log mass may be by chance. Chains start at any such candidate, so that
/// they can disagree.
pub fn doubt(d: usize) -> f64 {
    3.0 + 0.3 * (d as f64).sqrt()
}

/// The multiple of its last rise that a run might yet gain, when that rise was over `sweeps` sweeps.
/// It is generous: a false rival costs a climb, but a dismissed one may be the main mode.
pub fn optimism(sweeps: usize) -> f64 {
    60.0 / (sweeps as f64).sqrt()
}
