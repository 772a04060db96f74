//! A table of any size, read a column at a time. Missing and infinite numbers are NaN or infinite.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cell::is_missing;
use super::number::is_number;
use super::records::Records;
use super::request::ReadOptions;
use super::sheet_content::Content;
use super::sheet_parquet::ParquetColumns;
use super::sheet_text::{self, Slot};
use super::source::{self, Source};
use super::spool::{Room, Spool};
use crate::{Error, Result};

enum Unread {
    Text(Records),
    Parquet(ParquetColumns),
}

/// A table of which only the top has been read.
pub(crate) struct Heading {
    /// The file's name in messages.
    pub path: PathBuf,
    /// Empty for a column that has none.
    pub names: Vec<String>,
    /// As far as the types or the first rows show.
    pub contents: Vec<Content>,
    /// The comments above the table, without their `#`.
    pub comments: Vec<String>,
    unread: Unread,
}

impl Heading {
    /// Opens `path`, or standard input for `-`. The `wanted` names help to find the header.
    pub fn open(path: &Path, options: &ReadOptions, wanted: &[&str]) -> Result<Self> {
        let name = source::display_name(path);
        let parquet = match source::open(path, options.encoding.as_deref())? {
            Source::ParquetFile(file) => ParquetColumns::open(name, &file, None)?,
            Source::ParquetBytes(bytes) => ParquetColumns::open(name, &bytes, Some(bytes.clone()))?,
            text @ Source::Text(..) => {
                let options = ReadOptions { comments: true, ..options.clone() };
                return Ok(Self::of_text(Records::of(name, text, &options, wanted, &[])?));
            }
        };
        let (names, contents) = parquet.columns().unzip();
        Ok(Self {
            path: name.to_owned(),
            names,
            contents,
            comments: Vec::new(),
            unread: Unread::Parquet(parquet),
        })
    }

    fn of_text(mut records: Records) -> Self {
        let (path, names) = (records.path.clone(), records.names().to_vec());
        let (comments, rows) =
            records.text().map_or((Vec::new(), &[][..]), |text| (text.comments.clone(), &text.layout.rows));
        let content = |column: usize| {
            let cells = || rows.iter().filter_map(|row| row.get(column)).filter(|cell| !is_missing(cell));
            let is_text = cells().next().is_some() && !cells().any(|cell| is_number(cell));
            if is_text { Content::Labels } else { Content::Numbers }
        };
        let contents = (0..names.len()).map(content).collect();
        Self { path, names, contents, comments, unread: Unread::Text(records) }
    }

    /// Reads each column as `contents` says. If the file `may_grow`, a last line with no end is left out.
    pub fn load(self, contents: &[Content], may_grow: bool, room: &Arc<Room>) -> Result<Sheet> {
        let (path, mut was_cut) = (self.path, false);
        let (rows, columns) = match self.unread {
            Unread::Parquet(parquet) => (parquet.rows(), Columns::Parquet(parquet)),
            Unread::Text(mut records) => {
                if let Some(text) = records.text() {
                    text.may_grow = may_grow;
                }
                let (spool, slots) = sheet_text::load(&mut records, contents, room)?;
                was_cut = records.text().is_some_and(|text| text.was_cut);
                (spool.rows(), Columns::Text(spool, slots))
            }
        };
        Ok(Sheet { path, rows, was_cut, columns })
    }

    /// A mistake in the file as a whole.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::input(message).at(&self.path, None, None)
    }
}

enum Columns {
    Text(Spool, Vec<Slot>),
    Parquet(ParquetColumns),
}

/// A table whose columns any thread can read.
pub(crate) struct Sheet {
    /// The file's name in messages.
    pub path: PathBuf,
    pub rows: usize,
    /// Whether an unfinished last line was left out.
    pub was_cut: bool,
    columns: Columns,
}

impl Sheet {
    /// Appends `rows` of a column that was loaded to `out`.
    pub fn read(&self, column: usize, rows: Range<usize>, out: &mut Vec<f64>) -> Result<()> {
        match &self.columns {
            Columns::Text(spool, slots) => spool.read(slots[column].0, rows, out),
            Columns::Parquet(parquet) => parquet.read(column, rows, out),
        }
    }

    /// The text behind a `value` that was read from `column`, or `NA` if it is missing.
    pub fn label(&self, column: usize, value: f64) -> String {
        let text = match &self.columns {
            Columns::Text(_, slots) => slots[column].1.as_ref().and_then(|labels| labels.text(value)),
            Columns::Parquet(parquet) => parquet.label(column, value),
        };
        let text = text.unwrap_or_else(|| value.to_string());
        if text.is_empty() || value.is_nan() { "NA".to_owned() } else { text }
    }

    /// A mistake in the file as a whole.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::input(message).at(&self.path, None, None)
    }
}
