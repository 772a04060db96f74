//! An immutable file of keyed, checksummed blobs.
//!
//! The layout is the blobs end to end, their index, the index's length and checksum, and [`MAGIC`].

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::key::Key;
use crate::{Error, Result};

pub(super) const MAGIC: [u8; 8] = *b"gibbous1";
const FOOTER_BYTES: u64 = 24;
/// A merge may read more parts than a process may have open. Those beyond this are opened for each read.
const MOST_OPEN: usize = 128;

static OPEN: AtomicUsize = AtomicUsize::new(0);

/// Where a blob lies in its part.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Extent {
    offset: u64,
    pub(super) length: u64,
    checksum: [u8; 8],
}

/// The blobs in a part.
pub(super) type Index = Vec<(Key, Extent)>;

/// An open part file.
pub(crate) struct Part {
    path: PathBuf,
    file: Option<File>,
    bytes: u64,
    retired: AtomicBool,
}

impl Drop for Part {
    fn drop(&mut self) {
        OPEN.fetch_sub(usize::from(self.file.take().is_some()), Relaxed);
        if *self.retired.get_mut() {
            // If it stays, newer parts override it.
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

/// Lends floats' memory to [`Bytes`], so that draws are stored and read without a copy.
pub(super) struct Floats(pub Vec<f64>);

impl AsRef<[u8]> for Floats {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

pub(super) fn checksum(bytes: &[u8]) -> [u8; 8] {
    XxHash64::oneshot(0, bytes).to_le_bytes()
}

impl Part {
    /// Writes a part that holds `blobs`.
    pub fn write(out: &mut dyn Write, blobs: impl Iterator<Item = Result<(Key, Bytes)>>) -> io::Result<()> {
        let (mut index, mut offset) = (Vec::new(), 0);
        for blob in blobs {
            let (key, bytes) = blob.map_err(io::Error::other)?;
            out.write_all(&bytes)?;
            index.push((key, Extent { offset, length: bytes.len() as u64, checksum: checksum(&bytes) }));
            offset += bytes.len() as u64;
        }
        let index = postcard::to_stdvec(&index).map_err(io::Error::other)?;
        out.write_all(&index)?;
        out.write_all([(index.len() as u64).to_le_bytes(), checksum(&index), MAGIC].as_flattened())
    }

    /// Opens a part and lists its blobs.
    pub(super) fn open(path: &Path) -> Result<(Arc<Self>, Index)> {
        let failed = |cause| Error::system("read", path, cause);
        let mut file = File::open(path).map_err(failed)?;
        let mut footer = [[0; 8]; 3];
        let end = file.seek(SeekFrom::End(-(FOOTER_BYTES as i64))).map_err(failed)?;
        file.read_exact(footer.as_flattened_mut()).map_err(failed)?;
        let file = (OPEN.load(Relaxed) < MOST_OPEN).then_some(file);
        OPEN.fetch_add(usize::from(file.is_some()), Relaxed);
        let part = Self { path: path.to_owned(), file, bytes: end, retired: AtomicBool::new(false) };
        let [length, checksum, magic] = footer;
        let length = u64::from_le_bytes(length);
        let offset = end.checked_sub(length).filter(|_| magic == MAGIC).ok_or_else(|| part.damaged())?;
        let index = part.read(Extent { offset, length, checksum })?;
        let index = postcard::from_bytes(&index).map_err(|_| part.damaged())?;
        Ok((Arc::new(part), index))
    }

    /// Reads one blob and checks it.
    pub(super) fn read(&self, extent: Extent) -> Result<Bytes> {
        if extent.length > self.bytes {
            return Err(self.damaged());
        }
        let length = extent.length as usize;
        let mut aligned = vec![0.0; length.div_ceil(size_of::<f64>())];
        let bytes = &mut bytemuck::cast_slice_mut(&mut aligned)[..length];
        let read = match &self.file {
            Some(file) => file.read_exact_at(bytes, extent.offset),
            None => File::open(&self.path).and_then(|file| file.read_exact_at(bytes, extent.offset)),
        };
        read.map_err(|cause| Error::system("read", &self.path, cause))?;
        if checksum(bytes) != extent.checksum {
            return Err(self.damaged());
        }
        Ok(Bytes::from_owner(Floats(aligned)).slice(..length))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn lies_in(&self, folder: &Path) -> bool {
        self.path.parent() == Some(folder)
    }

    /// Has the file removed once nothing is reading it.
    pub(super) fn retire(&self) {
        self.retired.store(true, Relaxed);
    }

    fn damaged(&self) -> Error {
        Error::system("read", &self.path, "the file is damaged")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{FitId, Item};

    #[test]
    fn any_changed_byte_or_lost_tail_is_noticed() {
        let key = Key { fit: FitId(7), item: Item::Record };
        let mut whole = Vec::new();
        Part::write(&mut whole, [Ok((key, Bytes::from_static(b"some results")))].into_iter()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let read = |bytes: &[u8]| {
            let path = folder.path().join("part");
            std::fs::write(&path, bytes).unwrap();
            Part::open(&path).and_then(|(part, index)| part.read(index[0].1))
        };
        assert_eq!(read(&whole).unwrap(), b"some results"[..]);
        for position in 0..whole.len() {
            let mut changed = whole.clone();
            changed[position] ^= 0x10;
            assert!(read(&changed).is_err(), "byte {position}");
            assert!(read(&whole[..position]).is_err(), "cut at {position}");
        }
    }
}
