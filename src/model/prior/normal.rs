//! A Normal prior on a number, or on each entry of a vector.

use super::contract::{Density, Places, Prior};
use super::link::Link;
use super::range::Range;
use super::table::{Argument, PriorTable};
use crate::Result;
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;

/// Normal(mean, sd).
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Normal {
    pub mean: f64,
    sd: f64,
    inverse_sd: f64,
    log_constant: f64,
}

impl Normal {
    pub fn new(mean: f64, sd: f64) -> Self {
        Self { mean, sd, inverse_sd: 1.0 / sd, log_constant: -libm::log(sd) - LOG_ROOT_TAU }
    }

    pub fn precision(&self) -> f64 {
        self.inverse_sd * self.inverse_sd
    }

    pub fn draw(&self, rng: &mut Rng) -> f64 {
        self.mean + self.sd * random::normal(rng)
    }

    pub fn widened(&self, factor: f64) -> Self {
        Self::new(self.mean, self.sd * factor)
    }

    #[inline(always)]
    pub fn log_density<S: Simd>(&self, x: Vector<S>) -> Vector<S> {
        let scaled = (x - self.mean) * self.inverse_sd;
        scaled.fma(scaled * -0.5, self.log_constant)
    }
}

pub(crate) struct NormalPrior {
    name: &'static str,
    length: Option<usize>,
    /// Entry after entry, for each component in turn.
    entries: Vec<Normal>,
}

impl NormalPrior {
    /// Reads `NAME.normal`, for a number or a vector of some `length`. The default has a mean and an sd
    /// for each entry.
    pub fn read(
        table: &mut PriorTable,
        name: &'static str,
        length: Option<usize>,
        default: Option<Vec<(f64, f64)>>,
    ) -> Result<Self> {
        let (means, sds) = default.map(|entries| entries.into_iter().unzip()).unzip();
        let arguments = [
            Argument::array("mean", Range::REAL, length.as_slice(), means),
            Argument::array("sd", Range::SCALE, length.as_slice(), sds),
        ];
        let [means, sds] = table.prior(&format!("{name}.normal"), table.components, arguments)?;
        let entries = means.into_iter().zip(sds).map(|(mean, sd)| Normal::new(mean, sd)).collect();
        Ok(Self { name, length, entries })
    }

    /// The prior on each entry of one component.
    #[inline(always)]
    pub fn of(&self, component: usize) -> &[Normal] {
        let length = self.length.unwrap_or(1);
        &self.entries[component * length..][..length]
    }
}

impl Prior for NormalPrior {
    fn name(&self) -> &'static str {
        self.name
    }

    fn link(&self) -> Link {
        Link::Identity(self.length)
    }

    fn range(&self) -> Range {
        Range::REAL
    }

    fn is_same(&self, a: usize, b: usize) -> bool {
        self.of(a) == self.of(b)
    }

    fn draw(&self, places: Places, theta: &mut [f64], rng: &mut Rng) {
        for place in places.free() {
            for (theta, normal) in theta[place.at..].iter_mut().zip(self.of(place.component)) {
                *theta = normal.draw(rng);
            }
        }
    }

    fn widened(self, factor: f64) -> Self {
        Self { entries: self.entries.iter().map(|normal| normal.widened(factor)).collect(), ..self }
    }
}

impl Density for NormalPrior {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, component: usize, theta: &[Lanes], sum: Vector<S>) -> Vector<S> {
        let mut sum = sum;
        for (normal, theta) in self.of(component).iter().zip(theta) {
            sum += normal.log_density(theta.load(simd));
        }
        sum
    }
}
