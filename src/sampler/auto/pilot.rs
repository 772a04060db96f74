//! Measures the model's moves, and decides whether a proposal for independence steps is worth fitting.

use super::local_move::{Choices, LocalMove};
use super::modes::ModeFinder;
use super::schedule::Schedule;
use super::search::Candidate;
use crate::diagnostics::ess_mean;
use crate::math::random::Rng;
use crate::sampler::path::{Path, Steps, Sweeper};
use crate::sampler::target::Transition;
use crate::sampler::tuning::cost::{FREE_BUDGET, TYPICAL_ESS};
use crate::sampler::tuning::laplace::MOST_DIMENSIONS;
use crate::sampler::tuning::pilot::*;
use crate::sampler::tuning::{modes, split_merge};
use crate::sampler::{coarse, laplace};

/// What the pilot run decided.
pub(super) enum Decision {
    FitProposal(ModeFinder),
    SweepsOnly(Schedule),
}

/// What a move does between sweeps. It often jumps if a component is spare, and is often idle if none overlaps another.
fn try_out(
    local: LocalMove,
    point: &mut [f64],
    rng: &mut Rng,
    attempt: impl Fn(&mut [f64], &mut Rng) -> Transition,
) -> Transition {
    let (mut moves, mut idle) = (0, 0);
    for _ in 0..split_merge::TRIALS {
        local.sweep_once(point, rng);
        match attempt(point, rng) {
            Transition::Idle => idle += 1,
            Transition::Stayed | Transition::Slid => {}
            Transition::Moved => moves += 1,
        }
        if moves == split_merge::SUCCESSES {
            return Transition::Moved;
        } else if idle == split_merge::MOST_IDLE {
            return Transition::Idle;
        }
    }
    Transition::Stayed
}

/// Whether the coarse approximation's error varies too much about `point`, or hides mass elsewhere.
pub(super) fn is_coarse_far_off(local: LocalMove, point: &mut [f64], rng: &mut Rng) -> bool {
    let Some(model) = local.coarse.and(local.conditionals) else { return false };
    let moves = LocalMove { with_split_merge: true, ..local.on_coarse() };
    let run = |_| {
        (0..COARSE_CHECKS).for_each(|_| _ = moves.sweep_once(point, rng));
        point.to_vec()
    };
    let errors = coarse::errors(model, &(0..COARSE_CHECKS).map(run).collect::<Vec<_>>()).unwrap_or_default();
    !errors.iter().all(|a| errors.iter().all(|b| a - b <= LARGEST_COARSE_ERROR))
        || coarse::hides_mass(model, point, rng)
}

/// The sweeps' autocorrelation time, from runs that double until it shows or the next would exceed `budget`.
fn measure_tau(local: LocalMove, point: &mut [f64], budget: f64, rng: &mut Rng) -> f64 {
    let (mut path, mut sweeps) = (Path::default(), FIRST_RUN);
    loop {
        path.sweep(&local, point, Steps::unthinned(sweeps), rng);
        let series = |at: usize| (0..sweeps).map(|row| path.points.get(row, at)).collect::<Vec<_>>();
        let watched = (0..point.len()).step_by(point.len().div_ceil(MOST_DIMENSIONS));
        let mut each: Vec<f64> = watched.filter_map(|at| ess_mean(&series(at), 1).ok()).collect();
        each.sort_by(f64::total_cmp);
        let ess = each.get(each.len() / UNLUCKY_ONE_IN).map_or(sweeps as f64, |ess| ess.min(sweeps as f64));
        if ess >= ENOUGH_ESS || sweeps >= LONG_ENOUGH || 2.0 * sweeps as f64 * local.cost() > budget {
            return sweeps as f64 / ess;
        }
        sweeps *= 2;
    }
}

/// Makes the pilot run from `point`, and makes the `choices` of moves. The search's `candidates` come best first.
pub(super) fn run(
    exact: LocalMove,
    choices: &mut Choices,
    candidates: Vec<Candidate>,
    point: &mut [f64],
    rng: &mut Rng,
) -> Decision {
    let plain = exact.on_coarse();
    let fitting_cost = laplace::climb_cost(plain.target) + FITTING_POINTS * plain.target.cost();
    let feasible = point.len() <= MOST_DIMENSIONS;
    let budget =
        (if feasible { SHARE_OF_FITTING * fitting_cost } else { 0.0 }).max(BUDGET_SHARE * FREE_BUDGET);

    let regrouped = try_out(plain, point, rng, |point, rng| plain.regroup(point, rng));
    let (rows_move, regroups) = (regrouped != Transition::Idle, regrouped == Transition::Moved);
    let splits = !regroups
        && try_out(plain, point, rng, |point, rng| plain.split_merge(point, rng)) == Transition::Moved;
    // A spare component makes many small modes, which these moves cross without a climb each.
    let is_rough = (splits || regroups) && point.len() > MOST_SPARE_COORDINATES;
    // Among many coordinates and few rows, no proposal fits well enough to pay.
    let is_left_to_regrouping = if is_rough {
        plain.regrouping_cost().is_some()
    } else {
        rows_move && point.len() > MOST_COORDINATES_BESIDE_REGROUPING
    };
    if is_left_to_regrouping {
        choices.regrouping =
            Some(if is_rough { split_merge::SPARE_REGROUPING_STEPS } else { split_merge::REGROUPING_STEPS });
    } else {
        choices.with_split_merge =
            (splits || regroups) && (is_rough || exact.target.cost() >= split_merge::LEAST_POINT_COST);
    }
    let (exact, local) = (exact.choosing(*choices), exact.choosing(*choices).on_coarse());
    let sweep_tau = measure_tau(local, point, budget, rng);

    let saving = TYPICAL_ESS * (sweep_tau * exact.cost() - EXPECTED_TAU * exact.target.cost());
    let is_rival = |other: &Candidate| other.is_rival(local.target, candidates[0].log_density, point);
    if !feasible
        || is_rough
        || is_left_to_regrouping
        || (fitting_cost > saving.max(FREE_BUDGET) && !candidates.iter().any(is_rival))
    {
        return Decision::SweepsOnly(Schedule::sweeps_only(local, sweep_tau));
    }
    let budget = (modes::BUDGET_SHARE * FREE_BUDGET).max(modes::SHARE_OF_SAVING * saving);
    Decision::FitProposal(ModeFinder::new(candidates, budget, sweep_tau))
}
