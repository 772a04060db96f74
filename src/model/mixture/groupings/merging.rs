//! Groups small clusters: by greedy merging, and near the end by hill climbing from random groupings.
//!
//! A group is a set of bits, one for each small cluster.

use hashbrown::HashMap;
use rand::RngExt;

use super::{Cluster, pooled};
use crate::math::linear::Matrix;
use crate::math::random::Rng;
use crate::model::mixture::tuning::{REGROUPED_LEVELS, REGROUPINGS};

/// The rows that a pooled covariance counts for in a group's own: the fewest that give one a mean.
fn prior_rows(group: &Cluster) -> f64 {
    group.mean.len() as f64 + 2.0
}

/// A group's covariance, pulled towards a pooled one.
pub(super) fn shrunk_covariance(group: &Cluster, pooled: &Matrix) -> Matrix {
    let mut sum = pooled.scaled(prior_rows(group));
    sum.add_scaled(1.0, &group.products);
    sum.scaled(1.0 / (group.count + prior_rows(group)))
}

pub(super) struct Merging {
    clusters: Vec<Cluster>,
    pooled: Matrix,
    log_pooled_root: f64,
    scores: HashMap<u64, f64, foldhash::fast::FixedState>,
}

impl Merging {
    pub const MOST_CLUSTERS: usize = u64::BITS as usize;

    pub fn new(clusters: Vec<Cluster>, variances: &[f64]) -> Self {
        let pooled = pooled(&clusters, variances);
        let log_pooled_root = pooled.cholesky().map_or(0.0, |root| root.log_diagonal());
        Self { clusters, pooled, log_pooled_root, scores: HashMap::default() }
    }

    fn joined(&self, group: u64) -> Cluster {
        let mut joined = Cluster::empty(self.pooled.size());
        let members = self.clusters.iter().enumerate().filter(|(bit, _)| group >> bit & 1 == 1);
        members.for_each(|(_, cluster)| joined.absorb(cluster));
        joined
    }

    /// A group's term of the classification likelihood, with the pooled covariance as a prior.
    fn score(&mut self, group: u64) -> f64 {
        if let Some(&score) = self.scores.get(&group) {
            return score;
        }
        let joined = self.joined(group);
        let root = shrunk_covariance(&joined, &self.pooled).cholesky().filter(|_| group != 0);
        let score = root.map_or(f64::NEG_INFINITY, |root| {
            let widening = root.log_diagonal() - self.log_pooled_root;
            joined.count * libm::log(joined.count) - (joined.count + prior_rows(&joined)) * widening
        });
        self.scores.insert(group, score);
        score
    }

    fn merge_best_pair(&mut self, groups: &mut Vec<u64>) {
        let pairs = (0..groups.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let gains = pairs.map(|(a, b)| {
            (self.score(groups[a] | groups[b]) - self.score(groups[a]) - self.score(groups[b]), a, b)
        });
        if let Some((_, a, b)) = gains.max_by(|x, y| x.0.total_cmp(&y.0)) {
            groups[a] |= groups.swap_remove(b);
        }
    }

    /// Moves one of `parts` at a time to another group, while that gains anything.
    fn climb(&mut self, parts: &[u64], groups: &mut [u64]) {
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for (&part, to) in
                parts.iter().flat_map(|part| (0..groups.len()).map(move |to| (part, to))).collect::<Vec<_>>()
            {
                let Some(from) = groups.iter().position(|group| group & part != 0).filter(|&from| from != to)
                else {
                    continue;
                };
                let before = self.score(groups[from]) + self.score(groups[to]);
                if self.score(groups[from] & !part) + self.score(groups[to] | part) > before {
                    (groups[from], groups[to], has_moved) = (groups[from] & !part, groups[to] | part, true);
                }
            }
        }
    }

    /// The two best ways that were found to make k groups.
    pub fn best_groupings(mut self, k: usize, rng: &mut Rng) -> Vec<Vec<Cluster>> {
        let (mut parts, mut found) =
            ((0..self.clusters.len()).map(|bit| 1 << bit).collect::<Vec<u64>>(), Vec::new());
        while parts.len() > k {
            for _ in 0..if parts.len() <= k + REGROUPED_LEVELS { REGROUPINGS } else { 0 } {
                let mut groups = parts.clone();
                while groups.len() > k {
                    let part = groups.swap_remove(rng.random_range(0..groups.len()));
                    let to = rng.random_range(0..groups.len());
                    groups[to] |= part;
                }
                self.climb(&parts, &mut groups);
                found.push(groups);
            }
            self.merge_best_pair(&mut parts);
        }
        found.push(parts);
        found.iter_mut().for_each(|groups| groups.sort_unstable());
        let mut found: Vec<_> = found
            .into_iter()
            .map(|groups| (groups.iter().map(|&group| self.score(group)).sum::<f64>(), groups))
            .collect();
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.dedup_by(|a, b| a.1 == b.1);
        found
            .iter()
            .take(2)
            .map(|(_, groups)| groups.iter().map(|&group| self.joined(group)).collect())
            .collect()
    }
}
