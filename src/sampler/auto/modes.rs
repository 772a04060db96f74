//! Climbs from the search's candidates to their modes, and puts a part of the first proposal on each.

use serde::{Deserialize, Serialize};

use super::adapt_proposal::ProposalAdaptation;
use super::search::Candidate;
use crate::sampler::laplace::{self, on_one_hill};
use crate::sampler::proposal::{Part, Proposal};
use crate::sampler::target::Target;
use crate::sampler::tuning::modes::*;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ModeFinder {
    /// Worst first.
    candidates: Vec<Candidate>,
    /// The modes so far, with log masses as weights.
    modes: Vec<Part>,
    /// The log density at the highest of them.
    highest: f64,
    climbs: usize,
    /// The nominal nanoseconds that are left for climbs.
    budget: f64,
    /// The sweeps' autocorrelation time, for the next stage.
    sweep_tau: f64,
}

impl ModeFinder {
    /// The candidates come best first.
    pub fn new(mut candidates: Vec<Candidate>, budget: f64, sweep_tau: f64) -> Self {
        candidates.reverse();
        Self { candidates, modes: Vec::new(), highest: f64::NEG_INFINITY, climbs: 0, budget, sweep_tau }
    }

    /// Looks at one candidate. After the last, returns the next stage.
    pub fn step(&mut self, target: &dyn Target) -> Option<ProposalAdaptation> {
        let Some(candidate) = self
            .candidates
            .pop()
            .filter(|_| self.climbs < assured_climbs(laplace::climb_cost(target)) || self.budget > 0.0)
        else {
            return Some(ProposalAdaptation::new(self.parts(), self.sweep_tau));
        };
        let known = || self.modes.iter().any(|mode| on_one_hill(target, &candidate.point, &mode.centre));
        if self.modes.is_empty() || (candidate.might_have_mass(self.highest) && !known()) {
            let found = laplace::climb(target, &candidate.point, &candidate.scales);
            self.climbs += 1;
            self.budget -= found.rounds as f64 * laplace::round_cost(target);
            self.highest = self.highest.max(found.log_density);
            let alone = Proposal::new(vec![Part { weight: 1.0, ..found.shape.clone() }], DEGREES_OF_FREEDOM);
            if self.modes.iter().all(|mode| alone.distance(0, &mode.centre) > SAME_MODE) {
                self.modes.push(found.shape);
            }
        }
        None
    }

    /// The modes that may hold mass, heaviest first.
    fn parts(&mut self) -> Vec<Part> {
        self.modes.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let top = self.modes[0].weight;
        let kept = self
            .modes
            .iter()
            .enumerate()
            .take_while(|(rank, mode)| *rank == 0 || mode.weight > top - LOG_MASS_MARGIN);
        kept.take(MOST_MODES)
            .map(|(_, mode)| Part { weight: libm::exp(mode.weight - top).max(LEAST_WEIGHT), ..mode.clone() })
            .collect()
    }
}
