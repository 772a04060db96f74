//! A Beta prior on a probability, or a choice among several that the components share.

use super::contract::{BatchDensity, Place, Places, Prior};
use super::link::{Link, log_probabilities};
use super::range::Range;
use super::regimes::Regimes;
use super::table::{Argument, PriorTable};
use crate::Result;
use crate::math::level::vectorised;
use crate::math::logs::log_beta;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::math::vector::*;

/// Jeffreys's prior has this for both shapes.
const JEFFREYS: f64 = 0.5;
/// From one default regime to the next, the mean of the rarer outcome rises and the weight falls by this factor.
/// A component then loses at most one event to a prior that is too low.
const REGIME_RATIO: f64 = 4.0;

#[derive(Clone, PartialEq)]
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
    /// Each regime's log weight, and its prior for each component.
    regimes: Vec<(f64, Vec<Beta>)>,
}

/// The alphas, betas and weights of regimes that run from a `typical` probability to Jeffreys's prior.
fn default_regimes(typical: f64) -> [Vec<f64>; 3] {
    let least = typical.min(1.0 - typical).max(Range::SHAPE.highest.recip());
    let means = std::iter::successors(Some(least), |mean| Some(mean * REGIME_RATIO));
    let large = means.map(|mean| JEFFREYS * (1.0 - mean) / mean).take_while(|shape| *shape > 2.0 * JEFFREYS);
    let large: Vec<f64> = large.chain([JEFFREYS]).collect();
    let weights = (0..large.len()).map(|step| REGIME_RATIO.powi(-(step as i32))).collect();
    let small = vec![JEFFREYS; large.len()];
    if typical < 0.5 { [small, large, weights] } else { [large, small, weights] }
}

impl BetaPrior {
    /// Reads `NAME.beta`, or `NAME.beta_mixture`, whose default is scaled to a `typical` probability.
    /// Without data it is Jeffreys's prior.
    pub fn read(table: &mut PriorTable, name: &'static str, typical: Option<f64>) -> Result<Self> {
        let (k, path) = (table.components, table.one_of(name, &["beta_mixture", "beta"])?);
        if path.ends_with("beta") {
            let arguments = ["alpha", "beta"].map(|name| Argument::number(name, Range::SHAPE, None));
            let [alphas, betas] = table.prior(&path, k, arguments)?;
            let each = alphas.into_iter().zip(betas).map(|(a, b)| Beta::new(a, b));
            return Ok(Self { name, regimes: vec![(0.0, each.collect())] });
        }
        let [alphas, betas, weights] = default_regimes(typical.unwrap_or(0.5));
        let alphas = table.list(&path, "alphas", Range::SHAPE, alphas);
        let (betas, weights) =
            (alphas.alike("betas", Range::SHAPE, betas), alphas.alike("weights", Range::POSITIVE, weights));
        let [alphas, betas, weights] = table.prior(&path, 1, [alphas, betas, weights])?;
        let total: f64 = weights.iter().sum();
        let regime = |at: usize| (libm::log(weights[at] / total), vec![Beta::new(alphas[at], betas[at]); k]);
        Ok(Self { name, regimes: (0..weights.len()).map(regime).collect() })
    }

    /// A Gibbs update of the logits of `moved`, given their successes and failures: first the regime given
    /// `places`, and then Beta(α + successes, β + failures).
    pub fn update(
        &self,
        places: Places,
        moved: impl Iterator<Item = (Place, [f64; 2])>,
        theta: &mut [f64],
        rng: &mut Rng,
    ) {
        let regime = if self.regimes.len() > 1 { self.draw_regime(places, theta, rng) } else { 0 };
        for (place, [successes, failures]) in moved {
            let Beta { alpha, beta, .. } = self.regimes[regime].1[place.component];
            theta[place.at] =
                random::log_gamma(alpha + successes, rng) - random::log_gamma(beta + failures, rng);
        }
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
        self.regimes[0].1[a] == self.regimes[0].1[b]
    }

    fn draw(&self, earlier: Places, place: Place, theta: &mut [f64], rng: &mut Rng) {
        self.update(earlier, [(place, [0.0; 2])].into_iter(), theta, rng);
    }

    /// The mean stays, and the prior's weight α + β is divided.
    fn widened(mut self, factor: f64) -> Self {
        for old in self.regimes.iter_mut().flat_map(|(_, each)| each) {
            *old = Beta::new(old.alpha / factor, old.beta / factor);
        }
        self
    }
}

impl Regimes for BetaPrior {
    fn log_terms(&self, places: Places, theta: &Packed) -> Packed {
        let mut terms = Packed::new(theta.rows(), self.regimes.len());
        vectorised!(simd => for pack in 0..theta.packs() {
            let terms = terms.pack_mut(pack);
            for (term, (log_weight, _)) in terms.iter_mut().zip(&self.regimes) {
                *term = Lanes::splat(*log_weight);
            }
            for place in places.free() {
                let (success, failure) = log_probabilities(theta.pack(pack).at(simd, place.at));
                for (term, (_, each)) in terms.iter_mut().zip(&self.regimes) {
                    let Beta { alpha, beta, log_constant } = each[place.component];
                    *term = (term.load(simd) + success.fma(alpha - 1.0, failure.fma(beta - 1.0, log_constant))).lanes();
                }
            }
        });
        terms
    }
}

impl BatchDensity for BetaPrior {
    fn add_log_density(&self, places: Places, theta: &Packed, out: &mut [Lanes]) {
        self.add_mixture(places, theta, out);
    }
}
