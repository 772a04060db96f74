//! `run.json`: what a folder's run is, and which files and sub-folders are its.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::io::{self, Write};
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::versions::from_later_version;
use crate::{Error, Result};

/// The version of a run folder's layout.
pub(crate) const FORMAT_VERSION: u64 = 1;

/// The keys of `run.json`, in the file's order. A key may be added without a new [`FORMAT_VERSION`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Manifest {
    pub format_version: u64,
    /// The release that wrote it.
    pub version: String,
    /// The fingerprint of the code that made its draws.
    pub build: String,
    /// Which edition of the default priors it had. The first release wrote none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_priors: Option<u32>,
    /// A case's settings with their defaults written out, or a sweep's config as it was given.
    pub config: Value,
    /// None for a sweep over the data.
    pub data_hash: Option<String>,
    pub converged: bool,
    pub warnings: Vec<String>,
    pub threads: usize,
    pub seconds: Seconds,
    /// The files that gibbous wrote, and so may replace.
    pub files: Vec<String>,
    /// The sub-folders that a sweep's tables cover.
    pub folders: Vec<String>,
    /// The settings that define the run, under their dotted keys.
    pub identity: BTreeMap<String, Value>,
    /// In a sweep, what each of `folders` stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub combinations: Option<Vec<Combination>>,
    /// In a sweep, the sub-folders from earlier commands that the tables could not cover.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_folders: Option<Vec<String>>,
}

/// The time that each phase took.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Seconds {
    pub reading: f64,
    pub sampling: f64,
    pub writing: f64,
}

/// One case of a sweep.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Combination {
    pub name: String,
    /// Its choice under each swept key.
    pub choices: Map<String, Value>,
}

/// The keys that every format has, which tell our `run.json` from another program's.
#[derive(Deserialize)]
struct Signature {
    format_version: u64,
    #[serde(rename = "data_hash")]
    _data_hash: IgnoredAny,
}

impl Manifest {
    /// The file at `path`, if gibbous wrote one there. Of another format, only the version may be known.
    pub(super) fn read(path: &Path) -> Result<Option<Self>> {
        let bytes = match fs::read(path) {
            Ok(bytes) => bytes,
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => return Ok(None),
            Err(cause) => return Err(Error::system("read", path, cause)),
        };
        let Ok(Signature { format_version, .. }) = serde_json::from_slice(&bytes) else { return Ok(None) };
        let mut manifest =
            serde_json::from_slice(&bytes).unwrap_or(Self { format_version, ..Self::default() });
        // A name such as `../other` would let a command read or remove files outside the run.
        let is_inside = |name: &String| Path::new(name).file_name().is_some_and(|last| last == name.as_str());
        manifest.folders.retain(is_inside);
        manifest.other_folders.iter_mut().for_each(|names| names.retain(is_inside));
        Ok(Some(manifest))
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }

    /// Whether it lists a file with this name.
    pub fn lists(&self, name: &str) -> bool {
        self.files.iter().any(|file| file == name)
    }

    /// Refuses the run in `folder` if its layout is later than this build knows.
    pub fn check_format(&self, folder: &Path) -> Result<()> {
        if self.format_version > FORMAT_VERSION {
            return Err(from_later_version(folder, "a run", self.format_version, FORMAT_VERSION));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<Manifest> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        Manifest::read(file.path()).unwrap()
    }

    #[test]
    fn a_stored_manifest_is_written_again_byte_for_byte() {
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/run-folder/run");
        for name in ["run.json", "components=2/run.json"] {
            let (path, mut written) = (stored.join(name), Vec::new());
            Manifest::read(&path).unwrap().unwrap().write(&mut written).unwrap();
            assert_eq!(String::from_utf8(written).unwrap(), fs::read_to_string(path).unwrap());
        }
    }

    #[test]
    fn only_folders_directly_inside_the_run_are_listed() {
        let names = r#"["k=1", "..", "../other", "/other", "a/b", ""]"#;
        let text = format!(
            r#"{{"format_version": 1, "data_hash": null, "folders": {names}, "other_folders": {names}}}"#
        );
        let manifest = read(&text).unwrap();
        assert_eq!(manifest.folders, ["k=1"]);
        assert_eq!(manifest.other_folders.unwrap(), ["k=1"]);
    }

    #[test]
    fn a_later_format_is_recognised_and_another_programs_file_is_not() {
        let later = read(r#"{"format_version": 2, "data_hash": {}, "files": 3}"#).unwrap();
        assert!(later.check_format(Path::new("out")).unwrap_err().message().contains("format 2"));
        assert!(read(r#"{"format_version": 1}"#).is_none() && read("notes").is_none());
    }
}
