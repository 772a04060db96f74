//! The choice of k for one group, and whether a prior decides it.

use super::contest::{Contest, Entry, Title};
use super::one_fit::Fit;
use crate::analysis::Evidence;
use crate::fit::{Refits, Status, Variation, VariedPrior, Weighed, Width};

/// One k in a choice.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub components: usize,
    /// A sweep fits every k, and `auto` only the chosen one.
    pub fit: Option<Fit<'a>>,
    pub evidence: Option<Evidence>,
    /// Its posterior probability, under equal prior probabilities.
    pub probability: Option<f64>,
    varied: &'a [VariedPrior],
}

/// The values of k that compete for one group, under settings that differ in nothing else.
pub(crate) struct Choice<'a> {
    /// In the sweep's order.
    pub candidates: Vec<Candidate<'a>>,
    /// The k with the most evidence.
    pub best: Option<usize>,
    /// The smallest k with at least a third of the best one's probability.
    pub chosen: Option<usize>,
    /// One of its fits, for the labels that they share.
    pub any_fit: Fit<'a>,
    /// The other swept values and the group's labels. Empty if there are none.
    pub name: String,
    /// The names of the priors that are varied.
    pub(super) priors: Vec<&'a str>,
    /// Under the fits' own priors.
    own: Contest,
    varied: Vec<(Variation, Contest)>,
}

impl Candidate<'_> {
    pub fn has_trusted_evidence(&self) -> bool {
        self.evidence.is_some_and(|evidence| evidence.trusted)
    }

    /// Its evidence with one prior changed. That is never more trusted than the estimate that it starts from.
    fn evidence_under(&self, variation: Variation, refits: &Refits) -> Option<Evidence> {
        let rough =
            self.varied.get(variation.prior).and_then(|prior| prior.reweighted[variation.width as usize]);
        let rough = rough.map(|it| Evidence { trusted: it.trusted && self.has_trusted_evidence(), ..it });
        let refit = self.fit.and_then(|fit| *refits.0.get(&(fit.id, variation))?);
        rough.filter(|rough| rough.trusted).or(refit).or(rough)
    }
}

fn contest(candidates: &[Candidate], evidence: impl Fn(&Candidate) -> Option<Evidence>) -> Contest {
    let entry = |each: &Candidate| {
        let unvaried = each.evidence?.log_marginal_likelihood;
        Some(Entry { components: each.components, evidence: evidence(each)?, unvaried })
    };
    Contest(candidates.iter().map(entry).collect())
}

impl<'a> Choice<'a> {
    /// The choice among a sweep's fits, or the one that led to the only fit of `auto`.
    pub(super) fn new(name: String, fits: &[Fit<'a>], refits: &Refits) -> Self {
        let any_fit = fits[0];
        let of_fit = |&fit: &Fit<'a>| Candidate {
            components: fit.components(),
            fit: Some(fit),
            evidence: fit.evidence(),
            probability: None,
            varied: fit.varied(),
        };
        let of_row = |row: &'a Weighed| Candidate {
            components: row.components,
            fit: (row.components == any_fit.components()).then_some(any_fit),
            evidence: row.evidence,
            probability: None,
            varied: &row.varied,
        };
        let mut candidates: Vec<_> = match any_fit.weighing().map(|weighing| &weighing.rows) {
            Some(Ok(rows)) => rows.iter().map(of_row).collect(),
            _ => fits.iter().map(of_fit).collect(),
        };
        let own = contest(&candidates, |each| each.evidence);
        candidates.iter_mut().zip(own.probabilities()).for_each(|(each, value)| each.probability = value);

        let priors = candidates.iter().map(|each| each.varied).max_by_key(|varied| varied.len());
        let priors: Vec<_> = priors.unwrap_or_default().iter().map(|prior| prior.name.as_str()).collect();
        let variations =
            (0..priors.len()).flat_map(|prior| Width::BOTH.map(|width| Variation { prior, width }));
        let under =
            |variation| (variation, contest(&candidates, |each| each.evidence_under(variation, refits)));
        let varied = variations.map(under).collect();
        let [best, chosen] = [Title::Best, Title::Chosen].map(|title| own.winner(title));
        Self { candidates, best, chosen, any_fit, name, priors, own, varied }
    }

    /// Whether the evidence comes from a weighing, and not from a fit of each k.
    pub fn is_auto(&self) -> bool {
        self.any_fit.weighing().is_some()
    }

    fn candidate(&self, components: usize) -> Option<&Candidate<'a>> {
        self.candidates.iter().find(|each| each.components == components)
    }

    /// The posterior probability of the chosen k.
    pub fn chosen_probability(&self) -> Option<f64> {
        self.candidate(self.chosen?)?.probability
    }

    pub fn chosen_fit(&self) -> Option<Fit<'a>> {
        self.candidate(self.chosen?)?.fit
    }

    /// The best k when the prior on the components' locations has this width.
    pub fn best_if(&self, width: Width) -> Option<usize> {
        let wanted = Variation { prior: Variation::LOCATION, width };
        self.varied.iter().find(|(variation, _)| *variation == wanted)?.1.winner(Title::Best)
    }

    /// Each change of prior under which another k is known to take a title, with that k.
    pub(super) fn upsets(&self, title: Title) -> impl Iterator<Item = (Variation, usize)> {
        let known = self.varied.iter().filter(move |(_, contest)| contest.doubtful(title).is_empty());
        let winners =
            known.filter_map(move |(variation, contest)| Some((*variation, contest.winner(title)?)));
        winners.filter(move |(_, k)| self.own.winner(title) != Some(*k))
    }

    /// The changes of prior that give `k` a title that it lacks otherwise, such as `weight narrower`.
    pub fn changes_favouring(&self, k: usize, title: Title) -> Vec<String> {
        let changes = self.upsets(title).filter(|(_, winner)| *winner == k);
        changes.map(|(Variation { prior, width }, _)| format!("{} {width}", self.priors[prior])).collect()
    }

    /// The values of k whose evidence comes from a fit that has not converged. Chains that missed a mode
    /// understate the evidence without limit, so no gap rules such a rival out.
    pub(super) fn unconverged(&self) -> impl Iterator<Item = usize> {
        let fits = self.candidates.iter().filter(|_| !self.is_auto()).filter_map(|each| each.fit);
        fits.filter(|fit| fit.status() != Status::Converged).map(|fit| fit.components())
    }

    /// Whether the choice is beyond Monte Carlo error under the fits' own priors.
    pub(super) fn is_clear(&self) -> bool {
        let chosen = self.chosen.and_then(|chosen| self.candidate(chosen));
        self.own.is_clear() && chosen.is_some_and(Candidate::has_trusted_evidence)
    }

    /// Whether the choice is clear, and no other k is known to be chosen under any change of prior.
    fn may_be_firm(&self) -> bool {
        self.candidates.len() > 1
            && self.unconverged().next().is_none()
            && self.is_clear()
            && self.upsets(Title::Chosen).next().is_none()
    }

    /// Whether the same k is clearly chosen under the fits' own priors and under every change of prior.
    pub fn is_firm(&self) -> bool {
        self.may_be_firm() && self.varied.iter().all(|(_, contest)| contest.is_clear())
    }

    /// The next short run to make, for a reweighted estimate whose error could change what is reported: whether
    /// the choice is firm, or which k is best under another prior on the locations.
    pub(super) fn next_refit(&self, refits: &Refits) -> Option<(Fit<'a>, Variation)> {
        if self.is_auto() {
            return None;
        }
        let may_be_firm = self.may_be_firm();
        let doubts = self.varied.iter().flat_map(|(variation, contest)| {
            let titles = [
                (variation.prior == Variation::LOCATION).then_some(Title::Best),
                may_be_firm.then_some(Title::Chosen),
            ];
            titles.into_iter().flatten().flat_map(|title| contest.doubtful(title)).map(|k| (k, *variation))
        });
        doubts
            .filter_map(|(k, variation)| {
                Some((self.candidate(k).filter(|each| each.has_trusted_evidence())?.fit?, variation))
            })
            .find(|(fit, variation)| !refits.0.contains_key(&(fit.id, *variation)))
    }
}
