//! Makes files outlast a power cut, with few waits for the disk.

use std::fs::File;
use std::path::PathBuf;

/// A sync of the whole file system also waits for what other programs have written, so it is kept for so many files.
const MANY_FILES: usize = 24;

/// Syncs the whole file system that some `files` lie on, if they are many and that is as safe as syncing each.
/// Returns whether it did, without an error.
pub(super) fn sync_at_once(files: &[&File]) -> bool {
    files.len() >= MANY_FILES && sync_file_system(files)
}

/// It must be a local one, since FUSE and some network file systems ignore the request. Before version 5.8, Linux
/// did not report failed writes to it. It reports those since the first file was opened.
#[cfg(target_os = "linux")]
fn sync_file_system(files: &[&File]) -> bool {
    use std::os::unix::fs::MetadataExt;

    /// The magic numbers of ext4, XFS and Btrfs.
    const LOCAL: [u32; 3] = [0xEF53, 0x5846_5342, 0x9123_683E];
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let version: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    let device = |file: &&File| file.metadata().ok().map(|facts| facts.dev());
    version[..] >= [5, 8][..]
        && device(&files[0]).is_some_and(|first| files.iter().all(|file| device(file) == Some(first)))
        && rustix::fs::fstatfs(files[0]).is_ok_and(|facts| LOCAL.contains(&(facts.f_type as u32)))
        && rustix::fs::syncfs(files[0]).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn sync_file_system(_files: &[&File]) -> bool {
    false
}

/// Makes the renames in some folders outlast a power cut, on file systems that can.
pub(crate) fn sync_folders(paths: &[PathBuf]) {
    let folders: Vec<File> = paths.iter().filter_map(|path| File::open(path).ok()).collect();
    if !sync_at_once(&folders.iter().collect::<Vec<_>>()) {
        folders.iter().for_each(|folder| _ = folder.sync_all());
    }
}
