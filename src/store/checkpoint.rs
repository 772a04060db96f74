//! The folder of part files that a journal writes, both to free memory and to survive a kill.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::contents::Blob;
use super::key::Key;
use super::listing::files_in;
use super::lock::unique;
use super::part::{Index, Part};
use super::staging::{Staging, create_folder};
use super::syncing::sync_folders;
use crate::Result;

const EXTENSION: &str = "part";
/// With this many small parts, the smaller half are joined.
const MOST_SMALL_PARTS: usize = 16;
const SMALL_BYTES: u64 = 32 << 20;

/// Where a journal's parts go.
#[derive(Default)]
pub(super) struct CheckpointFolder {
    pub path: PathBuf,
    /// The parts in that folder.
    pub parts: Vec<Arc<Part>>,
    /// The highest number of any part.
    pub number: u64,
    /// A file that must be in place before the first part.
    pub preface: Option<(PathBuf, Vec<u8>)>,
}

/// Why a part is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SaveReason {
    /// Time has passed.
    Routine,
    /// The process is about to end, so there is no time to join parts.
    Exit,
    /// The journal is over its budget.
    Spill,
}

/// The parts in a folder, each with its number. A higher number is newer.
pub(crate) fn parts_in(folder: &Path) -> Vec<(u64, PathBuf)> {
    let number = |path: &Path| path.file_name()?.to_str()?.split_once('-')?.0.parse().ok();
    let parts =
        files_in(folder).into_iter().filter(|path| path.extension().is_some_and(|end| end == EXTENSION));
    parts.filter_map(|path| Some((number(&path)?, path))).collect()
}

impl CheckpointFolder {
    /// The parts whose live blobs should move into the next one.
    pub fn parts_to_join(&self) -> Vec<Arc<Part>> {
        let mut small: Vec<_> =
            self.parts.iter().filter(|part| part.bytes() < SMALL_BYTES).cloned().collect();
        small.sort_by_key(|part| part.bytes());
        small.truncate(if small.len() < MOST_SMALL_PARTS { 0 } else { small.len() - MOST_SMALL_PARTS / 2 });
        small
    }

    /// Writes `blobs` as the next part, by way of the folder `scratch`, and opens it.
    pub fn write(&mut self, scratch: &Path, blobs: &[(Key, Blob)]) -> Result<(Arc<Part>, Index)> {
        create_folder(&self.path)?;
        self.number += 1;
        let path = self.path.join(format!("{:06}-{:016x}.{EXTENSION}", self.number, unique()));
        let mut staging = Staging::new(scratch.to_owned());
        let blobs = blobs.iter().map(|(key, blob)| Ok((*key, blob.clone().load()?)));
        staging.add(path.clone(), |out| Part::write(out, blobs))?;
        if let Some((path, bytes)) = &self.preface {
            staging.add(path.clone(), |out| out.write_all(bytes))?;
        }
        staging.commit(|| Ok(()))?;
        sync_folders(std::slice::from_ref(&self.path));
        self.preface = None;
        Part::open(&path)
    }
}

/// Removes a folder of unfinished work. Leftovers do no harm.
pub(crate) fn discard(folder: &Path) {
    let _ = fs::remove_dir_all(folder);
}
