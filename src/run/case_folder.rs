//! A case in its folder: what the folder already stores, and how much of that answers the request.

use std::collections::HashMap;

use super::fingerprint::fingerprint;
use super::identity::{Identity, refuse_build};
use crate::Result;
use crate::fit::{Record, Weighing, draws_of};
use crate::results::Case;
use crate::store::{
    DRAWS, DrawsShape, FITS, FITTED_COUNTS, FitDraws, FitId, Folder, Item, Journal, MEMBERSHIP, PartReader,
    STATE, SUMMARY, holds_draws, import_draws, is_intact, unless_damaged,
};

/// A case, and the folder that its results go to.
pub(crate) struct CaseFolder {
    pub case: Case,
    pub folder: Folder,
    pub(super) identity: Identity,
    /// One for each group.
    pub(super) fit_ids: Vec<FitId>,
    pub(super) stored: Stored,
}

/// The finished run in a case's folder.
#[derive(Default)]
pub(super) struct Stored {
    /// One for each group, or none at all.
    pub records: Vec<Record>,
    /// Whether `draws.parquet` has those fits' draws.
    has_draws: bool,
    has_membership: bool,
    /// How many weighings lie beside the records.
    weighings: usize,
}

impl Stored {
    /// Reads the results of these fits. If any is missing or damaged there are none, and the work is done again.
    pub fn read(case: &Case, folder: &Folder, fit_ids: &[FitId]) -> Result<Self> {
        let read = || -> Result<Option<(Vec<Record>, usize)>> {
            let state = PartReader::open(&folder.file(STATE))?;
            let records = state
                .values(|item| item == Item::Record)
                .map(|entry| entry.map(|(key, record)| (key.fit, record)));
            let mut records = records.collect::<Result<HashMap<_, _>>>()?;
            let weighings = state.values::<Weighing>(|item| item == Item::Weighing).flatten().count();
            Ok(fit_ids.iter().map(|id| records.remove(id)).collect::<Option<_>>().zip(Some(weighings)))
        };
        let Some((records, weighings)) = unless_damaged(read())?.flatten() else {
            return Ok(Self::default());
        };
        let has_draws = holds_draws(&folder.file(DRAWS), &draws_layout(case, fit_ids, &records));
        Ok(Self { records, has_draws, has_membership: folder.file(MEMBERSHIP).is_file(), weighings })
    }
}

/// Where a case's results go.
pub(super) fn folder_of(case: &Case, top: &Folder) -> Folder {
    if case.name().is_empty() { top.clone() } else { top.sub_folder(&case.variant.folder()) }
}

/// The rows of `draws.parquet`, given each group's id and record.
pub(super) fn draws_layout<'a>(case: &'a Case, fit_ids: &[FitId], records: &[Record]) -> Vec<FitDraws<'a>> {
    let fit = |(group, (&id, record)): (usize, (&FitId, &Record))| FitDraws {
        id,
        labels: &case.data().groups[group].labels,
        chains: case.settings.sampler.chains,
        draws: draws_of(record),
        absent: case.absent(group),
    };
    fit_ids.iter().zip(records).enumerate().map(fit).collect()
}

impl CaseFolder {
    /// Gives a case its folder and ids, and reads what is stored there unless it is to be replaced.
    pub(super) fn open(case: Case, top: &Folder, is_twin: bool, replace: bool) -> Result<Self> {
        let identity = Identity::new(&case.settings, case.data_hash());
        // Ids depend on the identity alone, so that a case's folder also serves as a run without the sweep.
        // Only a second case with the same identity adds its name.
        let fit_ids = identity.fit_ids(if is_twin { case.name() } else { "" }, &case.data().groups);
        let folder = folder_of(&case, top);
        let manifest = identity.find_in(&folder, replace)?;
        let stored =
            if manifest.is_some() { Stored::read(&case, &folder, &fit_ids)? } else { Stored::default() };
        let opened = Self { case, folder, identity, fit_ids, stored };
        match manifest {
            Some(run) if run.build != fingerprint() && !opened.is_finished() => {
                Err(refuse_build(&opened.folder, "a run", &run.version))
            }
            _ => Ok(opened),
        }
    }

    /// Draws already in the folder are kept up to date even if this command does not ask for them.
    pub(super) fn keeps_draws(&self) -> bool {
        self.case.settings.output.draws || self.stored.has_draws
    }

    /// Memberships are kept on the same terms as draws.
    pub(super) fn keeps_membership(&self) -> bool {
        self.case.has_memberships && self.case.settings.output.membership || self.stored.has_membership
    }

    /// Whether the folder's files already answer the request.
    pub fn is_finished(&self) -> bool {
        let answers = |(group, record): (usize, &Record)| {
            record.iter().all(|stored| {
                self.case.is_answered_by(group, stored)
                    && stored.outcome.converged == self.case.accepts(group, &stored.outcome)
            })
        };
        !self.stored.records.is_empty()
            && self.stored.weighings >= self.case.weighings.len()
            && self.stored.has_draws == self.keeps_draws()
            && self.stored.records.iter().enumerate().all(answers)
            && self.stored.records.iter().flatten().take(1).all(|stored| {
                self.stored.has_membership == self.keeps_membership()
                    && (!stored.check.counts || self.folder.file(FITTED_COUNTS).is_file())
            })
            && [SUMMARY, FITS].iter().all(|name| self.folder.file(name).is_file())
    }

    /// The draws per chain of the longest fit in the folder, if it holds any.
    pub fn draws_stored(&self) -> Option<u64> {
        self.stored.records.iter().map(draws_of).max()
    }

    /// The draws that the folder keeps for a fit with this record.
    pub(super) fn kept(&self, group: usize, record: &Record) -> Option<DrawsShape> {
        let (chains, columns) = (self.case.settings.sampler.chains, self.case.width(group));
        (self.keeps_draws() && record.is_ok()).then(|| DrawsShape {
            chains,
            columns,
            draws: draws_of(record),
        })
    }

    /// Copies the stored results into the journal, and the chains whose draws pass their checksums.
    pub(super) fn import(&self, journal: &Journal) {
        if self.stored.records.is_empty() {
            return;
        }
        let copy = || -> Result<()> {
            let wanted = |item| self.stored.has_draws || !matches!(item, Item::State { .. });
            journal.import(&self.folder.file(STATE), wanted)?;
            if !self.stored.has_draws {
                return Ok(());
            }
            let layout = draws_layout(&self.case, &self.fit_ids, &self.stored.records);
            import_draws(&self.folder.file(DRAWS), journal, &self.case.variables(), &layout)
        };
        let copied = copy().is_ok();
        for (group, (&id, record)) in self.fit_ids.iter().zip(&self.stored.records).enumerate() {
            if !(copied && is_intact(journal, id, self.kept(group, record))) {
                journal.forget(id);
            }
        }
    }
}
