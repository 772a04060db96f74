//! A split-merge move with z summed out: merges two neighbours, then splits any component in two.
//!
//! With more components than the data need, the spare one sits beside a real one or holds almost no
//! weight. Gibbs takes ever longer to carry it elsewhere as the data grow; this move does it at once.
//!
//! A pair with weights w₁, w₂ and coordinates θ₁, θ₂ is their total weight and weighted mean, plus
//! ℓ = ln(w₂ / w₁) and δ = θ₂ − θ₁. Given the merged mixture, which component is split and its
//! (ℓ, δ) are drawn by independence Metropolis-Hastings. In a point's coordinates the Jacobian of
//! that change is constant.

use rand::RngExt;

use super::family::Family;
use super::space::{Components, Space};
use crate::math::packed::{Packed, flat};
use crate::math::random::{self, Rng};
use crate::sampler::Target;

/// The logistic scale of ln |δ|.
const GAP_SCALE: f64 = 0.6;

pub(super) struct Regrouping<'a> {
    pub target: &'a dyn Target,
    pub family: &'a dyn Family,
    pub space: &'a Space,
    pub observations: f64,
}

/// A component's log weight and coordinates.
type Member = (f64, Vec<f64>);

fn softplus(x: f64) -> f64 {
    x.max(0.0) + libm::log1p(libm::exp(-x.abs()))
}

fn logistic_draw(rng: &mut Rng) -> f64 {
    let u = random::uniform(rng);
    libm::log(u / (1.0 - u))
}

fn logistic_log_density(x: f64) -> f64 {
    x - 2.0 * softplus(x)
}

impl Regrouping<'_> {
    /// The logistic scale of ℓ: the lighter of a pair may hold anything down to one observation.
    fn ratio_scale(&self) -> f64 {
        1.0 + libm::log(1.0 + self.observations) / 6.0
    }

    /// The typical ln |δ| in a coordinate's own units. Data notice a split once u (1 − u) δ² nears 1 / √n.
    fn log_gap(&self, ratio: f64) -> f64 {
        (-0.25 * libm::log(1.0 + self.observations) - 0.5 * logistic_log_density(ratio)).min(0.0)
    }

    /// The proposal's log density of splitting `parent` by (ℓ, δ), up to a constant.
    fn log_density(&self, parent: &[f64], free: &[usize], ratio: f64, gaps: &[f64]) -> f64 {
        let typical = self.log_gap(ratio);
        let each = free.iter().zip(gaps).map(|(&at, gap)| {
            let log_gap = libm::log(gap.abs());
            logistic_log_density((log_gap - self.family.log_unit(parent, at) - typical) / GAP_SCALE) - log_gap
        });
        logistic_log_density(ratio / self.ratio_scale()) + each.sum::<f64>()
    }

    /// Takes `steps` steps on one merged mixture.
    pub fn walk(&self, point: &mut [f64], steps: usize, rng: &mut Rng) {
        let (space, width) = (self.space, self.space.width);
        let class = &space.classes[rng.random_range(0..space.classes.len())].members;
        let free = space.free_coordinates(class[0]);
        if class.len() < 2 || free.is_empty() || space.weights.fixed(class[0]).is_some() {
            return;
        }
        let mut components = Components::default();
        space.unpack(point, &mut components);
        let mut merged: Vec<Member> = class
            .iter()
            .map(|&j| (components.log_weights[j], components.own[j * width..][..width].to_vec()))
            .collect();
        let pair = rng.random_range(0..class.len() - 1);
        let (upper, lower) = (merged.remove(pair + 1), &mut merged[pair]);
        let ratio = upper.0 - lower.0;
        let mut gaps: Vec<f64> = free.iter().map(|&at| upper.1[at] - lower.1[at]).collect();
        lower.0 += softplus(ratio);
        free.iter().zip(&gaps).for_each(|(&at, gap)| lower.1[at] += gap * libm::exp(-softplus(-ratio)));

        let mut proposed = vec![self.log_density(&lower.1, &free, ratio, &gaps)];
        let (mut points, mut split) = (Packed::from_rows(point.len(), [&*point]), point.to_vec());
        for _ in 0..steps {
            let (parent, ratio) =
                (rng.random_range(0..merged.len()), self.ratio_scale() * logistic_draw(rng));
            let typical = self.log_gap(ratio);
            for (gap, &at) in gaps.iter_mut().zip(&free) {
                let size = libm::exp(
                    self.family.log_unit(&merged[parent].1, at) + typical + GAP_SCALE * logistic_draw(rng),
                );
                *gap = if at == free[0] || rng.random() { size } else { -size };
            }
            proposed.push(self.log_density(&merged[parent].1, &free, ratio, &gaps));
            for (place, &index) in class.iter().enumerate() {
                let (log_weight, own) = &merged[if place > parent { place - 1 } else { place }];
                components.log_weights[index] = *log_weight;
                components.own[index * width..][..width].copy_from_slice(own);
            }
            let log_lower_share = -softplus(ratio);
            let upper_share = libm::exp(ratio + log_lower_share);
            for (index, log_share, side) in [
                (class[parent], log_lower_share, -upper_share),
                (class[parent + 1], ratio + log_lower_share, 1.0 - upper_share),
            ] {
                components.log_weights[index] += log_share;
                free.iter()
                    .zip(&gaps)
                    .for_each(|(&at, gap)| components.own[index * width + at] += side * gap);
            }
            space.pack(&components, &mut split);
            points.push(&split);
        }

        let mut log_density = Vec::new();
        self.target.log_density(&points, &mut log_density);
        self.target.restrict(&points, &mut log_density);
        let log_weight = |row: usize| flat(&log_density)[row] - proposed[row];
        let last = (1..=steps).fold(0, |current, row| {
            if libm::log(random::uniform(rng)) < log_weight(row) - log_weight(current) {
                row
            } else {
                current
            }
        });
        point.iter_mut().zip(points.row(last)).for_each(|(to, value)| *to = value);
    }
}
