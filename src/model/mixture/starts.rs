//! Dispersed starts: components are seeded on rows that the earlier ones fit badly, as in k-means++.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::family::Family;
use super::observations::Observations;
use super::space::{Components, Space};
use crate::data::Rows;
use crate::math::packed::{LANES, Lanes, flat};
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

/// Packs of rows' scores under one component.
pub(super) fn score(family: &dyn Family, own: &[f64], rows: &[Lanes]) -> Vec<Lanes> {
    let mut scores = vec![Lanes::ZERO; rows.len() / family.sizes().features];
    family.score_rows(OneLane(family.coefficients_of(own).pack(0), 0), rows, &mut scores);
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
            score(
                family,
                &sketch.centred_on(family, row, family.initial()),
                sketch.rows.features.pack(row / LANES),
            )[0]
            .0[row % LANES]
        };
        sketch.ideal = (0..sketch.rows.features.rows()).map(ideal).collect();
        sketch
    }

    fn centred_on(&self, family: &dyn Family, row: usize, mut own: Vec<f64>) -> Vec<f64> {
        family.move_to(&self.rows.features.row(row).collect::<Vec<_>>(), &mut own);
        own
    }

    fn seed(&self, family: &dyn Family, own: Vec<f64>) -> Seed {
        let scores = score(family, &own, self.rows.features.span(0..self.rows.features.packs()));
        Seed { own, scores: flat(&scores)[..self.ideal.len()].to_vec() }
    }

    /// The best of a few candidates for component `index`, on rows that `others` fit badly. Each
    /// takes its spread from the component that now holds its row.
    fn next_seed(
        &self,
        family: &dyn Family,
        space: &Space,
        (index, last): (usize, bool),
        others: &[Seed],
        rng: &mut Rng,
    ) -> Seed {
        let holder = |row: usize| others.iter().max_by(|a, b| a.scores[row].total_cmp(&b.scores[row]));
        let best: Vec<f64> = (0..self.ideal.len())
            .map(|row| holder(row).map_or(-1e100, |seed| seed.scores[row].max(-1e100)))
            .collect();
        let (frequency, losses) =
            (flat(&self.rows.frequency), self.ideal.iter().zip(&best).map(|(ideal, best)| ideal - best));
        let least = losses.clone().fold(0.0, f64::min);
        let misfit: Vec<f64> =
            losses.zip(frequency).map(|(loss, frequency)| frequency * (loss - least + 1e-3)).collect();
        // A spike can sit where the others fit well, so the last seed is sometimes narrow and goes
        // where rows are many. More of them would leave real clusters without a seed.
        let spike = last
            && !others.is_empty()
            && family.narrow(&mut family.initial(), 0.0)
            && rng.random_range(0..4) == 0;
        let tries = if others.is_empty() { 1 } else { rng.random_range(1..=6) + 4 * usize::from(spike) };
        let candidates = (0..tries).map(|_| {
            let row = random::categorical(if spike { &frequency[..misfit.len()] } else { &misfit }, rng);
            let mut own = self.centred_on(
                family,
                row,
                holder(row).map_or_else(|| family.initial(), |seed| seed.own.clone()),
            );
            if spike {
                family.narrow(&mut own, 1.0 + 4.0 * random::uniform(rng));
            }
            space.impose_fixed(index, &mut own);
            let seed = self.seed(family, own);
            let gains = seed
                .scores
                .iter()
                .zip(&best)
                .zip(frequency)
                .map(|((new, old), frequency)| frequency * (new - old).max(0.0));
            (gains.sum::<f64>(), seed)
        });
        candidates.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a candidate").1
    }

    /// Seeds every component, those with a fixed location first.
    pub fn scatter(&self, family: &dyn Family, space: &Space, components: &mut Components, rng: &mut Rng) {
        let mut order: Vec<usize> = (0..space.slots.len()).collect();
        order.shuffle(rng);
        order.sort_by_key(|&index| space.slots[index].free[0]);
        let mut seeds = Vec::new();
        for index in order {
            let seed =
                self.next_seed(family, space, (index, seeds.len() + 1 == space.slots.len()), &seeds, rng);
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
        let seed = self.next_seed(family, space, (index, true), &seeds, rng);
        components.own[index * space.width..][..space.width].copy_from_slice(&seed.own);
        components.log_weights.fill(0.0);
    }
}
