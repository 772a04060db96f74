//! Which k is best and which is chosen under one set of priors, and whether the estimates' errors leave that open.

use crate::analysis::Evidence;
use crate::fit::{TELLING_ODDS, choose_k};

/// Trusted estimates differ if they are this many standard errors apart.
const SIGNIFICANCE: f64 = 2.0;
/// An untrusted estimate comes from a few heavy weights, so its standard error is too small. It may be low by
/// this many of them,
const ROUGH_ERRORS: f64 = 20.0;
/// and by at least this much, for the weights that were never drawn.
const LEAST_ROUGH_ERROR: f64 = 1.0;
/// By Markov's inequality, an unbiased estimate is too high by more than this in the log under 2% of the time.
const MOST_EXCESS: f64 = 4.0;
/// With this standard error four weights or fewer carry the estimate, and it is only a lower bound.
const DEGENERATE_ERROR: f64 = 0.5;

/// One k's place in a contest.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub components: usize,
    pub evidence: Evidence,
    /// Its log evidence under the fit's own priors, which stands in where `evidence` says too little.
    pub unvaried: f64,
}

impl Entry {
    fn value(&self) -> f64 {
        self.evidence.log_marginal_likelihood
    }

    /// The lowest and highest that the log evidence could well be.
    fn range(&self) -> [f64; 2] {
        let (value, se) = (self.value(), self.evidence.se);
        if self.evidence.trusted {
            return [value - SIGNIFICANCE * se, value + SIGNIFICANCE * se];
        }
        let error = (ROUGH_ERRORS * se).max(LEAST_ROUGH_ERROR);
        let highest = if se < DEGENERATE_ERROR { value + error } else { self.unvaried.max(value + error) };
        [value - error.min(MOST_EXCESS), highest]
    }

    /// Whether its log evidence surely exceeds the other's by over `margin`.
    fn leads(&self, other: &Self, margin: f64) -> bool {
        if self.evidence.trusted && other.evidence.trusted {
            self.value() - other.value() - margin > SIGNIFICANCE * self.evidence.se.hypot(other.evidence.se)
        } else {
            self.range()[0] - margin > other.range()[1]
        }
    }
}

/// What a contest decides.
#[derive(Clone, Copy)]
pub(crate) enum Title {
    /// The most evidence. The first wins a tie.
    Best,
    /// The k of [`choose_k`].
    Chosen,
}

/// An entry for each k that has an estimate.
pub(super) struct Contest(pub Vec<Option<Entry>>);

impl Contest {
    fn entries(&self) -> impl Iterator<Item = Entry> + Clone {
        self.0.iter().flatten().copied()
    }

    fn holder(&self, title: Title) -> Option<Entry> {
        match title {
            Title::Best => {
                self.entries().reduce(|best, next| if next.value() > best.value() { next } else { best })
            }
            Title::Chosen => {
                let chosen = choose_k(self.entries().map(|entry| (entry.components, entry.value())))?;
                self.entries().find(|entry| entry.components == chosen)
            }
        }
    }

    /// The k that holds a title, going by the estimates.
    pub fn winner(&self, title: Title) -> Option<usize> {
        Some(self.holder(title)?.components)
    }

    /// Both sides of each comparison that the title rests on and that the errors leave open.
    fn open(&self, title: Title) -> Vec<Entry> {
        let Some((holder, best)) = self.holder(title).zip(self.holder(Title::Best)) else {
            return Vec::new();
        };
        let margin = libm::log(TELLING_ODDS);
        let opponent = |rival: &Entry| match title {
            Title::Best => (!holder.leads(rival, 0.0)).then_some(holder),
            Title::Chosen if rival.components < holder.components => {
                (!self.entries().any(|other| other.leads(rival, margin))).then_some(best)
            }
            Title::Chosen => (!holder.leads(rival, -margin)).then_some(holder),
        };
        let rivals = self.entries().filter(|rival| rival.components != holder.components);
        rivals.filter_map(|rival| Some([rival, opponent(&rival)?])).flatten().collect()
    }

    /// Whether every k has an estimate, and no error could change which is chosen.
    pub fn is_clear(&self) -> bool {
        self.0.iter().all(Option::is_some) && self.open(Title::Chosen).is_empty()
    }

    /// The values of k whose estimates are untrusted and whose errors could move a title, highest estimate first.
    pub fn doubtful(&self, title: Title) -> Vec<usize> {
        let mut open = self.open(title);
        open.retain(|entry| !entry.evidence.trusted);
        open.sort_by(|a, b| b.value().total_cmp(&a.value()));
        open.dedup_by_key(|entry| entry.components);
        open.into_iter().map(|entry| entry.components).collect()
    }

    /// Each one's posterior probability, if all are equally probable beforehand.
    pub fn probabilities(&self) -> Vec<Option<f64>> {
        let top = self.holder(Title::Best).map_or(0.0, |best| best.value());
        let odds = self.0.iter().map(|entry| Some(libm::exp(entry.as_ref()?.value() - top)));
        let total: f64 = odds.clone().flatten().sum();
        odds.map(|odds| Some(odds? / total)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For k = 1, 2 and so on: an estimate, its error, whether it is trusted, and the evidence under the fit's own priors.
    fn contest(entries: &[(f64, f64, bool, f64)]) -> Contest {
        let entry = |(&(log_marginal_likelihood, se, trusted, unvaried), components)| {
            Some(Entry { components, evidence: Evidence { log_marginal_likelihood, se, trusted }, unvaried })
        };
        Contest(entries.iter().zip(1..).map(entry).collect())
    }

    #[test]
    fn only_an_error_that_could_change_the_best_is_doubtful() {
        let best = (0.0, 0.02, true, 2.0);
        let doubtful = |entries: &[_]| contest(entries).doubtful(Title::Best);
        assert!(doubtful(&[best, (-3.0, 0.08, false, -1.0)]).is_empty());
        assert_eq!(doubtful(&[best, (-3.0, 0.3, false, -1.0), (-9.0, 0.3, false, -5.0)]), [2]);
        // One weight carries this estimate, so its distance behind means nothing.
        assert_eq!(doubtful(&[best, (-90.0, 1.0, false, 1.0)]), [2]);
        assert!(doubtful(&[(0.0, 1.0, false, 40.0), (-90.0, 0.01, true, -88.0)]).is_empty());
        assert!(doubtful(&[best, (-0.03, 0.02, true, 1.0)]).is_empty());
    }

    #[test]
    fn a_choice_is_open_at_three_to_one_and_not_at_a_tie() {
        let behind_by = |gap: f64| contest(&[(-gap, 0.02, true, 0.0), (0.0, 0.02, true, 0.0)]);
        let found =
            [0.01, 1.0, 1.08, 1.12, 1.2].map(behind_by).map(|it| (it.winner(Title::Chosen), it.is_clear()));
        assert_eq!(
            found,
            [(1, true), (1, true), (1, false), (2, false), (2, true)].map(|(k, clear)| (Some(k), clear))
        );
    }

    #[test]
    fn a_rough_estimate_is_doubtful_only_if_it_could_change_the_choice() {
        let (trusted, rough) = (|value| (value, 0.02, true, 0.0), |value| (value, 0.01, false, 0.0));
        let larger = contest(&[trusted(0.0), rough(-0.5)]);
        assert!(larger.is_clear() && larger.doubtful(Title::Best) == [2]);
        assert_eq!(contest(&[trusted(0.0), rough(0.5)]).doubtful(Title::Chosen), [2]);
        assert_eq!(contest(&[rough(-1.5), trusted(0.0)]).doubtful(Title::Chosen), [1]);
    }
}
