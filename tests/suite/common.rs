//! Runs the real binary in a scratch folder, as a user would.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use parquet::file::reader::{FileReader, SerializedFileReader};

/// A row of a table, by column name.
pub type Row = BTreeMap<String, String>;

/// A config for the data that [`Scratch::new`] provides.
pub const CONFIG: &str = "[data]\npath = \"counts.csv\"\n\n[sampler]\ndraws = 1000\n";

/// A temporary working folder.
pub struct Scratch(tempfile::TempDir);

/// What a command printed.
pub struct Printed {
    pub out: String,
    pub err: String,
}

/// Counts in two clusters so far apart that each row's component is certain: 60 with mean 2, 40 with mean 50.
pub fn counts() -> impl Iterator<Item = u32> {
    (0..60).map(|row| row % 5).chain((0..40).map(|row| 44 + 3 * (row % 5)))
}

impl Scratch {
    /// A folder that holds [`counts`] as `counts.csv` and [`CONFIG`] as `run.toml`.
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write(
            "counts.csv",
            &counts().fold("count\n".to_owned(), |text, count| format!("{text}{count}\n")),
        );
        scratch.write("run.toml", CONFIG);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    /// The command with these space-separated arguments.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gibbous"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// Runs the command, which must end with `status`.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> Printed {
        finish(&mut self.command(arguments), status)
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    pub fn csv(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_reader(&self.read(name)[..]).deserialize().map(Result::unwrap).collect()
    }

    pub fn parquet(&self, name: &str) -> Vec<Row> {
        let file = SerializedFileReader::new(File::open(self.path(name)).unwrap()).unwrap();
        let cells = |row: parquet::record::Row| {
            row.get_column_iter().map(|(name, cell)| (name.clone(), cell.to_string())).collect()
        };
        file.get_row_iter(None).unwrap().map(|row| cells(row.unwrap())).collect()
    }

    /// Every file under a folder, with its contents.
    pub fn snapshot(&self, name: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        fn walk(path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
            match fs::read_dir(path) {
                Ok(entries) => entries.flat_map(|entry| walk(&entry.unwrap().path())).collect(),
                Err(_) => vec![(path.to_owned(), fs::read(path).unwrap())],
            }
        }
        walk(&self.path(name)).into_iter().collect()
    }

    /// Checks that two run folders have the same draws and summary, byte for byte.
    #[track_caller]
    pub fn assert_same_results(&self, a: &str, b: &str) {
        for file in ["draws.parquet", "summary.csv"] {
            assert!(self.read(&format!("{a}/{file}")) == self.read(&format!("{b}/{file}")), "{file} differs");
        }
    }
}

/// Runs a command, which must end with `status`.
#[track_caller]
pub fn finish(command: &mut Command, status: i32) -> Printed {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}\n{err}");
    Printed { out, err }
}

#[track_caller]
pub fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}
