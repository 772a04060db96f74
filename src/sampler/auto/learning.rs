//! Shapes the proposal by adaptive importance sampling.
//!
//! Each round draws from the proposal, runs Gibbs from some of the draws to reach what it misses,
//! adds parts where the weights are highest, and refits to both sets of points.

use serde::{Deserialize, Serialize};

use super::allowance::{FREE_ALLOWANCE, TYPICAL_YIELD};
use super::local::Local;
use super::schedule::{Move, Schedule, UNEVEN};
use super::tails;
use crate::math::level::vectorised;
use crate::math::linear::{Matrix, dot};
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::sampler::independence::{Independence, autocorrelation_time};
use crate::sampler::path::Path;
use crate::sampler::proposal::{Part, Proposal};

/// How boldly to fit the proposal.
struct Style {
    /// Steps per effective draw at which fitting stops.
    good_enough: f64,
    freedom: u32,
    /// How far each flattened copy of the posterior is heated.
    heats: &'static [f64],
}

/// When steps cost less than handling a draw, wasted proposals hardly matter and sticking does.
const CHEAP: Style = Style { good_enough: 1.35, freedom: 6, heats: &[1.0, 3.0] };
/// Otherwise every proposal counts, and a few hundred points improve little on a fair fit.
const DEAR: Style = Style { good_enough: 2.1, freedom: 10, heats: &[0.3] };
/// The degrees of freedom of the first proposal, for modes that may well be normal.
const LIGHT_TAILS: u32 = 32;
const MOST_PARTS: usize = 16;
const MOST_ROUNDS: usize = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct Learning {
    proposal: Proposal,
    rounds: usize,
    spent: f64,
    /// Sweeps per effective draw.
    gibbs_time: f64,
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

/// Scales weights to add up to 1, with none above √n times the mean (Ionides 2008).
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
    for heat in heats {
        let lower = 1.0 / (1.0 + heat * (3.0 / scored.batch.points.width().max(3) as f64).sqrt());
        for (log_weight, log_density) in
            flat_mut(&mut scored.log_weights).iter_mut().zip(flat(&scored.log_density))
        {
            *log_weight -= (power - lower) * log_density.max(f64::MIN);
        }
        power = lower;
        let mut flattened = exponentiate(&scored.log_weights);
        normalise(&mut flattened);
        flat_mut(weights)
            .iter_mut()
            .zip(flat(&flattened))
            .for_each(|(weight, flattened)| *weight += flattened);
    }
}

/// The variance of one coordinate, for weights that add up to 1.
fn variance(points: &Packed, weights: &[f64], at: usize) -> f64 {
    let mean: f64 = weights.iter().enumerate().map(|(row, weight)| weight * points.get(row, at)).sum();
    weights.iter().enumerate().map(|(row, weight)| weight * (points.get(row, at) - mean).powi(2)).sum()
}

impl Learning {
    pub fn new(modes: Vec<Part>, gibbs_time: f64) -> Self {
        Self { proposal: Proposal::new(modes, LIGHT_TAILS), rounds: 0, spent: 0.0, gibbs_time }
    }

    pub fn main_mode(&self) -> &Part {
        &self.proposal.parts()[0]
    }

    /// The Cholesky factor of the whole proposal's scale.
    pub fn root(&self) -> Matrix {
        let (parts, main) = (self.proposal.parts(), self.main_mode());
        let total: f64 = parts.iter().map(|part| part.weight).sum();
        let entry = |i: usize, j: usize| {
            let offset = |part: &Part, at: usize| part.centre[at] - main.centre[at];
            let own =
                |part: &Part| dot(part.root.row(i), part.root.row(j)) + offset(part, i) * offset(part, j);
            parts.iter().map(|part| part.weight / total * own(part)).sum()
        };
        Matrix::from_fn(main.centre.len(), entry).cholesky().unwrap_or_else(|| main.root.clone())
    }

    /// One round. Returns the schedule when more would not pay.
    pub fn step(
        &mut self,
        local: Local,
        point: &mut [f64],
        scored: &mut Independence,
        rng: &mut Rng,
    ) -> Option<Schedule> {
        let step_cost = local.target.cost() + self.proposal.cost();
        let style = if local.target.cost() < 1000.0 { CHEAP } else { DEAR };
        if let Some(covered) =
            (self.rounds == 0).then(|| tails::cover(local.target, &self.proposal, style.freedom)).flatten()
        {
            self.proposal = covered;
        }
        let wanted = (256 + 32 * point.len()) as f64 * libm::exp2(self.rounds.min(8) as f64 / 4.0);
        let count = (wanted.min(FREE_ALLOWANCE / step_cost) as usize)
            .max(96 + 16 * point.len())
            .next_multiple_of(LANES);
        self.proposal.draw(count, &mut scored.batch, rng);
        scored.score(local.target, &self.proposal);
        let mut weights = exponentiate(&scored.log_weights);
        let jumps = Move { time: autocorrelation_time(flat(&weights)), cost: step_cost };
        let total: f64 = flat(&weights).iter().sum();

        if jumps.time < style.good_enough && local.conditionals.is_none() {
            let gibbs = Move { time: self.gibbs_time, cost: local.cost() };
            return Some(Schedule::mixed(local, gibbs, jumps, self.proposal.clone()));
        }

        // The chain's own run comes last, after those from resampled proposals. Together they fill whole packs.
        let affordable = 0.3 * count as f64 * step_cost / local.cost();
        let (runs, sweeps) =
            if affordable < 8.0 { (2, 4) } else { (8, (affordable / 8.0).clamp(2.0, 64.0) as usize) };
        let (mut path, mut moves, mut visited) =
            (Path::default(), vec![0.0; point.len()], Independence::default());
        visited.batch.points.reshape(0, point.len());
        for run in 1..=runs {
            let mut start: Vec<f64> =
                scored.batch.points.row(random::categorical(flat(&weights), rng)).collect();
            let start = if run == runs || total == 0.0 { &mut *point } else { &mut start };
            if jumps.time > UNEVEN {
                local.split_merge(start, rng);
            }
            path.sweep(&local, start, (sweeps, 1), rng);
            for row in 0..sweeps {
                visited.batch.points.push(&path.points.row(row).collect::<Vec<_>>());
            }
            moves
                .iter_mut()
                .enumerate()
                .for_each(|(at, sum)| *sum += path.mean_squared_move(at, 0) / runs as f64);
        }

        // Each set counts for about its effective size.
        normalise(&mut weights);
        let gibbs_size = (runs * sweeps) as f64 / self.gibbs_time.min(sweeps as f64);
        let gibbs_share =
            if total > 0.0 { (gibbs_size / (gibbs_size + count as f64 / jumps.time)).max(0.05) } else { 1.0 };
        flat_mut(&mut weights).iter_mut().for_each(|weight| *weight *= 1.0 - gibbs_share);
        weights.resize((count + runs * sweeps) / LANES, Lanes::splat(gibbs_share / (runs * sweeps) as f64));
        let points = &mut scored.batch.points;
        points.extend(&visited.batch.points);

        // For an autoregression, τ = 4 variance / mean squared move − 1.
        let times = moves
            .iter()
            .enumerate()
            .map(|(at, moved)| 4.0 * variance(points, flat(&weights), at) / moved - 1.0);
        let gibbs = Move { time: times.fold(self.gibbs_time, f64::max).min(1e9), cost: local.cost() };

        self.rounds += 1;
        self.spent += count as f64 * (1.3 * step_cost + 4.0 * self.proposal.cost() + 20.0);
        let allowance = FREE_ALLOWANCE.max(TYPICAL_YIELD * jumps.effort().min(gibbs.effort()));
        let hopeless = (self.rounds >= 4 && jumps.effort() > 10.0 * gibbs.effort())
            || (local.leaping && jumps.time > 10.0 * UNEVEN);
        let finished = self.rounds >= MOST_ROUNDS || (self.rounds >= 3 && self.spent > allowance);
        if jumps.time < style.good_enough || hopeless || finished {
            // A sample with few effective points understates how long the chain will stick.
            let doubt = if jumps.time > UNEVEN { 1.0 + 40.0 * jumps.time / count as f64 } else { 1.0 };
            let (mut gibbs, mut jumps) = (gibbs, Move { time: doubt * jumps.time, ..jumps });
            // Weights cannot show the places of a spare component that the proposal misses, nor short
            // runs the rare, long moves of leaps. Jumps then keep a tenth of the time, to cross between modes.
            if local.leaping && jumps.time > 2.0 * UNEVEN {
                gibbs.time = self.gibbs_time;
                jumps.time = jumps.time.max(9.0 * gibbs.effort() / jumps.cost);
            }
            return Some(Schedule::mixed(local, gibbs, jumps, self.proposal.clone()));
        }

        visited.score(local.target, &self.proposal);
        add_flattened(scored, &mut weights, style.heats);
        let support = count as f64 / jumps.time + gibbs_size;
        for set in [&*scored, &visited] {
            let rows = set.log_weights.len() * LANES;
            let heaviest = (0..rows)
                .max_by(|&a, &b| flat(&set.log_weights)[a].total_cmp(&flat(&set.log_weights)[b]))
                .unwrap_or(0);
            let parts = self.proposal.parts().len();
            if self.rounds > 1 && parts < MOST_PARTS && support > (parts * 4 * point.len()) as f64 {
                self.proposal = self.proposal.grown(set.batch.points.row(heaviest).collect(), 0.1);
            }
        }
        for _ in 0..2 {
            self.proposal = self.proposal.refit(&scored.batch.points, &weights, style.freedom);
        }
        None
    }
}
