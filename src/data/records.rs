//! Any table as a stream: the names of its columns, then each row's cells as text.

use std::path::{Path, PathBuf};

use super::cell::Record;
use super::number::Notation;
use super::parquet::ParquetRecords;
use super::request::ReadOptions;
use super::source::{self, Source};
use super::text::TextRecords;
use crate::{Error, Result};

/// An open table. Every record has a cell for each name.
pub(crate) struct Records {
    pub(super) path: PathBuf,
    format: Format,
    decimal: Option<u8>,
}

enum Format {
    Text(Box<TextRecords>),
    Parquet(Box<ParquetRecords>),
}

impl Records {
    /// Opens `path`, or standard input for `-`.
    ///
    /// The `wanted` names tell a header from the lines above it, and are the only columns that are
    /// decoded from Parquet. With none, every column is.
    pub(crate) fn open(path: &Path, options: &ReadOptions, wanted: &[&str]) -> Result<Self> {
        Self::open_columns(path, options, wanted, wanted)
    }

    /// As [`Self::open`], with a separate list of the columns to decode from Parquet.
    pub(super) fn open_columns(
        path: &Path,
        options: &ReadOptions,
        wanted: &[&str],
        decoded: &[&str],
    ) -> Result<Self> {
        let source = source::open(path, options.encoding.as_deref())?;
        Self::of(source::display_name(path), source, options, wanted, decoded)
    }

    /// As [`Self::open_columns`], for a file that is open already.
    pub(super) fn of(
        name: &Path,
        source: Source,
        options: &ReadOptions,
        wanted: &[&str],
        decoded: &[&str],
    ) -> Result<Self> {
        if let Some(mark) = options.decimal.filter(|mark| !matches!(mark, '.' | ',')) {
            return Err(Error::input(format!("{mark:?} is not a decimal mark"))
                .for_key("data.decimal")
                .with_help("set data.decimal to \".\" or \",\""));
        }
        let format = match source {
            Source::Text(input, encoding) => {
                Format::Text(TextRecords::open(name, input, encoding, options, wanted)?.into())
            }
            Source::ParquetFile(file) => Format::Parquet(ParquetRecords::open(name, file, decoded)?.into()),
            Source::ParquetBytes(bytes) => {
                Format::Parquet(ParquetRecords::open(name, bytes, decoded)?.into())
            }
        };
        Ok(Self { path: name.to_owned(), format, decimal: options.decimal.map(|mark| mark as u8) })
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
    pub(super) fn text(&mut self) -> Option<&mut TextRecords> {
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

    /// Allows later copies of the current row to be counted in place of being given, and ends the use
    /// of that row. Returns whether this adds an entry to [`Self::repeats`].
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
    pub(super) fn notations(&self, columns: &[usize]) -> Vec<Notation> {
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
