//! The covariance at one set of parameters, and its exponential terms between inputs.
//!
//! Each term is v exp(−½ Σ w\[q\] (x\[q\] − x′\[q\])²). A cycle has two more inputs, the cosine and sine of its
//! phase (MacKay 1998), so that it repeats in any shape and drifts at the pace of its other lengths.

use std::f64::consts::TAU;

use super::sites::Sites;
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, Packed};
use crate::math::vector::*;

/// The least noise variance of a site's mean, as a share of the terms' variance. It outweighs their rounding.
///
/// The two are added in squares, which leaves ordinary noise alone and puts no kink in the posterior.
pub const JITTER: f64 = 1e-9;
/// Correlations stop at e⁻⁸⁰, which keeps their products clear of slow subnormal numbers.
const LEAST_EXPONENT: f64 = -80.0;
/// No scaled input goes past this. The rows that pad the last pack sit beyond it, apart from all others.
pub(super) const FARTHEST: f64 = 1e100;

/// The terms that a covariance has besides its first. Their parameters follow `noise_var`, in this order.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct FurtherTerms {
    /// The input that each cycle runs along.
    pub cycles: Vec<usize>,
    /// Whether there is a term with shorter lengths.
    pub has_short: bool,
}

impl FurtherTerms {
    /// The parameters of a term: a w for each input and a variance, and for a cycle its period and phase's w.
    pub fn size(inputs: usize, is_cycle: bool) -> usize {
        inputs + if is_cycle { 3 } else { 1 }
    }

    /// The parameters of them all.
    pub fn parameters(&self, inputs: usize) -> usize {
        self.cycles.len() * Self::size(inputs, true) + usize::from(self.has_short) * Self::size(inputs, false)
    }
}

/// The parameters of the covariance.
#[derive(Clone, Copy)]
pub(super) struct Covariance<'a> {
    pub w: &'a [f64],
    v0: f64,
    a0: f64,
    /// One for all inputs, or one for each.
    a1: &'a [f64],
    pub noise_var: f64,
    cycles: &'a [usize],
    further: &'a [f64],
    /// The variance of all the exponential terms.
    pub signal_var: f64,
}

/// One exponential term.
struct Term<'a> {
    w: &'a [f64],
    variance: f64,
    /// A cycle's input, its period, and the w of its phase.
    cycle: Option<(usize, f64, f64)>,
}

impl<'a> Covariance<'a> {
    /// Reads the parameters for so many `inputs`, in the order of their columns.
    pub fn new(values: &'a [f64], inputs: usize, terms: &'a FurtherTerms) -> Self {
        let (first, further) = values.split_at(values.len() - terms.parameters(inputs));
        let (w, &[v0, a0, ref a1 @ .., noise_var]) = first.split_at(inputs) else {
            panic!("one value is needed for each parameter")
        };
        assert!([1, inputs].contains(&a1.len()), "one value is needed for each parameter");
        let bare = Self { w, v0, a0, a1, noise_var, cycles: &terms.cycles, further, signal_var: 0.0 };
        Self { signal_var: bare.terms().map(|term| term.variance).sum(), ..bare }
    }

    fn terms(&self) -> impl Iterator<Item = Term<'a>> + use<'a> {
        let (inputs, cycles) = (self.w.len(), self.cycles);
        let further = self.further.chunks(FurtherTerms::size(inputs, true)).enumerate();
        let further = further.map(move |(index, values)| Term {
            w: &values[..inputs],
            variance: values[inputs],
            cycle: cycles.get(index).map(|&input| (input, values[inputs + 1], values[inputs + 2])),
        });
        std::iter::once(Term { w: self.w, variance: self.v0, cycle: None }).chain(further)
    }

    /// The variance that is the unit of every matrix.
    pub fn scale(&self) -> f64 {
        self.signal_var + self.noise_var
    }

    /// The exponential terms' variance, in that unit.
    pub fn signal(&self) -> f64 {
        self.signal_var / self.scale()
    }

    /// The noise variance of the mean of so many values, with the jitter, in that unit.
    pub fn noise(&self) -> impl Fn(f64) -> f64 + use<> {
        let (noise, jitter) = (self.noise_var / self.scale(), JITTER * self.signal());
        move |count| ((noise / count).powi(2) + jitter.powi(2)).sqrt()
    }

    /// The sd of the coefficient of a column of [1, x], in the root of that unit.
    pub fn basis_factor(&self, column: usize) -> f64 {
        (if column == 0 { self.a0 } else { self.a1[(column - 1) % self.a1.len()] }).sqrt()
            / self.scale().sqrt()
    }
}

/// For each term, the log of its share of the scale, and some inputs stretched so that its exponent is a plain
/// squared distance.
#[derive(Default)]
pub(super) struct Stretched(Vec<(f64, Packed)>);

/// The term whose log is `exponent`, with the floor that all terms have.
#[inline(always)]
pub(super) fn exponential<S: Simd>(exponent: Vector<S>) -> Vector<S> {
    exponent.max(LEAST_EXPONENT).exp_negative()
}

impl Stretched {
    /// Centres the `inputs` as the sites' are, and scales them by √(w / 2).
    pub fn set(&mut self, covariance: Covariance, sites: &Sites, inputs: &Packed) {
        self.0.resize_with(covariance.terms().count(), Default::default);
        let (width, centre) = (inputs.width(), |at: usize| sites.moments[1 + at].0);
        for (term, (height, out)) in covariance.terms().zip(&mut self.0) {
            *height = libm::log(term.variance / covariance.scale());
            out.reshape(inputs.rows(), width + 2 * usize::from(term.cycle.is_some()));
            for (at, w) in term.w.iter().enumerate() {
                let (centre, factor) = (centre(at), (0.5 * w).sqrt());
                for pack in 0..inputs.packs() {
                    let stretched = |x: f64| ((x - centre) * factor).clamp(-FARTHEST, FARTHEST);
                    out.pack_mut(pack)[at] = Lanes(inputs.pack(pack)[at].0.map(stretched));
                }
            }
            if let Some((at, period, w)) = term.cycle {
                let radius = (0.5 * w).sqrt();
                for pack in 0..inputs.packs() {
                    let turn = |x: f64| libm::sincos(TAU * ((x - centre(at)) / period).fract());
                    let circle = inputs.pack(pack)[at].0.map(turn);
                    out.pack_mut(pack)[width] = Lanes(circle.map(|(sine, _)| radius * sine));
                    out.pack_mut(pack)[width + 1] = Lanes(circle.map(|(_, cosine)| radius * cosine));
                }
            }
            for row in inputs.rows()..LANES * inputs.packs() {
                out.pack_mut(row / LANES)[0].0[row % LANES] = FARTHEST * (2 + row % LANES) as f64;
            }
        }
    }

    /// Writes the sum of the terms between one pack of these inputs and the first `sites`.
    pub fn fill_rows(&self, pack: usize, sites: &Self, out: &mut [Lanes]) {
        vectorised!(simd => for (term, ((height, own), (_, sites))) in self.0.iter().zip(&sites.0).enumerate() {
            for (block, tile) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                let mut exponents = [splat(simd, *height); LANES];
                for (rows, columns) in own.pack(pack).iter().zip(sites.pack(block)) {
                    for (exponent, &column) in exponents.iter_mut().zip(&columns.0) {
                        let gap = rows.load(simd) - column;
                        *exponent = (-gap).fma(gap, *exponent);
                    }
                }
                for (entry, exponent) in tile.iter_mut().zip(exponents) {
                    let value = exponential(exponent);
                    *entry = if term == 0 { value } else { value + entry.load(simd) }.lanes();
                }
            }
        });
    }

    /// Writes the sum of the terms between one of these inputs and them all.
    pub fn fill_column(&self, row: usize, out: &mut [Lanes]) {
        out.fill(Lanes::ZERO);
        vectorised!(simd => for (height, inputs) in &self.0 {
            let own = inputs.pack(row / LANES);
            for (pack, entry) in out.iter_mut().enumerate() {
                let mut exponent = splat(simd, *height);
                for (rows, own) in inputs.pack(pack).iter().zip(own) {
                    let gap = rows.load(simd) - own.0[row % LANES];
                    exponent = (-gap).fma(gap, exponent);
                }
                *entry = (exponential(exponent) + entry.load(simd)).lanes();
            }
        });
    }
}
