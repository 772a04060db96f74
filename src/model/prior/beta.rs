//! A Beta prior on a probability.

use super::contract::{Density, Places, Prior};
use super::link::{Link, log_probabilities};
use super::range::Range;
use super::table::{Argument, PriorTable};
use crate::Result;
use crate::math::logs::log_beta;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;

#[derive(PartialEq)]
struct Beta {
    alpha: f64,
    beta: f64,
    log_constant: f64,
}

impl Beta {
    fn new(alpha: f64, beta: f64) -> Self {
        Self { alpha, beta, log_constant: -log_beta(alpha, beta) }
    }
}

pub(crate) struct BetaPrior {
    name: &'static str,
    each: Vec<Beta>,
}

impl BetaPrior {
    /// Reads `NAME.beta`. Both shapes have the same default.
    pub fn read(table: &mut PriorTable, name: &'static str, default: f64) -> Result<Self> {
        let arguments = ["alpha", "beta"].map(|name| Argument::number(name, Range::SHAPE, default));
        let [alphas, betas] = table.prior(&format!("{name}.beta"), table.components, arguments)?;
        Ok(Self { name, each: alphas.into_iter().zip(betas).map(|(a, b)| Beta::new(a, b)).collect() })
    }

    /// The logit of a draw from Beta(α + successes, β + failures).
    pub fn posterior_draw(&self, component: usize, successes: f64, failures: f64, rng: &mut Rng) -> f64 {
        let Beta { alpha, beta, .. } = self.each[component];
        random::log_gamma(alpha + successes, rng) - random::log_gamma(beta + failures, rng)
    }
}

impl Prior for BetaPrior {
    fn name(&self) -> &'static str {
        self.name
    }

    fn link(&self) -> Link {
        Link::Logit
    }

    fn range(&self) -> Range {
        Range::PROBABILITY
    }

    fn is_same(&self, a: usize, b: usize) -> bool {
        self.each[a] == self.each[b]
    }

    fn draw(&self, places: Places, theta: &mut [f64], rng: &mut Rng) {
        places.free().for_each(|place| theta[place.at] = self.posterior_draw(place.component, 0.0, 0.0, rng));
    }

    /// The mean stays, and the prior's weight α + β is divided.
    fn widened(self, factor: f64) -> Self {
        Self {
            each: self.each.iter().map(|old| Beta::new(old.alpha / factor, old.beta / factor)).collect(),
            ..self
        }
    }
}

impl Density for BetaPrior {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, component: usize, theta: &[Lanes], sum: Vector<S>) -> Vector<S> {
        let Beta { alpha, beta, log_constant } = self.each[component];
        let (success, failure) = log_probabilities(theta.at(simd, 0));
        sum + success.fma(alpha - 1.0, failure.fma(beta - 1.0, log_constant))
    }
}
