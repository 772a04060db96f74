//! Measures the model's moves, and decides whether a proposal for independence steps is worth fitting.

use super::local_move::LocalMove;
use super::modes::ModeFinder;
use super::schedule::Schedule;
use super::search::Candidate;
use crate::diagnostics::ess_mean;
use crate::math::random::Rng;
use crate::sampler::laplace;
use crate::sampler::path::{Path, Steps, Sweeper};
use crate::sampler::target::Transition;
use crate::sampler::tuning::cost::{FREE_BUDGET, TYPICAL_ESS};
use crate::sampler::tuning::laplace::MOST_DIMENSIONS;
use crate::sampler::tuning::pilot::*;
use crate::sampler::tuning::{modes, split_merge};

/// What the pilot run decided.
pub(super) enum Decision {
    FitProposal(ModeFinder),
    SweepsOnly(Schedule),
}

/// Whether split-merge moves succeed often enough to follow every sweep, as when a component is spare.
pub(super) fn split_merge_pays(local: LocalMove, point: &mut [f64], rng: &mut Rng) -> bool {
    if local.target.cost() < split_merge::LEAST_POINT_COST {
        return false;
    }
    let (mut moves, mut idle) = (0, 0);
    for _ in 0..split_merge::TRIALS {
        local.sweep_once(point, rng);
        match local.split_merge(point, rng) {
            Transition::Idle => idle += 1,
            Transition::Stayed => {}
            Transition::Moved => moves += 1,
        }
        if moves == split_merge::SUCCESSES || idle == split_merge::MOST_IDLE {
            break;
        }
    }
    moves == split_merge::SUCCESSES
}

/// The sweeps' autocorrelation time, from runs that double until it shows or the next would exceed `budget`.
fn measure_tau(local: LocalMove, point: &mut [f64], budget: f64, rng: &mut Rng) -> f64 {
    let (mut path, mut sweeps) = (Path::default(), FIRST_RUN);
    loop {
        path.sweep(&local, point, Steps::unthinned(sweeps), rng);
        let series = |at: usize| (0..sweeps).map(|row| path.points.get(row, at)).collect::<Vec<_>>();
        let watched = (0..point.len()).step_by(point.len().div_ceil(MOST_DIMENSIONS));
        let ess = watched.filter_map(|at| ess_mean(&series(at), 1).ok()).fold(sweeps as f64, f64::min);
        if ess >= ENOUGH_ESS || sweeps >= LONG_ENOUGH || 2.0 * sweeps as f64 * local.cost() > budget {
            return sweeps as f64 / ess;
        }
        sweeps *= 2;
    }
}

/// Makes the pilot run from `point`. The search's `candidates` come best first.
pub(super) fn run(
    local: LocalMove,
    candidates: Vec<Candidate>,
    point: &mut [f64],
    rng: &mut Rng,
) -> Decision {
    let fitting_cost = laplace::climb_cost(local.target) + FITTING_POINTS * local.target.cost();
    let feasible = point.len() <= MOST_DIMENSIONS;
    let budget = if feasible { SHARE_OF_FITTING * fitting_cost } else { 0.0 };
    let sweep_tau = measure_tau(local, point, budget.max(BUDGET_SHARE * FREE_BUDGET), rng);
    let saving = TYPICAL_ESS * (sweep_tau * local.cost() - EXPECTED_TAU * local.target.cost());
    // A spare component makes many small modes. Split-merge moves cross between them without a climb each.
    let left_to_split_merge =
        local.with_split_merge && fitting_cost > COSTLY_FITTING.max(SHARE_OF_SAVING * saving);
    let is_rival = |other: &Candidate| other.is_rival(local.target, candidates[0].log_density, point);
    if !feasible
        || left_to_split_merge
        || (fitting_cost > saving.max(FREE_BUDGET) && !candidates.iter().any(is_rival))
    {
        return Decision::SweepsOnly(Schedule::sweeps_only(local, sweep_tau));
    }
    let budget = (modes::BUDGET_SHARE * FREE_BUDGET).max(modes::SHARE_OF_SAVING * saving);
    Decision::FitProposal(ModeFinder::new(candidates, budget, sweep_tau))
}
