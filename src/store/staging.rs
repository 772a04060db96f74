//! Files that appear whole or not at all: written aside, synced, then renamed.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::syncing::sync_at_once;
use crate::{Error, Result};

/// Small writes are gathered up to this size; larger ones go straight to the file.
const BUFFER_BYTES: usize = 1 << 16;

/// Files written aside and waiting to take their names. Dropping it removes them.
pub(crate) struct Staging {
    scratch: PathBuf,
    files: Vec<(File, TempPath, PathBuf)>,
    /// How many of the first files are on the disk.
    synced: usize,
}

impl Staging {
    /// Stages files in `scratch`, which must be on the same file system as their destinations.
    pub fn new(scratch: PathBuf) -> Self {
        Self { scratch, files: Vec::new(), synced: 0 }
    }

    /// Writes the future contents of `path`.
    pub fn add(
        &mut self,
        path: PathBuf,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> Result<()> {
        let (file, name) =
            write_aside(&self.scratch, write).map_err(|cause| Error::system("write", &path, cause))?;
        self.files.push((file, name, path));
        Ok(())
    }

    /// Syncs the files of several at once where that is quicker, so that their commits need not.
    pub fn sync_together<'a>(all: impl Iterator<Item = &'a mut Self>) {
        let all: Vec<_> = all.collect();
        let files: Vec<_> = all.iter().flat_map(|each| &each.files).map(|(file, ..)| file).collect();
        if sync_at_once(&files) {
            all.into_iter().for_each(|each| each.synced = each.files.len());
        }
    }

    /// Syncs every file, calls `make_room`, then renames the files, the last added first.
    /// What `make_room` returns lives until they are all renamed.
    pub fn commit<G>(self, make_room: impl FnOnce() -> Result<G>) -> Result<()> {
        for (file, _, path) in &self.files[self.synced..] {
            file.sync_data().map_err(|cause| Error::system("write", path, cause))?;
        }
        let _guard = make_room()?;
        self.files.into_iter().rev().try_for_each(|(_, aside, path)| rename(aside, &path))
    }
}

/// Writes a file with a temporary name in `folder`.
pub(super) fn write_aside(
    folder: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<(File, TempPath)> {
    // `create_new` gives the permissions that the user's umask asks for.
    let (file, name) = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?.into_parts();
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, file);
    write(&mut out)?;
    Ok((out.into_inner()?, name))
}

/// Gives a file that was written aside its name.
pub(super) fn rename(aside: TempPath, path: &Path) -> Result<()> {
    aside.persist(path).map_err(|cause| Error::system("write", path, cause.error))
}

/// Writes one file without a sync, which is not worth its time for a file that can be made again.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = write_aside(folder_of(path), |out| out.write_all(bytes));
    rename(written.map_err(|cause| Error::system("write", path, cause))?.1, path)
}

/// The folder that a file is in.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

/// Creates a folder and its parents.
pub(crate) fn create_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).map_err(|cause| Error::system("create the folder", path, cause))
}
