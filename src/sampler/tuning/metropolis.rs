//! Adaptive Metropolis-Hastings on a block.

/// The length of adaptation in first windows: five windows that double, 1 + 2 + 4 + 8 + 16.
pub const WINDOW_UNITS: usize = 31;
/// The states, per coordinate, that the present proposal counts for when a window ends. They keep the
/// new covariance positive definite.
pub const PRIOR_STATES: f64 = 3.0;
/// The degrees of freedom of an adapted independence proposal. Heavy tails keep a chain from sticking,
/// and waste proposals.
pub const DEGREES_OF_FREEDOM: f64 = 5.0;

/// The steps in the first window. A covariance has about d² entries to learn; the cap bounds the wait.
pub fn first_window(d: usize) -> usize {
    (30 + 10 * d + d * d).min(3000)
}

/// The best step for a normal target, in its standard deviations (Gelman, Roberts and Gilks 1996).
pub fn best_stretch(d: usize) -> f64 {
    2.38 / (d as f64).sqrt()
}

/// The acceptance rate of that step: 0.44 for one coordinate, falling to 0.234 for many.
pub fn best_acceptance(d: usize) -> f64 {
    0.234 + 0.206 / d as f64
}

/// The Robbins-Monro change in the log step, after `count` steps of a window. The power must be between
/// ½ and 1 for the step to settle, and the offset damps the first changes.
pub fn log_stretch_change(excess_acceptance: f64, count: f64) -> f64 {
    excess_acceptance * 2.0 / libm::pow(count + 10.0, 0.7)
}
