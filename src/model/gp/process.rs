//! The process given one set of parameters: its marginal likelihood, and its curve at any input.
//!
//! The covariance is split as Ψ = s (K + HHᵀ), where s is the variance of one value about the line, K holds the
//! exponential terms and the noise, and H has the columns √(a0 / s) and √(a1\[q\] / s) x\[q\]. Only K = LLᵀ is factorised,
//! since far from zero the entries of HHᵀ would round it away. Gram-Schmidt on the columns of
//!
//! ```text
//! [ L⁻¹H  L⁻¹y ]
//! [  I     0   ]
//! ```
//!
//! does the rest: the first columns' lengths multiply to √(|K + HHᵀ| / |K|), and the last one's squared
//! length is yᵀ(K + HHᵀ)⁻¹y.

use super::cholesky::{Bordered, GROUP};
use super::covariance::{Covariance, Stretched};
use super::few_sites::dot;
use super::low_rank::LowRank;
use super::sites::Sites;
use crate::math::level::vectorised;
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::vector::*;

/// The factors for one set of parameters. Using it again keeps its room.
#[derive(Default)]
pub(super) struct Process {
    stretched: Stretched,
    matrix: Bordered,
    low_rank: LowRank,
    /// The stacked columns after Gram-Schmidt. All but the last have length 1.
    columns: Vec<Vec<Lanes>>,
}

impl Process {
    /// The log density of the sites' means, which is not finite if floats fail.
    pub fn log_density(&mut self, sites: &Sites, covariance: Covariance) -> f64 {
        self.stretched.set(covariance, sites, &sites.inputs);
        self.columns.resize_with(sites.border.rows(), Vec::new);
        let log_root = match self.low_rank.factorise(sites, covariance, &self.stretched) {
            Some(log_root) => {
                self.columns.iter_mut().enumerate().for_each(|(row, out)| self.low_rank.whiten(row, out));
                log_root
            }
            None => self.factorise(sites, covariance),
        };
        self.stack(covariance);
        let (log_root_of_line, squares) = self.orthogonalise();
        let constant = sites.counts.len() as f64 * (0.5 * libm::log(covariance.scale()) + LOG_ROOT_TAU);
        -log_root - log_root_of_line - 0.5 * squares - constant
    }

    /// Factorises the whole of K, and starts each column with L⁻¹ times a row of the border. Returns ln |L|.
    fn factorise(&mut self, sites: &Sites, covariance: Covariance) -> f64 {
        let (packs, signal, noise) = (sites.inputs.packs(), covariance.signal(), covariance.noise());
        self.matrix.reshape(packs, sites.border.packs());
        self.matrix.reduce(0..packs + sites.border.packs(), |pack, entries| {
            if pack >= packs {
                return entries.copy_from_slice(sites.border.pack(pack - packs));
            }
            self.stretched.fill_rows(pack, &self.stretched, entries);
            for (site, entry) in entries.iter_mut().enumerate().skip(LANES * pack) {
                entry.0[site % LANES] = sites.counts.get(site).map_or(1.0, |&count| signal + noise(count));
            }
        });
        for (row, column) in self.columns.iter_mut().enumerate() {
            column.resize(packs, Lanes::ZERO);
            for (entry, reduced) in flat_mut(column).iter_mut().zip(&self.matrix.packs[packs + row / LANES]) {
                *entry = reduced.0[row % LANES];
            }
        }
        self.matrix.log_root_determinant()
    }

    /// Scales the whitened columns, with y in units of √s, and stacks them on the identity.
    fn stack(&mut self, covariance: Covariance) {
        let bases = self.columns.len() - 1;
        for (index, column) in self.columns.iter_mut().enumerate() {
            let factor =
                if index < bases { covariance.basis_factor(index) } else { 1.0 / covariance.scale().sqrt() };
            flat_mut(column).iter_mut().for_each(|entry| *entry *= factor);
            let top = column.len();
            column.resize(top + bases.div_ceil(LANES), Lanes::ZERO);
            if index < bases {
                flat_mut(&mut column[top..])[index] = 1.0;
            }
        }
    }

    /// Returns ½ ln (|K + HHᵀ| / |K|) and the squared length of what is left of y.
    fn orthogonalise(&mut self) -> (f64, f64) {
        vectorised!(simd => {
            let (mut log_root, mut squares, mut rest) = (0.0, 0.0, &mut self.columns[..]);
            while let Some((column, later)) = rest.split_first_mut() {
                squares = dot(simd, column, column).lanes().sum();
                if !later.is_empty() {
                    log_root += 0.5 * libm::log(squares);
                    let inverse_length = 1.0 / squares.sqrt();
                    for entry in column.iter_mut() {
                        *entry = (entry.load(simd) * inverse_length).lanes();
                    }
                }
                for other in later.iter_mut() {
                    let overlap = dot(simd, column, other).lanes().sum();
                    for (entry, unit) in other.iter_mut().zip(column.iter()) {
                        *entry = unit.load(simd).fma(-overlap, entry.load(simd)).lanes();
                    }
                }
                rest = later;
            }
            (log_root, squares)
        })
    }

    /// The curve's mean and variance at each input.
    ///
    /// With l = L⁻¹k and v = [l; −h], the mean is v's product with the last stacked column, and the
    /// variance is the terms' less lᵀl, plus its squared products with the others, in units of √s and s.
    pub fn predict(&mut self, sites: &Sites, covariance: Covariance, inputs: &Packed) -> Vec<[f64; 2]> {
        self.stretched.set(covariance, sites, &sites.inputs);
        self.columns.resize_with(sites.border.rows(), Vec::new);
        self.factorise(sites, covariance);
        self.stack(covariance);
        self.orthogonalise();

        let (packs, scale) = (sites.inputs.packs(), covariance.scale());
        let (signal, mut stretched) = (covariance.signal(), Stretched::default());
        stretched.set(covariance, sites, inputs);
        self.matrix.reshape(packs, GROUP);
        let (mut moments, mut bases) = (Vec::new(), Vec::new());
        for first in (0..inputs.packs()).step_by(GROUP) {
            let group = first..inputs.packs().min(first + GROUP);
            self.matrix.reduce(packs..packs + group.len(), |pack, entries| {
                stretched.fill_rows(first + pack - packs, &self.stretched, entries);
            });
            for (pack, reduced) in group.zip(&self.matrix.packs[packs..]) {
                bases.clear();
                bases.extend([Lanes::splat(1.0)].iter().chain(inputs.pack(pack)).enumerate().map(
                    |(column, basis)| Lanes(basis.0.map(|basis| -basis * covariance.basis_factor(column))),
                ));
                let [means, variances] = self.project(reduced, &bases, signal);
                moments.extend((0..LANES).map(|at| [means.0[at] * scale.sqrt(), variances.0[at] * scale]));
            }
        }
        moments.truncate(inputs.rows());
        moments
    }

    fn project(&self, reduced: &[Lanes], bases: &[Lanes], signal: f64) -> [Lanes; 2] {
        vectorised!(simd => {
            let (mut variance, mut product) = (splat(simd, signal), splat(simd, 0.0));
            for entry in reduced {
                variance = (-entry.load(simd)).fma(entry.load(simd), variance);
            }
            variance = variance.max(0.0);
            for column in &self.columns {
                variance = product.fma(product, variance);
                product = splat(simd, 0.0);
                for (entry, &weight) in reduced.iter().chain(bases).zip(flat(column)) {
                    product = entry.load(simd).fma(weight, product);
                }
            }
            [product.lanes(), variance.lanes()]
        })
    }
}
