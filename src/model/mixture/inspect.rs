//! A mixture at given parameter values: each component's density of any rows, and new rows.

use std::ops::Range;

use super::observations::Observations;
use super::posterior::Mixture;
use super::space::{Components, Expanded};
use crate::data::Rows;
use crate::math::packed::{LANES, Packed};
use crate::math::random::{self, Rng};
use crate::math::vector::OneLane;
use crate::sampler::Draws;

/// Data rows, ready to be scored.
pub struct Encoded(Observations);

/// A batch of parameter values, ready to score or simulate rows.
pub struct Scorer<'a> {
    mixture: &'a Mixture,
    expanded: Expanded,
    coefficients: Packed,
    /// The components' coordinates, point after point.
    own: Vec<f64>,
}

impl Mixture {
    /// The number of components.
    pub fn components(&self) -> usize {
        self.space.weights.each.len()
    }

    /// The components, and after them the structural zero of a zero-inflated model.
    pub fn slots(&self) -> usize {
        self.space.slots.len()
    }

    /// Whether the values are whole numbers.
    pub fn counts(&self) -> bool {
        self.counts
    }

    /// The draws' columns that hold a component's rate, probability or mean.
    pub fn location_columns(&self, component: usize) -> Vec<usize> {
        let length = self.family.blocks()[0].shape.iter().product();
        self.columns.of_component(component)[..length].to_vec()
    }

    /// The log of the number of labellings that one sorted point stands for.
    pub fn log_symmetries(&self) -> f64 {
        self.space.classes.iter().map(|class| libm::lgamma(class.members.len() as f64 + 1.0)).sum()
    }

    /// The points that reported draws came from, with their labels as they are.
    pub fn points(&self, draws: &Draws) -> Packed {
        let (space, blocks) = (&self.space, self.family.blocks());
        let columns: Vec<_> =
            (0..self.components()).map(|component| self.columns.of_component(component)).collect();
        let (mut point, mut components, mut values) =
            (vec![0.0; space.dimension], Components::default(), Vec::new());
        let mut points = Packed::new(0, space.dimension);
        space.unpack(&point, &mut components);
        let log = |weight: f64| libm::log(weight).max(-1e4);
        for draw in 0..draws.len() {
            for (index, (columns, own)) in
                columns.iter().zip(components.own.chunks_mut(space.width)).enumerate()
            {
                values.clear();
                values.extend(columns.iter().map(|&column| draws.columns[column][draw]));
                let (mut values, mut own) = (&values[..], own);
                for (number, block) in blocks.iter().enumerate() {
                    let reported = values.split_off(..block.shape.iter().product()).unwrap_or_default();
                    self.family.coordinates(
                        number,
                        reported,
                        own.split_off_mut(..block.coordinates).unwrap_or_default(),
                    );
                }
                components.log_weights[index] = log(values[0]);
            }
            space.pack(&components, &mut point);
            if let Some(zero) = &space.zero {
                let weight = draws.columns[0][draw];
                zero.pack(&[log(weight), log(1.0 - weight)], &mut point[space.zero_start..]);
            }
            points.push(&point);
        }
        points
    }

    /// A sorted draw from the prior.
    pub fn prior_point(&self, rng: &mut Rng) -> Vec<f64> {
        let mut point = vec![0.0; self.space.dimension];
        let no_members = vec![0.0; self.slots() * self.family.sizes().statistics];
        self.space.update_zero(|_| 0.0, &mut point, rng);
        self.rearrange(&mut point, |components| {
            self.family.draw_prior(&self.space.slots, &no_members, &mut components.own, rng);
            self.space.weights.update(|_| 0.0, &mut components.log_weights, rng);
        });
        point
    }

    /// Encodes some rows that have the model's data columns.
    pub fn encode(&self, rows: &Rows, range: Range<usize>) -> Encoded {
        Encoded(Observations::of(&*self.family, rows, range.map(|row| (row, 1.0)), self.slots()))
    }

    /// Prepares a batch of points.
    pub fn scorer(&self, points: &Packed) -> Scorer<'_> {
        let (mut expanded, mut coefficients) = (Expanded::default(), Packed::default());
        self.prepare(points, &mut expanded, &mut coefficients, &mut Vec::new());
        let own = (0..points.rows()).flat_map(|point| expanded.own.row(point)).collect();
        Scorer { mixture: self, expanded, coefficients, own }
    }
}

impl Scorer<'_> {
    /// Sets `out` to ln wⱼ p(x | θⱼ) at one point, with a row per data row and a column per slot.
    pub fn score(&self, point: usize, Encoded(rows): &Encoded, out: &mut Packed) {
        let slots = self.mixture.slots();
        out.reshape(rows.features.rows(), slots);
        let coefficients = OneLane(self.coefficients.pack(point / LANES), point);
        self.mixture.family.score_rows(
            coefficients,
            rows.features.span(0..rows.features.packs()),
            out.all_mut(),
        );
        for (scores, offset) in out.all_mut().chunks_exact_mut(slots).zip(&rows.offsets) {
            for score in scores {
                score.0 = std::array::from_fn(|lane| score.0[lane] + offset.0[lane]);
            }
        }
    }

    /// Each slot's share of the rows.
    pub fn weights(&self, point: usize) -> Vec<f64> {
        self.expanded.log_shares.row(point).map(libm::exp).collect()
    }

    /// Overwrites a data row's values with a new draw, given its exposure or trials. Returns the slot.
    pub fn simulate(&self, point: usize, row: &mut [f64], rng: &mut Rng) -> usize {
        let (space, mut left) = (&self.mixture.space, random::uniform(rng));
        let reached = |log_share: f64| {
            left -= libm::exp(log_share);
            left < 0.0
        };
        let slot =
            self.expanded.log_shares.row(point).position(reached).unwrap_or(space.weights.each.len() - 1);
        self.mixture.family.simulate(
            &self.own[point * self.expanded.own.width() + slot * space.width..][..space.width],
            row,
            rng,
        );
        slot
    }
}
