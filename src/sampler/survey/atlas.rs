//! The modes that are known, how a point leads to a new one, and where a chain starts among them.

use serde::{Deserialize, Serialize};

use super::line::peak_beyond_valley;
use super::mode::Mode;
use crate::math::logs::log_sum_exp;
use crate::math::random::Rng;
use crate::sampler::proposal::Part;
use crate::sampler::rounding::is_noise;
use crate::sampler::target::Target;
use crate::sampler::tuning::laplace::VALLEY_DEPTH;
use crate::sampler::tuning::modes::{LEAST_WEIGHT, LOG_MASS_MARGIN};
use crate::sampler::tuning::scales::POINTS_PER_COORDINATE;
use crate::sampler::tuning::survey::*;
use crate::sampler::{laplace, scales};

/// A point that may be on an unknown mode.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Lead {
    pub point: Vec<f64>,
    pub log_density: f64,
    /// A guess at each coordinate's slice width there.
    pub widths: Vec<f64>,
}

impl Lead {
    pub fn at_start(target: &dyn Target, rng: &mut Rng) -> Self {
        let point = target.start(rng);
        Self { log_density: target.log_density_at(&point), widths: vec![1.0; point.len()], point }
    }
}

/// What came of following a lead.
pub(super) struct Explored {
    /// Where slice sweeps took it.
    point: Vec<f64>,
    /// Whether it led to a new mode with mass.
    pub is_new: bool,
}

/// The modes of a target.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Atlas {
    /// Heaviest first.
    pub(super) modes: Vec<Mode>,
    /// The nominal nanoseconds that finding them took.
    pub(super) spent: f64,
}

impl Atlas {
    fn settling_cost(target: &dyn Target) -> f64 {
        POINTS_PER_COORDINATE * target.dimension() as f64 * target.lone_cost()
    }

    /// Nominal nanoseconds to follow a lead to a new mode.
    pub(super) fn exploration_cost(target: &dyn Target) -> f64 {
        Self::settling_cost(target) + laplace::climb_cost(target)
    }

    /// Whether there are several tops, whatever their masses. There may then be more.
    pub(super) fn is_rugged(&self) -> bool {
        self.modes.iter().filter(|mode| mode.is_top).count() > 1
    }

    /// The heaviest mode, and those whose log masses are within `margin` of its.
    fn heavy(&self, margin: f64) -> &[Mode] {
        let is_heavy = |mode: &Mode| mode.log_mass >= self.modes[0].log_mass - margin;
        &self.modes[..self.modes.partition_point(is_heavy).min(MOST_MODES)]
    }

    /// The rank of the heaviest mode with mass that no lines have been scored through.
    pub(super) fn unscanned(&self) -> Option<usize> {
        self.heavy(LOG_MASS_MARGIN).iter().position(|mode| !mode.is_scanned)
    }

    /// Whether a lead is so near a known top that following it would only find that again.
    pub(super) fn has_top_at(&self, lead: &Lead) -> bool {
        self.modes.iter().any(|mode| mode.is_at(&lead.point, lead.log_density))
    }

    /// Whether a point is on the slopes of one of the modes nearest to it.
    fn is_on_known_hill(&self, target: &dyn Target, point: &[f64], log_density: f64) -> bool {
        let higher = self.modes.iter().filter(|mode| mode.height > log_density - VALLEY_DEPTH);
        let mut nearest: Vec<_> = higher.map(|mode| (mode.distance(point), mode)).collect();
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        nearest
            .iter()
            .take(NEAREST_MODES)
            .any(|(_, mode)| peak_beyond_valley(target, &mode.point, point).is_none())
    }

    /// Lets a lead settle, and climbs from there. Mass around the settled point that no top accounts for, as
    /// in the body of a funnel, becomes a mode too.
    pub(super) fn explore(&mut self, target: &dyn Target, lead: Lead, rng: &mut Rng) -> Explored {
        let Lead { mut point, widths, .. } = lead;
        let widths = scales::settle(target, &mut point, widths, rng);
        let sds: Vec<f64> = widths.into_iter().map(scales::sd).collect();
        let (log_density, mut is_new) = (target.log_density_at(&point), false);
        self.spent += Self::settling_cost(target);
        if !self.modes.is_empty() && is_noise(target, &point) {
            return Explored { point, is_new };
        }
        if !self.is_on_known_hill(target, &point, log_density) {
            is_new |= self.climb(target, &point, &sds, rng);
        }
        let runs = self.modes.iter().filter(|mode| !mode.is_top).count();
        if runs < MOST_RUNS && !self.modes.iter().any(|mode| mode.accounts_for(&point, log_density)) {
            self.spent += Mode::run_cost(target);
            is_new |= self.insert(Mode::of_run(target, point.clone(), &sds, rng));
        }
        Explored { point, is_new }
    }

    /// Returns whether the climb ends on a new mode with mass.
    fn climb(&mut self, target: &dyn Target, point: &[f64], sds: &[f64], rng: &mut Rng) -> bool {
        let top = laplace::climb(target, point, sds);
        self.spent += top.rounds as f64 * laplace::round_cost(target);
        let is_known = self.modes.iter().any(|mode| mode.is_at(&top.shape.centre, top.log_density));
        !is_known && !is_noise(target, &top.shape.centre) && self.insert(Mode::at_top(target, top, rng))
    }

    /// Returns whether the mode has mass.
    fn insert(&mut self, mode: Mode) -> bool {
        let rank = self.modes.partition_point(|other| other.log_mass >= mode.log_mass);
        self.modes.insert(rank, mode);
        rank < self.heavy(LOG_MASS_MARGIN).len()
    }

    /// Climbs from a mode of the target's approximation, unless it is on the slopes of a known mode.
    pub(super) fn confirm(&mut self, target: &dyn Target, rough: &Mode, log_density: f64, rng: &mut Rng) {
        if !self.is_on_known_hill(target, &rough.point, log_density) {
            self.climb(target, &rough.point, &rough.scales(), rng);
        }
    }

    /// Explores from one chain's own dispersed start, unless points are costly. Gives that chain's first point, and a
    /// proposal's part for each mode with mass that this found, weighed against all that were known.
    pub fn own_start(&mut self, target: &dyn Target, rng: &mut Rng) -> (Vec<f64>, Vec<Part>) {
        let (lead, known) = (Lead::at_start(target, rng), self.modes.clone());
        let own = if target.lone_cost() > COSTLY_POINT {
            lead.point
        } else {
            self.explore(target, lead, rng).point
        };
        let log_total = log_sum_exp(known.iter().map(|mode| mode.log_mass));
        let found =
            self.heavy(LOG_MASS_MARGIN).iter().filter(|mode| known.iter().all(|old| old.point != mode.point));
        let weight = |mode: &Mode| libm::exp(mode.log_mass - log_total).clamp(OWN_WEIGHTS.0, OWN_WEIGHTS.1);
        let parts = found.map(|mode| Part { weight: weight(mode), ..mode.part().clone() }).collect();
        (self.elsewhere(target, &own, rng).unwrap_or(own), parts)
    }

    /// Another start for a chain, unless its own `point` is in the bulk of the mode that it is dealt. Modes
    /// with real mass are dealt to the chains in turn, so that chains that cannot cross between them disagree.
    pub fn elsewhere(&self, target: &dyn Target, point: &[f64], rng: &mut Rng) -> Option<Vec<f64>> {
        let dealt = self.heavy(DEALT_MARGIN);
        let mode = &dealt[(rng.get_stream() % dealt.len() as u64) as usize];
        let log_density = target.log_density_at(point);
        let is_there = (mode.height - log_density).abs() < bulk_depth(point.len())
            && peak_beyond_valley(target, &mode.point, point).is_none();
        (!is_there).then(|| mode.draw(target, rng))
    }

    /// A proposal's parts: one for each mode that may hold mass, heaviest first.
    pub fn parts(&self) -> Vec<Part> {
        let weight = |mode: &Mode| libm::exp(mode.log_mass - self.modes[0].log_mass).max(LEAST_WEIGHT);
        let part = |mode: &Mode| Part { weight: weight(mode), ..mode.part().clone() };
        self.heavy(LOG_MASS_MARGIN).iter().map(part).collect()
    }
}
