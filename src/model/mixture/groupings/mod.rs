//! Starts from groupings of a finer clustering, for a location-scale family.
//!
//! With many clusters, or fewer components than clusters, the posterior has a mode for each way to group them,
//! and random starts seldom find the best. So the rows are cut into small clusters by k-means, and those are
//! merged and regrouped to raise a normal classification likelihood (after Fraley 1998).

mod k_means;
mod merging;

use self::k_means::{Metric, fine_clusters};
use self::merging::Merging;
use super::cluster::Cluster;
use super::model::Mixture;
use super::space::Components;
use super::tuning::{FINE_CLUSTERS, GROUPING_BUDGET, MOST_GROUPINGS};
use crate::math::linear::Matrix;
use crate::math::packed::flat;
use crate::math::random;
use crate::model::component::Observations;

/// The covariance within clusters, with one row's worth of `variances` to keep it positive definite.
fn pooled(clusters: &[Cluster], variances: &[f64]) -> Matrix {
    let mut sum = Matrix::diagonal(variances);
    clusters.iter().for_each(|cluster| sum.add_scaled(1.0, &cluster.products));
    sum.scaled(1.0 / (1.0 + clusters.iter().map(|cluster| cluster.count - 1.0).sum::<f64>()))
}

/// Copies of `blank` at the best groupings of `rows`, which depend on nothing else.
pub(super) fn find(mixture: &Mixture, rows: &Observations, blank: &Components) -> Vec<Components> {
    let (family, space) = (&*mixture.family, &mixture.space);
    let (k, d) = (space.components, rows.features.width());
    let Some(location_scale) = family.location_scale().filter(|_| k > 1 && space.classes.len() == 1) else {
        return Vec::new();
    };
    // Scaled to a mean of 1, frequencies count as the rows of a sample that stands for the data.
    let frequency = &flat(&rows.frequency)[..rows.features.rows()];
    let scale = frequency.len() as f64 / frequency.iter().sum::<f64>();
    let rows: Vec<(Vec<f64>, f64)> = frequency
        .iter()
        .enumerate()
        .map(|(row, times)| (rows.features.row(row).collect(), times * scale))
        .collect();
    let initial = family.initial();
    let variances: Vec<f64> = (0..d).map(|at| libm::exp(2.0 * family.log_unit(&initial, at))).collect();

    // Merging m clusters factorises about m² matrices.
    let affordable = (GROUPING_BUDGET / (d * d * d) as f64).sqrt() as usize;
    let (rng, mut found) = (&mut random::stream([0; 32], 0), Vec::new());
    for [per_component, extra] in FINE_CLUSTERS {
        let count = (per_component * k + extra).min(affordable.max(k)).min(Merging::MOST_CLUSTERS);
        for metric in Metric::all(d) {
            let clusters = fine_clusters(&rows, *metric, count, &variances, rng);
            if clusters.len() >= k {
                found.extend(Merging::new(clusters, &variances).best_groupings(k, rng));
            }
        }
    }

    let start = |groups: Vec<Cluster>| {
        let (mut start, prior) = (blank.clone(), pooled(&groups, &variances));
        let mut score = 0.0;
        for (index, group) in groups.iter().enumerate() {
            let root = merging::shrunk_covariance(group, &prior).cholesky()?;
            let theta = &mut start.theta[index * space.width..][..space.width];
            theta.copy_from_slice(&initial);
            family.move_to(&group.mean, theta);
            location_scale.set_spread(theta, &root);
            space.impose_fixed(index, theta);
            start.log_weights[index] = libm::log(group.count);
            score += group.count * (libm::log(group.count) - root.log_diagonal());
        }
        Some((score, start))
    };
    let mut starts: Vec<_> = found.into_iter().filter_map(start).collect();
    starts.sort_by(|a, b| b.0.total_cmp(&a.0));
    starts.dedup_by(|a, b| (a.0 - b.0).abs() < 1e-6);
    starts.into_iter().take(MOST_GROUPINGS).map(|(_, start)| start).collect()
}
