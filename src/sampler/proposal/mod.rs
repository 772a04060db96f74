//! A mixture of multivariate t distributions that imitates a posterior, drawn and scored in batches.

mod fit;

use rand::Rng as _;
use serde::{Deserialize, Serialize};

use crate::math::level::vectorised;
use crate::math::linear::Matrix;
use crate::math::packed::{LANES, Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::sampler::tuning::cost;

/// The parts' weights are rounded to shares of this many tickets, so that one is picked by a table look-up.
const TICKETS: usize = 1024;
/// Packs that are scored together, to keep the multipliers busy.
const GROUP: usize = 4;

/// One t distribution of the mixture.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    pub weight: f64,
    pub centre: Vec<f64>,
    /// The lower Cholesky factor of its scale matrix.
    pub root: Matrix,
}

/// Part c has density proportional to sᶜ(x)^−power, where sᶜ(x) = level (1 + |whiten x + shift|² / ν).
#[derive(Clone, Debug)]
struct Scorer {
    whiten: Matrix,
    shift: Vec<f64>,
    level: f64,
}

/// The mixture, ready to use. It is saved as its parts and degrees of freedom alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "(Vec<Part>, u32)", into = "(Vec<Part>, u32)")]
pub(crate) struct Proposal {
    parts: Vec<Part>,
    /// ν, with the parity of the dimension, so that the power (ν + d) / 2 is whole.
    freedom: u32,
    scorers: Vec<Scorer>,
    /// The part that each ticket picks.
    owners: Vec<u8>,
    log_constant: f64,
}

impl From<(Vec<Part>, u32)> for Proposal {
    fn from((parts, freedom): (Vec<Part>, u32)) -> Self {
        Self::new(parts, freedom)
    }
}

impl From<Proposal> for (Vec<Part>, u32) {
    fn from(proposal: Proposal) -> Self {
        (proposal.parts, proposal.freedom)
    }
}

/// Proposals, grouped by part for speed, and the order in which they were drawn.
#[derive(Default)]
pub(crate) struct Batch {
    pub points: Packed,
    /// Rows of `points`. Taken in this order they are independent.
    pub order: Vec<u32>,
    tickets: Vec<u16>,
    noise: Vec<Lanes>,
    uniforms: Vec<Lanes>,
}

/// Hands each entry of `lower · x + shift` to `take`, for N packs of x at once.
#[inline(always)]
fn transform<S: Simd, const N: usize>(
    simd: S,
    (lower, shift): (&Matrix, &[f64]),
    packs: [&[Lanes]; N],
    mut take: impl FnMut(usize, [Vector<S>; N]),
) {
    for (row, &shift) in shift.iter().enumerate() {
        let mut sums = [splat(simd, shift); N];
        for (column, &factor) in lower.row(row)[..=row].iter().enumerate() {
            for at in 0..N {
                sums[at] = packs[at][column].load(simd).fma(factor, sums[at]);
            }
        }
        take(row, sums);
    }
}

impl Proposal {
    /// At most 255 parts, with weights in any units, and about `freedom` degrees of freedom.
    pub fn new(parts: Vec<Part>, freedom: u32) -> Self {
        let dimension = parts[0].centre.len();
        let freedom = freedom - (freedom + dimension as u32) % 2;
        let (nu, d) = (f64::from(freedom), dimension as f64);
        let total: f64 = parts.iter().map(|part| part.weight).sum();
        let (mut owners, mut so_far, mut log_heights) = (Vec::new(), 0.0, Vec::new());
        for (index, part) in parts.iter().enumerate() {
            so_far += part.weight;
            let end = (so_far / total * (TICKETS - parts.len()) as f64).round() as usize + index + 1;
            log_heights
                .push(libm::log((end - owners.len()) as f64 / TICKETS as f64) - part.root.log_diagonal());
            owners.resize(end, index as u8);
        }
        let highest = log_heights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let scorers = parts.iter().zip(log_heights).map(|(part, log_height)| {
            let whiten = part.root.inverse_lower();
            let shift = whiten.apply(&part.centre).iter().map(|value| -value).collect();
            Scorer { whiten, shift, level: libm::exp((highest - log_height) * 2.0 / (nu + d)) }
        });
        let log_constant = highest + libm::lgamma((nu + d) / 2.0)
            - libm::lgamma(nu / 2.0)
            - d / 2.0 * libm::log(nu * std::f64::consts::PI);
        Self { scorers: scorers.collect(), parts, freedom, owners, log_constant }
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn dimension(&self) -> usize {
        self.parts[0].centre.len()
    }

    fn power(&self) -> u32 {
        (self.freedom + self.dimension() as u32) / 2
    }

    /// Nominal nanoseconds to draw and score a point.
    pub fn cost(&self) -> f64 {
        cost::proposal(self.dimension() as f64, self.parts.len())
    }

    /// The squared distance of a point from a part's centre, in units of its scale.
    pub fn distance(&self, part: usize, point: &[f64]) -> f64 {
        let Scorer { whiten, shift, .. } = &self.scorers[part];
        whiten.apply(point).iter().zip(shift).map(|(value, shift)| (value + shift) * (value + shift)).sum()
    }

    /// Replaces the batch with `count` new points.
    pub fn draw(&self, count: usize, batch: &mut Batch, rng: &mut Rng) {
        let Batch { points, order, tickets, noise, uniforms } = batch;
        tickets.resize(count, 0);
        rng.fill_bytes(bytemuck::cast_slice_mut(tickets));
        let mut next = [0u32; 256];
        for ticket in &mut *tickets {
            *ticket = self.owners[usize::from(*ticket) % TICKETS].into();
            next[usize::from(*ticket as u8)] += 1;
        }
        let mut start = 0;
        next[..self.parts.len()].iter_mut().for_each(|next| start += std::mem::replace(next, start));
        order.clear();
        order.extend(tickets.iter().map(|&part| {
            next[usize::from(part as u8)] += 1;
            next[usize::from(part as u8)] - 1
        }));

        let dimension = self.dimension();
        points.reshape(count, dimension);
        let (normals_each, uniforms_each) = (dimension.next_multiple_of(2), self.freedom as usize / 2);
        noise.resize(points.packs() * normals_each, Lanes::ZERO);
        uniforms.resize(points.packs() * uniforms_each, Lanes::ZERO);
        random::fill_normal(noise, rng);
        random::fill_uniform(uniforms, rng);
        vectorised!(simd => {
            for (noise, uniforms) in noise.chunks_exact_mut(normals_each).zip(uniforms.chunks_exact(uniforms_each)) {
                // t = z √(ν / χ²). Each −2 ln u is χ² with two degrees; an odd ν squares the spare normal.
                let mut product = splat(simd, 1.0);
                for uniform in uniforms {
                    product *= uniform.load(simd);
                }
                let spare = noise.get(dimension).unwrap_or(&Lanes::ZERO).load(simd);
                let stretch = (splat(simd, self.freedom.into()) / spare.fma(spare, product.ln_positive() * -2.0)).sqrt();
                for normal in noise {
                    *normal = (normal.load(simd) * stretch).lanes();
                }
            }
            let (lanes, mut start) = (Lanes(std::array::from_fn(|lane| lane as f64)).load(simd), 0);
            for (part, end) in self.parts.iter().zip(next.map(|end| end as usize)) {
                for pack in start / LANES..end.div_ceil(LANES) {
                    let (ours, out) = (lanes.simd_ge(start as f64 - (pack * LANES) as f64), points.pack_mut(pack));
                    transform(simd, (&part.root, &part.centre), [&noise[pack * normals_each..]], #[inline(always)] |row, [value]| {
                        out[row] = ours.select(value, out[row].load(simd)).lanes();
                    });
                }
                start = end;
            }
        });
    }

    /// Sets `spreads` to each point's sᶜ, a column per part.
    fn spreads(&self, points: &Packed, spreads: &mut Packed) {
        spreads.reshape(points.rows(), self.parts.len());
        vectorised!(simd => for first in (0..points.packs()).step_by(GROUP) {
            let packs: [usize; GROUP] = std::array::from_fn(|at| (first + at).min(points.packs() - 1));
            let inputs = [points.pack(packs[0]), points.pack(packs[1]), points.pack(packs[2]), points.pack(packs[3])];
            for (part, Scorer { whiten, shift, level }) in self.scorers.iter().enumerate() {
                let mut squares = [splat(simd, 0.0); GROUP];
                transform(simd, (whiten, shift), inputs, #[inline(always)] |_, values| {
                    for at in 0..GROUP {
                        squares[at] = values[at].fma(values[at], squares[at]);
                    }
                });
                for at in 0..GROUP {
                    spreads.pack_mut(packs[at])[part] = squares[at].fma(level / f64::from(self.freedom), *level).min(1e300).lanes();
                }
            }
        });
    }

    /// The smallest of a pack's spreads, and the density in units of that part's.
    #[inline(always)]
    fn least_and_total<S: Simd>(&self, simd: S, spreads: &[Lanes]) -> (Vector<S>, Vector<S>) {
        let (mut least, mut total) = (spreads[0].load(simd), splat(simd, 0.0));
        for spread in &spreads[1..] {
            least = least.min(spread.load(simd));
        }
        for spread in spreads {
            total += (least / spread.load(simd)).powi(self.power());
        }
        (least, total)
    }

    /// Sets `out` to the log importance weights: `log_density` less this mixture's log density.
    pub fn log_weights(
        &self,
        points: &Packed,
        log_density: &[Lanes],
        spreads: &mut Packed,
        out: &mut Vec<Lanes>,
    ) {
        self.spreads(points, spreads);
        out.resize(points.packs(), Lanes::ZERO);
        vectorised!(simd => for (pack, out) in out.iter_mut().enumerate() {
            let (least, total) = self.least_and_total(simd, spreads.pack(pack));
            let log_proposal = least.ln_positive().fma(-f64::from(self.power()), total.ln_positive() + self.log_constant);
            *out = (log_density[pack].load(simd) - log_proposal).lanes();
        });
    }
}
