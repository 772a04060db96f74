//! Looks for modes with short Gibbs runs, from fresh starts and from changes to the best point so far.

use serde::{Deserialize, Serialize};

use super::FREE_ALLOWANCE;
use super::Local;
use crate::math::packed::flat;
use crate::math::random::Rng;
use crate::sampler::path::Path;

const SWEEPS: usize = 12;
/// The last sweeps of a run, which measure it.
const MEASURED: usize = 4;

/// Where a short run ended.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Candidate {
    pub point: Vec<f64>,
    pub log_density: f64,
    /// The log density that it might yet reach, going by how fast it was rising.
    pub potential: f64,
    /// The size of a sweep's move in each coordinate.
    pub scales: Vec<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Search {
    /// Best first.
    candidates: Vec<Candidate>,
    runs_since_progress: usize,
}

impl Search {
    /// One short run. Returns the candidates once many runs in a row have found nothing better.
    pub fn step(&mut self, local: Local, rng: &mut Rng) -> Option<Vec<Candidate>> {
        let mut point = match self.candidates.first() {
            Some(best) if self.candidates.len().is_multiple_of(2) => local.target.restart(&best.point, rng),
            _ => local.target.start(rng),
        };
        let mut path = Path::default();
        path.sweep(&local, &mut point, (SWEEPS, 1), rng);
        let mean =
            |end: usize| flat(&path.log_density)[end - MEASURED..end].iter().sum::<f64>() / MEASURED as f64;
        let (log_density, rise) = (mean(SWEEPS), mean(SWEEPS) - mean(SWEEPS - MEASURED));
        let scales = (0..point.len())
            .map(|at| path.mean_squared_move(at, SWEEPS - MEASURED).sqrt().max(1e-150))
            .collect();

        let noise = 5.0 + 2.0 * (point.len() as f64).sqrt();
        let progress = self.candidates.first().is_none_or(|best| log_density > best.log_density + noise);
        self.runs_since_progress = if progress { 0 } else { self.runs_since_progress + 1 };
        let place = self.candidates.partition_point(|other| other.log_density >= log_density);
        self.candidates.insert(
            place,
            Candidate { point, log_density, potential: log_density + 30.0 * rise.max(0.0), scales },
        );

        let patience = (0.25 * FREE_ALLOWANCE / (SWEEPS as f64 * local.cost())).clamp(14.0, 32.0) as usize;
        (self.runs_since_progress >= patience || self.candidates.len() >= 6 * patience)
            .then(|| std::mem::take(&mut self.candidates))
    }
}
