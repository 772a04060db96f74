//! Independence Metropolis-Hastings (Tierney 1994): a proposal y replaces x with probability
//! min(1, w(y) / w(x)), where the importance weight w is the target's density over the proposal's.
//!
//! Proposals do not depend on the state, so a whole batch is drawn and scored across the lanes.

use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::sampler::path::{Path, Steps};
use crate::sampler::proposal::{Batch, Proposal};
use crate::sampler::target::Target;

/// A scored batch of proposals.
#[derive(Default)]
pub(crate) struct Independence {
    pub batch: Batch,
    pub log_density: Vec<Lanes>,
    pub log_weights: Vec<Lanes>,
    spreads: Packed,
    thresholds: Vec<Lanes>,
    visited: Vec<u32>,
}

impl Independence {
    /// Scores the batch. A point outside the canonical region gets no weight: moving it there
    /// instead would change the proposal's density, and bias the chain.
    pub fn score(&mut self, target: &dyn Target, proposal: &Proposal) {
        target.log_density(&self.batch.points, &mut self.log_density);
        target.restrict(&self.batch.points, &mut self.log_density);
        self.reweigh(proposal);
    }

    /// Finds the scored batch's weights under another proposal.
    pub fn reweigh(&mut self, proposal: &Proposal) {
        proposal.log_weights(&self.batch.points, &self.log_density, &mut self.spreads, &mut self.log_weights);
    }

    /// Takes steps from `point`, and sets `path` to the states that are kept. Returns the number accepted.
    pub fn run(
        &mut self,
        target: &dyn Target,
        proposal: &Proposal,
        point: &mut [f64],
        steps: Steps,
        path: &mut Path,
        rng: &mut Rng,
    ) -> usize {
        let Steps { count, thin } = steps;
        proposal.draw(count, &mut self.batch, rng);
        self.batch.points.push(point);
        self.score(target, proposal);

        // y is accepted when ln w(x) is below the threshold ln w(y) − ln u.
        self.thresholds.resize(self.log_weights.len(), Lanes::ZERO);
        random::fill_uniform(&mut self.thresholds, rng);
        vectorised!(simd => for (threshold, log_weight) in self.thresholds.iter_mut().zip(&self.log_weights) {
            *threshold = (log_weight.load(simd) - threshold.load(simd).ln_positive()).lanes();
        });
        let (thresholds, log_weights) = (flat(&self.thresholds), flat(&self.log_weights));
        let (mut current, mut level) = (count as u32, log_weights[count]);
        self.visited.clear();
        self.visited.extend(self.batch.order.iter().map(|&row| {
            let proposed = (row, log_weights[row as usize]);
            (current, level) =
                std::hint::select_unpredictable(thresholds[row as usize] > level, proposed, (current, level));
            current
        }));
        point.iter_mut().zip(self.batch.points.row(current as usize)).for_each(|(to, value)| *to = value);

        let accepted =
            self.visited.iter().zip(&self.batch.order).filter(|(state, proposed)| state == proposed).count();

        let kept = count / thin;
        (0..kept).for_each(|at| self.visited[at] = self.visited[at * thin + thin - 1]);
        path.points.gather(&self.batch.points, &self.visited[..kept]);
        path.log_density.resize(kept.div_ceil(LANES), Lanes::ZERO);
        for (to, &row) in flat_mut(&mut path.log_density).iter_mut().zip(&self.visited[..kept]) {
            *to = flat(&self.log_density)[row as usize];
        }
        accepted
    }
}

/// The autocorrelation time that a sample of importance weights suggests. From a state of
/// weight w the chain leaves with probability a = E min(1, w′ / w), and τ ≈ E(2 / a − 1).
pub(crate) fn autocorrelation_time(weights: &[f64]) -> f64 {
    let mut sorted = weights.to_vec();
    sorted.sort_unstable_by_key(|weight| weight.to_bits());
    let (n, mut below, mut sum) = (sorted.len() as f64, 0.0, 0.0);
    for (rank, weight) in sorted.into_iter().enumerate().filter(|(_, weight)| *weight > 0.0) {
        let leaving = (below / weight + n - rank as f64) / n;
        sum += weight * (2.0 / leaving - 1.0);
        below += weight;
    }
    if below > 0.0 { sum / below } else { 2.0 * n }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::summarise;
    use crate::math::linear::Matrix;
    use crate::sampler::proposal::Part;
    use crate::sampler::{Draws, Parameter};

    /// Two components that overlap entirely: a pair of standard normals, in order.
    struct SortedPair;

    impl Target for SortedPair {
        fn parameters(&self) -> &[Parameter] {
            &[]
        }

        fn dimension(&self) -> usize {
            2
        }

        fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
            out.resize(points.packs(), Lanes::ZERO);
            for row in 0..points.rows() {
                flat_mut(out)[row] = points.row(row).map(|x| -0.5 * x * x).sum();
            }
        }

        fn report(&self, points: &Packed, _: &[Lanes], draws: &mut Draws) {
            draws.append(points, 0..2);
        }

        fn cost(&self) -> f64 {
            1.0
        }

        fn start(&self, _: &mut Rng) -> Vec<f64> {
            vec![0.0, 1.0]
        }

        fn restrict(&self, points: &Packed, log_density: &mut [Lanes]) {
            for row in (0..points.rows()).filter(|&row| points.get(row, 0) > points.get(row, 1)) {
                flat_mut(log_density)[row] = f64::NEG_INFINITY;
            }
        }
    }

    /// The mean gap between the pair.
    const GAP: f64 = std::f64::consts::FRAC_2_SQRT_PI;

    fn proposal(freedom: u32) -> Proposal {
        let part = |weight, centre: [f64; 2], scale| Part {
            weight,
            centre: centre.into(),
            root: Matrix::diagonal(&[scale, 1.0]),
        };
        Proposal::new(vec![part(1.0, [-0.3, 0.2], 1.2), part(0.4, [0.0, 1.0], 0.5)], freedom)
    }

    #[test]
    fn overlapping_components_are_sampled_without_bias() {
        let (rng, mut point) = (&mut random::stream([1; 32], 0), vec![0.0, 1.0]);
        let (mut sampler, mut path, mut draws) = (Independence::default(), Path::default(), Draws::new(2, 0));
        for _ in 0..2000 {
            sampler.run(&SortedPair, &proposal(6), &mut point, Steps { count: 255, thin: 2 }, &mut path, rng);
            path.report(&SortedPair, &mut draws);
        }
        let gaps: Vec<f64> =
            draws.columns[1].iter().zip(&draws.columns[0]).map(|(upper, lower)| upper - lower).collect();
        let summary = summarise(&gaps, 1);
        assert!((summary.mean.unwrap() - GAP).abs() < 4.5 * summary.mcse_mean.unwrap(), "{summary:?}");
    }

    /// Importance weights average to the target's integral, π, only if the proposal's draws follow
    /// its density. Sorting them after they are drawn breaks that.
    #[test]
    fn sorting_proposals_is_caught() {
        for (freedom, sort) in [(6, false), (32, false), (6, true)] {
            let (mut sampler, proposal) = (Independence::default(), proposal(freedom));
            proposal.draw(200_000, &mut sampler.batch, &mut random::stream([1; 32], 1));
            let points = &mut sampler.batch.points;
            for row in (0..points.rows()).filter(|_| sort) {
                let (a, b) = (points.get(row, 0), points.get(row, 1));
                points.set_row(row, &[a.min(b), a.max(b)]);
            }
            sampler.score(&SortedPair, &proposal);
            let weights =
                sampler.batch.order.iter().map(|&row| flat(&sampler.log_weights)[row as usize].exp());
            let summary = summarise(&weights.collect::<Vec<_>>(), 1);
            let z = (summary.mean.unwrap() - std::f64::consts::PI) / summary.mcse_mean.unwrap();
            assert_eq!(z.abs() > 4.5, sort, "{z}");
        }
    }
}
