//! From the paths that a user gives to the files that hold draws.

use std::fs;
use std::path::{Path, PathBuf};

use super::coda;
use crate::store::{DRAWS, Folder, RUN};
use crate::{Error, Result};

/// Files whose chains sample one posterior.
pub(crate) struct CaseFiles {
    /// Its folder in a sweep.
    pub case: Option<String>,
    pub files: Vec<PathBuf>,
}

/// The files of one posterior, or those of each case of a sweep.
pub(crate) fn files_by_case(paths: &[PathBuf]) -> Result<Vec<CaseFiles>> {
    let mut files = Vec::new();
    for path in paths {
        let cases = cases_in(path);
        if cases.is_empty() {
            files.extend(files_of(path)?);
        } else if paths.len() == 1 {
            let of_case =
                |case: String| Ok(CaseFiles { files: files_of(&path.join(&case))?, case: Some(case) });
            return cases.into_iter().map(of_case).collect();
        } else {
            return Err(Error::input(format!("{} is a sweep, whose cases cannot be pooled", path.display()))
                .with_help("give it alone, or name folders inside it"));
        }
    }
    Ok(vec![CaseFiles { case: None, files }])
}

/// The sub-folders that a sweep's `run.json` lists.
fn cases_in(folder: &Path) -> Vec<String> {
    let manifest = Folder::new(folder.to_owned()).read_manifest();
    manifest.ok().flatten().map_or_else(Vec::new, |run| run.folders)
}

/// A file itself; or a folder's draws, its CODA index or its CSV files.
fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let draws = path.join(DRAWS);
    if draws.exists() {
        return Ok(vec![draws]);
    }
    if path.join(RUN).exists() || path.join(".gibbous").exists() {
        return Err(Error::input(format!("the run in {} has no {DRAWS}", path.display()))
            .with_help("let it finish, merge its shards, or run it again without output.draws = false"));
    }
    let mut files = files_beside(&draws);
    if files.iter().any(|file| coda::is_index(file)) {
        files.retain(|file| coda::is_index(file));
    } else {
        files.retain(|file| {
            [".csv", ".csv.gz", ".parquet"].iter().any(|end| file.to_string_lossy().ends_with(end))
        });
    }
    if files.is_empty() {
        return Err(Error::input(format!("{} holds no draws", path.display()))
            .with_help("give a run folder, or CSV, Parquet or CODA files"));
    }
    Ok(files)
}

/// What is in the same folder as `path`, with `chain-9` before `chain-10`.
pub(super) fn files_beside(path: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| path.with_file_name(entry.file_name())).collect();
    files.sort_by_cached_key(|file| (file.as_os_str().len(), file.clone()));
    files
}
