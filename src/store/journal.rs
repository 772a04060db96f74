//! Work in progress: keyed blobs, held in memory up to a budget and in part files beyond it.

use std::collections::BTreeMap;
use std::ops::{Deref, Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::part::{Extent, Floats, Part};
use super::staging::Staging;
use crate::{Error, Result};

/// Names a fit by what it is, not by its place in a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FitId(pub u64);

/// One piece of a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Item {
    /// The results of the finished fit.
    Record,
    /// A chain's latest state.
    State { chain: usize },
    /// Consecutive draws of one column, from the draw numbered `start`.
    Draws { chain: usize, column: usize, start: u64 },
    /// What the fit says about rows. It outlives [`Journal::forget`].
    Answers,
}

/// The name of a blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key {
    pub fit: FitId,
    pub item: Item,
}

impl FitId {
    fn keys(self, first: Item, last: Item) -> RangeInclusive<Key> {
        Key { fit: self, item: first }..=Key { fit: self, item: last }
    }
}

#[derive(Clone)]
enum Blob {
    Held(Bytes),
    Spilled(Arc<Part>, Extent),
}

impl Blob {
    fn held_bytes(&self) -> usize {
        if let Self::Held(bytes) = self { bytes.len() } else { 0 }
    }

    fn load(self) -> Result<Bytes> {
        match self {
            Self::Held(bytes) => Ok(bytes),
            Self::Spilled(part, extent) => part.read(extent),
        }
    }
}

/// Consecutive draws of one column. Blobs are aligned for floats, both held and read from a part.
pub(crate) struct Chunk(Bytes);

impl Deref for Chunk {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

#[derive(Default)]
struct Contents {
    blobs: BTreeMap<Key, Blob>,
    held_bytes: usize,
    parts: usize,
}

impl Contents {
    fn insert(&mut self, key: Key, blob: Blob) {
        self.held_bytes += blob.held_bytes();
        self.held_bytes -= self.blobs.insert(key, blob).map_or(0, |old| old.held_bytes());
    }
}

/// The draws, chain states and results of every fit in a run. A later blob replaces one with its key.
pub(crate) struct Journal {
    scratch: PathBuf,
    budget: usize,
    contents: Mutex<Contents>,
}

impl Journal {
    /// An empty journal that spills into the folder `scratch` whenever it holds over `budget` bytes.
    pub fn new(scratch: PathBuf, budget: usize) -> Self {
        Self { scratch, budget, contents: Mutex::default() }
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A value as a blob.
    pub fn encode(&self, value: &impl Serialize) -> Result<Bytes> {
        let bytes =
            postcard::to_stdvec(value).map_err(|cause| Error::system("write to", &self.scratch, cause))?;
        Ok(bytes.into_boxed_slice().into())
    }

    /// Consecutive draws of one column as a blob.
    pub fn encode_draws(draws: Vec<f64>) -> Bytes {
        Bytes::from_owner(Floats(draws))
    }

    /// Adds blobs together: no part file holds some of them without the rest.
    pub fn put(&self, fit: FitId, blobs: impl IntoIterator<Item = (Item, Bytes)>) -> Result<()> {
        let mut contents = self.contents();
        blobs.into_iter().for_each(|(item, bytes)| contents.insert(Key { fit, item }, Blob::Held(bytes)));
        // Other threads wait for the disk here, which is what keeps memory within the budget.
        if contents.held_bytes > self.budget { self.spill(&mut contents) } else { Ok(()) }
    }

    fn spill(&self, contents: &mut Contents) -> Result<()> {
        contents.parts += 1;
        let path = self.scratch.join(format!("{}-{}.part", std::process::id(), contents.parts));
        let held = contents.blobs.iter().filter_map(|(key, blob)| match blob {
            Blob::Held(bytes) => Some(Ok((*key, bytes.clone()))),
            Blob::Spilled(..) => None,
        });
        let mut staging = Staging::new(self.scratch.clone());
        staging.add(path.clone(), |out| Part::write(out, held))?;
        staging.commit(|| Ok(()))?;
        let (part, index) = Part::open(&path)?;
        index.into_iter().for_each(|(key, extent)| contents.insert(key, Blob::Spilled(part.clone(), extent)));
        Ok(())
    }

    /// Copies in the blobs of a part file whose items are `wanted`, checking each.
    pub fn import(&self, path: &Path, wanted: impl Fn(Item) -> bool) -> Result<()> {
        let (part, index) = Part::open(path)?;
        let mut index = index.into_iter().filter(|(key, _)| wanted(key.item));
        index.try_for_each(|(key, extent)| self.put(key.fit, [(key.item, part.read(extent)?)]))
    }

    /// The value under a key, if there is one.
    pub fn get<T: DeserializeOwned>(&self, fit: FitId, item: Item) -> Result<Option<T>> {
        let Some(blob) = self.contents().blobs.get(&Key { fit, item }).cloned() else { return Ok(None) };
        postcard::from_bytes(&blob.load()?)
            .map(Some)
            .map_err(|cause| Error::system("read", &self.scratch, cause))
    }

    /// A fit's record, chain states and answers: with its draws, all that is needed to extend it.
    pub fn final_state(&self, fit: FitId) -> impl Iterator<Item = Result<(Key, Bytes)>> + use<> {
        let answers = self.select(fit.keys(Item::Answers, Item::Answers));
        self.select(fit.keys(Item::Record, Item::State { chain: usize::MAX })).chain(answers)
    }

    fn select(&self, keys: RangeInclusive<Key>) -> impl Iterator<Item = Result<(Key, Bytes)>> + use<> {
        let blobs: Vec<_> =
            self.contents().blobs.range(keys).map(|(key, blob)| (*key, blob.clone())).collect();
        blobs.into_iter().map(|(key, blob)| Ok((key, blob.load()?)))
    }

    /// Drops everything about a fit but its answers.
    pub fn forget(&self, fit: FitId) {
        let keys =
            fit.keys(Item::Record, Item::Draws { chain: usize::MAX, column: usize::MAX, start: u64::MAX });
        let mut contents = self.contents();
        let freed: usize =
            contents.blobs.extract_if(keys, |_, _| true).map(|(_, blob)| blob.held_bytes()).sum();
        contents.held_bytes -= freed;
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
            let state = (Item::State { chain: 0 }, journal.encode(&index).unwrap());
            journal.put(fit, [(item, Journal::encode_draws(chunk.to_vec())), state]).unwrap();
            journal.put(other, [(item, Journal::encode_draws(vec![-1.0; 30]))]).unwrap();
            assert!(journal.contents().held_bytes <= 1000);
        }
        assert!(folder.path().read_dir().unwrap().count() > 5);
        journal.forget(other);
        assert!(read(&journal, other, 0..1).is_err());
        assert_eq!(read(&journal, fit, 0..1000).unwrap(), draws);
        assert_eq!(read(&journal, fit, 45..61).unwrap(), draws[45..61]);
        assert!(read(&journal, fit, 990..1001).is_err());
        assert_eq!(journal.get(fit, Item::State { chain: 0 }).unwrap(), Some(33_usize));
    }
}
