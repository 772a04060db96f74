//! Which component each unit is in, and its own rate, probability or mean.
//!
//! Given a draw, P(z = j | x) ∝ wⱼ p(x | θⱼ). Averaging these probabilities over draws has less
//! noise than counting sampled allocations (Rao-Blackwellisation).

use std::ops::Range;

use crate::data::Rows;
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::softmax::replace_and_sum;
use crate::math::vector::*;
use crate::model::{RowModel, Scorer};
use crate::sampler::Draws;

/// Rows whose sums stay in the cache while every draw passes over them.
const TILE_ROWS: usize = 256;
/// A log density below this stands for an impossible row.
const IMPOSSIBLE: f64 = -1e150;
/// A log probability below this counts as zero, which keeps products clear of subnormal numbers.
const NEGLIGIBLE: f64 = -200.0;

/// Nominal nanoseconds for each draw, and how many likelihoods its moments cost on top.
const DRAW_COST: [f64; 2] = [60.0, 4.0];

/// The answers for one unit.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// The probability of each component, and then of a structural zero if the model has those.
    pub membership: Vec<f64>,
    /// The most probable component, from 1. A structural zero is 0.
    pub component: usize,
    /// The posterior mean of its own rate, probability or mean, for each dimension.
    pub mean: Vec<f64>,
    /// The posterior sd of the same.
    pub sd: Vec<f64>,
}

/// A mixture and some of its draws, ready to answer for any rows.
pub struct Memberships<'a> {
    mixture: &'a dyn RowModel,
    scorer: Box<dyn Scorer + 'a>,
    draws: usize,
    dimensions: usize,
    /// Each slot's mean location, by dimension. Moments are taken about it, so that no digits cancel.
    centres: Vec<f64>,
    /// For each draw, its locations less the centres.
    offsets: Vec<f64>,
}

impl<'a> Memberships<'a> {
    /// Nominal nanoseconds for each draw that the fitted rows are averaged over.
    pub fn cost(likelihood_cost: f64) -> f64 {
        DRAW_COST[0] + DRAW_COST[1] * likelihood_cost
    }

    /// Prepares to average over `draws`, of which there is at least one.
    pub fn new(mixture: &'a dyn RowModel, draws: &Draws) -> Self {
        let dimensions = mixture.location_columns(0).len();
        let width = mixture.slots() * dimensions;
        // A structural zero stays at location 0.
        let (mut centres, mut offsets) = (vec![0.0; width], vec![0.0; width * draws.len()]);
        let columns = (0..mixture.components()).flat_map(|component| mixture.location_columns(component));
        for (index, column) in columns.map(|column| &draws.columns[column]).enumerate() {
            centres[index] =
                column[0] + column.iter().map(|value| value - column[0]).sum::<f64>() / column.len() as f64;
            for (offsets, value) in offsets.chunks_mut(width).zip(column) {
                offsets[index] = value - centres[index];
            }
        }
        let scorer = mixture.at_draws(draws);
        Self { mixture, scorer, draws: draws.len(), dimensions, centres, offsets }
    }

    /// The answers given each row's value; none for a row that the model rules out.
    pub fn of(&self, rows: &Rows, range: Range<usize>) -> Vec<Option<Unit>> {
        let tiles = range.clone().step_by(TILE_ROWS).map(|start| start..range.end.min(start + TILE_ROWS));
        tiles
            .flat_map(|tile| {
                let encoded = self.mixture.encode(rows, tile.clone());
                self.average(tile.len(), |draw, scores| self.scorer.score(draw, &encoded, scores))
            })
            .collect()
    }

    /// The answers for a unit whose value has not been seen.
    pub fn of_new_unit(&self) -> Option<Unit> {
        let log_weights = |draw, scores: &mut Packed| {
            let weights = self.scorer.weights(draw).into_iter();
            scores
                .all_mut()
                .iter_mut()
                .zip(weights)
                .for_each(|(to, weight)| *to = Lanes::splat(libm::log(weight)));
        };
        self.average(1, log_weights).pop()?
    }

    /// Sums, for each row and slot, p and then p δ and p δ² for each dimension, where δ is the offset.
    fn average(&self, rows: usize, score: impl Fn(usize, &mut Packed)) -> Vec<Option<Unit>> {
        let (slots, dimensions) = (self.mixture.slots(), self.dimensions);
        let each = 1 + 2 * dimensions;
        let (mut scores, mut sums) = (Packed::new(rows, slots), Packed::new(rows, slots * each));
        for (draw, offsets) in self.offsets.chunks(self.centres.len()).enumerate() {
            score(draw, &mut scores);
            vectorised!(simd => for pack in 0..sums.packs() {
                let (scores, zero) = (scores.pack_mut(pack), splat(simd, 0.0));
                let mut highest = splat(simd, IMPOSSIBLE);
                for score in &*scores {
                    highest = score.load(simd).simd_gt(highest).select(score.load(simd), highest);
                }
                let total = replace_and_sum(simd, scores, #[inline(always)] |score| {
                    (score - highest).simd_gt(NEGLIGIBLE).select((score - highest).exp_negative(), zero)
                });
                let scale = splat(simd, 1.0) / total.max(1.0);
                let sums = sums.pack_mut(pack);
                for (slot, odds) in scores.iter().enumerate() {
                    let (probability, sums) = (odds.load(simd) * scale, &mut sums[slot * each..][..each]);
                    sums[0] = (sums[0].load(simd) + probability).lanes();
                    for ([first, second], &offset) in sums[1..].as_chunks_mut().0.iter_mut().zip(&offsets[slot * dimensions..]) {
                        *first = probability.fma(offset, first.load(simd)).lanes();
                        *second = probability.fma(offset * offset, second.load(simd)).lanes();
                    }
                }
            });
        }
        (0..rows).map(|row| self.unit(|slot, index| sums.get(row, slot * each + index))).collect()
    }

    fn unit(&self, sum: impl Fn(usize, usize) -> f64) -> Option<Unit> {
        let slots = 0..self.mixture.slots();
        let total: f64 = slots.clone().map(|slot| sum(slot, 0)).sum();
        if total < 0.5 * self.draws as f64 {
            return None;
        }
        let membership: Vec<f64> = slots.clone().map(|slot| sum(slot, 0) / total).collect();
        let best = slots.clone().rev().max_by(|&a, &b| membership[a].total_cmp(&membership[b]))?;
        let (mean, sd) = (0..self.dimensions)
            .map(|dimension| {
                let centre = |slot: usize| self.centres[slot * self.dimensions + dimension];
                let (mut first, mut second) = (0.0, 0.0);
                for slot in slots.clone().filter(|&slot| membership[slot] > 0.0) {
                    let shift = centre(slot) - centre(best);
                    let [mass, linear, square] =
                        [0, 1 + 2 * dimension, 2 + 2 * dimension].map(|at| sum(slot, at) / total);
                    first += linear + shift * mass;
                    second += square + shift * (2.0 * linear + shift * mass);
                }
                (centre(best) + first, (second - first * first).max(0.0).sqrt())
            })
            .unzip();
        Some(Unit { membership, component: self.mixture.label(best), mean, sd })
    }
}
