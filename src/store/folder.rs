//! A run folder's layout, and which of its files are ours to replace.

use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::FORMAT_VERSION;
use super::staging::{Staging, create_folder};
use crate::{Error, Result};

pub(crate) const RUN: &str = "run.json";
pub(crate) const DRAWS: &str = "draws.parquet";
pub(crate) const SUMMARY: &str = "summary.csv";
pub(crate) const FITS: &str = "fits.csv";
pub(crate) const MEMBERSHIP: &str = "membership.parquet";
pub(crate) const FITTED_COUNTS: &str = "fitted_counts.csv";
pub(crate) const COMPARISON: &str = "comparison.csv";
pub(crate) const REPORT: &str = "report.html";
/// What the report needs of the data.
pub(crate) const OUTLINE: &str = ".gibbous/outline";
/// The fits' results and final chain states. It is renamed last, so it vouches for the other files.
pub(crate) const STATE: &str = ".gibbous/state";

const PRIVATE: &str = ".gibbous";
const SCRATCH: &str = ".gibbous/scratch";
const WORK: &str = ".gibbous/work";
const LOCKS: &str = ".gibbous/locks";
/// The files that `run.json` must list if they are ours.
const RESULTS: [&str; 7] = [COMPARISON, FITTED_COUNTS, MEMBERSHIP, FITS, SUMMARY, DRAWS, RUN];

/// The folder of a run, or of one case in a sweep. It need not exist yet.
#[derive(Clone, Debug, Default)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Where unfinished files lie.
    pub fn scratch(&self) -> PathBuf {
        self.file(SCRATCH)
    }

    /// Where checkpoints lie, in a folder for each shard.
    pub fn work(&self) -> PathBuf {
        self.file(WORK)
    }

    /// Where processes show that they are alive.
    pub fn locks(&self) -> PathBuf {
        self.file(LOCKS)
    }

    /// The folder's `run.json`, if gibbous wrote one.
    fn own_manifest(&self) -> Result<Option<Value>> {
        let path = self.file(RUN);
        match fs::read(&path) {
            Ok(bytes) => Ok(serde_json::from_slice::<Value>(&bytes)
                .ok()
                .filter(|run| run["format_version"].is_u64() && run.get("data_hash").is_some())),
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
            Err(cause) => Err(Error::system("read", &path, cause)),
        }
    }

    /// The `run.json` of the run held here, if any. Refuses a place where results would replace others' files.
    pub fn manifest(&self) -> Result<Option<Value>> {
        let elsewhere = "choose another folder with --out";
        if self.0.is_file() {
            return Err(
                Error::input(format!("{} is a file, not a folder", self.0.display())).with_help(elsewhere)
            );
        }
        let manifest = self.own_manifest()?;
        let listed = |name: &str| {
            let files = manifest.as_ref().and_then(|run| run["files"].as_array());
            let newer = manifest.as_ref().is_some_and(|run| run["format_version"] != FORMAT_VERSION);
            newer || files.is_some_and(|files| files.iter().any(|file| file == name))
        };
        match RESULTS.into_iter().rev().find(|name| !listed(name) && self.file(name).exists()) {
            Some(name) => Err(Error::input(format!(
                "{} was not written by this folder's run",
                self.file(name).display()
            ))
            .with_help(format!("move that file, or {elsewhere}"))),
            None => Ok(manifest),
        }
    }

    /// Creates the folder, ready for unfinished files.
    pub fn prepare(&self) -> Result<()> {
        create_folder(&self.0)?;
        create_folder(&self.scratch())
    }

    /// A place to write new files before they take their names.
    pub fn staging(&self) -> Staging {
        Staging::new(self.scratch())
    }

    /// Removes one of our files, if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.file(name)) {
            Err(cause) if cause.kind() != NotFound => Err(Error::system("remove", &self.file(name), cause)),
            _ => Ok(()),
        }
    }

    /// Removes the files of the run held here and of its sweep's cases, and no others.
    pub fn clear(&self) -> Result<()> {
        let Some(manifest) = self.own_manifest()? else { return Ok(()) };
        for case in self.cases(&manifest) {
            if case.manifest().is_ok() {
                case.clear_own()?;
                case.tidy();
            }
        }
        self.clear_own()
    }

    fn clear_own(&self) -> Result<()> {
        [STATE].into_iter().chain(RESULTS).try_for_each(|name| self.remove(name))
    }

    /// The sub-folders that a sweep's `run.json` lists. A name can only match a folder directly inside.
    fn cases(&self, manifest: &Value) -> Vec<Self> {
        let names = ["folders", "other_folders"]
            .into_iter()
            .filter_map(|key| manifest[key].as_array())
            .flatten()
            .filter_map(Value::as_str);
        let direct = names.filter(|name| Path::new(name).file_name().is_some_and(|last| last == *name));
        direct.map(|name| Self(self.file(name))).collect()
    }

    /// Removes unfinished files, and the folder itself if nothing else is in it.
    pub fn tidy(&self) {
        super::discard(&self.scratch());
        self.remove_if_empty();
    }

    /// Removes those of our folders that hold nothing.
    pub fn remove_if_empty(&self) {
        for folder in [self.locks(), self.file(PRIVATE), self.0.clone()] {
            let _ = fs::remove_dir(folder);
        }
    }
}
