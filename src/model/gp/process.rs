//! The process given one set of parameters: its marginal likelihood, and its curve at any input.
//!
//! The covariance is split as Ψ = s (K + HHᵀ), where s = v0 + noise_var, K holds the exponential
//! term and the noise, and H has the columns √(a0 / s) and √(a1\[q\] / s) x\[q\]. Only K = LLᵀ is factorised,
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
use super::sites::Sites;
use crate::math::level::vectorised;
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::vector::*;

/// The least noise variance of a site's mean, as a share of v0. It outweighs the rounding in K.
///
/// The two are added in squares, which leaves ordinary noise alone and puts no kink in the posterior.
pub const JITTER: f64 = 1e-9;
/// Correlations stop at e⁻⁸⁰, which keeps their products clear of slow subnormal numbers.
const LEAST_EXPONENT: f64 = -80.0;
/// No scaled input goes past this. The rows that pad the last pack sit beyond it, apart from all others.
const FARTHEST: f64 = 1e100;

/// The parameters of the covariance.
#[derive(Clone, Copy)]
pub(super) struct Covariance<'a> {
    pub w: &'a [f64],
    pub v0: f64,
    pub a0: f64,
    /// One for all inputs, or one for each.
    pub a1: &'a [f64],
    pub noise_var: f64,
}

impl<'a> Covariance<'a> {
    /// Reads the parameters for so many `inputs`, in the order of their columns.
    pub fn new(values: &'a [f64], inputs: usize) -> Self {
        match values.split_at(inputs) {
            (w, &[v0, a0, ref a1 @ .., noise_var]) if [1, inputs].contains(&a1.len()) => {
                Self { w, v0, a0, a1, noise_var }
            }
            _ => panic!("one value is needed for each parameter"),
        }
    }

    fn scale(&self) -> f64 {
        self.v0 + self.noise_var
    }

    /// What multiplies a column of [1, x] in H.
    fn basis_factor(&self, column: usize) -> f64 {
        (if column == 0 { self.a0 } else { self.a1[(column - 1) % self.a1.len()] }).sqrt()
            / self.scale().sqrt()
    }

    /// Centres the inputs and scales them by √(w / 2), so that the exponent is a plain squared distance.
    fn stretch(&self, sites: &Sites, inputs: &Packed, out: &mut Packed) {
        out.reshape(inputs.rows(), inputs.width());
        for (at, (w, (centre, _))) in self.w.iter().zip(&sites.moments[1..]).enumerate() {
            let factor = (0.5 * w).sqrt();
            for pack in 0..inputs.packs() {
                let stretched = |x: f64| ((x - centre) * factor).clamp(-FARTHEST, FARTHEST);
                out.pack_mut(pack)[at] = Lanes(inputs.pack(pack)[at].0.map(stretched));
            }
        }
        for row in inputs.rows()..LANES * inputs.packs() {
            out.pack_mut(row / LANES)[0].0[row % LANES] = FARTHEST * (2 + row % LANES) as f64;
        }
    }
}

/// Writes exp(`height` − squared distance) between a pack of stretched inputs and the first sites.
fn fill_exponentials(rows: &[Lanes], sites: &Packed, height: f64, out: &mut [Lanes]) {
    vectorised!(simd => for (block, tile) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        let mut exponents = [splat(simd, height); LANES];
        for (rows, columns) in rows.iter().zip(sites.pack(block)) {
            for (exponent, &column) in exponents.iter_mut().zip(&columns.0) {
                let gap = rows.load(simd) - column;
                *exponent = (-gap).fma(gap, *exponent);
            }
        }
        for (entry, exponent) in tile.iter_mut().zip(exponents) {
            *entry = exponent.max(LEAST_EXPONENT).exp_negative().lanes();
        }
    });
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[Lanes], b: &[Lanes]) -> f64 {
    let mut sum = splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sum = a.load(simd).fma(b.load(simd), sum);
    }
    sum.lanes().sum()
}

/// The factors for one set of parameters. Using it again allocates nothing.
#[derive(Default)]
pub(super) struct Process {
    stretched: Packed,
    matrix: Bordered,
    /// The stacked columns after Gram-Schmidt. All but the last have length 1.
    columns: Vec<Vec<Lanes>>,
}

impl Process {
    /// Conditions on the sites' means and returns their log density, which is not finite if floats fail.
    pub fn condition(&mut self, sites: &Sites, covariance: Covariance) -> f64 {
        let (count, packs, scale) = (sites.counts.len(), sites.inputs.packs(), covariance.scale());
        let (signal, noise) = (covariance.v0 / scale, covariance.noise_var / scale);
        let height = libm::log(signal);
        covariance.stretch(sites, &sites.inputs, &mut self.stretched);
        self.matrix.reshape(packs, sites.border.packs());
        self.matrix.reduce(0..packs + sites.border.packs(), |pack, entries| {
            if pack >= packs {
                return entries.copy_from_slice(sites.border.pack(pack - packs));
            }
            fill_exponentials(self.stretched.pack(pack), &self.stretched, height, entries);
            for (site, entry) in entries.iter_mut().enumerate().skip(LANES * pack) {
                let variance =
                    |count: &f64| signal + ((noise / count).powi(2) + (JITTER * signal).powi(2)).sqrt();
                entry.0[site % LANES] = sites.counts.get(site).map_or(1.0, variance);
            }
        });
        self.stack(packs, covariance);
        let (log_root_determinant, squares) = self.orthogonalise();
        -log_root_determinant - 0.5 * squares - count as f64 * (0.5 * libm::log(scale) + LOG_ROOT_TAU)
    }

    /// Makes the stacked columns from the reduced border, with y in units of √s.
    fn stack(&mut self, packs: usize, covariance: Covariance) {
        let bases = covariance.w.len() + 1;
        self.columns.resize_with(bases + 1, Vec::new);
        for (index, column) in self.columns.iter_mut().enumerate() {
            column.resize(packs + bases.div_ceil(LANES), Lanes::ZERO);
            let (top, bottom) = flat_mut(column).split_at_mut(LANES * packs);
            bottom.fill(0.0);
            let factor = if index < bases {
                bottom[index] = 1.0;
                covariance.basis_factor(index)
            } else {
                1.0 / covariance.scale().sqrt()
            };
            for (entry, reduced) in top.iter_mut().zip(&self.matrix.packs[packs + index / LANES]) {
                *entry = factor * reduced.0[index % LANES];
            }
        }
    }

    /// Returns ½ ln |K + HHᵀ| and the squared length of what is left of y.
    fn orthogonalise(&mut self) -> (f64, f64) {
        vectorised!(simd => {
            let mut logs = splat(simd, 0.0);
            for inverse in &self.matrix.inverse_diagonal {
                logs -= inverse.load(simd).ln();
            }
            let (mut log_root, mut squares, mut rest) = (logs.lanes().sum(), 0.0, &mut self.columns[..]);
            while let Some((column, later)) = rest.split_first_mut() {
                squares = dot(simd, column, column);
                if !later.is_empty() {
                    log_root += 0.5 * libm::log(squares);
                    let inverse_length = 1.0 / squares.sqrt();
                    for entry in column.iter_mut() {
                        *entry = (entry.load(simd) * inverse_length).lanes();
                    }
                }
                for other in later.iter_mut() {
                    let overlap = dot(simd, column, other);
                    for (entry, unit) in other.iter_mut().zip(column.iter()) {
                        *entry = unit.load(simd).fma(-overlap, entry.load(simd)).lanes();
                    }
                }
                rest = later;
            }
            (log_root, squares)
        })
    }

    /// The curve's mean and variance at each input, after [`Process::condition`] with the same parameters.
    ///
    /// With l = L⁻¹k and v = [l; −h], the mean is v's product with the last stacked column, and the
    /// variance is v0 / s − lᵀl plus its squared products with the others, in units of √s and s.
    pub fn predict(&mut self, sites: &Sites, covariance: Covariance, inputs: &Packed) -> Vec<[f64; 2]> {
        let (packs, scale) = (sites.inputs.packs(), covariance.scale());
        let (signal, mut stretched) = (covariance.v0 / scale, Packed::default());
        covariance.stretch(sites, inputs, &mut stretched);
        self.matrix.reshape(packs, GROUP);
        let (mut moments, mut bases) = (Vec::new(), Vec::new());
        for first in (0..inputs.packs()).step_by(GROUP) {
            let group = first..inputs.packs().min(first + GROUP);
            self.matrix.reduce(packs..packs + group.len(), |pack, entries| {
                let rows = stretched.pack(first + pack - packs);
                fill_exponentials(rows, &self.stretched, libm::log(signal), entries);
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
