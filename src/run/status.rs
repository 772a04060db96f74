//! How far the run in a folder is, judged from the folder alone and without changing it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Serialize;

use super::shard::{Shard, shard_named};
use super::work_order::WorkOrder;
use crate::engine::ChainState;
use crate::fit::{Record, Status, Weighing};
use crate::store::{FITS, Folder, Item, Lock, PartReader, RUN, STATE, parts_in, unless_damaged};
use crate::{Error, ErrorKind, Result};

/// What a run folder holds.
#[derive(Debug, Serialize)]
pub(crate) struct FolderStatus {
    /// The finished results, if there are any. Unfinished work may be extending them.
    pub results: Option<Tally>,
    /// The unfinished work: the one process, or every shard.
    pub work: Vec<Work>,
}

/// Finished fits, by how they ended.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Tally {
    /// Those that met the thresholds.
    pub converged: u64,
    /// Those that did not.
    pub unconverged: u64,
    /// Those without results.
    pub failed: u64,
}

/// One process's work, as of its last checkpoint.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Work {
    /// Its shard, unless it does the whole run.
    pub shard: Option<Shard>,
    /// What it is doing.
    pub state: WorkState,
    /// The fits that it has a part in, once it has said.
    pub fits: Option<u64>,
    /// Those that it has finished. A fit whose chains are split among shards is finished by the merge.
    pub done: u64,
    /// Those that have failed.
    pub failed: u64,
    /// Those whose k it has chosen, if k is left open.
    pub weighed: u64,
    /// The draws saved, over all chains.
    pub draws: u64,
}

/// What a process is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum WorkState {
    /// It has not started.
    #[default]
    Missing,
    /// It is alive.
    Running,
    /// It ended early, and the same command resumes it.
    Stopped,
    /// It is a shard that has saved all of its work.
    Done,
}

impl Tally {
    /// Counts the records of the finished run in a folder, if there is one.
    fn read(top: &Folder) -> Result<Option<Self>> {
        // A sweep has no `fits.csv` on top while its cases are being replaced.
        let has_results = top.file(RUN).is_file() && top.file(FITS).is_file();
        let Some(manifest) = has_results.then(|| top.manifest()).transpose()?.flatten() else {
            return Ok(None);
        };
        manifest.check_format(top.path())?;
        let mut tally = Self::default();
        for folder in top.case_folders(&manifest) {
            for entry in PartReader::open(&folder.file(STATE))?.values(|item| item == Item::Record) {
                match Status::of(&entry?.1) {
                    Status::Converged => tally.converged += 1,
                    Status::Unconverged => tally.unconverged += 1,
                    Status::Failed => tally.failed += 1,
                }
            }
        }
        Ok(Some(tally))
    }

    /// The worst status of any fit.
    pub fn status(&self) -> Status {
        match self {
            Self { failed: 1.., .. } => Status::Failed,
            Self { unconverged: 1.., .. } => Status::Unconverged,
            _ => Status::Converged,
        }
    }
}

impl Work {
    fn read(order: &WorkOrder, folder: &Folder) -> Result<Self> {
        let mut parts = parts_in(&order.folder(folder));
        parts.sort();
        let (mut failures, mut chains, mut weighed) = (HashMap::new(), HashMap::new(), HashSet::new());
        for part in parts.iter().filter_map(|(_, path)| PartReader::open(path).ok()) {
            for entry in part.values::<Record>(|item| item == Item::Record) {
                failures.extend(unless_damaged(entry)?.map(|(key, record)| (key.fit, record.is_err())));
            }
            for entry in part.values::<Weighing>(|item| item == Item::Weighing) {
                weighed.extend(unless_damaged(entry)?.map(|(key, _)| key.fit));
            }
            for entry in part.values::<ChainState>(|item| matches!(item, Item::State { .. })) {
                chains.extend(unless_damaged(entry)?.map(|(key, state)| (key, state.draws())));
            }
        }
        let failed = failures.values().filter(|failed| **failed).count() as u64;
        Ok(Self {
            shard: order.shard,
            state: if order.complete { WorkState::Done } else { WorkState::Stopped },
            fits: Some(order.fits as u64),
            done: failures.len() as u64 - failed,
            failed,
            weighed: weighed.len() as u64,
            draws: chains.values().sum(),
        })
    }
}

impl FolderStatus {
    /// Looks at a run folder.
    pub fn of(path: &Path) -> Result<Self> {
        let folder = Folder::new(path.to_owned());
        let mut work = std::collections::BTreeMap::new();
        for order in WorkOrder::all(&folder) {
            work.insert(order.shard, Work::read(&order, &folder)?);
        }
        for shard in Lock::live(&folder.locks()).iter().map(|name| shard_named(name)) {
            work.entry(shard).or_insert(Work { shard, ..Work::default() }).state = WorkState::Running;
        }
        let count = work.keys().flatten().next().map_or(0, |shard| shard.count);
        for shard in Shard::all(count).map(Some) {
            work.entry(shard).or_insert(Work { shard, ..Work::default() });
        }
        let results = match Tally::read(&folder) {
            // Unfinished work may be replacing the results at this moment.
            Err(error) if error.kind() == ErrorKind::System && !work.is_empty() => None,
            Err(error) if error.kind() == ErrorKind::System => {
                return Err(
                    error.with_help("repeat the command that made the run, which makes lost files again")
                );
            }
            results => results?,
        };
        if results.is_none() && work.is_empty() {
            if !folder.locks().is_dir() {
                return Err(Error::input(format!("{} holds no run", path.display()))
                    .with_help("give the folder that `gibbous fit` or `gibbous run` writes to"));
            }
            work.insert(None, Work { state: WorkState::Stopped, ..Work::default() });
        }
        Ok(Self { results, work: work.into_values().collect() })
    }
}
