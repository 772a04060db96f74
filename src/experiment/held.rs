//! What a case's folder already holds, and how much of it answers the present request.

use std::collections::BTreeMap;

use super::Case;
use super::fit::{Record, draws_of};
use crate::Result;
use crate::engine::{Length, Outcome};
use crate::store::{DRAWS, FITS, Item, Journal, Part, STATE, SUMMARY, holds_draws, import_draws};

/// The finished run in a case's folder.
#[derive(Default)]
pub(super) struct Held {
    /// One for each group, or none at all.
    pub records: Vec<Record>,
    /// Whether `draws.parquet` has those fits' draws.
    pub has_draws: bool,
}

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
            Self { records, has_draws }
        })
    }
}

impl Case {
    /// Draws already in the folder are kept up to date even if they are no longer asked for.
    pub(super) fn keeps_draws(&self) -> bool {
        self.settings.output.draws || self.held.has_draws
    }

    /// Whether an outcome meets the present thresholds.
    pub(super) fn accepts(&self, outcome: &Outcome) -> bool {
        let thresholds = self.plan(0).thresholds();
        let mut estimates = self.parameters().iter().zip(&outcome.summaries);
        estimates.all(|(parameter, summary)| parameter.fixed || thresholds.met_by(summary))
    }

    /// Whether an outcome is at least as long as the present request would make it.
    pub(super) fn is_long_enough(&self, outcome: &Outcome) -> bool {
        match self.plan(0).length {
            Length::Fixed(draws) => outcome.draws >= draws,
            Length::Until { max_draws, .. } => outcome.draws >= max_draws || self.accepts(outcome),
        }
    }

    /// Whether the folder's files already answer the request.
    pub fn is_finished(&self) -> bool {
        let answers =
            |outcome: &Outcome| self.is_long_enough(outcome) && outcome.converged == self.accepts(outcome);
        !self.held.records.is_empty()
            && self.held.has_draws == self.keeps_draws()
            && self.held.records.iter().flatten().all(answers)
            && [SUMMARY, FITS].iter().all(|name| self.folder.file(name).is_file())
    }

    /// The draws per chain of the longest fit in the folder, if it holds any.
    pub fn draws_held(&self) -> Option<u64> {
        self.held.records.iter().map(draws_of).max()
    }

    /// Copies the held draws and chain states into the journal, and says whether they were sound.
    pub(super) fn import(&self, journal: &Journal) -> bool {
        let copy = || -> Result<()> {
            journal.import(&self.folder.file(STATE), |item| item != Item::Record)?;
            let layout = self.layout(self.held.records.iter().map(draws_of));
            import_draws(&self.folder.file(DRAWS), journal, &self.variables(), &layout)
        };
        let sound = self.held.has_draws && copy().is_ok();
        if !sound {
            self.fit_ids.iter().for_each(|&id| journal.forget(id));
        }
        sound
    }
}
