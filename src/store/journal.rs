//! Work in progress: keyed blobs, kept in memory up to a budget and in part files beyond it.

use std::ops::{Deref, Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

use super::checkpoint::{CheckpointFolder, SaveReason};
use super::contents::{Blob, Contents};
use super::key::{FitId, Item, Key};
use super::part::{Floats, Part};
use super::versions::{Versioned, decode, encode};
use crate::{Error, Result};

/// Consecutive draws of one column. Blobs are aligned for floats, in memory and when read from a part.
pub(crate) struct Chunk(Bytes);

impl Deref for Chunk {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

/// The draws, chain states and results of every fit in a run. A later blob replaces one with its key.
pub(crate) struct Journal {
    pub(super) scratch: PathBuf,
    budget: usize,
    checkpoints: Mutex<CheckpointFolder>,
    contents: Mutex<Contents>,
}

impl Journal {
    /// An empty journal that spills into the folder `scratch` whenever it holds over `budget` bytes.
    pub fn new(scratch: PathBuf, budget: usize) -> Self {
        let checkpoints =
            Mutex::new(CheckpointFolder { path: scratch.clone(), ..CheckpointFolder::default() });
        Self { scratch, budget, checkpoints, contents: Mutex::default() }
    }

    pub(super) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A value as a blob.
    pub fn encode(&self, value: &impl Versioned) -> Result<Bytes> {
        encode(value).map_err(|cause| Error::system("write to", &self.scratch, cause))
    }

    /// Consecutive draws of one column as a blob.
    pub fn encode_draws(draws: Vec<f64>) -> Bytes {
        Bytes::from_owner(Floats(draws))
    }

    /// Adds blobs together: no part file holds some of them without the rest.
    pub fn put(&self, fit: FitId, blobs: impl IntoIterator<Item = (Item, Bytes)>) -> Result<()> {
        let mut contents = self.contents();
        contents.fault.clone().map_or(Ok(()), Err)?;
        for (item, bytes) in blobs {
            contents.insert(Key { fit, item }, Blob::in_memory(bytes));
        }
        let is_over = contents.memory_bytes > self.budget;
        drop(contents);
        // Every thread that adds more waits for the disk here, which keeps memory near the budget.
        if is_over { self.save(SaveReason::Spill) } else { Ok(()) }
    }

    /// Only the thread that has this lock writes parts.
    pub(super) fn checkpoints(&self) -> MutexGuard<'_, CheckpointFolder> {
        self.checkpoints.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The bytes that a checkpoint would write now.
    pub fn unsaved_bytes(&self) -> usize {
        let contents = self.contents();
        contents.blobs.values().filter(|blob| contents.is_unsaved(blob)).map(Blob::memory_bytes).sum()
    }

    /// Writes everything that a kill would lose. Only a spill makes other threads wait.
    pub fn save(&self, reason: SaveReason) -> Result<()> {
        let mut checkpoints = self.checkpoints();
        let joined = if reason == SaveReason::Exit { Vec::new() } else { checkpoints.parts_to_join() };
        let is_joined = |part: &Arc<Part>| joined.iter().any(|other| Arc::ptr_eq(part, other));
        let chosen: Vec<_> = {
            let contents = self.contents();
            if reason == SaveReason::Spill && contents.memory_bytes <= self.budget {
                return Ok(());
            }
            let wanted = |blob: &Blob| match &blob.place {
                Some((part, _)) => is_joined(part),
                None => reason == SaveReason::Spill || contents.is_unsaved(blob),
            };
            contents
                .blobs
                .iter()
                .filter(|(_, blob)| wanted(blob))
                .map(|(key, blob)| (*key, blob.clone()))
                .collect()
        };
        if !chosen.is_empty() {
            let (part, index) = checkpoints.write(&self.scratch, &chosen)?;
            let mut contents = self.contents();
            for ((key, written), (_, extent)) in chosen.iter().zip(index) {
                if let Some(blob) = contents.blobs.get_mut(key).filter(|blob| blob.serial == written.serial) {
                    blob.place = Some((part.clone(), extent));
                }
            }
            checkpoints.parts.retain(|part| !is_joined(part));
            checkpoints.parts.push(part);
            joined.iter().for_each(|part| part.retire());
        }
        if reason == SaveReason::Spill {
            self.contents().evict();
        }
        Ok(())
    }

    /// Makes every later addition fail with `error`, which stops the work.
    pub fn fail(&self, error: Error) {
        self.contents().fault.get_or_insert(error);
    }

    /// Copies in the blobs of a part file whose items are `wanted`, checking each.
    pub fn import(&self, path: &Path, wanted: impl Fn(Item) -> bool) -> Result<()> {
        let (part, index) = Part::open(path)?;
        let mut index = index.into_iter().filter(|(key, _)| wanted(key.item));
        index.try_for_each(|(key, extent)| self.put(key.fit, [(key.item, part.read(extent)?)]))
    }

    /// The value under a key, if there is one.
    pub fn get<T: Versioned>(&self, fit: FitId, item: Item) -> Result<Option<T>> {
        self.bytes(fit, item)?.map(|bytes| decode(&bytes, &self.scratch)).transpose()
    }

    pub(super) fn bytes(&self, fit: FitId, item: Item) -> Result<Option<Bytes>> {
        let blob = self.contents().blobs.get(&Key { fit, item }).cloned();
        blob.map(Blob::load).transpose()
    }

    /// Whether the fit has been finished before, at any length.
    pub fn has_record(&self, fit: FitId) -> bool {
        self.contents().blobs.contains_key(&Key { fit, item: Item::Record })
    }

    /// Everything about a fit but its draws: with those, all that is needed to extend it.
    pub fn final_state(&self, fit: FitId) -> impl Iterator<Item = Result<(Key, Bytes)>> + use<> {
        let answers = self.select(fit.keys(Item::Answers, Item::Seal));
        self.select(fit.keys(Item::Record, Item::State { chain: usize::MAX })).chain(answers)
    }

    fn select(&self, keys: RangeInclusive<Key>) -> impl Iterator<Item = Result<(Key, Bytes)>> + use<> {
        let blobs: Vec<_> =
            self.contents().blobs.range(keys).map(|(key, blob)| (*key, blob.clone())).collect();
        blobs.into_iter().map(|(key, blob)| Ok((key, blob.load()?)))
    }

    /// Drops a fit's chains: their states and draws.
    pub fn forget(&self, fit: FitId) {
        let keys = fit.keys(
            Item::State { chain: 0 },
            Item::Draws { chain: usize::MAX, column: usize::MAX, start: u64::MAX },
        );
        let mut contents = self.contents();
        let freed: usize =
            contents.blobs.extract_if(keys, |_, _| true).map(|(_, blob)| blob.memory_bytes()).sum();
        contents.memory_bytes -= freed;
    }

    /// A range of one column's draws, a stored chunk at a time.
    pub fn draws(
        &self,
        fit: FitId,
        chain: usize,
        column: usize,
        mut range: Range<u64>,
    ) -> impl Iterator<Item = Result<Chunk>> {
        std::iter::from_fn(move || {
            let chunk = (!range.is_empty()).then(|| self.chunk(fit, chain, column, range.clone()))?;
            range.start = chunk.as_ref().map_or(range.end, |chunk| range.start + chunk.len() as u64);
            Some(chunk)
        })
    }

    /// As much of the start of `range` as one blob holds.
    fn chunk(&self, fit: FitId, chain: usize, column: usize, range: Range<u64>) -> Result<Chunk> {
        let missing = || Error::system("read", &self.scratch, format!("chain {} has lost draws", chain + 1));
        let item = |start| Item::Draws { chain, column, start };
        let keys = fit.keys(item(0), item(range.start));
        let found = self.contents().blobs.range(keys).next_back().map(|(key, blob)| (key.item, blob.clone()));
        let Some((Item::Draws { start, .. }, blob)) = found else { return Err(missing()) };
        let bytes = blob.load()?;
        let offset = |draw: u64| bytes.len().min((draw - start) as usize * size_of::<f64>());
        Some(Chunk(bytes.slice(offset(range.start)..offset(range.end))))
            .filter(|c| !c.0.is_empty())
            .ok_or_else(missing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::ChainState;

    fn read(journal: &Journal, fit: FitId, range: Range<u64>) -> Result<Vec<f64>> {
        let mut all = Vec::new();
        for chunk in journal.draws(fit, 0, 0, range) {
            all.extend_from_slice(&chunk?);
        }
        Ok(all)
    }

    #[test]
    fn spilling_bounds_memory_and_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::new(folder.path().to_owned(), 1000);
        let (fit, other) = (FitId(1), FitId(2));
        let draws: Vec<f64> = (0..1000).map(f64::from).collect();
        for (index, chunk) in draws.chunks(30).enumerate() {
            let item = Item::Draws { chain: 0, column: 0, start: 30 * index as u64 };
            let state =
                (Item::State { chain: 0 }, journal.encode(&ChainState::with_draws(index as u64)).unwrap());
            journal.put(fit, [(item, Journal::encode_draws(chunk.to_vec())), state]).unwrap();
            journal.put(other, [(item, Journal::encode_draws(vec![-1.0; 30]))]).unwrap();
            assert!(journal.contents().memory_bytes <= 1000);
        }
        assert!(folder.path().read_dir().unwrap().count() > 5);
        journal.forget(other);
        assert!(read(&journal, other, 0..1).is_err());
        assert_eq!(read(&journal, fit, 0..1000).unwrap(), draws);
        assert_eq!(read(&journal, fit, 45..61).unwrap(), draws[45..61]);
        assert!(read(&journal, fit, 990..1001).is_err());
        assert_eq!(journal.get(fit, Item::State { chain: 0 }).unwrap(), Some(ChainState::with_draws(33)));
    }
}
