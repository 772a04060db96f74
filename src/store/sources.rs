//! From the paths that a user gives to the files that hold draws, and the reader for their format.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::chains::{Chains, Reading};
use super::listing::files_beside;
use super::{DRAWS, RUN, chain_table, coda};
use crate::data::Room;
use crate::{Error, Result};

/// Files whose chains sample one posterior.
pub(crate) struct Source {
    /// Its folder in a sweep.
    pub case: Option<String>,
    pub files: Vec<PathBuf>,
}

/// One source, or one for each case of a sweep.
pub(crate) fn sources(paths: &[PathBuf]) -> Result<Vec<Source>> {
    let mut files = Vec::new();
    for path in paths {
        let cases = cases_in(path);
        if cases.is_empty() {
            files.extend(files_of(path)?);
        } else if paths.len() == 1 {
            let source = |case: String| Ok(Source { files: files_of(&path.join(&case))?, case: Some(case) });
            return cases.into_iter().map(source).collect();
        } else {
            return Err(Error::input(format!("{} is a sweep, whose cases cannot be pooled", path.display()))
                .with_help("give it alone, or name folders inside it"));
        }
    }
    Ok(vec![Source { case: None, files }])
}

/// The sub-folders that a sweep's `run.json` lists.
fn cases_in(folder: &Path) -> Vec<String> {
    let run: Option<serde_json::Value> =
        fs::read(folder.join(RUN)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let names =
        run.iter().filter_map(|run| run["folders"].as_array()).flatten().filter_map(|name| name.as_str());
    let is_inside =
        |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    names.filter(is_inside).map(str::to_owned).collect()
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

impl Chains {
    /// Reads files of one format. Parquet stays where it is, and text goes to `room`.
    pub fn open(paths: &[PathBuf], reading: &Reading, room: &Arc<Room>) -> Result<Self> {
        match coda::find(paths)? {
            Some((index, chains)) => coda::read(&index, &chains, reading, room),
            None => chain_table::read(paths, reading, room),
        }
    }
}
