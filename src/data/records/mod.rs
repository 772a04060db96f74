//! Any table as a stream: the names of its columns, then each row's cells as text.
//!
//! `container` unpacks and decodes a file, or recognises `parquet`. For `text`, `layout` finds the
//! delimiter and the header, `scanner` splits the lines, and `repeats` counts lines that come again.

mod cell;
mod container;
mod layout;
mod parquet;
mod repeats;
mod scanner;
mod text;

use std::path::{Path, PathBuf};

pub(crate) use self::cell::{Record, is_missing, same_name, shown, tidy};
pub(crate) use self::container::{Container, display_name};
use self::parquet::ParquetRecords;
pub(crate) use self::parquet::{column_name, unreadable};
#[cfg(feature = "fuzz")]
pub(super) use self::scanner::{Scanner, lines};
use self::text::TextRecords;
use super::number::Notation;
use super::request::ReadOptions;
use crate::{Error, Result};

/// What the caller knows about a table before it is opened.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hints<'a> {
    /// Names that the header is likely to have, which tell it from the lines above it.
    pub names: &'a [&'a str],
    /// The only columns to decode from Parquet. With none, every column is decoded.
    pub decoded: &'a [&'a str],
    /// Whether lines that start with `#` are comments inside the table too, and not only above it.
    pub inner_comments: bool,
    /// For a matrix, whose header is optional and may hold numbers: whether a cell can be an entry.
    pub matrix_entry: Option<fn(&str) -> bool>,
}

/// An open table. Every record has a cell for each name.
pub(crate) struct Records {
    path: PathBuf,
    format: Format,
    decimal: Option<u8>,
}

enum Format {
    Text(Box<TextRecords>),
    Parquet(Box<ParquetRecords>),
}

impl Records {
    /// Opens `path`, or standard input for `-`.
    pub(crate) fn open(path: &Path, options: &ReadOptions, hints: Hints) -> Result<Self> {
        Self::of(display_name(path), Container::open(path, options.encoding.as_deref())?, options, hints)
    }

    /// As [`Self::open`], for a file that is open already.
    pub(crate) fn of(name: &Path, container: Container, options: &ReadOptions, hints: Hints) -> Result<Self> {
        if let Some(mark) = options.decimal.filter(|mark| !matches!(mark, '.' | ',')) {
            return Err(Error::input(format!("{mark:?} is not a decimal mark"))
                .for_key("data.decimal")
                .with_help("set data.decimal to \".\" or \",\""));
        }
        let format = match container {
            Container::Text(input, encoding) => {
                Format::Text(TextRecords::open(name, input, encoding, options, hints)?.into())
            }
            Container::ParquetFile(file) => {
                Format::Parquet(ParquetRecords::open(name, file, hints.decoded)?.into())
            }
            Container::ParquetBytes(bytes) => {
                Format::Parquet(ParquetRecords::open(name, bytes, hints.decoded)?.into())
            }
        };
        Ok(Self { path: name.to_owned(), format, decimal: options.decimal.map(|mark| mark as u8) })
    }

    /// The file's name in messages.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The name of each column, empty for one that has none.
    pub(crate) fn names(&self) -> &[String] {
        match &self.format {
            Format::Text(text) => &text.layout.names,
            Format::Parquet(parquet) => &parquet.names,
        }
    }

    /// The typed columns behind the cells, if the file is Parquet.
    pub(super) fn parquet(&self) -> Option<&ParquetRecords> {
        if let Format::Parquet(parquet) = &self.format { Some(parquet) } else { None }
    }

    /// The reader behind the cells, if the file is text.
    pub(crate) fn text(&mut self) -> Option<&mut TextRecords> {
        if let Format::Text(text) = &mut self.format { Some(text) } else { None }
    }

    /// Whether the names come from the file.
    pub(crate) fn has_header(&self) -> bool {
        !matches!(&self.format, Format::Text(text) if !text.layout.has_header)
    }

    /// Moves to the next row, if there is one.
    #[inline]
    pub(crate) fn advance(&mut self) -> Result<bool> {
        match &mut self.format {
            Format::Text(text) => text.advance(),
            Format::Parquet(parquet) => parquet.advance(),
        }
    }

    /// The row that [`Self::advance`] moved to.
    #[inline]
    pub(crate) fn record(&self) -> Record<'_> {
        match &self.format {
            Format::Text(text) => text.record(),
            Format::Parquet(parquet) => parquet.record(),
        }
    }

    /// Lets later copies of the current row be counted and skipped. [`Self::record`] is not valid again
    /// until the next [`Self::advance`]. Returns whether this adds an entry to [`Self::repeats`].
    #[inline]
    pub(super) fn tally_repeats(&mut self) -> bool {
        match &mut self.format {
            Format::Text(text) => text.tally_repeats(),
            Format::Parquet(_) => false,
        }
    }

    /// How many copies of each tallied row were passed over.
    pub(super) fn repeats(&self) -> Vec<u64> {
        match &self.format {
            Format::Text(text) => text.repeats(),
            Format::Parquet(_) => Vec::new(),
        }
    }

    /// How the numbers in each of `columns` are written, as far as the options and the first rows show.
    pub(crate) fn notations(&self, columns: &[usize]) -> Vec<Notation> {
        match (&self.format, self.decimal) {
            (Format::Text(_), Some(mark)) => vec![Notation::with_mark(mark); columns.len()],
            (Format::Text(text), None) => Notation::infer(&text.layout.rows, columns, text.layout.delimiter),
            (Format::Parquet(_), _) => Notation::infer(&[], columns, b','),
        }
    }

    /// Plain words for whatever was worked out about the file's form.
    pub(crate) fn notes(&self) -> Vec<String> {
        match &self.format {
            Format::Text(text) => text.notes(),
            Format::Parquet(_) => Vec::new(),
        }
    }

    /// A mistake in the file as a whole.
    pub(crate) fn error(&self, message: impl Into<String>) -> Error {
        Error::input(message).at(&self.path, None, None)
    }

    /// A mistake in the cell at `index` of the record on `line`.
    pub(crate) fn error_at(&self, line: u64, index: usize, message: &str) -> Error {
        match self.format {
            Format::Text(_) => Error::input(message).at(&self.path, Some(line), Some(index as u64 + 1)),
            Format::Parquet(_) => self.error(format!("row {line}: {message}")),
        }
    }
}
