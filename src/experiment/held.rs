//! What a case's folder already holds, and how much of it answers the present request.

use std::collections::BTreeMap;

use super::Case;
use super::record::{Finished, Held, Record, draws_of};
use crate::Result;
use crate::engine::{Length, Outcome};
use crate::store::{
    DRAWS, FITS, FITTED_COUNTS, Item, Journal, MEMBERSHIP, Part, STATE, SUMMARY, Shape, holds_draws,
    import_draws,
};

impl Held {
    /// Reads the results. If they are missing or damaged nothing is held, and the work is done again.
    pub fn read(case: &Case) -> Self {
        let read = || {
            let (part, index) = Part::open(&case.folder.file(STATE)).ok()?;
            let index: BTreeMap<_, _> = index
                .into_iter()
                .filter(|(key, _)| key.item == Item::Record)
                .map(|(key, at)| (key.fit, at))
                .collect();
            let record = |id| postcard::from_bytes(&part.read(*index.get(id)?).ok()?).ok();
            case.fit_ids.iter().map(record).collect::<Option<Vec<Record>>>()
        };
        read().map_or_else(Self::default, |records| {
            let has_draws = holds_draws(&case.folder.file(DRAWS), &case.layout(records.iter().map(draws_of)));
            Self { records, has_draws, has_membership: case.folder.file(MEMBERSHIP).is_file() }
        })
    }
}

impl Case {
    /// Draws already in the folder are kept up to date even if they are no longer asked for.
    pub(super) fn keeps_draws(&self) -> bool {
        self.settings.output.draws || self.held.has_draws
    }

    /// Memberships are kept on the same terms as draws.
    pub(super) fn keeps_membership(&self) -> bool {
        self.settings.model.kind == crate::model::Kind::Mixture && self.settings.output.membership
            || self.held.has_membership
    }

    /// Whether an outcome meets the present thresholds.
    pub(super) fn accepts(&self, group: usize, outcome: &Outcome) -> bool {
        let thresholds = self.plan(0).thresholds();
        let mut estimates = self.parameters_of(group).zip(&outcome.summaries);
        estimates.all(|(parameter, summary)| parameter.fixed || thresholds.met_by(summary))
    }

    /// Whether an outcome is at least as long as the present request would make it.
    pub(super) fn is_long_enough(&self, group: usize, outcome: &Outcome) -> bool {
        match self.plan(0).length {
            Length::Fixed(draws) => outcome.draws >= draws,
            Length::Until { max_draws, thresholds } => {
                let mut estimates = self.parameters_of(group).zip(&outcome.summaries);
                outcome.draws >= max_draws
                    || estimates.all(|(parameter, summary)| parameter.fixed || thresholds.settled_by(summary))
            }
        }
    }

    /// Whether a fit is long enough, and has every analysis that is now wanted.
    pub(super) fn is_answered_by(&self, group: usize, held: &Finished) -> bool {
        self.is_long_enough(group, &held.outcome) && (held.assessment.is_some() || !self.compared)
    }

    /// Whether the folder's files already answer the request.
    pub fn is_finished(&self) -> bool {
        let answers = |(group, record): (usize, &Record)| {
            record.iter().all(|held| {
                self.is_answered_by(group, held)
                    && held.outcome.converged == self.accepts(group, &held.outcome)
            })
        };
        !self.held.records.is_empty()
            && self.held.has_draws == self.keeps_draws()
            && self.held.records.iter().enumerate().all(answers)
            && self.held.records.iter().flatten().take(1).all(|held| {
                self.held.has_membership == self.keeps_membership()
                    && (!held.check.counts || self.folder.file(FITTED_COUNTS).is_file())
            })
            && [SUMMARY, FITS].iter().all(|name| self.folder.file(name).is_file())
    }

    /// The draws per chain of the longest fit in the folder, if it holds any.
    pub fn draws_held(&self) -> Option<u64> {
        self.held.records.iter().map(draws_of).max()
    }

    /// The draws that the folder keeps for a fit with this record.
    pub(super) fn kept(&self, group: usize, record: &Record) -> Option<Shape> {
        let (chains, columns) = (self.settings.sampler.chains, self.width(group));
        (self.keeps_draws() && record.is_ok()).then(|| Shape { chains, columns, draws: draws_of(record) })
    }

    /// Copies the held results into the journal, with the chains whose draws are as they were written.
    pub(super) fn import(&self, journal: &Journal) {
        if self.held.records.is_empty() {
            return;
        }
        let copy = || -> Result<()> {
            let wanted = |item| self.held.has_draws || !matches!(item, Item::State { .. });
            journal.import(&self.folder.file(STATE), wanted)?;
            if !self.held.has_draws {
                return Ok(());
            }
            let layout = self.layout(self.held.records.iter().map(draws_of));
            import_draws(&self.folder.file(DRAWS), journal, &self.variables(), &layout)
        };
        let copied = copy().is_ok();
        for (group, (&id, record)) in self.fit_ids.iter().zip(&self.held.records).enumerate() {
            if !(copied && journal.is_intact(id, self.kept(group, record))) {
                journal.forget(id);
            }
        }
    }
}
