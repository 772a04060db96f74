//! Merges two multivariate normals into the one with their mean and covariance, and splits it again.
//!
//! The contrast describes the lighter one where the heavier is standard: its mean a = U₁(μ₂ − μ₁), and
//! its factor V = U₂U₁⁻¹. With share u, the pair there has mean u a and covariance
//! RRᵀ = (1 − u) I + u V⁻¹V⁻ᵀ + u (1 − u) aaᵀ, so the parent's factor is R⁻¹U₁.

use super::Pairing;
use super::multivariate::Multivariate;
use crate::math::linear::Matrix;

impl Multivariate {
    /// R, unless rounding prevents it.
    fn pooled_root(&self, share: f64, contrast: &[f64]) -> Option<Matrix> {
        let (gap, light) = (&contrast[..self.d], self.factor(&contrast[self.d..]).inverse_lower().gram());
        let heavy = |i: usize, j: usize| f64::from(i == j) + share * gap[i] * gap[j];
        Matrix::from_fn(self.d, |i, j| (1.0 - share) * heavy(i, j) + share * light[(i, j)]).cholesky()
    }
}

impl Pairing for Multivariate {
    fn merge(&self, share: f64, [heavy, light]: [&[f64]; 2], parent: &mut [f64], contrast: &mut [f64]) {
        let (d, factor) = (self.d, self.factor(&heavy[self.d..]));
        let gap: Vec<f64> = (0..d).map(|at| light[at] - heavy[at]).collect();
        contrast[..d].copy_from_slice(&factor.apply(&gap));
        self.store(&self.factor(&light[d..]).times(&factor.inverse_lower()), &mut contrast[d..]);
        (0..d).for_each(|at| parent[at] = heavy[at] + share * gap[at]);
        if let Some(root) = self.pooled_root(share, contrast) {
            self.store(&root.inverse_lower().times(&factor), &mut parent[d..]);
        }
    }

    fn split(&self, share: f64, parent: &[f64], contrast: &[f64], [heavy, light]: [&mut [f64]; 2]) -> f64 {
        let Some(root) = self.pooled_root(share, contrast) else { return f64::NAN };
        let (d, factor) = (self.d, root.times(&self.factor(&parent[self.d..])));
        for (at, gap) in factor.inverse_lower().apply(&contrast[..d]).into_iter().enumerate() {
            (heavy[at], light[at]) = (parent[at] - share * gap, parent[at] + (1.0 - share) * gap);
        }
        self.store(&factor, &mut heavy[d..]);
        self.store(&self.factor(&contrast[d..]).times(&factor), &mut light[d..]);
        // With diagonals in logs and i from 0, U ↦ RU gives Π Rᵢᵢⁱ, V ↦ VU₁ gives Π U₁ᵢᵢᵈ⁻¹⁻ⁱ, and a ↦ μ₂ gives 1 / |U₁|.
        let term = |i: usize| {
            i as f64 * libm::log(root[(i, i)]) + ((d - i) as f64 - 2.0) * libm::log(factor[(i, i)])
        };
        (0..d).map(term).sum()
    }
}
