//! The frozen mix of moves: how many of each make a round, and which states become draws.

use serde::{Deserialize, Serialize};

use super::local::Local;
use crate::sampler::proposal::Proposal;

/// Steps per effective draw beyond which the proposal has plainly not caught the posterior's shape.
pub(super) const UNEVEN: f64 = 3.0;

/// What was measured of a move.
#[derive(Clone, Copy)]
pub(super) struct Move {
    /// Steps per effective draw.
    pub time: f64,
    /// Nominal nanoseconds per step.
    pub cost: f64,
}

impl Move {
    /// Nominal nanoseconds per effective draw.
    pub fn effort(self) -> f64 {
        self.time * self.cost
    }

    /// The steps per draw that give effective draws soonest. Ranking and storing a draw has a cost
    /// too, so a cheap move does better to take several steps for each.
    fn thinning(self, local: Local) -> usize {
        let handling = 25.0 * (local.target.parameters().len() + 2) as f64;
        let correlation = ((self.time - 1.0) / (self.time + 1.0)).max(0.0);
        let effort = |steps: usize| {
            let left = libm::pow(correlation, steps as f64);
            (steps as f64 * self.cost + handling) * (1.0 + left) / (1.0 - left)
        };
        let most = (12.0 * handling / self.cost).clamp(1.0, 31.0) as usize;
        (1..=most).min_by(|&a, &b| effort(a).total_cmp(&effort(b))).unwrap_or(1)
    }
}

/// Steps come as (how many, how many per draw).
#[derive(Serialize, Deserialize)]
pub(super) struct Schedule {
    sweeps: (usize, usize),
    /// The sweeps come in one round of this many.
    period: usize,
    /// Leaps per round, and how much of one is due.
    leap_rate: f64,
    leaps_due: f64,
    round: usize,
    pub jumps: Option<(Proposal, (usize, usize))>,
}

/// Leaps get a real share of a round's cost when the other moves struggle, and a token one otherwise.
fn leap_rate(local: Local, round_cost: f64, struggling: bool) -> f64 {
    (if struggling { 0.25 } else { 0.015 }) * round_cost / local.leap_cost()
}

impl Schedule {
    pub fn gibbs_only(local: Local, time: f64) -> Self {
        let thin = Move { time, cost: local.cost() }.thinning(local);
        let draws = (1e5 / (thin as f64 * local.cost())).clamp(8.0, 32.0) as usize;
        let leap_rate = leap_rate(local, (draws * thin) as f64 * local.cost(), time > 10.0);
        Self { sweeps: (draws * thin, thin), period: 1, leap_rate, leaps_due: 0.0, round: 0, jumps: None }
    }

    /// Shares the time by each move's efficiency. Neither vanishes: Gibbs frees the chain from places
    /// that the proposal neglects, the more so the less even its weights, and only jumps cross valleys.
    pub fn mixed(local: Local, gibbs: Move, jumps: Move, proposal: Proposal) -> Self {
        let fair = jumps.effort() / (jumps.effort() + gibbs.effort());
        let share = fair.max((0.03 * jumps.time * jumps.time).min(0.4)).min(0.95);
        let sweeps_per_jump = share / (1.0 - share) * jumps.cost / gibbs.cost;
        // With the chain's own state, a batch fills whole packs.
        let mut steps = if jumps.cost < 1e3 {
            255
        } else if jumps.cost < 1e5 {
            63
        } else {
            31
        };
        while steps > 31 && steps as f64 * sweeps_per_jump > 128.0 {
            steps /= 2;
        }
        let per_round = (steps as f64 * sweeps_per_jump).min(400.0);
        let sweeps = per_round.round().max(1.0) as usize;
        // The weaker move gives a draw only as often as it makes the same progress.
        let matching = |thin: usize, leader: Move, other: Move| {
            (thin as f64 * other.time / leader.time).ceil().min(1e6) as usize
        };
        let (sweep_thin, jump_thin) = if fair > 0.5 {
            let thin = gibbs.thinning(local).min(sweeps);
            (thin, matching(thin, gibbs, jumps).max(4))
        } else {
            let thin = jumps.thinning(local);
            (matching(thin, jumps, gibbs), thin)
        };
        let period = if fair > 0.5 { 1 } else { (1.0 / per_round).clamp(1.0, 8.0) as usize };
        let leap_rate = leap_rate(
            local,
            steps as f64 * jumps.cost + per_round * gibbs.cost,
            jumps.time > UNEVEN && gibbs.time > 10.0,
        );
        Self {
            sweeps: (sweeps, sweep_thin),
            period,
            leap_rate,
            leaps_due: 0.0,
            round: 0,
            jumps: Some((proposal, (steps, jump_thin))),
        }
    }

    /// Starts a round: gives its number of leaps, and its sweeps if it has any.
    pub fn next_round(&mut self) -> (usize, Option<(usize, usize)>) {
        self.round = (self.round + 1) % self.period;
        self.leaps_due = self.leaps_due.fract() + self.leap_rate;
        (self.leaps_due as usize, (self.round == 0).then_some(self.sweeps))
    }
}
