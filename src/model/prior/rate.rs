//! A Gamma prior on a rate. Under a hyperprior, the components share its rate β, which is Gamma(c, d).
//!
//! A draw of the rates begins with a draw of β and forgets it. The density has β integrated out.

use super::contract::{Density, Places, Prior};
use super::gamma::Gamma;
use super::link::Link;
use super::range::Range;
use super::table::{Argument, PriorTable};
use crate::Result;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;

/// A rate past e to this power, 1e150, explains no row either way, and its square stays finite.
const LARGEST_LOG_RATE: f64 = 345.0;

pub(crate) struct RatePrior {
    name: &'static str,
    /// Under a hyperprior only their shapes count.
    each: Vec<Gamma>,
    hyperprior: Option<Gamma>,
}

impl RatePrior {
    /// Reads `NAME.gamma`, with a default shape and mean.
    pub fn read(
        table: &mut PriorTable,
        name: &'static str,
        (shape, mean): (f64, Option<f64>),
    ) -> Result<Self> {
        let (k, path) = (table.components, format!("{name}.gamma"));
        if !table.is_given(&format!("{path}.rate")) {
            let each = Gamma::read(table, &path, k, (shape, mean.map(|mean| shape / mean)))?;
            return Ok(Self { name, each, hyperprior: None });
        }
        let [shapes] = table.prior(&path, k, [Argument::number("shape", Range::SHAPE, shape)])?;
        let hyperprior = Some(Gamma::read(table, &format!("{path}.rate.gamma"), 1, (1.0, mean))?[0]);
        Ok(Self { name, each: shapes.into_iter().map(|shape| Gamma::new(shape, 1.0)).collect(), hyperprior })
    }

    /// A Gibbs update of the log rates, given each slot's events and exposure: first β, and then
    /// rate ~ Gamma(shape + events, β + exposure) (Abu Hamdah 2015, section 5.2.1).
    #[inline]
    pub fn update(&self, places: Places, data: impl Fn(usize) -> [f64; 2], theta: &mut [f64], rng: &mut Rng) {
        let log_beta = self.hyperprior.map(|hyperprior| {
            let (shapes, rates) = places.free().fold((0.0, 0.0), |(shapes, rates), place| {
                (shapes + self.each[place.component].shape, rates + libm::exp(theta[place.at]))
            });
            hyperprior.log_posterior_draw(shapes, rates, rng)
        });
        for place in places.free() {
            theta[place.at] = self.draw_given(log_beta, place.component, data(place.slot), rng);
        }
    }

    /// One log rate. A shared β comes as its log, since it may be far below what a double can hold.
    #[inline]
    fn draw_given(
        &self,
        log_beta: Option<f64>,
        component: usize,
        [events, exposure]: [f64; 2],
        rng: &mut Rng,
    ) -> f64 {
        let Some(log_beta) = log_beta else {
            return self.each[component].log_posterior_draw(events, exposure, rng);
        };
        let log_rate = if exposure > 0.0 { libm::log(libm::exp(log_beta) + exposure) } else { log_beta };
        (random::log_gamma(self.each[component].shape + events, rng) - log_rate).min(LARGEST_LOG_RATE)
    }
}

impl Prior for RatePrior {
    fn name(&self) -> &'static str {
        self.name
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn range(&self) -> Range {
        Range::NON_NEGATIVE
    }

    fn is_same(&self, a: usize, b: usize) -> bool {
        self.each[a] == self.each[b]
    }

    fn is_joint(&self) -> bool {
        self.hyperprior.is_some()
    }

    fn draw(&self, places: Places, theta: &mut [f64], rng: &mut Rng) {
        let log_beta = self.hyperprior.map(|hyperprior| hyperprior.log_posterior_draw(0.0, 0.0, rng));
        places
            .free()
            .for_each(|place| theta[place.at] = self.draw_given(log_beta, place.component, [0.0; 2], rng));
    }

    fn widened(self, factor: f64) -> Self {
        let hyperprior = self.hyperprior.map(|old| Gamma::new(old.shape, old.rate * factor));
        let each = self.each.iter().map(|gamma| gamma.widened(factor));
        let each = each.map(|gamma| if hyperprior.is_some() { Gamma::new(gamma.shape, 1.0) } else { gamma });
        Self { each: each.collect(), hyperprior, ..self }
    }
}

impl Density for RatePrior {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, component: usize, theta: &[Lanes], sum: Vector<S>) -> Vector<S> {
        let log_rate = theta.at(simd, 0);
        let rate = if self.hyperprior.is_some() { splat(simd, 0.0) } else { log_rate.exp() };
        sum + self.each[component].log_density(rate, log_rate)
    }

    /// ∫ βᴬ exp(−β Σrate) Gamma(β | c, d) dβ = dᶜ Γ(c + A) / (Γ(c) (d + Σrate)ᶜ⁺ᴬ), with A = Σshape.
    #[inline(always)]
    fn joint<S: Simd>(&self, simd: S, places: Places, theta: &[Lanes]) -> Option<Vector<S>> {
        let hyperprior = self.hyperprior?;
        let (mut shape, mut rate) = (hyperprior.shape, splat(simd, hyperprior.rate));
        for place in places.free() {
            shape += self.each[place.component].shape;
            rate += theta.at(simd, place.at).exp();
        }
        Some(rate.ln().fma(-shape, hyperprior.log_constant + libm::lgamma(shape)))
    }
}
