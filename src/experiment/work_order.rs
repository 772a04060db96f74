//! What a process was asked to do, kept beside its checkpoints so that others can judge and join them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::identity::build;
use super::shard::{Shard, work_name};
use crate::store::{FORMAT_VERSION, FitId, Folder, Item, Key, Part, files_in};
use crate::{Error, Result};

const FILE: &str = "request";

/// It is JSON inside a part, so damage shows and other versions can read it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct WorkOrder {
    pub format_version: u64,
    pub version: String,
    pub build: String,
    pub identity: Value,
    /// Covers every case's identity, length and files. Shards with the same digest belong together.
    pub digest: String,
    /// The sub-folders of a sweep.
    pub folders: Vec<String>,
    /// The config after the command line's changes, and the path that its own paths start from.
    pub config: String,
    pub config_file: String,
    pub force: bool,
    pub shard: Option<Shard>,
    /// The fits that the process has a part in.
    pub fits: usize,
    /// Whether a shard has saved all of its share.
    pub complete: bool,
}

impl WorkOrder {
    /// Those of every process that left sound work in a run folder, in the order of their shards.
    pub fn all(folder: &Folder) -> Vec<Self> {
        let read = |work: PathBuf| {
            let (part, index) = Part::open(&work.join(FILE)).ok()?;
            let order: Self = serde_json::from_slice(&part.read(index.first()?.1).ok()?).ok()?;
            (order.folder(folder) == work).then_some(order)
        };
        let mut all: Vec<_> = files_in(&folder.work()).into_iter().filter_map(read).collect();
        all.sort_by_key(|order| order.shard);
        all
    }

    /// Whether the program that wrote it makes and stores draws as this one does.
    pub fn is_of_this_build(&self) -> bool {
        self.format_version == FORMAT_VERSION && self.build == build()
    }

    /// Where its checkpoints are.
    pub fn folder(&self, run: &Folder) -> PathBuf {
        run.work().join(work_name(self.shard))
    }

    /// Its file's path and contents.
    pub fn file(&self, run: &Folder) -> Result<(PathBuf, Vec<u8>)> {
        let (path, mut bytes) = (self.folder(run).join(FILE), Vec::new());
        let blob = (Key { fit: FitId(0), item: Item::Record }, json!(self).to_string().into());
        Part::write(&mut bytes, [Ok(blob)].into_iter())
            .map_err(|cause| Error::system("write", &path, cause))?;
        Ok((path, bytes))
    }
}
