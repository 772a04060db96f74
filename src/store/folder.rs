//! A run folder's layout, and which of its files are ours to replace.

use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use super::checkpoint::discard;
use super::manifest::{FORMAT_VERSION, Manifest};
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
pub(super) const RESULTS: [&str; 7] = [COMPARISON, FITTED_COUNTS, MEMBERSHIP, FITS, SUMMARY, DRAWS, RUN];

/// The folder of a run, or of one case in a sweep. It need not exist yet.
#[derive(Clone, Debug)]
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
    pub fn read_manifest(&self) -> Result<Option<Manifest>> {
        Manifest::read(&self.file(RUN))
    }

    /// The folder with this name inside it.
    pub fn sub_folder(&self, name: &str) -> Self {
        Self(self.file(name))
    }

    /// The folder of each case of the run that `manifest` describes. Without a sweep, that is this folder.
    pub fn case_folders(&self, manifest: &Manifest) -> Vec<Self> {
        match &manifest.folders[..] {
            [] => vec![self.clone()],
            names => names.iter().map(|name| self.sub_folder(name)).collect(),
        }
    }

    /// The `run.json` of the run here, if any. Refuses a place where results would replace others' files.
    pub fn manifest(&self) -> Result<Option<Manifest>> {
        let elsewhere = "choose another folder with --out";
        if self.0.is_file() {
            return Err(
                Error::input(format!("{} is a file, not a folder", self.0.display())).with_help(elsewhere)
            );
        }
        let manifest = self.read_manifest()?;
        let listed = |name: &str| {
            manifest.as_ref().is_some_and(|run| run.format_version != FORMAT_VERSION || run.lists(name))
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

    /// Removes the files of the run here and of its sweep's cases, and no others.
    pub fn clear(&self) -> Result<()> {
        let Some(manifest) = self.read_manifest()? else { return Ok(()) };
        for name in manifest.folders.iter().chain(manifest.other_folders.iter().flatten()) {
            let case = self.sub_folder(name);
            if case.manifest().is_ok() {
                case.remove_results()?;
                case.tidy();
            }
        }
        self.remove_results()
    }

    fn remove_results(&self) -> Result<()> {
        [STATE].into_iter().chain(RESULTS).try_for_each(|name| self.remove(name))
    }

    /// Removes unfinished files, and the folder itself if nothing else is in it.
    pub fn tidy(&self) {
        discard(&self.scratch());
        self.remove_if_empty();
    }

    /// Removes those of our folders that hold nothing.
    pub fn remove_if_empty(&self) {
        for folder in [self.locks(), self.file(PRIVATE), self.0.clone()] {
            let _ = fs::remove_dir(folder);
        }
    }
}
