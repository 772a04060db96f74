//! Looks for modes with short Gibbs runs, from fresh starts and from changes to the best point so far.

use serde::{Deserialize, Serialize};

use super::allowance::FREE_ALLOWANCE;
use super::local::Local;
use crate::math::packed::flat;
use crate::math::random::Rng;
use crate::sampler::path::Path;
use crate::sampler::peak::{climb_cost, on_one_hill};
use crate::sampler::scout::scout;
use crate::sampler::target::Target;

/// Nominal nanoseconds per point, beyond which scouting costs more than the climb that it shortens.
const DEAR: f64 = 50_000.0;
const SHORT_RUN: usize = 12;
const LONG_RUN: usize = 48;
const MOST_ASKINGS: usize = 3;
/// Laplace's estimate of a skewed mode's mass is rough, so modes down to e⁻¹⁴ of the best are tried.
pub(super) const LOG_MASS_MARGIN: f64 = 14.0;

/// Where a run ended.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Candidate {
    pub point: Vec<f64>,
    pub log_density: f64,
    /// The log density that it might yet reach, going by how fast it was rising.
    pub potential: f64,
    /// The size of a sweep's move in each coordinate.
    pub scales: Vec<f64>,
    /// The length of the run.
    pub sweeps: usize,
}

impl Candidate {
    /// Runs from `point`, and measures the last third of the run.
    fn after(sweeps: usize, local: Local, mut point: Vec<f64>, rng: &mut Rng) -> Self {
        let (mut path, third) = (Path::default(), sweeps / 3);
        path.sweep(&local, &mut point, (sweeps, 1), rng);
        let mean = |end: usize| flat(&path.log_density)[end - third..end].iter().sum::<f64>() / third as f64;
        let (log_density, rise) = (mean(sweeps), mean(sweeps) - mean(sweeps - third));
        let scales = (0..point.len())
            .map(|at| path.mean_squared_move(at, sweeps - third).sqrt().max(1e-150))
            .collect();
        let potential = log_density + 60.0 / (third as f64).sqrt() * rise.max(0.0);
        Self { point, log_density, potential, scales, sweeps }
    }

    /// Whether it might be on a mode with real mass, beside one of this log density.
    pub fn might_rival(&self, log_density: f64) -> bool {
        self.potential > log_density - LOG_MASS_MARGIN - 2.0 * self.point.len() as f64
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Search {
    /// Best first.
    candidates: Vec<Candidate>,
    runs_since_progress: usize,
    /// The model's own starts that are still to try, once the random ones are done.
    targeted_starts: Vec<Vec<f64>>,
    /// The best log density each time that they were asked for.
    asked_at: Vec<f64>,
}

impl Search {
    /// One run. Returns the candidates once many in a row have found nothing better.
    pub fn step(&mut self, local: Local, rng: &mut Rng) -> Option<Vec<Candidate>> {
        let patience = (0.25 * FREE_ALLOWANCE / (SHORT_RUN as f64 * local.cost())).clamp(14.0, 32.0) as usize;
        let candidate = if self.runs_since_progress < patience && self.candidates.len() < 6 * patience {
            self.explore(local, rng)
        } else if let Some(start) = self.next_hideout(local) {
            // One that is still rising would otherwise rank too low to be climbed.
            let (found, best) =
                (Candidate::after(SHORT_RUN, local, start, rng), self.candidates[0].log_density);
            let is_rising = found.log_density < best && found.potential > best;
            if is_rising { Candidate::after(LONG_RUN, local, found.point, rng) } else { found }
        } else if let Some(unsettled) = self.unsettled(local) {
            Candidate::after(LONG_RUN, local, self.candidates.remove(unsettled).point, rng)
        } else {
            return Some(std::mem::take(&mut self.candidates));
        };
        let place = self.candidates.partition_point(|other| other.log_density >= candidate.log_density);
        self.candidates.insert(place, candidate);
        None
    }

    fn explore(&mut self, local: Local, rng: &mut Rng) -> Candidate {
        let point = match self.candidates.first() {
            Some(best) if self.candidates.len().is_multiple_of(2) => local.target.restart(&best.point, rng),
            _ => local.target.start(rng),
        };
        let noise = 5.0 + 2.0 * (point.len() as f64).sqrt();
        let found = Candidate::after(SHORT_RUN, local, point, rng);
        let progress =
            self.candidates.first().is_none_or(|best| found.log_density > best.log_density + noise);
        self.runs_since_progress = if progress { 0 } else { self.runs_since_progress + 1 };
        found
    }

    /// A better point shows the model more, so it is asked again after one is found.
    fn next_hideout(&mut self, local: Local) -> Option<Vec<f64>> {
        let best = &self.candidates[0];
        let is_new = self.asked_at.last().is_none_or(|&before| best.log_density > before);
        if self.targeted_starts.is_empty() && is_new && self.asked_at.len() < MOST_ASKINGS {
            self.asked_at.push(best.log_density);
            self.targeted_starts = local.target.targeted_starts(&best.point);
        }
        self.targeted_starts.pop()
    }

    /// A rival to the best candidate that a longer run may dismiss, where that costs far less than a climb.
    fn unsettled(&self, local: Local) -> Option<usize> {
        let best = &self.candidates[0];
        let is_rival = |other: &Candidate| {
            other.might_rival(best.log_density) && !on_one_hill(local.target, &other.point, &best.point)
        };
        let pays = climb_cost(local.target) > 10.0 * LONG_RUN as f64 * local.cost();
        self.candidates.iter().position(|other| pays && other.sweeps < LONG_RUN && is_rival(other))
    }
}

/// For a target without conditionals: dispersed starts to climb from, best first.
pub(super) fn candidates(target: &dyn Target, rng: &mut Rng) -> Vec<Candidate> {
    let scouting = 50.0 * target.dimension() as f64 * (target.cost() + 100.0);
    let count = if target.cost() > DEAR { 6 } else { (1e6 / scouting).clamp(3.0, 24.0) as usize };
    let candidate = |_| {
        let mut point = target.start(rng);
        let widths =
            if target.cost() > DEAR { vec![1.0; point.len()] } else { scout(target, &mut point, rng) };
        let (log_density, scales) =
            (target.log_density_at(&point), widths.iter().map(|width| width / 4.0).collect());
        Candidate { point, log_density, potential: f64::INFINITY, scales, sweeps: 0 }
    };
    let mut candidates: Vec<Candidate> = (0..count).map(candidate).collect();
    candidates.sort_by(|a, b| b.log_density.total_cmp(&a.log_density));
    candidates
}
