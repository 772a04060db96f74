//! The marginal likelihood of a few sites under one exponential term, at eight sets of parameters at once.
//!
//! A small matrix leaves the lanes idle and waits on each pivot in turn. Here each lane has a matrix of its own.
//! The algebra is that of [`Process`](super::process::Process).

use super::covariance::{Covariance, FARTHEST, JITTER, exponential};
use super::sites::Sites;
use crate::math::level::vectorised;
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::{LANES, Lanes};
use crate::math::vector::*;

/// The most sites. Eight larger matrices outgrow the cache, and the product of their pivots could overflow.
pub(super) const MOST_SITES: usize = 64;
/// The rows that are reduced together, to keep the multipliers busy.
const ROWS: usize = 4;

/// Room for the eight matrices.
#[derive(Default)]
pub(super) struct FewSites {
    /// Each site's inputs, centred and scaled by √(w / 2).
    stretched: Vec<Lanes>,
    /// By column: the sites' rows, the border's, and spare ones that round up the last step.
    matrix: Vec<Lanes>,
    /// The stacked columns, one after another.
    stacked: Vec<Lanes>,
}

impl FewSites {
    /// The log density of the sites' means under each covariance. It is not finite if floats fail.
    pub fn log_densities(&mut self, sites: &Sites, covariances: &[Covariance; LANES]) -> Lanes {
        let (count, bases) = (sites.counts.len(), sites.inputs.width() + 1);
        let each = |value: &dyn Fn(&Covariance) -> f64| Lanes(covariances.each_ref().map(value));
        let (scale, height) = (each(&|one| one.scale()), count + bases + ROWS);
        self.stretched.resize(count * (bases - 1), Lanes::ZERO);
        for (at, (centre, _)) in sites.moments[1..].iter().enumerate() {
            let factor = each(&|one| (0.5 * one.w[at]).sqrt());
            for (site, row) in self.stretched.chunks_exact_mut(bases - 1).enumerate() {
                let offset = sites.inputs.get(site, at) - centre;
                row[at] = Lanes(factor.0.map(|factor| (offset * factor).clamp(-FARTHEST, FARTHEST)));
            }
        }
        self.matrix.resize(count * height, Lanes::ZERO);
        self.fill(sites, height, each(&|one| one.signal()), each(&|one| one.noise_var / one.scale()));
        let log_root = self.reduce(height, count + bases + 1);

        self.stacked.clear();
        for index in 0..=bases {
            let factor =
                each(&|one| if index < bases { one.basis_factor(index) } else { 1.0 / one.scale().sqrt() });
            vectorised!(simd => for column in self.matrix.chunks_exact(height) {
                self.stacked.push((column[count + index].load(simd) * factor.load(simd)).lanes());
            });
            self.stacked.extend((0..bases).map(|row| Lanes::splat(f64::from(row == index))));
        }
        let rest = self.orthogonalise(count + bases);
        vectorised!(simd => {
            let constant = scale.load(simd).ln().fma(0.5, LOG_ROOT_TAU) * count as f64;
            (-(log_root.load(simd) + rest.load(simd) + constant)).lanes()
        })
    }

    fn fill(&mut self, sites: &Sites, height: usize, signal: Lanes, noise: Lanes) {
        let (count, inputs) = (sites.counts.len(), sites.inputs.width());
        vectorised!(simd => {
            let (signal, noise) = (signal.load(simd), noise.load(simd));
            let (log_signal, jitter) = (signal.ln(), signal * JITTER);
            for (site, column) in self.matrix.chunks_exact_mut(height).enumerate() {
                let own_noise = noise * (1.0 / sites.counts[site]);
                column[site] = (signal + own_noise.fma(own_noise, jitter * jitter).sqrt()).lanes();
                let (own, later) = self.stretched[site * inputs..].split_at(inputs);
                let (entries, border) = column[site + 1..].split_at_mut(count - site - 1);
                for (entry, other) in entries.iter_mut().zip(later.chunks_exact(inputs)) {
                    let mut exponent = log_signal;
                    for (own, other) in own.iter().zip(other) {
                        let gap = own.load(simd) - other.load(simd);
                        exponent = (-gap).fma(gap, exponent);
                    }
                    *entry = exponent.lanes();
                }
                // Apart from the sums, the exponentials overlap one another.
                for entry in entries {
                    *entry = exponential(entry.load(simd)).lanes();
                }
                border.fill(Lanes::ZERO);
                for (row, entry) in border[..inputs + 2].iter_mut().enumerate() {
                    *entry = Lanes::splat(sites.border.get(row, site));
                }
            }
        });
    }

    /// Turns the triangle into L and each row b of the border into L⁻¹b, and returns ln |L|.
    fn reduce(&mut self, height: usize, rows: usize) -> Lanes {
        vectorised!(simd => {
            let mut inverses = splat(simd, 1.0);
            for site in 0..self.matrix.len() / height {
                let (done, rest) = self.matrix.split_at_mut(site * height);
                let mut inverse_root = splat(simd, 0.0);
                for first in (site..rows).step_by(ROWS) {
                    let tile = &mut rest[first..first + ROWS];
                    let mut sums = [splat(simd, 0.0); ROWS];
                    for earlier in done.chunks_exact(height) {
                        let (pivot, entries) = (earlier[site].load(simd), &earlier[first..first + ROWS]);
                        for row in 0..ROWS {
                            sums[row] = entries[row].load(simd).fma(pivot, sums[row]);
                        }
                    }
                    if first == site {
                        inverse_root = splat(simd, 1.0) / (tile[0].load(simd) - sums[0]).sqrt();
                        inverses *= inverse_root;
                    }
                    for row in 0..ROWS {
                        tile[row] = ((tile[row].load(simd) - sums[row]) * inverse_root).lanes();
                    }
                }
            }
            (-inverses.ln()).lanes()
        })
    }

    /// Gram-Schmidt. Returns the logs of the first columns' lengths, plus half the last one's squared length.
    fn orthogonalise(&mut self, length: usize) -> Lanes {
        vectorised!(simd => {
            let (mut total, mut rest) = (splat(simd, 0.0), &mut self.stacked[..]);
            while let Some((column, later)) = rest.split_at_mut_checked(length) {
                let squares = dot(simd, column, column);
                total += if later.is_empty() { squares } else { squares.ln() };
                for other in later.chunks_exact_mut(length) {
                    let slope = -dot(simd, column, other) / squares;
                    for (entry, basis) in other.iter_mut().zip(column.iter()) {
                        *entry = basis.load(simd).fma(slope, entry.load(simd)).lanes();
                    }
                }
                rest = later;
            }
            (total * 0.5).lanes()
        })
    }
}

/// The product of two columns in each lane.
#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, a: &[Lanes], b: &[Lanes]) -> Vector<S> {
    let mut sum = splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sum = a.load(simd).fma(b.load(simd), sum);
    }
    sum
}
