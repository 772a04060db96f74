//! Decides whether independence steps could pay, and if so climbs the modes that matter.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::allowance::{FREE_ALLOWANCE, TYPICAL_YIELD};
use super::learning::Learning;
use super::local::Local;
use super::schedule::Schedule;
use super::search::{Candidate, LOG_MASS_MARGIN};
use crate::diagnostics::ess_mean;
use crate::math::random::Rng;
use crate::sampler::path::{Path, Sweeper};
use crate::sampler::peak::{self, MOST_DIMENSIONS, on_one_hill};
use crate::sampler::proposal::{Part, Proposal};
use crate::sampler::target::{Target, Transition};

/// Climbs that are made whatever they cost, since a missed mode is a wrong answer.
const ASSURED_CLIMBS: usize = 6;
const MOST_MODES: usize = 12;
/// Nominal nanoseconds for one climb, beyond which a dozen are a wait that users notice.
const DEAR_CLIMB: f64 = 5e7;
/// Nominal nanoseconds per point below which a leap's own work costs more than many independence steps.
const LEAPS_FROM: f64 = 500.0;

#[derive(Serialize, Deserialize)]
pub(super) struct Survey {
    /// Worst first.
    candidates: Vec<Candidate>,
    /// The modes so far, with log masses as weights.
    modes: Vec<Part>,
    highest: f64,
    climbs: usize,
    allowance: f64,
    /// Sweeps per effective draw.
    gibbs_time: f64,
}

/// Whether leaps are accepted often enough to follow every sweep, as when a mixture has a spare component.
pub(super) fn leaps_pay(local: Local, point: &mut [f64], rng: &mut Rng) -> bool {
    if local.target.cost() < LEAPS_FROM {
        return false;
    }
    let (mut moves, mut idle) = (0, 0);
    for _ in 0..32 {
        local.sweep_once(point, rng);
        match local.split_merge(point, rng) {
            Transition::Idle => idle += 1,
            Transition::Stayed => {}
            Transition::Moved => moves += 1,
        }
        if moves == 2 || idle == 8 {
            break;
        }
    }
    moves == 2
}

/// Sweeps in doubling runs until the autocorrelation time shows, or `allowance` is spent.
fn pilot(local: Local, point: &mut [f64], allowance: f64, rng: &mut Rng) -> f64 {
    let (mut path, mut sweeps) = (Path::default(), 40);
    loop {
        path.sweep(&local, point, (sweeps, 1), rng);
        let series = |at: usize| (0..sweeps).map(|row| path.points.get(row, at)).collect::<Vec<_>>();
        let spread = (0..point.len()).step_by(point.len().div_ceil(MOST_DIMENSIONS));
        let ess = spread.filter_map(|at| ess_mean(&series(at), 1).ok()).fold(sweeps as f64, f64::min);
        if ess >= 15.0 || sweeps >= 1000 || 2.0 * sweeps as f64 * local.cost() > allowance {
            return sweeps as f64 / ess;
        }
        sweeps *= 2;
    }
}

impl Survey {
    /// Measures the local move from `point`, and gives a survey or else the final schedule.
    pub fn begin(
        local: Local,
        candidates: Vec<Candidate>,
        point: &mut [f64],
        rng: &mut Rng,
    ) -> ControlFlow<Schedule, Self> {
        let tuning_cost = peak::climb_cost(local.target) + 300.0 * local.target.cost();
        let feasible = point.len() <= MOST_DIMENSIONS;
        let allowance = if feasible { 0.3 * tuning_cost } else { 0.0 };
        let gibbs_time = pilot(local, point, allowance.max(0.1 * FREE_ALLOWANCE), rng);
        let saving = TYPICAL_YIELD * (gibbs_time * local.cost() - 1.5 * local.target.cost());
        // A spare component makes a mode of every place that it visits, and leaps cross between those.
        let left_to_leaps = local.leaping && tuning_cost > DEAR_CLIMB.max(0.25 * saving);
        let best = &candidates[0];
        let rival = |other: &Candidate| {
            other.might_rival(best.log_density) && !on_one_hill(local.target, &other.point, point)
        };
        if !feasible
            || left_to_leaps
            || (tuning_cost > saving.max(FREE_ALLOWANCE) && !candidates.iter().any(rival))
        {
            return ControlFlow::Break(Schedule::gibbs_only(local, gibbs_time));
        }
        ControlFlow::Continue(Self::new(candidates, (0.3 * FREE_ALLOWANCE).max(0.05 * saving), gibbs_time))
    }

    /// For a target without conditionals, whose slice sweeps are taken to mix fairly well.
    pub fn of_starts(candidates: Vec<Candidate>) -> Self {
        Self::new(candidates, FREE_ALLOWANCE, 3.0)
    }

    fn new(mut candidates: Vec<Candidate>, allowance: f64, gibbs_time: f64) -> Self {
        candidates.reverse();
        Self { candidates, modes: Vec::new(), highest: f64::NEG_INFINITY, climbs: 0, allowance, gibbs_time }
    }

    /// Looks at one candidate. After the last, returns a first proposal: a part on each mode.
    pub fn step(&mut self, target: &dyn Target) -> Option<Learning> {
        let Some(candidate) =
            self.candidates.pop().filter(|_| self.climbs < ASSURED_CLIMBS || self.allowance > 0.0)
        else {
            return Some(Learning::new(self.parts(), self.gibbs_time));
        };
        let known = || self.modes.iter().any(|mode| on_one_hill(target, &candidate.point, &mode.centre));
        if self.modes.is_empty() || (candidate.might_rival(self.highest) && !known()) {
            let peak = peak::climb(target, &candidate.point, &candidate.scales);
            self.climbs += 1;
            self.allowance -= peak.rounds as f64 * peak::round_cost(target);
            self.highest = self.highest.max(peak.log_density);
            let alone = Proposal::new(vec![Part { weight: 1.0, ..peak.shape.clone() }], 8);
            if self.modes.iter().all(|mode| alone.distance(0, &mode.centre) > 1.0) {
                self.modes.push(peak.shape);
            }
        }
        None
    }

    /// The modes that may hold mass, each with enough weight to be measured properly.
    fn parts(&mut self) -> Vec<Part> {
        self.modes.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let top = self.modes[0].weight;
        let kept = self
            .modes
            .iter()
            .enumerate()
            .take_while(|(rank, mode)| *rank == 0 || mode.weight > top - LOG_MASS_MARGIN);
        kept.take(MOST_MODES)
            .map(|(_, mode)| Part { weight: libm::exp(mode.weight - top).max(0.1), ..mode.clone() })
            .collect()
    }
}
