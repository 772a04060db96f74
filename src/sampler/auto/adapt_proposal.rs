//! Fits the independence proposal by adaptive importance sampling (after Cappé, Douc, Guillin, Marin and
//! Robert 2008).
//!
//! Each round draws from the proposal, runs sweeps from some of the draws to reach what it misses,
//! adds parts where the importance weights are highest, and refits to both sets of points.

use serde::{Deserialize, Serialize};

use super::local_move::LocalMove;
use super::schedule::{Efficiency, Schedule};
use super::tails;
use crate::math::level::vectorised;
use crate::math::linear::{Matrix, dot};
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::sampler::moves::independence::{Independence, autocorrelation_time};
use crate::sampler::path::{Path, Steps};
use crate::sampler::proposal::{Part, Proposal};
use crate::sampler::tuning::adaptation::*;
use crate::sampler::tuning::{cost, modes};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ProposalAdaptation {
    pub proposal: Proposal,
    /// The rounds that have drawn their proposals.
    pub rounds: usize,
    /// Nominal nanoseconds so far.
    spent: f64,
    /// The sweeps' autocorrelation time in the pilot run.
    sweep_tau: f64,
}

/// What a round's draws from the proposal showed.
pub(super) struct ImportanceSample {
    count: usize,
    /// The importance weights, of which the largest is 1 unless all are 0.
    weights: Vec<Lanes>,
    total_weight: f64,
    /// How well independence steps from this proposal would do.
    pub independence: Efficiency,
}

/// A round's short runs of sweeps.
pub(super) struct Runs {
    visited: Independence,
    /// The mean squared change that a sweep made in each coordinate.
    squared_moves: Vec<f64>,
    /// About how many independent points they are worth.
    ess: f64,
}

/// The proposals and the runs' points together.
pub(super) struct Pool {
    runs: Option<Runs>,
    /// They add up to 1.
    weights: Vec<Lanes>,
    /// About how many independent points they are worth.
    pub ess: f64,
    /// The sweeps' autocorrelation time.
    pub sweep_tau: f64,
}

impl ProposalAdaptation {
    pub fn new(modes: Vec<Part>, sweep_tau: f64) -> Self {
        Self { proposal: Proposal::new(modes, modes::DEGREES_OF_FREEDOM), rounds: 0, spent: 0.0, sweep_tau }
    }

    fn main_mode(&self) -> &Part {
        &self.proposal.parts()[0]
    }

    /// The Cholesky factor of the whole proposal's scale, about its main mode.
    pub fn root(&self) -> Matrix {
        let (parts, main) = (self.proposal.parts(), self.main_mode());
        let total: f64 = parts.iter().map(|part| part.weight).sum();
        let entry = |i: usize, j: usize| {
            let offset = |part: &Part, at: usize| part.centre[at] - main.centre[at];
            let moment =
                |part: &Part| dot(part.root.row(i), part.root.row(j)) + offset(part, i) * offset(part, j);
            parts.iter().map(|part| part.weight / total * moment(part)).sum()
        };
        Matrix::from_fn(main.centre.len(), entry).cholesky().unwrap_or_else(|| main.root.clone())
    }

    /// One round, with `scored` as scratch space. Returns the schedule when more rounds would not pay.
    pub fn step(
        &mut self,
        local: LocalMove,
        point: &mut [f64],
        scored: &mut Independence,
        rng: &mut Rng,
    ) -> Option<Schedule> {
        let aim = if local.target.cost() < COSTLY_POINT { CHEAP } else { COSTLY };
        let sample = self.draw(local, &aim, scored, rng);
        let runs = self.run_sweeps(local, point, &scored.batch.points, &sample, rng);
        let mut pool = self.pool(scored, &sample, Some(runs));
        let sweeps = Efficiency { tau: pool.sweep_tau, cost: local.cost() };
        if sample.independence.tau < aim.tau || self.should_give_up(local, &aim, sweeps, sample.independence)
        {
            let [sweeps, independence] = self.allowing_for_doubt(local, sweeps, &sample);
            return Some(Schedule::mixed(local, sweeps, independence, self.proposal.clone()));
        }
        self.refit(local, &aim, scored, &mut pool);
        None
    }

    /// Begins a round, and fills `scored` with its proposals.
    pub fn draw(
        &mut self,
        local: LocalMove,
        aim: &Aim,
        scored: &mut Independence,
        rng: &mut Rng,
    ) -> ImportanceSample {
        let (d, step_cost) = (local.target.dimension(), local.target.cost() + self.proposal.cost());
        if self.rounds == 0
            && let Some(covered) = tails::cover(
                local.target,
                &self.proposal,
                aim.degrees_of_freedom,
                local.conditionals.is_none(),
            )
        {
            self.proposal = covered;
        }
        let affordable = wanted_points(d, self.rounds).min(cost::FREE_BUDGET / step_cost) as usize;
        let count = affordable
            .max(aim.round_size * fewest_points(d))
            .max(POINTS_PER_PART * self.proposal.parts().len())
            .next_multiple_of(LANES);
        self.proposal.draw(count, &mut scored.batch, rng);
        scored.score(local.target, &self.proposal);
        self.rounds += 1;
        self.spent += count as f64 * cost::adaptation_point(step_cost, self.proposal.cost());
        ImportanceSample::of(scored, step_cost)
    }

    /// Appends the runs' points to the `scored` proposals, and weighs them all.
    pub fn pool(&self, scored: &mut Independence, sample: &ImportanceSample, runs: Option<Runs>) -> Pool {
        let (mut weights, mut ess, mut sweep_tau) = (sample.weights.clone(), sample.ess(), self.sweep_tau);
        normalise(&mut weights);
        if let Some(runs) = &runs {
            add_run_weights(&mut weights, sample, runs);
            scored.batch.points.extend(&runs.visited.batch.points);
            (ess, sweep_tau) = (ess + runs.ess, self.sweep_tau(runs, &scored.batch.points, flat(&weights)));
        }
        Pool { runs, weights, ess, sweep_tau }
    }

    /// Adds parts where the proposals' and the runs' weights are highest, and fits the proposal to the pool.
    pub fn refit(&mut self, local: LocalMove, aim: &Aim, scored: &mut Independence, pool: &mut Pool) {
        pool.runs.iter_mut().for_each(|runs| runs.visited.score(local.target, &self.proposal));
        add_flattened(scored, &mut pool.weights, aim.heats);
        for scored in [&*scored].into_iter().chain(pool.runs.as_ref().map(|runs| &runs.visited)) {
            let log_weights = flat(&scored.log_weights);
            let heaviest = (0..log_weights.len()).max_by(|&a, &b| log_weights[a].total_cmp(&log_weights[b]));
            self.add_part(scored.batch.points.row(heaviest.unwrap_or(0)).collect(), pool.ess);
        }
        for _ in 0..aim.em_steps {
            self.proposal = self.proposal.refit(&scored.batch.points, &pool.weights, aim.degrees_of_freedom);
        }
    }

    /// Sweeps from proposals resampled by weight, and last from the chain's `point`.
    pub fn run_sweeps(
        &self,
        local: LocalMove,
        point: &mut [f64],
        proposals: &Packed,
        sample: &ImportanceSample,
        rng: &mut Rng,
    ) -> Runs {
        // Either way, the runs' points fill whole packs.
        let affordable = SWEEP_SHARE * sample.count as f64 * sample.independence.cost / local.cost();
        let (runs, sweeps) = if affordable < RUNS as f64 {
            (FEWEST_RUNS, FEWEST_RUNS_LENGTH)
        } else {
            (RUNS, (affordable / RUNS as f64).clamp(SHORTEST_RUN, LONGEST_RUN) as usize)
        };
        let (mut path, mut visited) = (Path::default(), Independence::default());
        let mut squared_moves = vec![0.0; point.len()];
        visited.batch.points.reshape(0, point.len());
        for run in 1..=runs {
            let mut start: Vec<f64> =
                proposals.row(random::categorical(flat(&sample.weights), rng)).collect();
            let start = if run == runs || sample.total_weight == 0.0 { &mut *point } else { &mut start };
            if sample.independence.tau > POOR_TAU {
                local.split_merge(start, rng);
            }
            path.sweep(&local, start, Steps::unthinned(sweeps), rng);
            for row in 0..sweeps {
                visited.batch.points.push(&path.points.row(row).collect::<Vec<_>>());
            }
            for (at, sum) in squared_moves.iter_mut().enumerate() {
                *sum += path.mean_squared_move(at, 0) / runs as f64;
            }
        }
        Runs { visited, squared_moves, ess: (runs * sweeps) as f64 / self.sweep_tau.min(sweeps as f64) }
    }

    /// The slowest coordinate's τ under sweeps, and no less than the pilot run's. For an autoregression,
    /// τ = 4 variance / mean squared move − 1.
    fn sweep_tau(&self, runs: &Runs, points: &Packed, weights: &[f64]) -> f64 {
        let tau =
            |(at, squared_move): (usize, &f64)| 4.0 * variance(points, weights, at) / squared_move - 1.0;
        runs.squared_moves.iter().enumerate().map(tau).fold(self.sweep_tau, f64::max).min(LARGEST_TAU)
    }

    /// Whether the fit is hopeless, or has used up its rounds or its budget.
    pub fn should_give_up(
        &self,
        local: LocalMove,
        aim: &Aim,
        sweeps: Efficiency,
        independence: Efficiency,
    ) -> bool {
        let budget = cost::FREE_BUDGET.max(cost::TYPICAL_ESS * independence.effort().min(sweeps.effort()));
        (self.rounds >= HOPELESS_ROUNDS && independence.effort() > HOPELESS_RATIO * sweeps.effort())
            || (local.with_split_merge && independence.tau > HOPELESS_TAU)
            || self.rounds >= MOST_ROUNDS
            || (self.rounds >= ASSURED_ROUNDS && self.spent > aim.budgets * budget)
    }

    /// How well sweeps and independence steps do, allowing for what a poor proposal's sample cannot show.
    pub fn allowing_for_doubt(
        &self,
        local: LocalMove,
        mut sweeps: Efficiency,
        sample: &ImportanceSample,
    ) -> [Efficiency; 2] {
        let mut independence = sample.independence;
        if independence.tau > POOR_TAU {
            independence.tau *= tau_inflation(independence.tau, sample.count);
        }
        // With a spare component, both estimates favour independence steps. The importance weights say
        // nothing of modes that the proposal misses, and short runs seldom see a long split-merge move.
        if local.with_split_merge {
            sweeps.tau = self.sweep_tau;
            let ratio = if independence.tau > UNTRUSTED_TAU { UNTRUSTED_RATIO } else { SPARE_RATIO };
            independence.tau = independence.tau.max(ratio * sweeps.effort() / independence.cost);
        }
        [sweeps, independence]
    }

    /// Adds a part at a point, if `ess` effective points can fit another.
    pub fn add_part(&mut self, point: Vec<f64>, ess: f64) {
        let parts = self.proposal.parts().len();
        if self.rounds > 1 && parts < MOST_PARTS && ess > (parts * POINTS_PER_COORDINATE * point.len()) as f64
        {
            self.proposal = self.proposal.grown(point, NEW_PART_SHARE);
        }
    }
}

impl ImportanceSample {
    /// The sample of some scored proposals, of which each costs `step_cost`.
    pub fn of(scored: &Independence, step_cost: f64) -> Self {
        let weights = exponentiate(&scored.log_weights);
        let independence = Efficiency { tau: autocorrelation_time(flat(&weights)), cost: step_cost };
        Self {
            count: LANES * weights.len(),
            total_weight: flat(&weights).iter().sum(),
            weights,
            independence,
        }
    }

    fn ess(&self) -> f64 {
        self.count as f64 / self.independence.tau
    }
}

/// Appends the runs' weights to the proposals'. Each set counts for about its effective size.
fn add_run_weights(weights: &mut Vec<Lanes>, sample: &ImportanceSample, runs: &Runs) {
    let visited = runs.visited.batch.points.rows();
    let run_share = if sample.total_weight > 0.0 {
        (runs.ess / (runs.ess + sample.ess())).max(LEAST_RUN_SHARE)
    } else {
        1.0
    };
    flat_mut(weights).iter_mut().for_each(|weight| *weight *= 1.0 - run_share);
    weights.resize((sample.count + visited) / LANES, Lanes::splat(run_share / visited as f64));
}

/// Weights in proportion to exp(log weight).
fn exponentiate(log_weights: &[Lanes]) -> Vec<Lanes> {
    let top = flat(log_weights).iter().copied().fold(f64::MIN, f64::max);
    let mut weights = log_weights.to_vec();
    vectorised!(simd => for weight in &mut weights {
        *weight = (weight.load(simd) - top).exp().lanes();
    });
    weights
}

/// Caps weights at √n times their mean (Ionides 2008), and scales them to add up to 1.
fn normalise(weights: &mut [Lanes]) {
    let weights = flat_mut(weights);
    let cap = weights.iter().sum::<f64>() / (weights.len() as f64).sqrt();
    let total = weights.iter().map(|weight| weight.min(cap)).sum::<f64>().max(f64::MIN_POSITIVE);
    weights.iter_mut().for_each(|weight| *weight = weight.min(cap) / total);
}

/// Adds weights for flattened copies of the posterior, and leaves the flattest one's logs in
/// `scored`. A proposal fitted to these as well reaches into thin tails, where a chain would stick.
fn add_flattened(scored: &mut Independence, weights: &mut [Lanes], heats: &[f64]) {
    let mut power = 1.0;
    for &heat in heats {
        let lower = flattening_power(heat, scored.batch.points.width());
        for (log_weight, log_density) in
            flat_mut(&mut scored.log_weights).iter_mut().zip(flat(&scored.log_density))
        {
            *log_weight -= (power - lower) * log_density.max(f64::MIN);
        }
        power = lower;
        let mut flattened = exponentiate(&scored.log_weights);
        normalise(&mut flattened);
        for (weight, flattened) in flat_mut(weights).iter_mut().zip(flat(&flattened)) {
            *weight += flattened;
        }
    }
}

/// The variance of one coordinate, for weights that add up to 1.
fn variance(points: &Packed, weights: &[f64], at: usize) -> f64 {
    let mean: f64 = weights.iter().enumerate().map(|(row, weight)| weight * points.get(row, at)).sum();
    weights.iter().enumerate().map(|(row, weight)| weight * (points.get(row, at) - mean).powi(2)).sum()
}
