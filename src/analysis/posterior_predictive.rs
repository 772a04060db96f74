//! Data sets like the observed one, drawn from the posterior predictive distribution.

use std::ops::Range;

use rayon::prelude::*;

use super::budget::Budget;
use super::check::{Feature, FitCheck, Statistics};
use super::fitted_counts::{Bins, FittedCounts};
use super::piles::Ties;
use super::replicates::{Replicate, for_each_row};
use crate::data::Rows;
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::{Encoded, RowModel, Scorer};
use crate::sampler::Draws;

const FEWEST_REPLICATES: usize = 20;
const MOST_REPLICATES: usize = 2000;
/// Nominal nanoseconds to simulate and tally one value.
const VALUE_COST: f64 = 70.0;
/// Nominal nanoseconds for one cell of a table of probabilities.
const CELL_COST: f64 = 50.0;
/// Nominal nanoseconds that every replicate takes, and that each of its bins adds.
const OVERHEAD: [f64; 2] = [600.0, 15.0];
const MOST_CELLS: f64 = 250_000.0;

/// A fit, as its replicates need it.
pub struct Replication<'a> {
    /// The model.
    pub model: &'a dyn RowModel,
    /// The fitted rows. Replicates keep their exposures or trials.
    pub rows: &'a Rows,
    /// Some draws, at least one.
    pub draws: &'a Draws,
    /// The key of the fit's random numbers.
    pub key: [u8; 32],
}

/// Every possible count for each distinct exposure, so that f rows cost one multinomial draw.
struct Grid {
    cells: Rows,
    encoded: Encoded,
    /// The cells of each exposure and its observations. The last cell takes all higher counts.
    strata: Vec<(Range<usize>, f64)>,
}

impl Replication<'_> {
    /// Compares the data with their replicates. Only counts have fitted frequencies.
    pub fn compare(&self, budget: Budget) -> (FitCheck, Option<FittedCounts>) {
        let Self { model, rows, .. } = *self;
        let (shape, observations) = (model.shape(), rows.observations());
        let most_trials =
            || shape.size.map_or(1.0, |at| rows.columns[at].iter().copied().fold(0.0, f64::max));
        let bins = shape.counts.then(|| Bins::new(&rows.columns[0], shape.bounded.then(most_trials)));

        // Frequencies can stand for more observations than could ever be simulated one by one.
        let row_cost = VALUE_COST * shape.values as f64;
        let affordable = budget.repeats(row_cost * FEWEST_REPLICATES as f64, 2 * rows.len(), usize::MAX);
        let simulated = observations.min(affordable as f64);
        let cells = (observations * row_cost).min(8.0 * simulated * row_cost) / CELL_COST;
        let grid = bins.as_ref().and_then(|bins| self.grid(bins.top(), cells.clamp(256.0, MOST_CELLS)));
        let (share, cost) = match &grid {
            Some(grid) => (1.0, CELL_COST * grid.cells.len() as f64),
            None => (simulated / observations, simulated * row_cost),
        };
        let cost = cost + OVERHEAD[0] + OVERHEAD[1] * bins.as_ref().map_or(0, Bins::len) as f64;
        let count = budget.repeats(cost, FEWEST_REPLICATES, MOST_REPLICATES);

        let statistics = Statistics::new(rows, shape, bins.as_ref().map(Bins::top));
        let draws = self.draws.thinned(count);
        let scorer = model.at_draws(&draws);
        let key = blake3::derive_key("gibbous replicates", &self.key);
        let replicate = |scores: &mut Packed, index: usize| {
            let (point, rng) = (index % draws.len(), &mut random::stream(key, index as u64));
            let (mut tally, mut frequencies) =
                (statistics.tally(), vec![0.0; bins.as_ref().map_or(0, Bins::len)]);
            let mut add = |row: &[f64], frequency: f64| {
                tally.add(row, frequency);
                bins.iter().for_each(|bins| frequencies[bins.find(row[0])] += frequency);
            };
            let expected = match grid.as_ref().zip(bins.as_ref()) {
                Some((grid, bins)) => {
                    scorer.score(point, &grid.encoded, scores);
                    Some(grid.draw(scores, bins, rng, add))
                }
                None => {
                    self.simulate(&*scorer, point, share, rng, |row| add(row, 1.0));
                    None
                }
            };
            Replicate { statistics: tally.finish(), frequencies, expected }
        };
        let per_task = (5e5 / cost) as usize + 1;
        let replicates: Vec<Replicate> =
            (0..count).into_par_iter().with_min_len(per_task).map_init(Packed::default, replicate).collect();

        let mut observed = statistics.tally();
        for_each_row(rows, share, |row, frequency| observed.add(row, frequency));
        let mut check = statistics.judge(&observed.finish(), &replicates, share);
        // A pile at an end holds the values that are absent beyond it. That is censoring, and not truncation.
        check.misfits.retain(|finding| match finding.feature {
            Feature::Below(end) | Feature::Above(end) => Ties::new(rows, shape, finding.column)
                .is_none_or(|ties| ties.piles().iter().all(|pile| pile.value != end)),
            _ => true,
        });
        (check, bins.map(|bins| bins.fit(rows, &replicates, share)))
    }

    fn simulate(
        &self,
        scorer: &dyn Scorer,
        point: usize,
        share: f64,
        rng: &mut Rng,
        mut add: impl FnMut(&[f64]),
    ) {
        for_each_row(self.rows, share, |row, frequency| {
            for _ in 0..frequency as u64 {
                scorer.simulate(point, row, rng);
                add(row);
            }
        });
    }

    /// The grid of counts from 0 to `top`, unless it would have over `most` cells.
    fn grid(&self, top: f64, most: f64) -> Option<Grid> {
        let shape = self.model.shape();
        let sizes = shape.size.map(|at| &self.rows.columns[at]);
        let last = |size: f64| if shape.bounded { size.min(top) } else { top };
        // The bits of numbers that are not negative sort as the numbers do.
        let (mut totals, mut needed) = (std::collections::BTreeMap::new(), 0.0);
        for (row, frequency) in self.rows.frequency.iter().enumerate() {
            let size = sizes.map_or(1.0, |sizes| sizes[row]);
            *totals.entry(size.to_bits()).or_insert_with(|| {
                needed += last(size) + 1.0;
                0.0
            }) += frequency;
            if needed > most {
                return None;
            }
        }
        let (mut counts, mut cell_sizes, mut strata) = (Vec::new(), Vec::new(), Vec::new());
        for (size, observations) in totals.into_iter().map(|(bits, total)| (f64::from_bits(bits), total)) {
            let start = counts.len();
            let last = if size == 0.0 { 0.0 } else { last(size) };
            counts.extend((0..=last as u32).map(f64::from));
            cell_sizes.resize(counts.len(), size);
            strata.push((start..counts.len(), observations));
        }
        let frequency = vec![1.0; counts.len()];
        let cells =
            Rows { columns: [counts].into_iter().chain(sizes.map(|_| cell_sizes)).collect(), frequency };
        Some(Grid { encoded: self.model.encode(&cells, 0..cells.len()), cells, strata })
    }
}

impl Grid {
    /// Draws a frequency table, one binomial a cell, and returns the expected frequency in each bin.
    fn draw(
        &self,
        scores: &mut Packed,
        bins: &Bins,
        rng: &mut Rng,
        mut add: impl FnMut(&[f64], f64),
    ) -> Vec<f64> {
        vectorised!(simd => for pack in 0..scores.packs() {
            let (scores, mut sum) = (scores.pack_mut(pack), Lanes::ZERO.load(simd));
            for score in &*scores {
                sum += score.load(simd).exp();
            }
            scores[0] = sum.lanes();
        });
        let mut expected = vec![0.0; bins.len()];
        for (cells, observations) in &self.strata {
            let (mut left, mut mass) = (*observations, 1f64);
            for cell in cells.clone() {
                let is_last = cell + 1 == cells.end;
                let probability =
                    if is_last { mass } else { scores.pack(cell / LANES)[0].0[cell % LANES].min(mass) };
                let row =
                    [self.cells.columns[0][cell], self.cells.columns.get(1).map_or(1.0, |sizes| sizes[cell])];
                expected[bins.find(row[0])] += observations * probability;
                if left > 0.0 && probability > 0.0 {
                    let frequency = random::binomial(left, probability / mass, rng);
                    add(&row, frequency);
                    left -= frequency;
                }
                mass -= probability;
            }
        }
        expected
    }
}
