//! A Gamma prior on a rate or a precision x, whose scale may be learnt from the components.
//!
//! Under a hyperprior, x ~ Gamma(a, rate a s) and s ~ Gamma(c, d) (Richardson and Green 1997). For the
//! components that share an s, with A = Σa, it integrates out:
//! ∫ sᴬ exp(−s Σa x) Gamma(s | c, d) ds = dᶜ Γ(c + A) / (Γ(c) (d + Σa x)ᶜ⁺ᴬ).

use std::borrow::Cow;
use std::sync::OnceLock;

use super::contract::{BatchDensity, Place, Places, Prior};
use super::gamma::Gamma;
use super::link::Link;
use super::range::Range;
use super::regimes::{Regime, Regimes};
use super::table::{Argument, PriorTable};
use crate::Result;
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::math::vector::*;

/// Under a hyperprior, a value past e to this power, 1e150 times its scale, explains no row either way.
const LARGEST_LOG_RATIO: f64 = 345.0;
/// Nominal nanoseconds for a logarithm or an exponential, of which each regime has two and each component two.
const TERM_COST: f64 = 3.0;

/// The arguments of a default `hierarchical_gamma`.
pub(crate) struct GammaDefault {
    pub shapes: &'static [f64],
    pub hyper_shape: f64,
    /// None if there are no data.
    pub hyper_mean: Option<f64>,
    pub shared: f64,
}

pub(crate) struct GammaPrior {
    name: &'static str,
    link: Link,
    /// For each regime, each component's prior at s = 1.
    each: Vec<Vec<Gamma>>,
    regimes: Vec<Regime>,
    hyperprior: Option<Gamma>,
    /// [`GammaPrior::constants`] for each number of components, once it is needed.
    constants: Vec<OnceLock<Vec<(f64, f64)>>>,
}

/// A draw of what the components share.
#[derive(Clone, Copy)]
pub(crate) struct Hyperparameters {
    regime: usize,
    /// None if each component has its own. It may be far below what a double can hold.
    log_scale: Option<f64>,
}

/// One component's Gamma prior, given the hyperparameters.
#[derive(Clone, Copy)]
pub(crate) struct Conditional {
    pub shape: f64,
    pub rate: f64,
    /// The log of the rate, where that may have underflowed.
    log_rate: Option<f64>,
    largest_log: f64,
}

impl Conditional {
    /// The log of a draw from Gamma(shape + events, rate + exposure).
    #[inline]
    pub fn log_posterior_draw(&self, events: f64, exposure: f64, rng: &mut Rng) -> f64 {
        let log_rate = self.log_rate.filter(|_| exposure == 0.0);
        let log_rate = log_rate.unwrap_or_else(|| libm::log(self.rate + exposure));
        (random::log_gamma(self.shape + events, rng) - log_rate).min(self.largest_log)
    }

    /// The log density of ln x, up to a constant.
    pub fn log_density_of_log(&self, log: f64) -> f64 {
        self.shape * log - self.rate * libm::exp(log)
    }
}

impl GammaPrior {
    /// Reads `NAME.gamma`, whose rate may have a prior, or `NAME.hierarchical_gamma`, which is the default.
    /// The link is [`Link::Log`] or [`Link::LogSd`].
    pub fn read(
        table: &mut PriorTable,
        name: &'static str,
        link: Link,
        default: GammaDefault,
    ) -> Result<Self> {
        let (k, path) = (table.components, table.one_of(name, &["hierarchical_gamma", "gamma"])?);
        let always = vec![Regime { log_weight: 0.0, strength: 1.0, is_shared: true }];
        let (each, regimes, hyperprior) = if path.ends_with("hierarchical_gamma") {
            let arguments = [
                table.list(&path, "shapes", Range::SHAPE, default.shapes.to_vec()),
                Argument::number("hyper_shape", Range::SHAPE, default.hyper_shape),
                Argument::number("hyper_mean", Range::POSITIVE, default.hyper_mean),
                Regime::shared_argument(default.shared),
            ];
            let [shapes, hyper_shape, hyper_mean, shared] = table.prior(&path, 1, arguments)?;
            let regimes = Regime::all(&shapes, shared[0]);
            let each = regimes.iter().map(|regime| vec![Gamma::new(regime.strength, regime.strength); k]);
            (each.collect(), regimes, Some(Gamma::new(hyper_shape[0], hyper_shape[0] / hyper_mean[0])))
        } else if table.is_given(&format!("{path}.rate")) {
            let [shapes] = table.prior(&path, k, [Argument::number("shape", Range::SHAPE, None)])?;
            let hyperprior = Gamma::read(table, &format!("{path}.rate.gamma"), 1, (1.0, None))?[0];
            (vec![shapes.into_iter().map(|shape| Gamma::new(shape, 1.0)).collect()], always, Some(hyperprior))
        } else {
            (vec![Gamma::read(table, &path, k, (1.0, None))?], always, None)
        };
        Ok(Self { name, link, each, regimes, hyperprior, constants: vec![OnceLock::new(); k + 1] })
    }

    /// ln x over its coordinate.
    #[inline(always)]
    fn power(&self) -> f64 {
        if self.link == Link::LogSd { -2.0 } else { 1.0 }
    }

    /// What each regime's term has besides x, and the power of each d + Σa x.
    fn constants(&self, hyperprior: Gamma, places: Places) -> Cow<'_, [(f64, f64)]> {
        let constants = |(regime, each): (&Regime, &Vec<Gamma>)| {
            let (count, shapes, constant) =
                places.free().fold((0.0, 0.0, regime.log_weight), |sums, place| {
                    (
                        sums.0 + 1.0,
                        sums.1 + each[place.component].shape,
                        sums.2 + each[place.component].log_constant,
                    )
                });
            let (scales, shape) = if regime.is_shared { (1.0, shapes) } else { (count, regime.strength) };
            let power = hyperprior.shape + shape;
            (constant + scales * (hyperprior.log_constant + libm::lgamma(power)), power)
        };
        let all = || self.regimes.iter().zip(&self.each).map(constants).collect();
        if places.free().all(|place| self.is_same(0, place.component)) {
            Cow::Borrowed(self.constants[places.free().count()].get_or_init(all))
        } else {
            Cow::Owned(all())
        }
    }

    /// A draw of ln s, given the components that share it.
    fn draw_scale(
        &self,
        regime: usize,
        sharers: impl Iterator<Item = Place>,
        theta: &[f64],
        rng: &mut Rng,
    ) -> Option<f64> {
        let hyperprior = self.hyperprior?;
        let (shapes, total) = sharers.fold((0.0, 0.0), |(shapes, total), place| {
            let Gamma { shape, rate, .. } = self.each[regime][place.component];
            (shapes + shape, total + rate * libm::exp(self.power() * theta[place.at]))
        });
        Some(hyperprior.log_posterior_draw(shapes, total.min(f64::MAX), rng))
    }

    /// The first step of a Gibbs update (Abu Hamdah 2015, section 5.2.1).
    #[inline]
    pub fn draw_hyperparameters(&self, places: Places, theta: &[f64], rng: &mut Rng) -> Hyperparameters {
        let regime = if self.regimes.len() > 1 { self.draw_regime(places, theta, rng) } else { 0 };
        let is_shared = self.regimes[regime].is_shared;
        let log_scale = is_shared.then(|| self.draw_scale(regime, places.free(), theta, rng)).flatten();
        Hyperparameters { regime, log_scale }
    }

    /// The prior that a Gibbs update of one place then uses.
    #[inline]
    pub fn given(&self, shared: Hyperparameters, place: Place, theta: &[f64], rng: &mut Rng) -> Conditional {
        let own = || self.draw_scale(shared.regime, [place].into_iter(), theta, rng);
        self.at_scale(shared.regime, place, shared.log_scale.or_else(own))
    }

    #[inline]
    fn at_scale(&self, regime: usize, place: Place, log_scale: Option<f64>) -> Conditional {
        let Gamma { shape, rate, .. } = self.each[regime][place.component];
        let Some((log_scale, hyperprior)) = log_scale.zip(self.hyperprior) else {
            return Conditional { shape, rate, log_rate: None, largest_log: f64::INFINITY };
        };
        let log_rate = libm::log(rate) + log_scale;
        let largest_log = LARGEST_LOG_RATIO + libm::log(hyperprior.rate).max(0.0);
        Conditional { shape, rate: libm::exp(log_rate), log_rate: Some(log_rate), largest_log }
    }
}

impl Prior for GammaPrior {
    fn name(&self) -> &'static str {
        self.name
    }

    fn link(&self) -> Link {
        self.link
    }

    fn range(&self) -> Range {
        if self.link == Link::LogSd { Range::POSITIVE } else { Range::NON_NEGATIVE }
    }

    fn is_same(&self, a: usize, b: usize) -> bool {
        self.each[0][a] == self.each[0][b]
    }

    fn draw(&self, earlier: Places, place: Place, theta: &mut [f64], rng: &mut Rng) {
        let Hyperparameters { regime, log_scale } = self.draw_hyperparameters(earlier, theta, rng);
        let log_scale = log_scale.or_else(|| self.draw_scale(regime, std::iter::empty(), theta, rng));
        theta[place.at] =
            self.at_scale(regime, place, log_scale).log_posterior_draw(0.0, 0.0, rng) / self.power();
    }

    fn cost(&self, components: usize) -> f64 {
        self.hyperprior.map_or(0.0, |_| TERM_COST * (components + self.regimes.len()) as f64)
    }

    /// A hyperprior's scale is multiplied. Shapes widen too, unless the data choose among several regimes.
    fn widened(mut self, factor: f64) -> Self {
        self.constants.fill(OnceLock::new());
        self.hyperprior = self.hyperprior.map(|old| Gamma::new(old.shape, old.rate * factor));
        if let [each] = &mut self.each[..] {
            for gamma in each {
                let wider = gamma.widened(factor);
                *gamma = if self.hyperprior.is_some() { Gamma::new(wider.shape, gamma.rate) } else { wider };
            }
        }
        self
    }
}

impl Regimes for GammaPrior {
    fn log_terms(&self, places: Places, theta: &Packed) -> Packed {
        let hyperprior = self.hyperprior.expect("regimes come with a hyperprior");
        let constants = self.constants(hyperprior, places);
        let (mut terms, mut values) =
            (Packed::new(theta.rows(), self.regimes.len()), vec![Lanes::ZERO; places.slots.len()]);
        vectorised!(simd => for pack in 0..theta.packs() {
            let theta = theta.pack(pack);
            for place in places.free() {
                values[place.slot] = (theta.at(simd, place.at) * self.power()).exp().lanes();
            }
            for (index, term) in terms.pack_mut(pack).iter_mut().enumerate() {
                let ((constant, power), is_shared) = (constants[index], self.regimes[index].is_shared);
                let (mut sum, mut total) = (splat(simd, constant), splat(simd, hyperprior.rate));
                for place in places.free() {
                    let Gamma { shape, rate, .. } = self.each[index][place.component];
                    sum = theta.at(simd, place.at).fma(self.power() * (shape - 1.0), sum);
                    let grown = values[place.slot].load(simd).fma(rate, total);
                    if is_shared { total = grown } else { sum = grown.ln().fma(-power, sum) }
                }
                *term = if is_shared { total.ln().fma(-power, sum) } else { sum }.lanes();
            }
        });
        terms
    }
}

impl BatchDensity for GammaPrior {
    fn add_log_density(&self, places: Places, theta: &Packed, out: &mut [Lanes]) {
        if self.hyperprior.is_some() {
            return self.add_mixture(places, theta, out);
        }
        vectorised!(simd => for (pack, out) in out.iter_mut().enumerate() {
            let mut sum = out.load(simd);
            for place in places.free() {
                let log = theta.pack(pack).at(simd, place.at) * self.power();
                sum += self.each[0][place.component].log_density(log.exp(), log);
            }
            *out = sum.lanes();
        });
    }
}
