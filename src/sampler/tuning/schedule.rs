//! The mix of moves after tuning.

/// Sweeps with a τ above this mix slowly.
pub const SLOW_TAU: f64 = 10.0;
/// The steps between draws cost at most this many times a draw's handling. Beyond it, thinning saves little.
pub const MOST_THINNING_COST: f64 = 12.0;
/// The sweeps' largest share of the time, which leaves some for the steps that cross valleys.
pub const MOST_SWEEP_SHARE: f64 = 0.95;
/// The fewest independence steps in a round. Thinning is no more than this, so every round gives a draw.
pub const FEWEST_STEPS: usize = 31;
/// A round's independence steps are halved until it has no more sweeps than this, to keep the moves mixed.
pub const USUAL_SWEEPS: f64 = 128.0;
/// The most sweeps in a round, which keeps its draws within the largest batch that the driver takes.
pub const MOST_SWEEPS: f64 = 400.0;
/// Sweeps come at least once in this many rounds, so that a stuck chain is soon freed.
pub const LONGEST_PERIOD: f64 = 8.0;
/// The least thinning of independence steps when sweeps mix better. It too bounds a round's draws.
pub const LEAST_WEAK_THINNING: usize = 4;
/// The most thinning of the weaker move, which then gives no draws at all.
pub const MOST_WEAK_THINNING: f64 = 1e6;

/// The draws in a round of sweeps alone: 0.1 ms of work, and between one pack and four.
pub fn draws_per_round(draw_cost: f64) -> usize {
    (1e5 / draw_cost).clamp(8.0, 32.0) as usize
}

/// The sweeps' least share of the time. It grows with the independence steps' τ, since a poor proposal
/// leaves more places where only a sweep frees the chain.
pub fn least_sweep_share(tau: f64) -> f64 {
    (0.03 * tau * tau).min(0.4)
}

/// The independence steps in a round. With the chain's state they fill whole packs. Cheap steps need
/// long batches to spread the overhead, and costly ones short batches, to stop promptly.
pub fn steps_per_round(step_cost: f64) -> usize {
    if step_cost < 1e3 {
        255
    } else if step_cost < 1e5 {
        63
    } else {
        FEWEST_STEPS
    }
}
