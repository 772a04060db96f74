//! The choice of k among fits that differ in nothing else, and whether a prior decides it.

use super::contest::{Contest, Entry};
use super::one_fit::Fit;
use crate::analysis::Evidence;
use crate::fit::{Refits, Status, Variation, Width};

/// One group's fits that differ in k alone.
pub(crate) struct Choice<'a> {
    /// In the sweep's order.
    pub fits: Vec<Fit<'a>>,
    /// The posterior probability of each one's k, under equal prior probabilities.
    pub probabilities: Vec<Option<f64>>,
    /// The k with the most evidence.
    pub best: Option<usize>,
    /// The other swept values and the group's labels. Empty if there are none.
    pub name: String,
    /// The names of the priors that are varied.
    pub(super) priors: Vec<&'a str>,
    /// Under the fits' own priors.
    own: Contest,
    varied: Vec<(Variation, Contest)>,
}

fn contest(fits: &[Fit], evidence: impl Fn(&Fit) -> Option<Evidence>) -> Contest {
    let entry =
        |fit| Some(Entry { evidence: evidence(fit)?, unvaried: fit.evidence()?.log_marginal_likelihood });
    Contest(fits.iter().map(entry).collect())
}

impl<'a> Choice<'a> {
    pub(super) fn new(name: String, fits: Vec<Fit<'a>>, refits: &Refits) -> Self {
        let priors = fits.iter().map(Fit::varied_priors).max_by_key(Vec::len).unwrap_or_default();
        let variations =
            (0..priors.len()).flat_map(|prior| Width::BOTH.map(|width| Variation { prior, width }));
        let under = |variation| {
            let evidence = |fit: &Fit| {
                let (rough, refit) = (fit.reweighted(variation), refits.0.get(&(fit.id, variation)));
                rough.filter(|rough| rough.trusted).or(refit.copied().flatten()).or(rough)
            };
            (variation, contest(&fits, evidence))
        };
        let (own, varied) = (contest(&fits, |fit| fit.evidence()), variations.map(under).collect());
        let best = own.leader().map(|at| fits[at].components());
        Self { probabilities: own.probabilities(), best, name, priors, own, varied, fits }
    }

    /// The posterior probability of the best k.
    pub fn best_probability(&self) -> Option<f64> {
        self.probabilities.iter().flatten().copied().reduce(f64::max)
    }

    /// The fit with the most evidence.
    pub fn best_fit(&self) -> Option<Fit<'a>> {
        Some(self.fits[self.own.leader()?])
    }

    /// The best k when the prior on the components' locations has this width.
    pub fn best_if(&self, width: Width) -> Option<usize> {
        let wanted = Variation { prior: Variation::LOCATION, width };
        let (_, contest) = self.varied.iter().find(|(variation, _)| *variation == wanted)?;
        Some(self.fits[contest.leader()?].components())
    }

    /// Each change of prior under which another k is known to be best, with that k.
    pub(super) fn upsets(&self) -> impl Iterator<Item = (Variation, usize)> {
        let known = self.varied.iter().filter(|(_, contest)| contest.doubtful().is_empty());
        let leaders = known.filter_map(|(variation, contest)| Some((*variation, contest.leader()?)));
        leaders
            .map(|(variation, at)| (variation, self.fits[at].components()))
            .filter(|(_, k)| self.best != Some(*k))
    }

    /// The changes of prior that make `k` the best when it is not otherwise, such as `weight narrower`.
    pub fn changes_favouring(&self, k: usize) -> Vec<String> {
        let changes = self.upsets().filter(|(_, winner)| *winner == k);
        changes.map(|(Variation { prior, width }, _)| format!("{} {width}", self.priors[prior])).collect()
    }

    /// The values of k whose fits have not converged. Chains that missed a mode understate the evidence
    /// without limit, so no gap rules such a rival out.
    pub(super) fn unconverged(&self) -> impl Iterator<Item = usize> {
        self.fits.iter().filter(|fit| fit.status() != Status::Converged).map(Fit::components)
    }

    /// Whether the best k clearly wins under the fits' own priors, and no other is known to win under any.
    fn may_be_firm(&self) -> bool {
        self.fits.len() > 1
            && self.unconverged().next().is_none()
            && self.own.is_clear()
            && self.best_fit().is_some_and(|fit| fit.has_trusted_evidence())
            && self.upsets().next().is_none()
    }

    /// Whether every fit has converged, and the same k clearly wins under every change of prior.
    pub fn is_firm(&self) -> bool {
        self.may_be_firm() && self.varied.iter().all(|(_, contest)| contest.is_clear())
    }

    /// The next short run to make, for a reweighted estimate whose error could change a winner. Once the choice
    /// cannot be firm, only the location's prior is worth one, since its winners are reported.
    pub(super) fn next_refit(&self, refits: &Refits) -> Option<(Fit<'a>, Variation)> {
        let may_be_firm = self.may_be_firm();
        let wanted =
            self.varied.iter().filter(|(variation, _)| may_be_firm || variation.prior == Variation::LOCATION);
        wanted
            .flat_map(|(variation, contest)| {
                contest.doubtful().into_iter().map(|at| (self.fits[at], *variation))
            })
            .find(|(fit, variation)| {
                fit.has_trusted_evidence() && !refits.0.contains_key(&(fit.id, *variation))
            })
    }
}
