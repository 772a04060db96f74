//! Small clusters of the rows, by k-means++ (Arthur and Vassilvitskii 2007) and Lloyd's iterations.

use super::{Cluster, pooled};
use crate::math::linear::{Matrix, dot};
use crate::math::random::{self, Rng};
use crate::model::mixture::tuning::{LLOYD_ITERATIONS, METRIC_ROUNDS, SEED_CANDIDATES};

/// How distance is measured at first. Each hides some clusters that another shows.
#[derive(Clone, Copy)]
pub(super) enum Metric {
    /// In the columns' own units, which suits columns that have the same.
    Raw,
    /// In each column's width where it is densest, which far clusters do not stretch.
    Scaled,
    /// In the covariance of all the rows, which shows thin bands.
    Whitened,
}

impl Metric {
    pub fn all(columns: usize) -> &'static [Self] {
        if columns == 1 { &[Self::Raw] } else { &[Self::Raw, Self::Scaled, Self::Whitened] }
    }
}

type Row = (Vec<f64>, f64);

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// Each row's nearest of `count` seeds. A seed is the best of a few rows drawn by their squared distances.
fn seed(places: &[Vec<f64>], rows: &[Row], count: usize, rng: &mut Rng) -> Vec<usize> {
    let (mut labels, mut losses) = (vec![0; rows.len()], rows.iter().map(|row| row.1).collect::<Vec<_>>());
    for label in 0..count {
        let candidates = (0..SEED_CANDIDATES).map(|_| {
            let centre = &places[random::categorical(&losses, rng)];
            let new: Vec<f64> =
                places.iter().zip(rows).map(|(place, row)| row.1 * squared_distance(place, centre)).collect();
            (new.iter().zip(&losses).map(|(new, old)| new.min(*old)).sum::<f64>(), new)
        });
        let Some((_, new)) = candidates.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        for row in (0..rows.len()).filter(|&row| label == 0 || new[row] < losses[row]).collect::<Vec<_>>() {
            (labels[row], losses[row]) = (label, new[row]);
        }
    }
    labels
}

/// Moves each row to its nearest mean, and says whether any moved.
fn lloyd(places: &[Vec<f64>], rows: &[Row], count: usize, labels: &mut [usize]) -> bool {
    let mut sums = vec![(vec![0.0; places[0].len()], 0.0); count];
    for ((place, (_, times)), &label) in places.iter().zip(rows).zip(&*labels) {
        sums[label].0.iter_mut().zip(place).for_each(|(sum, value)| *sum += times * value);
        sums[label].1 += times;
    }
    sums.iter_mut().for_each(|(sum, total)| sum.iter_mut().for_each(|sum| *sum /= *total));
    let mut moved = false;
    for (place, label) in places.iter().zip(labels) {
        let distances = sums.iter().enumerate().filter(|(_, (_, total))| *total > 0.0);
        let distances = distances.map(|(label, (mean, _))| (squared_distance(place, mean), label));
        let nearest = distances.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(*label, |(_, label)| label);
        moved |= std::mem::replace(label, nearest) != nearest;
    }
    moved
}

fn gather(rows: &[Row], labels: &[usize], count: usize) -> Vec<Cluster> {
    let mut clusters = vec![Cluster::empty(rows[0].0.len()); count];
    rows.iter().zip(labels).for_each(|((place, times), &label)| clusters[label].add(place, *times));
    clusters.retain(|cluster| cluster.count > 0.0);
    clusters
}

/// Up to `count` clusters. After the first round, distance is measured in their pooled covariance.
pub(super) fn fine_clusters(
    rows: &[Row],
    metric: Metric,
    count: usize,
    variances: &[f64],
    rng: &mut Rng,
) -> Vec<Cluster> {
    let mut labels = vec![0; rows.len()];
    let mut clusters = gather(rows, &labels, 1);
    let mut covariance = match metric {
        Metric::Raw => Matrix::diagonal(&vec![variances[0]; variances.len()]),
        Metric::Scaled => Matrix::diagonal(variances),
        Metric::Whitened => pooled(&clusters, variances),
    };
    let centre = clusters[0].mean.clone();
    for round in 0..if centre.len() == 1 { 1 } else { METRIC_ROUNDS } {
        let Some(whiten) = covariance.cholesky().map(|root| root.inverse_lower()) else { break };
        let place = |(row, _): &Row| {
            let offset: Vec<f64> = row.iter().zip(&centre).map(|(value, centre)| value - centre).collect();
            (0..offset.len()).map(|i| dot(&whiten.row(i)[..=i], &offset)).collect()
        };
        let places: Vec<Vec<f64>> = rows.iter().map(place).collect();
        if round == 0 {
            labels = seed(&places, rows, count, rng);
        }
        _ = (0..LLOYD_ITERATIONS).all(|_| lloyd(&places, rows, count, &mut labels));
        clusters = gather(rows, &labels, count);
        covariance = pooled(&clusters, variances);
    }
    clusters
}
