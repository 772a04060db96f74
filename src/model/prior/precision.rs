//! A Gamma prior on a precision, 1 / sd².

use super::contract::{Density, Places, Prior};
use super::gamma::Gamma;
use super::link::Link;
use super::range::Range;
use super::table::PriorTable;
use crate::Result;
use crate::math::packed::Lanes;
use crate::math::random::Rng;
use crate::math::vector::*;

pub(crate) struct PrecisionPrior {
    name: &'static str,
    each: Vec<Gamma>,
}

impl PrecisionPrior {
    /// Reads `NAME.gamma`, with a default shape and rate.
    pub fn read(table: &mut PriorTable, name: &'static str, default: (f64, Option<f64>)) -> Result<Self> {
        Ok(Self { name, each: Gamma::read(table, &format!("{name}.gamma"), table.components, default)? })
    }

    /// A draw of ln sd, given normal members and their sum of squares about the mean.
    pub fn posterior_draw(&self, component: usize, members: f64, squares: f64, rng: &mut Rng) -> f64 {
        -0.5 * self.each[component].log_posterior_draw(members / 2.0, squares / 2.0, rng)
    }
}

impl Prior for PrecisionPrior {
    fn name(&self) -> &'static str {
        self.name
    }

    fn link(&self) -> Link {
        Link::LogSd
    }

    fn range(&self) -> Range {
        Range::POSITIVE
    }

    fn is_same(&self, a: usize, b: usize) -> bool {
        self.each[a] == self.each[b]
    }

    fn draw(&self, places: Places, theta: &mut [f64], rng: &mut Rng) {
        places.free().for_each(|place| theta[place.at] = self.posterior_draw(place.component, 0.0, 0.0, rng));
    }

    fn widened(self, factor: f64) -> Self {
        Self { each: self.each.iter().map(|gamma| gamma.widened(factor)).collect(), ..self }
    }
}

impl Density for PrecisionPrior {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, component: usize, theta: &[Lanes], sum: Vector<S>) -> Vector<S> {
        let log_inverse = -theta.at(simd, 0);
        let inverse = log_inverse.exp();
        sum + self.each[component].log_density(inverse * inverse, log_inverse * 2.0)
    }
}
