//! The mean and sd with their Monte Carlo errors, at any scale.

use fearless_simd::{f64x8, prelude::*};

use super::ess::Halves;
use super::series::Series;
use super::shape::Shape;
use super::spectrum::Spectrum;
use super::{Statistic, Undefined};
use crate::math::level::vectorised;

/// The effective sample size for estimating the mean: split chains, without rank normalisation.
pub fn ess_mean(draws: &[f64], chains: usize) -> Statistic {
    let shape = Shape::of(draws, chains);
    shape.check(draws)?;
    let extent = Extent::of(draws)?;
    if extent.is_point() {
        return Err(Undefined::Constant);
    }
    let units = Units::new(extent);
    Average::of(&Spectrum::new(shape), draws, &mut vec![0.0; shape.split_size()], |x| units.reduce(x)).ess
}

/// The smallest and largest draw.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub min: f64,
    pub max: f64,
}

impl Extent {
    /// Fails unless all of `draws`, of which there is at least one, are finite.
    pub fn of(draws: &[f64]) -> Result<Self, Undefined> {
        let (vectors, rest) = draws.as_chunks::<8>();
        let mut last = [draws[0]; 8];
        last[..rest.len()].copy_from_slice(rest);
        vectorised!(simd => {
            let last = f64x8::from_slice(simd, &last);
            let (mut min, mut max, mut finite) = (last, last, last.is_finite());
            for vector in vectors {
                let vector = f64x8::from_slice(simd, vector);
                (min, max, finite) = (min.min(vector), max.max(vector), finite & vector.is_finite());
            }
            // Adding zero turns -0 into 0, since levels differ on which of the two is smaller.
            let extent = Self { min: min.reduce_min() + 0.0, max: max.reduce_max() + 0.0 };
            if finite.all_true() { Ok(extent) } else { Err(Undefined::NotFinite) }
        })
    }

    pub fn is_point(self) -> bool {
        self.min == self.max
    }
}

/// An origin and a power of two that bring the draws near 1, where fourth powers are safe.
#[derive(Clone, Copy)]
pub(super) struct Units {
    origin: f64,
    scale: f64,
}

impl Units {
    pub fn new(Extent { min, max }: Extent) -> Self {
        let exponent = libm::ilogb(max.max(-min)).clamp(-1000, 1000);
        Self { origin: 0f64.clamp(min, max), scale: libm::scalbn(1.0, -exponent) }
    }

    #[inline(always)]
    pub fn reduce(self, value: f64) -> f64 {
        (value - self.origin) * self.scale
    }

    pub fn restore(self, reduced: f64) -> f64 {
        reduced / self.scale + self.origin
    }

    fn restore_spread(self, reduced: f64) -> Statistic {
        Some(reduced / self.scale).filter(|spread| spread.is_finite()).ok_or(Undefined::NotFinite)
    }
}

/// The average of a function of the draws.
struct Average {
    mean: f64,
    /// The sum of squares about `mean`.
    squares: f64,
    ess: Statistic,
}

impl Average {
    fn of(
        spectrum: &Spectrum,
        draws: &[f64],
        scratch: &mut [f64],
        function: impl Fn(f64) -> f64 + Copy,
    ) -> Self {
        let shape = spectrum.shape;
        let halves: Vec<_> = shape.halves(draws).collect();
        let series = Series::new(spectrum, scratch, |half, out| apply(function, halves[half], out));
        let weighted_parts = || {
            let halves = series.means().iter().map(|&mean| (shape.half_length() as f64, mean));
            halves.chain(shape.middles(draws).map(|draw| (1.0, function(draw))))
        };
        let mean = weighted_parts().map(|(weight, part)| weight * part).sum::<f64>() / draws.len() as f64;
        let between: f64 =
            weighted_parts().map(|(weight, part)| weight * (part - mean) * (part - mean)).sum();
        Self { mean, squares: series.squares() + between, ess: series.ess() }
    }
}

fn apply(function: impl Fn(f64) -> f64, draws: &[f64], out: &mut [f64]) {
    vectorised!(_ => out.iter_mut().zip(draws).for_each(move |(out, &draw)| *out = function(draw)))
}

pub(super) struct Moments {
    pub mean: Statistic,
    pub sd: Statistic,
    pub mcse_mean: Statistic,
    pub mcse_sd: Statistic,
}

impl Moments {
    /// The moments of draws that are not all equal.
    pub fn of(spectrum: &Spectrum, draws: &[f64], units: Units, scratch: &mut [f64]) -> Self {
        let size = draws.len() as f64;
        let first = Average::of(spectrum, draws, scratch, move |draw| units.reduce(draw));
        let second = Average::of(spectrum, draws, scratch, move |draw| {
            let deviation = units.reduce(draw) - first.mean;
            deviation * deviation
        });
        let sd = (first.squares / (size - 1.0)).sqrt();
        // The delta method: var(sd) = var(variance) / (4 variance).
        let mcse_sd = |ess: f64| (second.squares / size / ess / (4.0 * second.mean)).sqrt();
        Self {
            mean: Ok(units.restore(first.mean)),
            sd: units.restore_spread(sd),
            mcse_mean: first.ess.and_then(|ess| units.restore_spread(sd / ess.sqrt())),
            mcse_sd: second.ess.and_then(|ess| units.restore_spread(mcse_sd(ess))),
        }
    }
}
