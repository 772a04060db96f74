//! Dispersed starts: components are seeded on rows that the earlier ones fit badly, as in k-means++.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::family::{Family, Slot};
use super::observations::Observations;
use super::space::{Components, Space};
use crate::data::Rows;
use crate::math::packed::{LANES, Lanes, Packed, flat};
use crate::math::random::{self, Rng};
use crate::math::vector::OneLane;

const SKETCH_ROWS: usize = 512;
/// Rows at each end of the data's order that are always in the sketch, however rare.
const EXTREME_ROWS: usize = 4;

/// A few hundred rows that stand for the data.
pub(super) struct Sketch {
    rows: Observations,
    /// Each row's score under a component centred on it.
    ideal: Vec<f64>,
}

/// A component, and its score for each row of the sketch.
struct Seed {
    own: Vec<f64>,
    scores: Vec<f64>,
}

fn score(family: &dyn Family, own: &[f64], rows: &[Lanes]) -> Vec<Lanes> {
    let (mut coefficients, mut scores) =
        (Packed::default(), vec![Lanes::ZERO; rows.len() / family.sizes().features]);
    let slot = Slot { index: 0, free: [false; 2] };
    family.prepare_all(&[slot], &Packed::from_rows(own.len(), [own]), &mut coefficients, &mut [Lanes::ZERO]);
    family.score_rows(OneLane(coefficients.pack(0), 0), rows, &mut scores);
    scores
}

impl Sketch {
    pub fn new(family: &dyn Family, rows: &Rows) -> Self {
        let step = if rows.len() <= SKETCH_ROWS { 1.0 } else { rows.observations() / SKETCH_ROWS as f64 };
        let (mut chosen, mut passed) = (Vec::new(), 0.5f64);
        for (row, &frequency) in rows.frequency.iter().enumerate() {
            let hits = (passed + frequency / step).floor();
            passed += frequency / step - hits;
            if hits > 0.0 || row.min(rows.len() - 1 - row) < EXTREME_ROWS {
                chosen.push((row, frequency.max(hits * step)));
            }
        }
        let mut sketch =
            Self { rows: Observations::of(family, rows, chosen.into_iter(), 1), ideal: Vec::new() };
        let ideal = |row| {
            score(family, &sketch.centred_on(family, row), sketch.rows.features.pack(row / LANES))[0].0
                [row % LANES]
        };
        sketch.ideal = (0..sketch.rows.features.rows()).map(ideal).collect();
        sketch
    }

    fn centred_on(&self, family: &dyn Family, row: usize) -> Vec<f64> {
        let mut own = vec![0.0; family.sizes().coordinates];
        family.start_at(&self.rows.features.row(row).collect::<Vec<_>>(), &mut own);
        own
    }

    fn seed(&self, family: &dyn Family, own: Vec<f64>) -> Seed {
        let scores = score(family, &own, self.rows.features.span(0..self.rows.features.packs()));
        Seed { own, scores: flat(&scores)[..self.ideal.len()].to_vec() }
    }

    /// How much each row loses, against its ideal, under the best of `seeds`; with none, its frequency.
    fn misfit<'a>(&self, seeds: impl Iterator<Item = &'a Seed>) -> Vec<f64> {
        let mut best = vec![f64::NEG_INFINITY; self.ideal.len()];
        seeds.for_each(|seed| {
            best.iter_mut().zip(&seed.scores).for_each(|(best, &score)| *best = best.max(score))
        });
        let loss = |best: f64, ideal: f64| {
            if best == f64::NEG_INFINITY { 1.0 } else { (ideal - best).clamp(1e-3, 1e100) }
        };
        let rows = best.into_iter().zip(&self.ideal).zip(flat(&self.rows.frequency));
        rows.map(|((best, &ideal), frequency)| frequency * loss(best, ideal)).collect()
    }

    /// The best of a few candidates for component `index`, drawn where `others` fit badly.
    fn next_seed(
        &self,
        family: &dyn Family,
        space: &Space,
        index: usize,
        others: &[Seed],
        rng: &mut Rng,
    ) -> Seed {
        let misfit = self.misfit(others.iter());
        let tries = if others.is_empty() { 1 } else { rng.random_range(1..=4) };
        let candidates = (0..tries).map(|_| {
            let mut own = self.centred_on(family, random::categorical(&misfit, rng));
            space.impose_fixed(index, &mut own);
            let seed = self.seed(family, own);
            let alone = self.misfit([&seed].into_iter());
            (alone.iter().zip(&misfit).map(|(alone, before)| alone.min(*before)).sum::<f64>(), seed)
        });
        candidates.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a candidate").1
    }

    /// Seeds every component, those with a fixed location first.
    pub fn scatter(&self, family: &dyn Family, space: &Space, components: &mut Components, rng: &mut Rng) {
        let mut order: Vec<usize> = (0..space.slots.len()).collect();
        order.shuffle(rng);
        order.sort_by_key(|&index| space.slots[index].free[0]);
        let mut seeds = Vec::new();
        for index in order {
            let seed = self.next_seed(family, space, index, &seeds, rng);
            components.own[index * space.width..][..space.width].copy_from_slice(&seed.own);
            seeds.push(seed);
        }
    }

    /// Seeds one component afresh: half the time the one that would be missed least.
    pub fn relocate(&self, family: &dyn Family, space: &Space, components: &mut Components, rng: &mut Rng) {
        let mut seeds: Vec<Seed> =
            components.own.chunks(space.width).map(|own| self.seed(family, own.to_vec())).collect();
        let k = components.log_weights.len();
        let mut index = rng.random_range(0..k);
        if rng.random() {
            let mut missed = vec![0.0; seeds.len()];
            for (row, frequency) in flat(&self.rows.frequency)[..self.ideal.len()].iter().enumerate() {
                let (mut winner, mut best, mut second) = (0, f64::NEG_INFINITY, f64::NEG_INFINITY);
                for (candidate, seed) in seeds.iter().enumerate() {
                    second = second.max(best.min(seed.scores[row]));
                    if seed.scores[row] > best {
                        (winner, best) = (candidate, seed.scores[row]);
                    }
                }
                missed[winner] += frequency * (best - second);
            }
            index = (0..k).min_by(|&a, &b| missed[a].total_cmp(&missed[b])).unwrap_or(index);
        }
        seeds.remove(index);
        let seed = self.next_seed(family, space, index, &seeds, rng);
        components.own[index * space.width..][..space.width].copy_from_slice(&seed.own);
        components.log_weights.fill(0.0);
    }
}
