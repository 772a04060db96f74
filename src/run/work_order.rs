//! What a process was asked to do, kept beside its checkpoints so that others can judge and join them.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::fingerprint::fingerprint;
use super::identity::Identity;
use super::shard::{Shard, work_name};
use crate::store::{FORMAT_VERSION, Folder, Versioned, files_in, read_sole_value, write_sole_value};
use crate::{Error, Result};

const FILE: &str = "request";

/// It is kept in a part, so that damage shows.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct WorkOrder {
    pub format_version: u64,
    pub version: String,
    pub build: String,
    pub identity: Identity,
    /// Covers every case's identity, length and files. Shards with the same digest belong together.
    pub digest: String,
    /// The sub-folders of a sweep.
    pub folders: Vec<String>,
    /// The config after the command line's changes, and the path that its paths start from.
    pub config: String,
    pub config_file: String,
    pub force: bool,
    pub shard: Option<Shard>,
    /// The fits that the process has a part in.
    pub fits: usize,
    /// Whether a shard has saved all of its work.
    pub complete: bool,
}

// Every build must be able to read any other's order, or it would discard that work instead of refusing it.
// So the layout is JSON, fields may only be added, and `format_version` marks a change of meaning.
impl Versioned for WorkOrder {
    const NAME: &str = "a work order";
    const VERSION: u8 = 1;

    fn to_body(&self) -> io::Result<Vec<u8>> {
        Ok(serde_json::to_vec(self)?)
    }

    fn from_body(body: &[u8]) -> Option<Self> {
        serde_json::from_slice(body).ok()
    }
}

impl WorkOrder {
    /// Those of every process that left sound work in a run folder, in the order of their shards.
    pub fn all(folder: &Folder) -> Vec<Self> {
        let read = |work: PathBuf| {
            let order: Self = read_sole_value(&work.join(FILE)).ok()?;
            (order.folder(folder) == work).then_some(order)
        };
        let mut all: Vec<_> = files_in(&folder.work()).into_iter().filter_map(read).collect();
        all.sort_by_key(|order| order.shard);
        all
    }

    /// Whether the program that wrote it makes and stores draws as this one does.
    pub fn is_of_this_build(&self) -> bool {
        self.format_version == FORMAT_VERSION && self.build == fingerprint()
    }

    /// Where its checkpoints are.
    pub fn folder(&self, run: &Folder) -> PathBuf {
        run.work().join(work_name(self.shard))
    }

    /// Its file's path and contents.
    pub fn file(&self, run: &Folder) -> Result<(PathBuf, Vec<u8>)> {
        let (path, mut bytes) = (self.folder(run).join(FILE), Vec::new());
        write_sole_value(&mut bytes, self).map_err(|cause| Error::system("write", &path, cause))?;
        Ok((path, bytes))
    }
}
