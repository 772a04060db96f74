//! Picks a merge or a death within one class of interchangeable components, and makes it.

use std::ops::Range;

use rand::RngExt;

use super::averaging::Averaging;
use super::splitting::{Split, Splitting};
use super::submixture::Submixture;
use crate::math::linear::row_and_column;
use crate::math::logs::softplus;
use crate::math::random::{self, Rng};
use crate::model::component::{Family, Pairing};
use crate::model::mixture::model::Mixture;
use crate::model::mixture::space::Space;
use crate::model::mixture::tuning::{
    BIRTHS, BIRTHS_WITH_SPREAD, CHANCE_CLUSTER, IDLE_WEIGHT, LEAST_MERGED, NEAR, NEGLIGIBLE_COUNT,
    SLIDE_WEIGHT,
};

/// What the reductions of one class, and the ways back, have in common.
pub(super) struct SplitMerge<'a> {
    pub family: &'a dyn Family,
    pub space: &'a Space,
    pub class: &'a [usize],
    /// The free coordinates in which two components are near or far: their location's, if that is free.
    locations: Range<usize>,
    moment_matching: Option<&'a dyn Pairing>,
    averaging: Averaging<'a>,
    pub splitting: Splitting,
    pub birth_chance: f64,
    /// The observations that a component can have, and still die without changing the likelihood much.
    negligible_count: f64,
    pub observations: f64,
    /// The log of the class's weight, which no step changes.
    pub log_total: f64,
    purpose: Purpose,
}

/// What a reduction is for, which decides how it is picked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// None is made unless some component looks spare.
    Jump,
    /// Only merges are made, and of any pair.
    Slide,
    /// One is always made.
    Comparison,
}

/// What a reduction took away.
pub(super) enum WayBack {
    /// A split of this parent.
    Split(usize, Split),
    /// A birth with these log odds against the rest, and these coordinates.
    Birth(f64, Vec<f64>),
}

impl<'a> SplitMerge<'a> {
    /// There is none if the class has nothing free to split.
    pub fn new(
        mixture: &'a Mixture,
        class: &'a [usize],
        observations: f64,
        log_total: f64,
        purpose: Purpose,
    ) -> Option<Self> {
        let (family, space) = (&*mixture.family, &mixture.space);
        let free = space.free_coordinates(class[0]);
        if class.len() < 2 || free.is_empty() || !space.assignment.has_free_weight(class[0]) {
            return None;
        }
        let locations =
            if free[0] == 0 { family.blocks().location().coordinates.clone() } else { 0..free.len() };
        let moment_matching = family.moment_matching().filter(|_| free.len() == space.width);
        let matched = moment_matching.map_or(0, |_| locations.len());
        let (birth_chance, negligible_count) = match moment_matching.and(family.location_scale()) {
            Some(_) => (BIRTHS_WITH_SPREAD, NEGLIGIBLE_COUNT + CHANCE_CLUSTER * observations.sqrt()),
            None => (BIRTHS, NEGLIGIBLE_COUNT),
        };
        Some(Self {
            family,
            space,
            class,
            locations,
            moment_matching,
            splitting: Splitting::new(free.len(), matched),
            averaging: Averaging { family, free },
            birth_chance,
            negligible_count,
            observations,
            log_total,
            purpose,
        })
    }

    pub fn pairing(&self) -> &dyn Pairing {
        self.moment_matching.unwrap_or(&self.averaging)
    }

    /// A split that is yet to be filled in.
    pub fn blank_split(&self) -> Split {
        Split { ratio: 0.0, contrast: vec![0.0; self.averaging.free.len()] }
    }

    /// The observations of a component with this log weight, if its class has them all.
    pub fn expected_count(&self, log_weight: f64) -> f64 {
        self.observations * libm::exp(log_weight - self.log_total)
    }

    /// Sets `out[entry(b, a)]` to the weight of merging a < b, or for a = b of its death.
    /// The last is that of doing nothing.
    pub fn selection_weights(&self, mixture: &Submixture, out: &mut Vec<f64>) {
        let locations = &self.averaging.free[self.locations.clone()];
        let inverse_unit = |member, at| libm::exp(-self.family.log_unit(mixture.theta(member), at));
        let inverse_units: Vec<f64> = (0..mixture.len())
            .flat_map(|member| locations.iter().map(move |&at| inverse_unit(member, at)))
            .collect();
        // Near 1 up to an excess of 1, and then falling fast. Its cube must not overflow.
        let fade = |excess: f64| if excess < 1e50 { 1.0 / (1.0 + excess.powi(3)) } else { 0.0 };
        let [of_merge, of_death, idle] = match self.purpose {
            Purpose::Jump => [0.0, 1.0, IDLE_WEIGHT],
            Purpose::Slide => [SLIDE_WEIGHT, 0.0, 0.0],
            Purpose::Comparison => [0.0, 1.0, f64::MIN_POSITIVE],
        };
        let least = self.log_total + libm::log(LEAST_MERGED / self.observations.max(1.0));
        out.clear();
        for b in 0..mixture.len() {
            for a in 0..b {
                if mixture.log_weights[a].min(mixture.log_weights[b]) < least {
                    out.push(0.0);
                    continue;
                }
                let heavier = if mixture.log_weights[a] < mixture.log_weights[b] { b } else { a };
                let inverse_units = &inverse_units[heavier * locations.len()..];
                let gap =
                    |(&at, inverse): (&usize, &f64)| (mixture.theta(a)[at] - mixture.theta(b)[at]) * inverse;
                let squares: f64 = locations.iter().zip(inverse_units).map(|x| gap(x).powi(2)).sum();
                out.push(of_merge + fade(squares / (NEAR * NEAR * locations.len() as f64)));
            }
            out.push(of_death * fade(self.expected_count(mixture.log_weights[b]) / self.negligible_count));
        }
        out.push(idle);
    }

    /// Picks a reduction and makes it, unless doing nothing is picked. A merge takes the pair as (heavy, light),
    /// or for a slide either way round, so that the slide may change which is heavier.
    pub fn reduce(&self, mixture: &Submixture, rng: &mut Rng) -> Option<(Submixture, WayBack)> {
        let mut weights = Vec::new();
        self.selection_weights(mixture, &mut weights);
        let (b, a) =
            Some(row_and_column(random::categorical(&weights, rng))).filter(|(b, _)| *b < mixture.len())?;
        let (mut reduced, log_weights) = (mixture.clone(), &mixture.log_weights);
        reduced.remove(b);
        let way_back = if a < b {
            let flipped = self.purpose == Purpose::Slide && rng.random();
            let [heavy, light] = if (log_weights[a] < log_weights[b]) != flipped { [b, a] } else { [a, b] };
            let mut split = Split { ratio: log_weights[light] - log_weights[heavy], ..self.blank_split() };
            reduced.log_weights[a] = log_weights[heavy] + softplus(split.ratio);
            let parent = &mut reduced.theta[a * mixture.width..][..mixture.width];
            let pair = [mixture.theta(heavy), mixture.theta(light)];
            self.pairing().merge(split.share(), pair, parent, &mut split.contrast);
            WayBack::Split(a, split)
        } else {
            WayBack::Birth(log_weights[b] - reduced.log_total(), mixture.theta(b).to_vec())
        };
        let growth = self.log_total - reduced.log_total();
        reduced.log_weights.iter_mut().for_each(|log_weight| *log_weight += growth);
        Some((reduced, way_back))
    }
}
