//! A region of parameter space that holds exactly one labelling of every point.
//!
//! Sorting by one parameter gives such a region, but if components tie on that parameter it cuts the
//! posterior into distant pieces. So components with several parameters use the region where no
//! permutation is closer to the learned labels.

use crate::engine::Labels;
use crate::math::packed::{Lanes, Packed, flat_mut};
use crate::model::Normalised;
use crate::sampler::Draws;

pub(super) struct Region<'a> {
    target: &'a dyn Normalised,
    /// None stands for the sorted region.
    labels: Vec<Labels<'a>>,
}

impl<'a> Region<'a> {
    pub fn new(target: &'a dyn Normalised, draws: &Draws) -> Self {
        let sets = target.interchangeable();
        let covered: f64 = sets.iter().map(|set| libm::lgamma(set.members.len() as f64 + 1.0)).sum();
        // Labels serve only if their sets account for every symmetry.
        let sets = if covered > target.log_symmetries() - 0.5 { sets } else { &[] };
        let step = draws.len().div_ceil(400);
        let columns = draws.columns.iter().map(|column| column.iter().step_by(step).copied().collect());
        let sample = Draws { columns: columns.collect() };
        let labels: Vec<_> = sets.iter().map(|set| Labels::learn(set, &sample)).collect();
        Self { target, labels: if labels.iter().all(Labels::are_sorted) { Vec::new() } else { labels } }
    }

    /// Moves draws into a region of learned labels.
    pub fn relabel(&self, draws: &mut Draws) {
        for labels in &self.labels {
            labels.apply(draws);
        }
    }

    /// Moves a point into a sorted region.
    pub fn sort(&self, point: &mut [f64]) {
        if self.labels.is_empty() {
            self.target.canonicalise(point);
        }
    }

    /// Sets the log density to −∞ at the points outside.
    pub fn restrict(&self, points: &Packed, log_density: &mut [Lanes]) {
        if self.labels.is_empty() {
            return self.target.restrict(points, log_density);
        }
        let mut before = Draws::new(self.target.parameters().len() + 1, points.rows());
        self.target.report(points, log_density, &mut before);
        let mut after = before.clone();
        self.relabel(&mut after);
        for (before, after) in before.columns.iter().zip(&after.columns) {
            for ((before, after), log_density) in before.iter().zip(after).zip(flat_mut(log_density)) {
                if before.to_bits() != after.to_bits() {
                    *log_density = f64::NEG_INFINITY;
                }
            }
        }
    }
}
