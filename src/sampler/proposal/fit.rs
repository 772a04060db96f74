//! Fits the proposal to weighted points by EM (Peel and McLachlan 2000, for mixtures of t).

use super::{Part, Proposal};
use crate::math::level::vectorised;
use crate::math::linear::Matrix;
use crate::math::packed::{Lanes, Packed};
use crate::math::vector::*;
use crate::sampler::tuning::adaptation::{FAILED_PART_WEIGHT, trust};

/// Sums over the points that one part is responsible for, measured from its centre.
struct Moments {
    mass: f64,
    /// Σ mass², which gives the effective number of points.
    mass_squared: f64,
    /// Σ mass × u, where u discounts the points in the t's tail.
    pull: f64,
    first: Vec<f64>,
    second: Matrix,
}

impl Proposal {
    /// One EM step. Parts that few points support move little.
    pub fn refit(&self, points: &Packed, weights: &[Lanes], freedom: u32) -> Self {
        let mut spreads = Packed::default();
        self.spreads(points, &mut spreads);
        let mut shared = Packed::new(points.rows(), 2);
        vectorised!(simd => for (pack, weight) in weights.iter().enumerate() {
            let (least, total) = self.least_and_total(simd, spreads.pack(pack));
            shared.pack_mut(pack).copy_from_slice(&[least.lanes(), (weight.load(simd) / total).lanes()]);
        });
        let parts = self.parts.iter().enumerate().map(|(index, old)| {
            let Moments { mass, mass_squared, pull, first, second } =
                self.moments(index, points, &spreads, &shared);
            let trust = trust(mass * mass / mass_squared, old.centre.len());
            let step: Vec<f64> = first.iter().map(|first| first / pull).collect();
            let scale = old.root.gram();
            let blend = |i: usize, j: usize| {
                (1.0 - trust) * scale[(i, j)] + trust * (second[(i, j)] / pull - trust * step[i] * step[j])
            };
            match Matrix::from_fn(step.len(), blend).cholesky() {
                Some(root) => {
                    let centre =
                        old.centre.iter().zip(&step).map(|(centre, step)| centre + trust * step).collect();
                    Part { weight: mass, centre, root }
                }
                None => Part { weight: FAILED_PART_WEIGHT, ..old.clone() },
            }
        });
        Self::new(parts.collect(), freedom)
    }

    fn moments(&self, index: usize, points: &Packed, spreads: &Packed, shared: &Packed) -> Moments {
        let (d, centre) = (self.dimension(), &self.parts[index].centre);
        let discount = self.scorers[index].level * f64::from(2 * self.power()) / f64::from(self.freedom);

        let mut pulled = vec![Lanes::ZERO; d];
        let (mut first, mut second) = (vec![Lanes::ZERO; d], vec![Lanes::ZERO; d * d]);
        let [mass, mass_squared, pull] = vectorised!(simd => {
            let mut totals = [splat(simd, 0.0); 3];
            for pack in 0..points.packs() {
                let inverse = splat(simd, 1.0) / spreads.pack(pack)[index].load(simd);
                let mass = (shared.pack(pack)[0].load(simd) * inverse).powi(self.power()) * shared.pack(pack)[1].load(simd);
                let pull = mass * inverse * discount;
                totals = [totals[0] + mass, mass.fma(mass, totals[1]), totals[2] + pull];
                for (row, (value, &centre)) in points.pack(pack).iter().zip(centre).enumerate() {
                    let offset = value.load(simd) - centre;
                    pulled[row] = (offset * pull).lanes();
                    first[row] = offset.fma(pull, first[row].load(simd)).lanes();
                    for (sum, pulled) in second[row * d..].iter_mut().zip(&pulled[..=row]) {
                        *sum = offset.fma(pulled.load(simd), sum.load(simd)).lanes();
                    }
                }
            }
            [totals[0].lanes().sum(), totals[1].lanes().sum(), totals[2].lanes().sum()]
        });
        let second = Matrix::from_fn(d, |i, j| second[i.max(j) * d + i.min(j)].sum());
        Moments { mass, mass_squared, pull, first: first.iter().map(Lanes::sum).collect(), second }
    }

    /// Adds a part at `point`, shaped like the part nearest to it, with this share of the weight.
    pub fn grown(&self, point: Vec<f64>, share: f64) -> Self {
        let distances = (0..self.parts.len()).map(|part| (self.distance(part, &point), part));
        let nearest = distances.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, part)| part);
        self.with_part(Part { weight: share, centre: point, root: self.parts[nearest].root.clone() })
    }

    /// Adds a part, whose weight is a share of the others' total.
    pub fn with_part(&self, part: Part) -> Self {
        let weight = part.weight * self.parts.iter().map(|part| part.weight).sum::<f64>();
        let parts = self.parts.iter().cloned().chain([Part { weight, ..part }]).collect();
        Self::new(parts, self.freedom)
    }
}
