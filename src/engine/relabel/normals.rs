//! A label as a weighted multivariate normal, with the moments of all the rows that its members stand for.
//!
//! A member's cost is its weight times the cross-entropy of its rows under the label, as in Stephens (2000).
//! That does not depend on how the columns are scaled or rotated, and an empty member has no say in it.

use super::Label;
use crate::math::linear::{Matrix, dot};

pub(super) struct NormalLabel {
    position: f64,
    weight: f64,
    centre: Vec<f64>,
    precision: Matrix,
    /// ln(√|covariance| / weight).
    level: f64,
}

/// A member's mean, its covariance by rows, and its weight.
fn split(values: &[f64]) -> (&[f64], &[f64], f64) {
    let (d, last) = (values.len().isqrt(), values.len() - 1);
    (&values[..d], &values[d..last], values[last].max(f64::MIN_POSITIVE))
}

impl NormalLabel {
    /// From the label's values in each draw.
    pub fn new(draws: &[&[f64]]) -> Self {
        let (members, n) = (draws.iter().map(|values| split(values)), draws.len() as f64);
        let (d, total) = (split(draws[0]).0.len(), members.clone().map(|member| member.2).sum::<f64>());
        let centre: Vec<f64> =
            (0..d).map(|i| members.clone().map(|(mean, _, weight)| weight / total * mean[i]).sum()).collect();
        let mut covariance = Matrix::from_fn(d, |_, _| 0.0);
        for (mean, own, weight) in members.clone() {
            for (i, j) in (0..d).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                covariance[(i, j)] +=
                    weight / total * (own[i * d + j] + (mean[i] - centre[i]) * (mean[j] - centre[j]));
            }
        }
        // A label too wide to factorise takes whichever member the others leave.
        let (precision, log_root) = match covariance.cholesky() {
            Some(root) => (root.inverse_lower().transposed().gram(), root.log_diagonal()),
            None => (Matrix::from_fn(d, |_, _| 0.0), d as f64 * libm::log(f64::MAX)),
        };
        let position = members.map(|(mean, ..)| mean[0] / n).sum();
        Self { position, weight: total / n, centre, precision, level: log_root - libm::log(total / n) }
    }
}

impl Label for NormalLabel {
    fn cost(&self, values: &[f64]) -> f64 {
        let (mean, covariance, weight) = split(values);
        let offset = |at: usize| mean[at] - self.centre[at];
        let trace = covariance.chunks(mean.len()).enumerate().map(|(i, row)| {
            let precision = self.precision.row(i);
            dot(precision, row)
                + offset(i) * precision.iter().enumerate().map(|(j, entry)| entry * offset(j)).sum::<f64>()
        });
        weight * (0.5 * trace.sum::<f64>() + self.level)
    }

    fn looseness(&self) -> f64 {
        self.weight * self.level
    }

    fn position(&self) -> f64 {
        self.position
    }
}
