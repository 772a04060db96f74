//! Starts that explain the rows which a mixture fits worst: by a tight cluster, or by a light, wide component.
//!
//! Either can be the main mode, yet a start of ordinary width and weight seldom drifts to it.

use super::model::Mixture;
use super::space::Components;
use super::tuning::{
    CLUSTER_GROWTH, LEAST_GAIN, MOST_CLUSTERS, NARROWEST, SEARCHED_ROWS, WIDE_SPREAD, WIDE_WEIGHT,
};
use crate::math::logs::log_sum_exp;
use crate::math::packed::{LANES, Lanes, Packed, flat};
use crate::math::vector::OneLane;
use crate::model::component::{Family, Observations};

/// A row, its likeliest component, and its log density under the mixture.
#[derive(Clone, Copy)]
struct Misfit {
    row: usize,
    likeliest: usize,
    score: f64,
}

/// The rows around one of the searched ones. Lengths are in standard deviations of its likeliest component.
#[derive(Clone, Copy, Default)]
struct Cluster {
    centre: usize,
    gain: f64,
    /// The observations beyond those that the mixture expects.
    excess: f64,
    radius: f64,
    spread: f64,
}

struct Search<'a> {
    family: &'a dyn Family,
    data: &'a Observations,
    components: &'a Components,
    misfits: Vec<Misfit>,
    features: Packed,
    observations: f64,
}

fn worst_fitted(family: &dyn Family, data: &Observations, theta: &[f64], log_weights: &[f64]) -> Vec<Misfit> {
    let (k, log_total) = (log_weights.len(), log_sum_exp(log_weights.iter().copied()));
    let coefficients = family.coefficients_of(theta);
    let (mut worst, mut bar, mut scores) = (Vec::new(), f64::INFINITY, Vec::new());
    let trim = |worst: &mut Vec<Misfit>| {
        worst.sort_by(|a, b| a.score.total_cmp(&b.score));
        worst.truncate(SEARCHED_ROWS);
    };
    for tile in (0..data.blocks()).flat_map(|block| data.tiles(block)) {
        scores.resize(tile.packs.len() * k, Lanes::ZERO);
        family.score_rows(
            OneLane(coefficients.pack(0), 0),
            data.features.span(tile.packs.clone()),
            &mut scores,
        );
        for row in LANES * tile.packs.start..data.features.rows().min(LANES * tile.packs.end) {
            let scores = &scores[(row / LANES - tile.packs.start) * k..];
            let terms = (0..k).map(|j| scores[j].0[row % LANES] + log_weights[j] - log_total);
            let best = terms.clone().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
            let misfit = |(likeliest, _)| Misfit { row, likeliest, score: log_sum_exp(terms) };
            worst.extend(best.filter(|(_, term)| *term < bar).map(misfit));
        }
        if worst.len() >= 4 * SEARCHED_ROWS {
            trim(&mut worst);
            bar = worst[SEARCHED_ROWS - 1].score;
        }
    }
    trim(&mut worst);
    worst
}

impl Search<'_> {
    /// A searched row's likeliest component, moved onto it.
    fn centred(&self, centre: usize) -> Vec<f64> {
        let width = self.family.sizes().coordinates;
        let mut theta = self.components.theta[self.misfits[centre].likeliest * width..][..width].to_vec();
        self.family.move_to(&self.features.row(centre).collect::<Vec<_>>(), &mut theta);
        theta
    }

    /// The log density at its own centre of a component, and each searched row's squared distance from it.
    fn distances(&self, theta: &[f64], centre: usize) -> (f64, Vec<f64>) {
        let scores = self.family.scores_of(theta, self.features.span(0..self.features.packs()));
        let (scores, top) = (&flat(&scores)[..self.misfits.len()], flat(&scores)[centre]);
        (top, scores.iter().map(|score| 2.0 * (top - score).max(0.0)).collect())
    }

    /// The best number of a row's nearest neighbours to give to a component of their theta. If m of them
    /// are r times as dense as the mixture expects, that gains m (ln r − 1 + 1 / r), as in a Poisson likelihood ratio.
    fn cluster(&self, centre: usize) -> Cluster {
        let (theta, d) = (self.centred(centre), self.family.blocks().location().coordinates.len() as f64);
        let narrowest = NARROWEST
            * libm::exp(self.family.log_unit(&self.family.initial(), 0) - self.family.log_unit(&theta, 0));
        let (top, distances) = self.distances(&theta, centre);
        let mut near: Vec<_> =
            distances.into_iter().zip(&self.misfits).filter(|(square, _)| *square < d).collect();
        near.sort_unstable_by_key(|(square, misfit)| (square.to_bits(), misfit.row));
        let (mut best, mut tried) = (Cluster::default(), 2.0);
        let (mut observations, mut squares, mut before) = (0.0, 0.0, 0.0);
        for (place, (square, misfit)) in near.iter().enumerate() {
            let frequency = flat(&self.data.frequency)[misfit.row];
            observations += frequency;
            squares += frequency * square;
            before += frequency * misfit.score;
            if observations < CLUSTER_GROWTH * tried && place + 1 < near.len() {
                continue;
            }
            tried = observations;
            let spread = (squares / (d * observations)).sqrt().max(narrowest.min(1.0));
            let each = libm::log(observations / self.observations) + top - d * libm::log(spread) - d / 2.0;
            let log_ratio = (each - before / observations).max(0.0);
            let excess = observations * -libm::expm1(-log_ratio);
            let gain = observations * log_ratio - excess;
            if gain > best.gain {
                best = Cluster { centre, gain, excess, radius: square.sqrt(), spread };
            }
        }
        best
    }
}

/// Copies of `components` whose lightest becomes a wide component, or each of the best clusters. Only a
/// location-scale family has any.
pub(super) fn find(mixture: &Mixture, data: &Observations, components: &Components) -> Vec<Components> {
    let (family, space) = (&*mixture.family, &mixture.space);
    let Some(location_scale) = family.location_scale() else { return Vec::new() };
    let log_weights = &components.log_weights[..space.components];
    let movable =
        (0..log_weights.len()).filter(|&j| !space.slots[j].free.contains(&false) && log_weights.len() > 1);
    let Some(spare) = movable.min_by(|&a, &b| log_weights[a].total_cmp(&log_weights[b])) else {
        return Vec::new();
    };
    let misfits =
        worst_fitted(family, data, &components.theta[..space.components * space.width], log_weights);
    let mut features = Packed::default();
    features.gather(&data.features, &misfits.iter().map(|misfit| misfit.row as u32).collect::<Vec<_>>());
    let observations = flat(&data.frequency).iter().sum();
    let search = Search { family, data, components, misfits, features, observations };
    let mut clusters: Vec<Cluster> = (0..search.misfits.len()).map(|centre| search.cluster(centre)).collect();
    clusters.retain(|cluster| cluster.gain > LEAST_GAIN);
    clusters.sort_by(|a, b| a.gain.total_cmp(&b.gain));

    let start = |mut theta: Vec<f64>, spread: f64, weight: f64| {
        let mut start = components.clone();
        location_scale.narrow(&mut theta, -libm::log(spread));
        start.theta[spare * space.width..][..space.width].copy_from_slice(&theta);
        start.log_weights[spare] = log_sum_exp(log_weights.iter().copied()) + libm::log(weight);
        start
    };
    // The worst rows count most, so that a small component's outliers are not outvoted.
    let mut blame = vec![0.0; log_weights.len()];
    search
        .misfits
        .iter()
        .zip(1..)
        .for_each(|(misfit, rank)| blame[misfit.likeliest] += 1.0 / f64::from(rank));
    let host = (0..blame.len()).filter(|&j| j != spare).max_by(|&a, &b| blame[a].total_cmp(&blame[b]));
    let wide = |host: usize| {
        start(components.theta[host * space.width..][..space.width].to_vec(), WIDE_SPREAD, WIDE_WEIGHT)
    };
    let mut starts: Vec<_> = host.map(wide).into_iter().collect();
    while let Some(cluster) = clusters.pop().filter(|_| starts.len() <= MOST_CLUSTERS) {
        let theta = search.centred(cluster.centre);
        let distances = search.distances(&theta, cluster.centre).1;
        clusters.retain(|other| distances[other.centre].sqrt() > cluster.radius + other.radius);
        starts.push(start(theta, cluster.spread, cluster.excess / observations));
    }
    starts
}
