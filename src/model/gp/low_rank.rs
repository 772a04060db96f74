//! The covariance of many sites under long lengths, which has far fewer dimensions than sites.
//!
//! Cholesky's method with pivoting (Harbrecht, Peters and Schneider 2012) writes the exponential terms as FFᵀ,
//! and goes on until what it leaves is as small as rounding. With D the noise and Φ = D^(−½) F, Woodbury's
//! identity then needs only the factor of I + ΦᵀΦ. For r columns that is n r² steps in place of n³ / 6.

use super::cholesky::{Bordered, add_products};
use super::covariance::{Covariance, Stretched};
use super::sites::Sites;
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, flat, flat_mut};
use crate::math::vector::*;

/// With fewer sites the whole matrix is as quick: along one input, and along several, whose ranks multiply.
const FEWEST_SITES: [usize; 2] = [128, 320];
/// So it is with fewer sites than this for each column.
const SITES_PER_COLUMN: usize = 3;
/// What is left of the variances, over the noise's, adds up to less than this. That bounds the error in the
/// log determinant, and on average the error in the sum of squares, which has the other sign.
const TOLERANCE: f64 = 1e-7;
/// A smaller pivot is the rounding of the exponentials, so it ends the factor,
const LEAST_PIVOT: f64 = 2e-13;
/// unless the noise is so faint that the bound would pass this. Then the whole matrix is used.
const LOOSEST_BOUND: f64 = 1e-4;
/// The pivots that one pass over F prepares, each from its own part of the sites. Memory limits a pass's speed.
const PIVOTS: usize = 4;
/// A pivot is taken only if it is this share of the largest, which keeps rounding from growing.
const LEAST_SHARE: f64 = 0.1;

/// The factors for one set of parameters.
#[derive(Default)]
pub(super) struct LowRank {
    /// F in packs of eight sites, by column.
    factor: Vec<Vec<Lanes>>,
    /// D^(−½), and 0 in the rows that pad the last pack.
    weights: Vec<Lanes>,
    /// What FFᵀ leaves of each site's variance.
    left: Vec<Lanes>,
    /// What it leaves of the columns of the pivots in hand.
    columns: [Vec<Lanes>; PIVOTS],
    /// Φᵀ in packs of eight columns, by site, and then the same for the weighted border.
    transposed: Vec<Vec<Lanes>>,
    inner: Bordered,
}

impl LowRank {
    /// Factorises K = FFᵀ + D and returns ½ ln |K|, unless the rank is too high for that to pay.
    pub fn factorise(&mut self, sites: &Sites, covariance: Covariance, stretched: &Stretched) -> Option<f64> {
        if sites.counts.len() < FEWEST_SITES[usize::from(sites.inputs.width() > 1)] {
            return None;
        }
        let noise = covariance.noise();
        self.weights.clear();
        self.weights.resize(sites.inputs.packs(), Lanes::ZERO);
        for (weight, &count) in flat_mut(&mut self.weights).iter_mut().zip(&sites.counts) {
            *weight = 1.0 / noise(count).sqrt();
        }
        let precision: f64 = flat(&self.weights).iter().map(|weight| weight * weight).sum();
        let negligible = (TOLERANCE / precision).max(LEAST_PIVOT);
        if negligible * precision > LOOSEST_BOUND
            || !self.pivot(sites.counts.len(), covariance.signal(), negligible, stretched)
        {
            return None;
        }
        self.transpose(sites);
        self.reduce(sites.border.packs());
        let log_weights = vectorised!(simd => {
            let mut logs = splat(simd, 0.0);
            for weights in &self.weights {
                let weights = weights.load(simd);
                logs += weights.simd_gt(0.0).select(weights.ln(), splat(simd, 0.0));
            }
            logs.lanes().sum()
        });
        Some(self.inner.log_root_determinant() - log_weights)
    }

    /// Adds columns to F until no variance is left above `negligible`. Returns false if it would take too many.
    fn pivot(&mut self, sites: usize, signal: f64, negligible: f64, stretched: &Stretched) -> bool {
        let (packs, most) = (self.weights.len(), sites / SITES_PER_COLUMN);
        self.factor.resize_with(packs, Vec::new);
        self.factor.iter_mut().for_each(Vec::clear);
        self.left.resize(packs, Lanes::ZERO);
        let (real, padding) = flat_mut(&mut self.left).split_at_mut(sites);
        real.fill(signal);
        padding.fill(0.0);
        loop {
            let (rank, left) = (self.factor[0].len(), flat(&self.left));
            let mut pivots: [usize; PIVOTS] = std::array::from_fn(|part| {
                let part = part * sites / PIVOTS..(part + 1) * sites / PIVOTS;
                let top = left[part.clone()]
                    .iter()
                    .fold(f64::NEG_INFINITY, |top, &left| if left > top { left } else { top });
                part.start + left[part].iter().position(|&left| left == top).unwrap_or(0)
            });
            pivots.sort_by(|&a, &b| left[b].total_cmp(&left[a]));
            let largest = left[pivots[0]];
            if largest <= negligible {
                // The factor ends with a whole pack of columns, and has one at least.
                let width = rank.max(1).next_multiple_of(LANES);
                self.factor.iter_mut().for_each(|pack| pack.resize(width, Lanes::ZERO));
                return true;
            }
            // The log of the pivot falls no later than the cube of the rank does, so a factor that is behind
            // that pace will not end in time.
            let progress = rank as f64 / most as f64;
            let is_behind = libm::log(largest / signal) > progress.powi(3) * libm::log(negligible / signal);
            if !largest.is_finite() || rank >= most || (4 * rank >= most && is_behind) {
                return false;
            }
            self.prepare(pivots, stretched);
            for (index, site) in pivots.into_iter().enumerate() {
                if flat(&self.left)[site] > negligible.max(LEAST_SHARE * largest) {
                    self.add_column(index, site, rank);
                }
            }
        }
    }

    /// Finds what FFᵀ leaves of the columns of some sites.
    #[expect(clippy::needless_range_loop, reason = "loops of constant length unroll into registers")]
    fn prepare(&mut self, pivots: [usize; PIVOTS], stretched: &Stretched) {
        for (column, site) in self.columns.iter_mut().zip(pivots) {
            column.resize(self.factor.len(), Lanes::ZERO);
            stretched.fill_column(site, column);
        }
        let entries = |column: usize| pivots.map(|site| self.factor[site / LANES][column].0[site % LANES]);
        let own: Vec<[f64; PIVOTS]> = (0..self.factor[0].len()).map(entries).collect();
        vectorised!(simd => for (pack, entries) in self.factor.iter().enumerate() {
            let mut sums = [splat(simd, 0.0); PIVOTS];
            for (entry, own) in entries.iter().zip(&own) {
                for pivot in 0..PIVOTS {
                    sums[pivot] = entry.load(simd).fma(own[pivot], sums[pivot]);
                }
            }
            for pivot in 0..PIVOTS {
                let left = &mut self.columns[pivot][pack];
                *left = (left.load(simd) - sums[pivot]).lanes();
            }
        });
    }

    /// Adds the column of F for one of the pivots in hand, which were prepared when F had `rank` columns.
    fn add_column(&mut self, index: usize, site: usize, rank: usize) {
        let own: Vec<f64> =
            self.factor[site / LANES][rank..].iter().map(|entries| -entries.0[site % LANES]).collect();
        let inverse_root = 1.0 / flat(&self.left)[site].sqrt();
        vectorised!(simd => for ((pack, left), column) in self.factor.iter_mut().zip(&mut self.left).zip(&self.columns[index]) {
            let mut sum = column.load(simd);
            for (entry, &own) in pack[rank..].iter().zip(&own) {
                sum = entry.load(simd).fma(own, sum);
            }
            let entry = sum * inverse_root;
            *left = (-entry).fma(entry, left.load(simd)).lanes();
            pack.push(entry.lanes());
        });
    }

    fn transpose(&mut self, sites: &Sites) {
        let blocks = self.factor[0].len() / LANES;
        self.transposed.resize_with(self.transposed.len().max(blocks + sites.border.packs()), Vec::new);
        for (block, out) in self.transposed[..blocks].iter_mut().enumerate() {
            out.clear();
            for (pack, weights) in self.factor.iter().zip(&self.weights) {
                let tile = &pack.as_chunks::<LANES>().0[block];
                let row = |site: usize| Lanes(std::array::from_fn(|at| tile[at].0[site] * weights.0[site]));
                out.extend(std::array::from_fn::<_, LANES, _>(row));
            }
        }
        for (pack, out) in self.transposed[blocks..][..sites.border.packs()].iter_mut().enumerate() {
            let weighted = |(entries, weight): (&Lanes, &f64)| Lanes(entries.0.map(|entry| entry * weight));
            out.clear();
            out.extend(sites.border.pack(pack).iter().zip(flat(&self.weights)).map(weighted));
        }
    }

    /// Factorises I + ΦᵀΦ, with the border's products with Φ below it.
    fn reduce(&mut self, border: usize) {
        let blocks = self.factor[0].len() / LANES;
        self.inner.reshape(blocks, border);
        self.inner.reduce(0..blocks + border, |pack, entries| {
            entries.fill(Lanes::ZERO);
            for (column, entry) in entries.iter_mut().enumerate().skip(LANES * pack) {
                entry.0[column % LANES] = 1.0;
            }
            for (tile, columns) in entries.as_chunks_mut().0.iter_mut().zip(&self.transposed) {
                add_products(&self.transposed[pack], columns, tile);
            }
        });
    }

    /// Sets `out` to a vector for one row b of the border. Two such vectors have the product bᵀK⁻¹b′.
    ///
    /// It is [D^(−½) b − Φβ; β], where β minimises its length. Unlike Woodbury's difference of two squares,
    /// it keeps its digits when the noise is faint, and an error in β counts only by its square.
    pub fn whiten(&self, row: usize, out: &mut Vec<Lanes>) {
        let coefficients = self.inner.solved(row);
        let border = &self.transposed[coefficients.len() + row / LANES];
        out.clear();
        vectorised!(simd => for ((pack, weights), border) in self.factor.iter().zip(&self.weights).zip(border.as_chunks::<LANES>().0) {
            let mut fitted = splat(simd, 0.0);
            for (entries, &coefficient) in pack.iter().zip(flat(&coefficients)) {
                fitted = entries.load(simd).fma(coefficient, fitted);
            }
            let values = Lanes(border.map(|entries| entries.0[row % LANES]));
            out.push((-fitted).fma(weights.load(simd), values.load(simd)).lanes());
        });
        out.extend(coefficients);
    }
}
