//! Writes what is new in a journal to a part file, both to free memory and to survive a kill.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard, PoisonError};

use super::journal::{Blob, Journal};
use super::lock::unique;
use super::part::Part;
use super::staging::{Staging, create_folder, files_in, sync_folder};
use crate::{Error, Result};

const EXTENSION: &str = "part";
/// With this many small parts, the smaller half are joined.
const MOST_SMALL_PARTS: usize = 16;
const SMALL_BYTES: u64 = 32 << 20;

/// Where a journal's parts go.
#[derive(Default)]
pub(super) struct Shelf {
    pub folder: PathBuf,
    /// The parts in that folder.
    pub parts: Vec<Arc<Part>>,
    /// The highest number of any part.
    pub number: u64,
    /// A file that must be in place before the first part.
    pub preface: Option<(PathBuf, Vec<u8>)>,
}

/// Why a part is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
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

impl Shelf {
    /// The parts whose live blobs should move into the next one.
    fn crowd(&self) -> Vec<Arc<Part>> {
        let mut small: Vec<_> =
            self.parts.iter().filter(|part| part.bytes() < SMALL_BYTES).cloned().collect();
        small.sort_by_key(|part| part.bytes());
        small.truncate(if small.len() < MOST_SMALL_PARTS { 0 } else { small.len() - MOST_SMALL_PARTS / 2 });
        small
    }
}

impl Journal {
    /// Whoever holds the shelf is the only one writing.
    pub(super) fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The bytes that a checkpoint would write now.
    pub fn unsaved_bytes(&self) -> usize {
        let contents = self.contents();
        contents.blobs.values().filter(|blob| contents.is_unsaved(blob)).map(Blob::held_bytes).sum()
    }

    /// Writes everything that a kill would lose. Only a spill makes other threads wait.
    pub fn save(&self, occasion: Occasion) -> Result<()> {
        let mut shelf = self.shelf();
        let crowd = if occasion == Occasion::Exit { Vec::new() } else { shelf.crowd() };
        let is_crowded = |part: &Arc<Part>| crowd.iter().any(|other| Arc::ptr_eq(part, other));
        let chosen: Vec<_> = {
            let contents = self.contents();
            if occasion == Occasion::Spill && contents.held_bytes <= self.budget {
                return Ok(());
            }
            let wanted = |blob: &Blob| match &blob.place {
                Some((part, _)) => is_crowded(part),
                None => occasion == Occasion::Spill || contents.is_unsaved(blob),
            };
            contents
                .blobs
                .iter()
                .filter(|(_, blob)| wanted(blob))
                .map(|(key, blob)| (*key, blob.clone()))
                .collect()
        };
        if !chosen.is_empty() {
            create_folder(&shelf.folder)?;
            shelf.number += 1;
            let path = shelf.folder.join(format!("{:06}-{:016x}.{EXTENSION}", shelf.number, unique()));
            let mut staging = Staging::new(self.scratch.clone());
            let blobs = chosen.iter().map(|(key, blob)| Ok((*key, blob.clone().load()?)));
            staging.add(path.clone(), |out| Part::write(out, blobs))?;
            if let Some((path, bytes)) = &shelf.preface {
                staging.add(path.clone(), |out| out.write_all(bytes))?;
            }
            staging.commit(|| Ok(()))?;
            sync_folder(&shelf.folder);
            shelf.preface = None;

            let (part, index) = Part::open(&path)?;
            let mut contents = self.contents();
            for ((key, written), (_, extent)) in chosen.iter().zip(index) {
                if let Some(blob) = contents.blobs.get_mut(key).filter(|blob| blob.serial == written.serial) {
                    blob.place = Some((part.clone(), extent));
                }
            }
            shelf.parts.retain(|part| !is_crowded(part));
            shelf.parts.push(part);
            crowd.iter().for_each(|part| part.retire());
        }
        if occasion == Occasion::Spill {
            self.contents().evict();
        }
        Ok(())
    }

    /// Makes every later addition fail with `error`, which stops the work.
    pub fn fail(&self, error: Error) {
        self.contents().fault.get_or_insert(error);
    }
}

/// Removes a folder of unfinished work. Leftovers do no harm.
pub(crate) fn discard(folder: &Path) {
    let _ = fs::remove_dir_all(folder);
}
