//! Looks for modes with short Gibbs runs: from the model's own starts, from random ones, and from changes to the best point so far.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::local_move::LocalMove;
use crate::math::packed::flat;
use crate::math::random::Rng;
use crate::sampler::laplace::{climb_cost, on_one_hill};
use crate::sampler::path::{Path, Steps};
use crate::sampler::target::Target;
use crate::sampler::tuning::cost;
use crate::sampler::tuning::modes::{LOG_MASS_MARGIN, MARGIN_PER_COORDINATE};
use crate::sampler::tuning::search::*;
use crate::sampler::tuning::slice::NARROWEST;

/// Where a run ended.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Candidate {
    pub point: Vec<f64>,
    pub log_density: f64,
    /// The same with its mode's volume, which ranks the candidates.
    pub log_mass: f64,
    /// The log density that it might yet reach, going by how fast it was rising.
    pub potential: f64,
    /// The size of a sweep's move in each coordinate.
    pub scales: Vec<f64>,
    /// The length of the run.
    pub sweeps: usize,
}

impl Candidate {
    /// Runs from `point`, and measures the last third of the run.
    fn after(sweeps: usize, local: LocalMove, mut point: Vec<f64>, rng: &mut Rng) -> Self {
        let (mut path, third) = (Path::default(), sweeps / 3);
        path.sweep(&local, &mut point, Steps::unthinned(sweeps), rng);
        let mean = |end: usize| flat(&path.log_density)[end - third..end].iter().sum::<f64>() / third as f64;
        let (log_density, rise) = (mean(sweeps), mean(sweeps) - mean(sweeps - third));
        let scales = (0..point.len())
            .map(|at| path.mean_squared_move(at, sweeps - third).sqrt().max(NARROWEST))
            .collect();
        let potential = log_density + optimism(third) * rise.max(0.0);
        let log_volume = |row: usize| {
            local
                .conditionals
                .map_or(0.0, |model| model.log_volume(&path.points.row(row).collect::<Vec<_>>()))
        };
        let log_mass = log_density + (sweeps - third..sweeps).map(log_volume).sum::<f64>() / third as f64;
        Self { point, log_density, log_mass, potential, scales, sweeps }
    }

    /// Whether its mode might hold real mass, beside a mode of this log density.
    pub fn might_have_mass(&self, log_density: f64) -> bool {
        self.potential > log_density - LOG_MASS_MARGIN - MARGIN_PER_COORDINATE * self.point.len() as f64
    }

    /// Whether it might have mass, and is on another mode than `point`.
    pub fn is_rival(&self, target: &dyn Target, log_density: f64, point: &[f64]) -> bool {
        self.might_have_mass(log_density) && !on_one_hill(target, &self.point, point)
    }
}

/// One part of the search.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Search {
    /// The next of the model's own starts that falls to this part.
    next_good_start: usize,
    /// Best first.
    candidates: Vec<Candidate>,
    runs_since_progress: usize,
    /// The target's starts that are still to try, once the random ones are done.
    targeted_starts: Vec<Vec<f64>>,
    /// The best log density each time that they were asked for.
    asked_at: Vec<f64>,
}

impl Search {
    pub fn parts(local: LocalMove) -> impl Iterator<Item = Self> + use<> {
        (0..parts(local.cost())).map(|next_good_start| Self { next_good_start, ..Self::default() })
    }

    /// Every part's candidates, best first, and a chain's start: any of those that may be the best.
    pub fn finish(parts: Vec<Self>, rng: &mut Rng) -> (Vec<Candidate>, Vec<f64>) {
        let mut candidates: Vec<_> = parts.into_iter().flat_map(|part| part.candidates).collect();
        candidates.sort_by(|a, b| b.log_mass.total_cmp(&a.log_mass));
        let least = candidates[0].log_mass - doubt(candidates[0].point.len());
        let tied = candidates.iter().take_while(|candidate| candidate.log_mass >= least).count().max(1);
        let start = candidates[rng.random_range(0..tied)].point.clone();
        (candidates, start)
    }

    /// One run. Says whether the search is over, as many in a row have found nothing better.
    pub fn step(&mut self, local: LocalMove, rng: &mut Rng) -> bool {
        let affordable = BUDGET_SHARE * cost::FREE_BUDGET / (SHORT_RUN as f64 * local.cost());
        let patience = affordable.clamp(LEAST_PATIENCE, most_patience(local.target.dimension())) as usize;
        let good_starts = local.conditionals.map_or(&[][..], |model| model.good_starts());
        let candidate = if let Some(start) = good_starts.get(self.next_good_start) {
            self.next_good_start += parts(local.cost());
            Candidate::after(good_start_run(local.cost()), local, start.clone(), rng)
        } else if self.runs_since_progress < patience && self.candidates.len() < MOST_STREAKS * patience {
            self.explore(local, rng)
        } else if let Some(start) = self.next_targeted_start(local) {
            // A run that is still rising goes on for longer, or it would rank too low to be climbed.
            let (found, best) =
                (Candidate::after(SHORT_RUN, local, start, rng), self.candidates[0].log_density);
            let is_rising = found.log_density < best && found.potential > best;
            if is_rising { Candidate::after(LONG_RUN, local, found.point, rng) } else { found }
        } else if let Some(doubtful_rival) = self.doubtful_rival(local) {
            Candidate::after(LONG_RUN, local, self.candidates.remove(doubtful_rival).point, rng)
        } else {
            return true;
        };
        let place = self.candidates.partition_point(|other| other.log_mass >= candidate.log_mass);
        self.candidates.insert(place, candidate);
        false
    }

    /// A short run from a fresh start, or every other time from a change to the best point.
    fn explore(&mut self, local: LocalMove, rng: &mut Rng) -> Candidate {
        let point = match self.candidates.first() {
            Some(best) if self.candidates.len().is_multiple_of(2) => local.target.restart(&best.point, rng),
            _ => local.target.start(rng),
        };
        let noise = noise(point.len());
        let found = Candidate::after(SHORT_RUN, local, point, rng);
        let progress = self.candidates.first().is_none_or(|best| found.log_mass > best.log_mass + noise);
        self.runs_since_progress = if progress { 0 } else { self.runs_since_progress + 1 };
        found
    }

    /// Targeted starts depend on the best point, so the target is asked again when that has improved.
    fn next_targeted_start(&mut self, local: LocalMove) -> Option<Vec<f64>> {
        let best = &self.candidates[0];
        let is_new = self.asked_at.last().is_none_or(|&before| best.log_density > before);
        if self.targeted_starts.is_empty() && is_new && self.asked_at.len() < MOST_REQUESTS {
            self.asked_at.push(best.log_density);
            self.targeted_starts = local.target.targeted_starts(&best.point);
        }
        self.targeted_starts.pop()
    }

    /// The best candidate or a rival to it, if that has had only a short run. A long run may carry it to the best
    /// one's mode or show that it is negligible, which is worth trying where a climb costs far more.
    fn doubtful_rival(&self, local: LocalMove) -> Option<usize> {
        let best = &self.candidates[0];
        let is_rival = |other: &Candidate| {
            std::ptr::eq(other, best) || other.is_rival(local.target, best.log_density, &best.point)
        };
        let pays = climb_cost(local.target) > LONG_RUNS_PER_CLIMB * LONG_RUN as f64 * local.cost();
        self.candidates
            .iter()
            .take(MOST_RIVALS)
            .position(|other| pays && other.sweeps < LONG_RUN && is_rival(other))
    }
}
