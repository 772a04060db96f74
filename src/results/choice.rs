//! The choice of k among fits that differ in nothing else, and whether the prior decides it.

use super::one_fit::Fit;
use crate::analysis::Evidence;
use crate::fit::{Refits, WIDTHS};

/// A fit whose log evidence is further behind than this is out of the running.
const HOPELESS_GAP: f64 = 8.0;

/// The leader among some estimates of the evidence.
#[derive(Clone, Copy)]
pub(crate) struct Winner {
    /// Its number of components.
    pub components: usize,
    /// Whether every estimate near the lead is trusted, and the lead is over two standard errors.
    pub clear: bool,
}

/// One group's fits that differ in k alone.
pub(crate) struct Choice<'a> {
    /// In the sweep's order.
    pub fits: Vec<Fit<'a>>,
    /// The posterior probability of each one's k, under equal prior probabilities.
    pub probabilities: Vec<Option<f64>>,
    /// The k with the most evidence.
    pub best: Option<Winner>,
    /// The same under a tenfold wider prior, then a tenfold narrower.
    pub best_otherwise: [Option<Winner>; 2],
    /// The other swept values and the group's labels. Empty if there are none.
    pub name: String,
}

/// How far each estimate is behind the highest.
fn gaps(estimates: &[Option<Evidence>]) -> impl Iterator<Item = Option<f64>> + Clone {
    let values = estimates.iter().map(|estimate| estimate.map(|estimate| estimate.log_marginal_likelihood));
    let top = values.clone().flatten().fold(f64::MIN, f64::max);
    values.map(move |value| Some(top - value?))
}

/// Whether each fit could win, given rough estimates. A lone contender needs no second look.
fn contenders(fits: &[Fit], rough: &[Option<Evidence>]) -> Vec<bool> {
    let evidence: Vec<_> = fits.iter().map(Fit::evidence).collect();
    let near = |gap: Option<f64>| gap.is_some_and(|gap| gap < HOPELESS_GAP);
    let near: Vec<_> =
        gaps(&evidence).zip(gaps(rough)).map(|(gap, rough)| near(gap) || near(rough)).collect();
    let contested = near.iter().filter(|near| **near).count() > 1;
    near.into_iter().map(|near| near && contested).collect()
}

fn winner(fits: &[Fit], estimates: &[Option<Evidence>]) -> Option<Winner> {
    let first = gaps(estimates).position(|gap| gap == Some(0.0))?;
    let leader = estimates[first]?;
    let contenders = contenders(fits, estimates);
    let clear = estimates.iter().zip(gaps(estimates)).enumerate().all(|(index, pair)| match pair {
        (Some(other), Some(gap)) if gap < HOPELESS_GAP => {
            (other.trusted || !contenders[index]) && (index == first || gap > 2.0 * leader.se.hypot(other.se))
        }
        (other, _) => other.is_some(),
    });
    Some(Winner { components: fits[first].components(), clear })
}

/// The refits still to make, each with its position in [`WIDTHS`]: those of `fits` that could win under
/// that prior, and whose draws cannot be reweighted to it.
pub(super) fn missing_refits<'a>(fits: &[Fit<'a>], refits: &Refits) -> Vec<(Fit<'a>, usize)> {
    let trusted = |evidence: Option<Evidence>| evidence.is_some_and(|evidence| evidence.trusted);
    let mut missing = Vec::new();
    for width in 0..WIDTHS.len() {
        let rough: Vec<_> = fits.iter().map(|fit| fit.reweighted(width)).collect();
        for ((fit, rough), could_win) in fits.iter().zip(&rough).zip(contenders(fits, &rough)) {
            let is_made = refits.0.contains_key(&(fit.id, width));
            if could_win && trusted(fit.evidence()) && !trusted(*rough) && !is_made {
                missing.push((*fit, width));
            }
        }
    }
    missing
}

impl<'a> Choice<'a> {
    pub(super) fn new(name: String, fits: Vec<Fit<'a>>, refits: &Refits) -> Self {
        let evidence: Vec<_> = fits.iter().map(Fit::evidence).collect();
        let odds = gaps(&evidence).map(|gap| Some(libm::exp(-gap?)));
        let total: f64 = odds.clone().flatten().sum();
        let best_otherwise = [0, 1].map(|width| {
            let estimate = |fit: &Fit| {
                let (rough, refit) = (fit.reweighted(width), refits.0.get(&(fit.id, width)));
                rough.filter(|rough| rough.trusted).or(refit.copied().flatten()).or(rough)
            };
            winner(&fits, &fits.iter().map(estimate).collect::<Vec<_>>())
        });
        let probabilities = odds.map(|odds| Some(odds? / total)).collect();
        Self { probabilities, best: winner(&fits, &evidence), best_otherwise, name, fits }
    }

    /// The posterior probability of the best k.
    pub fn best_probability(&self) -> Option<f64> {
        self.probabilities.iter().flatten().copied().reduce(f64::max)
    }

    /// The fit with the most evidence.
    pub fn best_fit(&self) -> Option<Fit<'a>> {
        let best = self.best?;
        self.fits.iter().copied().find(|fit| fit.components() == best.components)
    }

    /// Whether the same k clearly wins under all three priors, and the estimate of its evidence is trusted.
    pub fn is_firm(&self) -> bool {
        let Some(best) = self.best.filter(|best| best.clear && self.fits.len() > 1) else { return false };
        let agrees = |other: Winner| other.clear && other.components == best.components;
        let trusted = |fit: &Fit| fit.evidence().is_some_and(|evidence| evidence.trusted);
        self.best_otherwise.iter().all(|other| other.is_some_and(agrees))
            && self.best_fit().as_ref().is_some_and(trusted)
    }
}
