//! The typed values in a part file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::key::{FitId, Item, Key};
use super::part::{Extent, Index, Part};
use super::versions::{Versioned, decode, encode};
use crate::{Error, Result};

/// The key of the value in a part that holds only one.
const SOLE: Key = Key { fit: FitId(0), item: Item::Record };

/// An open part, whose values are checked and decoded as they are asked for.
pub(crate) struct PartReader {
    part: Arc<Part>,
    index: Index,
}

impl PartReader {
    pub fn open(path: &Path) -> Result<Self> {
        Part::open(path).map(|(part, index)| Self { part, index })
    }

    /// The value under a key, if there is one. It searches the whole index.
    pub fn get<T: Versioned>(&self, key: Key) -> Result<Option<T>> {
        self.index.iter().find(|(other, _)| *other == key).map(|(_, extent)| self.read(*extent)).transpose()
    }

    /// The value of every item that is `wanted`, in the order of the file.
    pub fn values<T: Versioned>(&self, wanted: fn(Item) -> bool) -> impl Iterator<Item = Result<(Key, T)>> {
        let entries = self.index.iter().filter(move |(key, _)| wanted(key.item));
        entries.map(|(key, extent)| Ok((*key, self.read(*extent)?)))
    }

    fn read<T: Versioned>(&self, extent: Extent) -> Result<T> {
        decode(&self.part.read(extent)?, self.part.path())
    }
}

/// Writes a part that holds only `value`.
pub(crate) fn write_sole_value(out: &mut dyn Write, value: &impl Versioned) -> io::Result<()> {
    Part::write(out, [Ok((SOLE, encode(value)?))].into_iter())
}

/// Reads what [`write_sole_value`] wrote.
pub(crate) fn read_sole_value<T: Versioned>(path: &Path) -> Result<T> {
    PartReader::open(path)?
        .get(SOLE)?
        .ok_or_else(|| Error::system("read", path, format!("it lacks {}", T::NAME)))
}
