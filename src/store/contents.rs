//! A journal's blobs, and whether each is in memory, in a part or both.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::key::Key;
use super::part::{Extent, Part};
use crate::{Error, Result};

/// Bytes in memory, in a part, or both.
#[derive(Clone)]
pub(super) struct Blob {
    in_memory: Option<Bytes>,
    pub place: Option<(Arc<Part>, Extent)>,
    /// Tells it from the blobs that had its key before.
    pub serial: u64,
}

impl Blob {
    pub fn in_memory(bytes: Bytes) -> Self {
        Self { in_memory: Some(bytes), place: None, serial: 0 }
    }

    pub fn stored(part: Arc<Part>, extent: Extent) -> Self {
        Self { in_memory: None, place: Some((part, extent)), serial: 0 }
    }

    pub fn memory_bytes(&self) -> usize {
        self.in_memory.as_ref().map_or(0, Bytes::len)
    }

    pub fn length(&self) -> usize {
        self.place.as_ref().map_or(self.memory_bytes(), |(_, extent)| extent.length as usize)
    }

    pub fn load(self) -> Result<Bytes> {
        match (self.in_memory, self.place) {
            (None, Some((part, extent))) => part.read(extent),
            (in_memory, _) => Ok(in_memory.unwrap_or_default()),
        }
    }
}

#[derive(Default)]
pub(super) struct Contents {
    pub blobs: BTreeMap<Key, Blob>,
    pub memory_bytes: usize,
    /// Why the journal takes nothing more.
    pub fault: Option<Error>,
    serial: u64,
    /// Blobs up to this serial came from files that outlast the process. None until it has resumed.
    saved_serial: Option<u64>,
}

impl Contents {
    pub fn insert(&mut self, key: Key, blob: Blob) {
        self.serial += 1;
        self.memory_bytes += blob.memory_bytes();
        let old = self.blobs.insert(key, Blob { serial: self.serial, ..blob });
        self.memory_bytes -= old.map_or(0, |old| old.memory_bytes());
    }

    pub fn take_all(&mut self) -> Vec<(Key, Blob)> {
        self.memory_bytes = 0;
        std::mem::take(&mut self.blobs).into_iter().collect()
    }

    pub fn mark_saved(&mut self) {
        self.saved_serial = Some(self.serial);
    }

    pub fn is_unsaved(&self, blob: &Blob) -> bool {
        blob.place.is_none() && self.saved_serial.is_some_and(|saved| blob.serial > saved)
    }

    /// Frees the memory of the blobs that a part holds.
    pub fn evict(&mut self) {
        let stored = self.blobs.values_mut().filter(|blob| blob.place.is_some());
        self.memory_bytes -=
            stored.filter_map(|blob| blob.in_memory.take()).map(|bytes| bytes.len()).sum::<usize>();
    }
}
