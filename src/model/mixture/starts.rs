//! Dispersed starts: components are seeded on rows that the earlier ones fit badly, as in k-means++
//! (Arthur and Vassilvitskii 2007).

use rand::RngExt;
use rand::seq::SliceRandom;

use super::model::Mixture;
use super::space::Components;
use super::tuning::{
    EXTREME_ROWS, LEAST_MISFIT, MOST_CANDIDATES, SPIKE_CANDIDATES, SPIKE_NARROWING, SPIKE_ODDS,
    SUBSAMPLE_ROWS,
};
use crate::data::Rows;
use crate::math::packed::{LANES, flat};
use crate::math::random::{self, Rng};
use crate::math::systematic::systematic_sample;
use crate::model::component::{Family, Observations};

/// The score of a row that no seed explains. Sums of it stay finite.
const UNEXPLAINED: f64 = -1e100;

/// A few hundred rows that stand for the data.
pub(super) struct Subsample {
    pub rows: Observations,
    /// Each row's score under a component centred on it.
    ideal: Vec<f64>,
}

/// A component, and its score for each row of the subsample.
struct Seed {
    theta: Vec<f64>,
    scores: Vec<f64>,
}

impl Subsample {
    pub fn new(family: &dyn Family, rows: &Rows) -> Self {
        let gap =
            if rows.len() <= SUBSAMPLE_ROWS { 1.0 } else { rows.observations() / SUBSAMPLE_ROWS as f64 };
        let chosen: Vec<_> = systematic_sample(&rows.frequency, gap)
            .enumerate()
            .filter(|&(row, picks)| picks > 0.0 || row.min(rows.len() - 1 - row) < EXTREME_ROWS)
            .map(|(row, picks)| (row, rows.frequency[row].max(picks * gap)))
            .collect();
        let mut subsample =
            Self { rows: Observations::new(family, rows, chosen.into_iter(), 1), ideal: Vec::new() };
        let ideal = |row| {
            let theta = subsample.centred_on(family, row, family.initial());
            family.scores_of(&theta, subsample.rows.features.pack(row / LANES))[0].0[row % LANES]
        };
        subsample.ideal = (0..subsample.rows.features.rows()).map(ideal).collect();
        subsample
    }

    fn centred_on(&self, family: &dyn Family, row: usize, mut theta: Vec<f64>) -> Vec<f64> {
        family.move_to(&self.rows.features.row(row).collect::<Vec<_>>(), &mut theta);
        theta
    }

    fn seed(&self, family: &dyn Family, theta: Vec<f64>) -> Seed {
        let scores = family.scores_of(&theta, self.rows.features.span(0..self.rows.features.packs()));
        Seed { theta, scores: flat(&scores)[..self.ideal.len()].to_vec() }
    }

    /// The best of a few candidates for component `index`, on rows that `others` fit badly. Each
    /// takes its spread from its row's likeliest component.
    fn next_seed(&self, mixture: &Mixture, index: usize, others: &[Seed], rng: &mut Rng) -> Seed {
        let (family, space) = (&*mixture.family, &mixture.space);
        let likeliest = |row: usize| others.iter().max_by(|a, b| a.scores[row].total_cmp(&b.scores[row]));
        let best: Vec<f64> = (0..self.ideal.len())
            .map(|row| likeliest(row).map_or(UNEXPLAINED, |seed| seed.scores[row].max(UNEXPLAINED)))
            .collect();
        let (frequency, losses) =
            (flat(&self.rows.frequency), self.ideal.iter().zip(&best).map(|(ideal, best)| ideal - best));
        let least = losses.clone().fold(0.0, f64::min);
        let misfit: Vec<f64> = losses
            .zip(frequency)
            .map(|(loss, frequency)| frequency * (loss - least + LEAST_MISFIT))
            .collect();
        // A spike can sit where the others fit well, so the last seed is sometimes narrow and goes
        // where rows are many.
        let is_last = !others.is_empty() && others.len() + 1 == space.slots.len();
        let spike = family.location_scale().filter(|_| is_last && rng.random_range(0..SPIKE_ODDS) == 0);
        let tries = if others.is_empty() {
            1
        } else {
            rng.random_range(1..=MOST_CANDIDATES) + spike.map_or(0, |_| SPIKE_CANDIDATES)
        };
        let candidates = (0..tries).map(|_| {
            let row =
                random::categorical(if spike.is_some() { &frequency[..misfit.len()] } else { &misfit }, rng);
            let mut theta = self.centred_on(
                family,
                row,
                likeliest(row).map_or_else(|| family.initial(), |seed| seed.theta.clone()),
            );
            if let Some(family) = spike {
                family.narrow(&mut theta, SPIKE_NARROWING[0] + SPIKE_NARROWING[1] * random::uniform(rng));
            }
            space.impose_fixed(index, &mut theta);
            let seed = self.seed(family, theta);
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
    pub fn seed_all(&self, mixture: &Mixture, components: &mut Components, rng: &mut Rng) {
        let space = &mixture.space;
        let mut order: Vec<usize> = (0..space.slots.len()).collect();
        order.shuffle(rng);
        order.sort_by_key(|&index| space.slots[index].free[0]);
        let mut seeds = Vec::new();
        for index in order {
            let seed = self.next_seed(mixture, index, &seeds, rng);
            components.theta[index * space.width..][..space.width].copy_from_slice(&seed.theta);
            seeds.push(seed);
        }
    }

    /// Seeds one component afresh: half the time the one that would be missed least.
    pub fn reseed_one(&self, mixture: &Mixture, components: &mut Components, rng: &mut Rng) {
        let (family, space) = (&*mixture.family, &mixture.space);
        let mut seeds: Vec<Seed> =
            components.theta.chunks(space.width).map(|theta| self.seed(family, theta.to_vec())).collect();
        let k = space.components;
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
        let seed = self.next_seed(mixture, index, &seeds, rng);
        components.theta[index * space.width..][..space.width].copy_from_slice(&seed.theta);
        components.log_weights.fill(0.0);
    }
}
