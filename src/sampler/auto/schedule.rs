//! The mix of moves after tuning: how many of each make a round, and which states become draws.
//!
//! Each move leaves the target invariant, so a fixed cycle of them does too (Tierney 1994).

use serde::{Deserialize, Serialize};

use super::local_move::LocalMove;
use crate::sampler::path::Steps;
use crate::sampler::proposal::Proposal;
use crate::sampler::tuning::adaptation::POOR_TAU;
use crate::sampler::tuning::schedule::*;
use crate::sampler::tuning::{cost, split_merge};

/// How well a move mixes, and at what cost.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Efficiency {
    /// The autocorrelation time: steps per effective draw.
    pub tau: f64,
    /// Nominal nanoseconds per step.
    pub cost: f64,
}

impl Efficiency {
    /// Nominal nanoseconds per effective draw.
    pub fn effort(self) -> f64 {
        self.tau * self.cost
    }

    /// The steps per draw that give effective draws soonest, if the chain is an autoregression. Ranking and
    /// storing a draw has a cost too, so a cheap move does better to take several steps for each.
    fn thinning(self, local: LocalMove) -> usize {
        let handling = cost::draw_handling(local.target.parameters().len());
        let correlation = ((self.tau - 1.0) / (self.tau + 1.0)).max(0.0);
        let effort = |steps: usize| {
            let left = libm::pow(correlation, steps as f64);
            (steps as f64 * self.cost + handling) * (1.0 + left) / (1.0 - left)
        };
        let most = (MOST_THINNING_COST * handling / self.cost).clamp(1.0, FEWEST_STEPS as f64) as usize;
        (1..=most).min_by(|&a, &b| effort(a).total_cmp(&effort(b))).unwrap_or(1)
    }

    /// The steps that make as much progress as `steps` steps of `other`.
    fn steps_to_match(self, steps: usize, other: Self) -> usize {
        (steps as f64 * self.tau / other.tau).ceil().min(MOST_WEAK_THINNING) as usize
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Schedule {
    sweeps: Steps,
    sweep_tau: f64,
    /// The sweeps come in one round of this many.
    period: usize,
    /// Split-merge moves and regroupings per round, besides any that follow sweeps.
    split_merge_rate: f64,
    /// The moves due in this round, with the fraction that is carried to the next.
    split_merges_due: f64,
    round: usize,
    independence: Option<IndependenceSteps>,
}

/// The independence steps that end every round.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct IndependenceSteps {
    pub proposal: Proposal,
    pub steps: Steps,
    tau: f64,
}

/// One round's moves, in order.
pub(super) struct Round<'a> {
    pub split_merges: usize,
    pub sweeps: Option<Steps>,
    pub independence: Option<&'a IndependenceSteps>,
}

fn split_merge_rate(local: LocalMove, round_cost: f64, mixes_slowly: bool) -> f64 {
    let is_left_out = !local.with_split_merge && local.regrouping.is_none();
    let share = if mixes_slowly && is_left_out { split_merge::LARGE_SHARE } else { split_merge::SMALL_SHARE };
    share * round_cost / (local.split_merge_cost() + local.regrouping_cost().unwrap_or(0.0))
}

impl Schedule {
    /// A schedule without independence steps, for sweeps with this autocorrelation time.
    pub fn sweeps_only(local: LocalMove, tau: f64) -> Self {
        let thin = Efficiency { tau, cost: local.cost() }.thinning(local);
        let count = draws_per_round(thin as f64 * local.cost()) * thin;
        Self {
            sweeps: Steps { count, thin },
            sweep_tau: tau,
            period: 1,
            split_merge_rate: split_merge_rate(local, count as f64 * local.cost(), tau > SLOW_TAU),
            split_merges_due: 0.0,
            round: 0,
            independence: None,
        }
    }

    /// Shares the time between the moves by their efficiency. Both always get some: sweeps free the chain
    /// from places that the proposal neglects, and independence steps cross valleys.
    pub fn mixed(local: LocalMove, sweep: Efficiency, independence: Efficiency, proposal: Proposal) -> Self {
        let fair_share = independence.effort() / (independence.effort() + sweep.effort());
        let share = fair_share.max(least_sweep_share(independence.tau)).min(MOST_SWEEP_SHARE);
        let sweeps_per_step = share / (1.0 - share) * independence.cost / sweep.cost;
        let mut steps = steps_per_round(independence.cost);
        while steps > FEWEST_STEPS && steps as f64 * sweeps_per_step > USUAL_SWEEPS {
            steps /= 2;
        }
        let sweeps_per_round = (steps as f64 * sweeps_per_step).min(MOST_SWEEPS);
        let sweeps = sweeps_per_round.round().max(1.0) as usize;
        // The weaker move gives a draw only as often as it makes the same progress.
        let sweeps_lead = fair_share > 0.5;
        let (sweep_thin, step_thin) = if sweeps_lead {
            let thin = sweep.thinning(local).min(sweeps);
            (thin, independence.steps_to_match(thin, sweep).max(LEAST_WEAK_THINNING))
        } else {
            let thin = independence.thinning(local);
            (sweep.steps_to_match(thin, independence), thin)
        };
        let round_cost = steps as f64 * independence.cost + sweeps_per_round * sweep.cost;
        let mixes_slowly = independence.tau > POOR_TAU && sweep.tau > SLOW_TAU;
        Self {
            sweeps: Steps { count: sweeps, thin: sweep_thin },
            sweep_tau: sweep.tau,
            period: if sweeps_lead {
                1
            } else {
                (1.0 / sweeps_per_round).clamp(1.0, LONGEST_PERIOD) as usize
            },
            split_merge_rate: split_merge_rate(local, round_cost, mixes_slowly),
            split_merges_due: 0.0,
            round: 0,
            independence: Some(IndependenceSteps {
                proposal,
                steps: Steps { count: steps, thin: step_thin },
                tau: independence.tau,
            }),
        }
    }

    /// The τ of its better move.
    pub fn tau(&self) -> f64 {
        self.independence.as_ref().map_or(self.sweep_tau, |steps| steps.tau.min(self.sweep_tau))
    }

    /// The schedule for other moves that mix as these do.
    pub fn at_costs_of(&self, local: LocalMove) -> Self {
        let Some(IndependenceSteps { proposal, tau, .. }) = self.independence.clone() else {
            return Self::sweeps_only(local, self.sweep_tau);
        };
        let independence = Efficiency { tau, cost: local.target.cost() + proposal.cost() };
        Self::mixed(local, Efficiency { tau: self.sweep_tau, cost: local.cost() }, independence, proposal)
    }

    pub fn next_round(&mut self) -> Round<'_> {
        self.round = (self.round + 1) % self.period;
        self.split_merges_due = self.split_merges_due.fract() + self.split_merge_rate;
        Round {
            split_merges: self.split_merges_due as usize,
            sweeps: (self.round == 0).then_some(self.sweeps),
            independence: self.independence.as_ref(),
        }
    }
}
