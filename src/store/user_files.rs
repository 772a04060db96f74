//! Files that a user names. They appear whole or not at all, and take no other file's place unasked.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::folder::{RESULTS, RUN};
use super::staging::{create_folder, folder_of, rename, write_aside};
use crate::{Error, Result};

/// What becomes of a file that is already there with other contents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Existing {
    /// It stays, and the command is refused.
    #[default]
    Keep,
    /// It is replaced, unless it is one of the command's inputs or of a run's results.
    Replace,
}

/// One command's files, written aside until all are ready. Dropping it removes them.
pub(crate) struct UserFiles {
    existing: Existing,
    inputs: Vec<PathBuf>,
    ready: Vec<(TempPath, PathBuf)>,
}

impl UserFiles {
    /// For a command that reads `inputs`, among which `-` is standard input.
    pub fn new(existing: Existing, inputs: &[&Path]) -> Self {
        let real =
            |&input: &&Path| fs::canonicalize(if input == "-" { "/dev/stdin".as_ref() } else { input });
        Self { existing, inputs: inputs.iter().flat_map(real).collect(), ready: Vec::new() }
    }

    /// Refuses a path that not even [`Existing::Replace`] may change.
    pub fn check(&self, path: &Path) -> Result<()> {
        let target = target(path)?;
        let fault = if self.inputs.contains(&target) {
            "is an input, and would be overwritten"
        } else if target.with_file_name(RUN).is_file() && RESULTS.iter().any(|name| target.ends_with(name)) {
            "belongs to a run's results"
        } else {
            return Ok(());
        };
        Err(refuse(path, fault, "choose another name"))
    }

    /// Writes the future contents of `path`. A file that has them already is left as it is.
    pub fn add(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> Result<()> {
        let target = target(path)?;
        let folder = folder_of(&target);
        create_folder(folder)?;
        let failed =
            |cause: io::Error| cause.downcast().unwrap_or_else(|cause| Error::system("write", path, cause));
        let (file, aside) = write_aside(folder, write).map_err(failed)?;
        if have_same_bytes(&aside, &target).unwrap_or(false) {
            return Ok(());
        }
        self.check(path)?;
        if let Ok(old) = target.metadata() {
            if self.existing == Existing::Keep {
                let help = "move it or write elsewhere, or replace it with --force";
                return Err(refuse(path, "is already here, with other contents", help));
            }
            // Some file systems have no permissions to carry over.
            let _ = file.set_permissions(old.permissions());
            // Otherwise a power cut could leave neither the old file nor the new.
            file.sync_data().map_err(failed)?;
        }
        self.ready.push((aside, target));
        Ok(())
    }

    /// Gives the files their names.
    pub fn commit(self) -> Result<()> {
        self.ready.into_iter().try_for_each(|(aside, path)| rename(aside, &path))
    }
}

fn refuse(path: &Path, fault: &str, help: &str) -> Error {
    Error::input(format!("{} {fault}", path.display())).with_help(help)
}

/// The file behind any links, or `path` itself if nothing is there yet.
fn target(path: &Path) -> Result<PathBuf> {
    if path.exists() && !path.is_file() {
        let fault = if path.is_dir() { "is a folder" } else { "is a device or a pipe" };
        return Err(refuse(path, fault, "give the name of a file"));
    }
    Ok(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
}

fn have_same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    if a.metadata()?.len() != b.metadata()?.len() {
        return Ok(false);
    }
    let (mut a, mut b, mut other) = (BufReader::new(File::open(a)?), File::open(b)?, Vec::new());
    loop {
        let block = a.fill_buf()?;
        other.resize(block.len(), 0);
        b.read_exact(&mut other)?;
        if block.is_empty() || block != other {
            return Ok(block.is_empty());
        }
        a.consume(other.len());
    }
}
