//! What a folder holds.

use std::path::{Path, PathBuf};

/// What a folder holds, which is nothing if it cannot be read.
pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
