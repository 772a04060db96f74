//! Which k has the most evidence under one set of priors, and whether the estimates' errors leave that open.

use crate::analysis::Evidence;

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

    fn beats(&self, other: &Self) -> bool {
        if self.evidence.trusted && other.evidence.trusted {
            self.value() - other.value() > SIGNIFICANCE * self.evidence.se.hypot(other.evidence.se)
        } else {
            self.range()[0] > other.range()[1]
        }
    }
}

/// An entry for each fit that has an estimate.
pub(super) struct Contest(pub Vec<Option<Entry>>);

impl Contest {
    fn entries(&self) -> impl Iterator<Item = (usize, Entry)> {
        self.0.iter().enumerate().filter_map(|(at, entry)| Some((at, (*entry)?)))
    }

    fn leading(&self) -> Option<(usize, Entry)> {
        self.entries().reduce(|best, next| if next.1.value() > best.1.value() { next } else { best })
    }

    /// The position of the highest estimate. The first wins a tie.
    pub fn leader(&self) -> Option<usize> {
        Some(self.leading()?.0)
    }

    /// The leader and those that it does not surely beat, or none if it beats them all.
    fn open(&self) -> Vec<(usize, Entry)> {
        let Some((_, leader)) = self.leading() else { return Vec::new() };
        let open: Vec<_> = self.entries().filter(|(_, entry)| !leader.beats(entry)).collect();
        if open.len() > 1 { open } else { Vec::new() }
    }

    /// Whether every fit has an estimate, and the leader surely beats the rest.
    pub fn is_clear(&self) -> bool {
        self.0.iter().all(Option::is_some) && self.open().is_empty()
    }

    /// The positions of the untrusted estimates whose errors could change the leader, highest first.
    pub fn doubtful(&self) -> Vec<usize> {
        let mut open = self.open();
        open.sort_by(|a, b| b.1.value().total_cmp(&a.1.value()));
        open.into_iter().filter(|(_, entry)| !entry.evidence.trusted).map(|(at, _)| at).collect()
    }

    /// Each one's posterior probability, if all are equally probable beforehand.
    pub fn probabilities(&self) -> Vec<Option<f64>> {
        let top = self.leading().map_or(0.0, |(_, leader)| leader.value());
        let odds = self.0.iter().map(|entry| Some(libm::exp(entry.as_ref()?.value() - top)));
        let total: f64 = odds.clone().flatten().sum();
        odds.map(|odds| Some(odds? / total)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry is an estimate, its error, whether it is trusted, and the evidence under the fit's own priors.
    fn contest(entries: &[(f64, f64, bool, f64)]) -> Contest {
        let entry = |&(log_marginal_likelihood, se, trusted, unvaried)| {
            Some(Entry { evidence: Evidence { log_marginal_likelihood, se, trusted }, unvaried })
        };
        Contest(entries.iter().map(entry).collect())
    }

    #[test]
    fn only_an_error_that_could_change_the_leader_is_doubtful() {
        let leader = (0.0, 0.02, true, 2.0);
        assert!(contest(&[leader, (-3.0, 0.08, false, -1.0)]).is_clear());
        assert_eq!(contest(&[leader, (-3.0, 0.3, false, -1.0), (-9.0, 0.3, false, -5.0)]).doubtful(), [1]);
        // One weight carries this estimate, so its distance behind means nothing.
        assert_eq!(contest(&[leader, (-90.0, 1.0, false, 1.0)]).doubtful(), [1]);
        assert!(contest(&[(0.0, 1.0, false, 40.0), (-90.0, 0.01, true, -88.0)]).is_clear());
        let tie = contest(&[leader, (-0.03, 0.02, true, 1.0)]);
        assert!(!tie.is_clear() && tie.doubtful().is_empty());
    }
}
