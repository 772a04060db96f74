//! The search for the modes of a target without conditionals.
//!
//! It scores lines through each mode that it knows, on every scale, and follows their peaks to new modes. If the
//! target has a cheap approximation it searches that, and then climbs the target from what it found.

mod atlas;
mod landmarks;
mod line;
mod mode;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub(super) use self::atlas::Atlas;
use self::atlas::Lead;
pub(crate) use self::landmarks::Landmarks;
pub use self::line::Line;
use self::line::Peak;
use self::mode::Mode;
use super::rounding::is_noise;
use super::shared_search::{Furthest, SharedSearch};
use super::target::Target;
use super::tuning::survey::*;
use crate::math::random::Rng;

/// A search in progress.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Survey {
    atlas: Atlas,
    /// Points that a valley parts from a known mode, lowest first.
    leads: Vec<Lead>,
    /// Those that came from targeted starts. They go first, however low they are.
    targeted: Vec<Lead>,
    /// The leads that are still to be followed whatever they cost.
    assured: usize,
    /// The scans through what was then the heaviest mode.
    main_scans: usize,
    /// The leads in a row, and the starts in a row, that found no new mode with mass.
    idle_leads: usize,
    idle_starts: usize,
    /// Once the approximation is searched: its modes that are still to be tried, with the target's log density at
    /// each, lowest first.
    rough: Option<Vec<(Mode, f64)>>,
}

impl Survey {
    /// The survey for the fit that a chain's generator belongs to.
    pub fn shared(chain: &Rng) -> SharedSearch<Self> {
        SharedSearch::new([Self::default()], chain)
    }

    /// Takes one bounded step, or catches up with another chain. At the end, returns the modes.
    pub fn advance(
        survey: &mut SharedSearch<Self>,
        target: &dyn Target,
        furthest: &Furthest<Self>,
    ) -> Option<Atlas> {
        Some(survey.advance(furthest, |survey, rng| survey.step(target, rng))?.pop()?.atlas)
    }

    /// Returns whether the survey is over.
    fn step(&mut self, target: &dyn Target, rng: &mut Rng) -> bool {
        let Some(approximation) = target.approximation() else { return self.search(target, rng) };
        if let Some(rough) = &mut self.rough {
            let highest = self.atlas.modes.iter().map(|mode| mode.height).fold(f64::NEG_INFINITY, f64::max);
            let Some((mode, height)) = rough.pop().filter(|(_, height)| *height >= highest - ROUGH_MARGIN)
            else {
                // The target's own search is the last resort, where no climb could end on a mode.
                return !self.atlas.modes.is_empty() || self.search(target, rng);
            };
            self.atlas.confirm(target, &mode, height, rng);
        } else if self.search(approximation, rng) {
            let modes = std::mem::take(self).atlas.modes.into_iter().take(MOST_MODES);
            let mut rough: Vec<_> = modes.map(|mode| (target.log_density_at(&mode.point), mode)).collect();
            rough.sort_by(|a, b| a.0.total_cmp(&b.0));
            self.rough = Some(rough.into_iter().map(|(height, mode)| (mode, height)).collect());
        }
        false
    }

    /// The same, for the search of one density.
    fn search(&mut self, target: &dyn Target, rng: &mut Rng) -> bool {
        let is_rugged = self.atlas.is_rugged();
        let can_afford = self.atlas.spent < budget(is_rugged, Atlas::exploration_cost(target));
        let unscanned = self.atlas.unscanned();
        if unscanned == Some(0) && self.main_scans < MOST_MAIN_SCANS {
            (self.main_scans, self.assured) = (self.main_scans + 1, ASSURED_LEADS);
            self.scan(target, 0, rng);
        } else if let Some(lead) = self.targeted.pop_if(|_| can_afford || self.assured > 0) {
            self.follow(target, lead, rng);
        } else if let Some(rank) =
            unscanned.filter(|_| can_afford && (self.assured == 0 || self.leads.is_empty()))
        {
            self.scan(target, rank, rng);
        } else if let Some(lead) =
            self.leads.pop_if(|_| self.assured > 0 || (can_afford && self.idle_leads < patience(is_rugged)))
        {
            if let Some(is_new) = self.follow(target, lead, rng) {
                self.assured = self.assured.saturating_sub(1);
                self.idle_leads = if is_new { 0 } else { self.idle_leads + 1 };
            }
        } else if self.atlas.modes.is_empty() || (can_afford && self.idle_starts < patience(is_rugged)) {
            self.explore_start(target, rng);
        } else {
            return true;
        }
        false
    }

    /// Whether a lead finds a new mode with mass, unless it is not worth exploring.
    fn follow(&mut self, target: &dyn Target, lead: Lead, rng: &mut Rng) -> Option<bool> {
        let is_worthwhile = !self.atlas.has_top_at(&lead) && !is_noise(target, &lead.point);
        is_worthwhile.then(|| self.atlas.explore(target, lead, rng).is_new)
    }

    /// Explores from a dispersed start, or every other time from a far change to the heaviest mode.
    fn explore_start(&mut self, target: &dyn Target, rng: &mut Rng) {
        let lead = match self.atlas.modes.first().filter(|_| self.idle_starts % 2 == 1) {
            Some(main) => {
                let point = target.restart(&main.point, rng);
                main.lead_at(Peak { log_density: target.log_density_at(&point), point })
            }
            None => Lead::at_start(target, rng),
        };
        let is_new = (self.atlas.modes.is_empty() || lead.log_density.is_finite())
            && self.atlas.explore(target, lead, rng).is_new;
        self.idle_starts = if is_new { 0 } else { self.idle_starts + 1 };
    }

    /// Takes as leads the peaks of the target's lines through a mode, and the far starts beyond a valley from it.
    fn scan(&mut self, target: &dyn Target, rank: usize, rng: &mut Rng) {
        let mode = &mut self.atlas.modes[rank];
        mode.is_scanned = true;
        let (mut points, mut leads) = (0, Vec::new());
        for line in target.lines(&mode.point, &mode.scales()) {
            let (peaks, scored) = line.peaks(target, rng);
            leads.extend(peaks.into_iter().map(|peak| mode.lead_at(peak)));
            points += scored;
        }
        let targeted = target.targeted_starts(&mode.point);
        let restarts: Vec<_> =
            (0..screened_starts(target.cost())).map(|_| target.restart(&mode.point, rng)).collect();
        points += (targeted.len() + restarts.len()) * VALLEY_FRACTIONS.len();
        let lead =
            |start: &Vec<f64>| Some(mode.lead_at(line::peak_beyond_valley(target, &mode.point, start)?));
        self.targeted.extend(targeted.iter().filter_map(lead));
        leads.extend(restarts.iter().filter_map(lead));

        self.atlas.spent += points as f64 * (target.cost() + POINT_HANDLING);
        self.leads.extend(leads.into_iter().filter(|lead| !self.atlas.has_top_at(lead)));
        self.leads.sort_by(|a, b| a.log_density.total_cmp(&b.log_density));
        self.leads.dedup_by(|a, b| a.point == b.point);
        self.leads.drain(..self.leads.len().saturating_sub(MOST_LEADS));
        self.idle_leads = 0;
    }
}
