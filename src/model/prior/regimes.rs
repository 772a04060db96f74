//! Priors that are a finite mixture of regimes, under each of which the components have a closed-form density.

use super::contract::Places;
use super::range::Range;
use super::table::Argument;
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::math::softmax::top_and_total;
use crate::math::vector::*;

/// How closely components follow a hyperparameter, and whether they have the same one.
#[derive(Clone, Copy)]
pub(super) struct Regime {
    pub log_weight: f64,
    /// A Gamma's shape, or a Wishart's degrees of freedom.
    pub strength: f64,
    pub is_shared: bool,
}

impl Regime {
    /// The probability that components share their hyperparameter.
    pub fn shared_argument(default: f64) -> Argument {
        Argument::number("shared", Range::PROBABILITY, default)
    }

    /// Equally likely shared regimes, and then one in which each component has its own hyperparameter and
    /// the first strength. That last one keeps a component that is unlike the rest from being pulled to them.
    pub fn all(strengths: &[f64], shared: f64) -> Vec<Self> {
        let log_weight = libm::log(shared / strengths.len() as f64);
        let apart = Self { log_weight: libm::log1p(-shared), strength: strengths[0], is_shared: false };
        let together = strengths.iter().map(|&strength| Self { log_weight, strength, is_shared: true });
        together.chain([apart]).filter(|regime| regime.log_weight.is_finite()).collect()
    }
}

/// A prior's regimes.
pub(super) trait Regimes {
    /// For each point, the log of each regime's weight times its density.
    fn log_terms(&self, places: Places, theta: &Packed) -> Packed;

    /// Adds each point's log density to `out`.
    fn add_mixture(&self, places: Places, theta: &Packed, out: &mut [Lanes]) {
        add_log_sums(&self.log_terms(places, theta), out);
    }

    /// Draws a regime, given the components.
    fn draw_regime(&self, places: Places, theta: &[f64], rng: &mut Rng) -> usize {
        let terms = self.log_terms(places, &Packed::from_rows(theta.len(), [theta]));
        let top = terms.row(0).fold(f64::MIN, f64::max);
        let odds = terms.row(0).map(|term| if term.is_nan() { 0.0 } else { libm::exp(term - top) });
        random::categorical(&odds.collect::<Vec<_>>(), rng)
    }
}

fn add_log_sums(terms: &Packed, out: &mut [Lanes]) {
    vectorised!(simd => for (pack, out) in out.iter_mut().enumerate() {
        let (top, total) = top_and_total(simd, terms.pack(pack));
        *out = (out.load(simd) + top + total.ln_positive()).lanes();
    });
}
