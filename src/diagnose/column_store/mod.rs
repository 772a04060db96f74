//! A table of any size, read a column at a time. Missing and infinite numbers are NaN or infinite.
//!
//! Parquet is read in place. Text is parsed once into a `spool`, which spills to disk.

mod content;
mod parquet;
mod spool;
mod text;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use self::content::Content;
use self::parquet::ParquetColumns;
pub(super) use self::spool::SpillBudget;
use self::spool::Spool;
use self::text::SpooledColumn;
use crate::data::records::{Container, Hints, Records, display_name, is_missing};
use crate::data::{ReadOptions, is_number};
use crate::{Error, Result};

enum Unread {
    Text(Records),
    Parquet(ParquetColumns),
}

/// A table of which only the top has been read.
pub(super) struct TableHead {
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

impl TableHead {
    /// Opens `path`, or standard input for `-`. The `wanted` names help to find the header.
    pub fn open(path: &Path, options: &ReadOptions, wanted: &[&str]) -> Result<Self> {
        let name = display_name(path);
        let parquet = match Container::open(path, options.encoding.as_deref())? {
            Container::ParquetFile(file) => ParquetColumns::open(name, &file, None)?,
            Container::ParquetBytes(bytes) => ParquetColumns::open(name, &bytes, Some(bytes.clone()))?,
            text @ Container::Text(..) => {
                let hints = Hints { names: wanted, inner_comments: true, ..Hints::default() };
                return Ok(Self::of_text(Records::of(name, text, options, hints)?));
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
        let (path, names) = (records.path().to_owned(), records.names().to_vec());
        let (comments, rows) =
            records.text().map_or((Vec::new(), &[][..]), |text| (text.comments.clone(), text.first_rows()));
        let content = |column: usize| {
            let cells = || rows.iter().filter_map(|row| row.get(column)).filter(|cell| !is_missing(cell));
            let is_text = cells().next().is_some() && !cells().any(|cell| is_number(cell));
            if is_text { Content::Labels } else { Content::Numbers }
        };
        let contents = (0..names.len()).map(content).collect();
        Self { path, names, contents, comments, unread: Unread::Text(records) }
    }

    /// Reads each column as `contents` says. If the file `may_grow`, a last line with no end is left out.
    pub fn load(
        self,
        contents: &[Content],
        may_grow: bool,
        budget: &Arc<SpillBudget>,
    ) -> Result<ColumnStore> {
        let (path, mut was_cut) = (self.path, false);
        let (rows, storage) = match self.unread {
            Unread::Parquet(parquet) => (parquet.rows(), Storage::Parquet(parquet)),
            Unread::Text(mut records) => {
                if let Some(text) = records.text() {
                    text.may_grow = may_grow;
                }
                let (spool, spooled) = text::load(&mut records, contents, budget)?;
                was_cut = records.text().is_some_and(|text| text.was_cut);
                (spool.rows(), Storage::Text(spool, spooled))
            }
        };
        Ok(ColumnStore { path, rows, was_cut, storage })
    }

    /// A mistake in the file as a whole.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::input(message).at(&self.path, None, None)
    }
}

enum Storage {
    Text(Spool, Vec<SpooledColumn>),
    Parquet(ParquetColumns),
}

/// A table whose columns any thread can read.
pub(super) struct ColumnStore {
    /// The file's name in messages.
    pub path: PathBuf,
    pub rows: usize,
    /// Whether an unfinished last line was left out.
    pub was_cut: bool,
    storage: Storage,
}

impl ColumnStore {
    /// Appends `rows` of a column that was loaded to `out`.
    pub fn read(&self, column: usize, rows: Range<usize>, out: &mut Vec<f64>) -> Result<()> {
        match &self.storage {
            Storage::Text(spool, spooled) => spool.read(spooled[column].index, rows, out),
            Storage::Parquet(parquet) => parquet.read(column, rows, out),
        }
    }

    /// The text behind a `value` that was read from `column`, or `NA` if it is missing.
    pub fn label(&self, column: usize, value: f64) -> String {
        let text = match &self.storage {
            Storage::Text(_, spooled) => {
                spooled[column].labels.as_ref().and_then(|labels| labels.text(value))
            }
            Storage::Parquet(parquet) => parquet.label(column, value),
        };
        let text = text.unwrap_or_else(|| value.to_string());
        if text.is_empty() || value.is_nan() { "NA".to_owned() } else { text }
    }

    /// A mistake in the file as a whole.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::input(message).at(&self.path, None, None)
    }
}
