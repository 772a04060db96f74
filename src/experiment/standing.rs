//! How far the run in a folder is, judged from the folder alone and without changing it.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;

use super::Status;
use super::record::Record;
use super::shard::{Shard, shard_named};
use super::work_order::WorkOrder;
use crate::engine::ChainState;
use crate::store::{FITS, Folder, Item, Lock, Part, RUN, parts_in};
use crate::{Error, Result};

/// What a run folder holds.
#[derive(Debug, Serialize)]
pub struct Standing {
    /// The finished results, if there are any. Unfinished work may be extending them.
    pub results: Option<Tally>,
    /// The unfinished work: the one process, or every shard.
    pub work: Vec<Work>,
}

/// Finished fits, by how they ended.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    /// Those that met the thresholds.
    pub converged: u64,
    /// Those that did not.
    pub unconverged: u64,
    /// Those without results.
    pub failed: u64,
}

/// One process's work, as of its last checkpoint.
#[derive(Debug, Default, Serialize)]
pub struct Work {
    /// Its shard, unless it does the whole run.
    pub shard: Option<Shard>,
    /// What it is doing.
    pub state: WorkState,
    /// The fits that it has a part in, once it has said.
    pub fits: Option<u64>,
    /// Those that it has finished. A fit whose chains are shared out is finished by the merge.
    pub done: u64,
    /// Those that have failed.
    pub failed: u64,
    /// The draws saved, over all chains.
    pub draws: u64,
}

/// What a process is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkState {
    /// It has not started.
    #[default]
    Missing,
    /// It is alive.
    Running,
    /// It ended early, and the same command resumes it.
    Stopped,
    /// It is a shard that has saved all of its share.
    Done,
}

impl Tally {
    fn read(path: &Path) -> csv::Result<Self> {
        let (mut table, mut tally) = (csv::Reader::from_path(path)?, Self::default());
        let column = table.headers()?.iter().position(|name| name == "status");
        for row in table.records() {
            let row = row?;
            match column.and_then(|column| row.get(column)) {
                Some("converged") => tally.converged += 1,
                Some("unconverged") => tally.unconverged += 1,
                _ => tally.failed += 1,
            }
        }
        Ok(tally)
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
    fn read(order: &WorkOrder, folder: &Folder) -> Self {
        let mut parts = parts_in(&order.folder(folder));
        parts.sort();
        let (mut failures, mut chains) = (HashMap::new(), HashMap::new());
        for (part, index) in parts.iter().filter_map(|(_, path)| Part::open(path).ok()) {
            for (key, extent) in index {
                let bytes = || part.read(extent).unwrap_or_default();
                match key.item {
                    Item::Record => {
                        let record = postcard::from_bytes::<Record>(&bytes());
                        failures.extend(record.map(|record| (key.fit, record.is_err())));
                    }
                    Item::State { .. } => {
                        let state = postcard::from_bytes::<ChainState>(&bytes());
                        chains.extend(state.map(|state| (key, state.draws())));
                    }
                    _ => {}
                }
            }
        }
        let failed = failures.values().filter(|failed| **failed).count() as u64;
        Self {
            shard: order.shard,
            state: if order.complete { WorkState::Done } else { WorkState::Stopped },
            fits: Some(order.fits as u64),
            done: failures.len() as u64 - failed,
            failed,
            draws: chains.values().sum(),
        }
    }
}

impl Standing {
    /// Looks at a run folder.
    pub fn of(path: &Path) -> Result<Self> {
        let folder = Folder::new(path.to_owned());
        let mut work = std::collections::BTreeMap::new();
        work.extend(WorkOrder::all(&folder).iter().map(|order| (order.shard, Work::read(order, &folder))));
        for shard in Lock::live(&folder.locks()).iter().map(|name| shard_named(name)) {
            work.entry(shard).or_insert(Work { shard, ..Work::default() }).state = WorkState::Running;
        }
        let count = work.keys().flatten().next().map_or(0, |shard| shard.count);
        for shard in Shard::all(count).map(Some) {
            work.entry(shard).or_insert(Work { shard, ..Work::default() });
        }
        let fits = folder.file(FITS);
        let results = (folder.file(RUN).is_file() && fits.is_file() && folder.manifest()?.is_some())
            .then(|| Tally::read(&fits).map_err(|cause| Error::system("read", &fits, cause)))
            .transpose()?;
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
