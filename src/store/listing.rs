//! What a folder holds.

use std::fs;
use std::path::{Path, PathBuf};

/// What a folder holds, which is nothing if it cannot be read.
pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// What is in the same folder as `path`, with `chain-9` before `chain-10`.
pub(super) fn files_beside(path: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| path.with_file_name(entry.file_name())).collect();
    files.sort_by_cached_key(|file| (file.as_os_str().len(), file.clone()));
    files
}
