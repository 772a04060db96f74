//! The rows of a Parquet file, as text. Floats are written with the digits that read back exactly.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::ArrowError;
use arrow_schema::SchemaRef;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::ChunkReader;

use super::cell::{Record, same_name};
use crate::{Error, Result};

/// A Parquet file, read a batch at a time.
pub(crate) struct ParquetRecords {
    path: PathBuf,
    pub names: Vec<String>,
    batches: ParquetRecordBatchReader,
    /// The columns that are decoded. The cells of the others are empty.
    decoded: Vec<usize>,
    batch: Option<RecordBatch>,
    /// The cells of the current batch, row after row.
    text: String,
    spans: Vec<Range<usize>>,
    /// Where the current row ends in `spans`.
    row_end: usize,
    row_number: u64,
}

impl ParquetRecords {
    /// Decodes the `wanted` columns, or all of them if none is named.
    pub fn open(path: &Path, input: impl ChunkReader + 'static, wanted: &[&str]) -> Result<Self> {
        let builder =
            ParquetRecordBatchReaderBuilder::try_new(input).map_err(|cause| unreadable(path, cause))?;
        let names: Vec<String> =
            builder.schema().fields().iter().map(|field| column_name(field.name())).collect();
        let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|wanted| same_name(name, wanted));
        let decoded: Vec<usize> = (0..names.len()).filter(|&index| is_wanted(&names[index])).collect();
        let mask = ProjectionMask::roots(builder.parquet_schema(), decoded.iter().copied());
        let batches = builder.with_projection(mask).build().map_err(|cause| unreadable(path, cause))?;
        let (path, text, spans) = (path.to_owned(), String::new(), Vec::new());
        Ok(Self { path, names, batches, decoded, batch: None, text, spans, row_end: 0, row_number: 0 })
    }

    pub fn advance(&mut self) -> Result<bool> {
        while self.row_end == self.spans.len() {
            let Some(batch) = self.batches.next() else { return Ok(false) };
            batch.and_then(|batch| self.format(batch)).map_err(|cause| unreadable(&self.path, cause))?;
        }
        self.row_end += self.names.len();
        self.row_number += 1;
        Ok(true)
    }

    pub fn record(&self) -> Record<'_> {
        let spans = &self.spans[self.row_end - self.names.len()..self.row_end];
        Record { bytes: self.text.as_bytes(), spans, line: self.row_number }
    }

    /// The names and types of the decoded columns.
    pub fn schema(&self) -> SchemaRef {
        self.batches.schema()
    }

    /// The batch that the current row ends, if it ends one.
    pub fn finished_batch(&self) -> Option<&RecordBatch> {
        self.batch.as_ref().filter(|_| self.row_end == self.spans.len())
    }

    fn format(&mut self, batch: RecordBatch) -> Result<(), ArrowError> {
        let width = self.names.len();
        self.text.clear();
        self.spans.resize(batch.num_rows() * width, 0..0);
        self.row_end = 0;
        for (array, &column) in batch.columns().iter().zip(&self.decoded) {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            for row in 0..batch.num_rows() {
                let start = self.text.len();
                formatter.value(row).write(&mut self.text)?;
                self.spans[row * width + column] = start..self.text.len();
            }
        }
        self.batch = Some(batch);
        Ok(())
    }
}

/// Empty for the column in which pandas stores its row names.
pub(crate) fn column_name(name: &str) -> String {
    if name.starts_with("__index_level_") { String::new() } else { name.to_owned() }
}

pub(crate) fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::input(format!("cannot read this Parquet file ({cause})"))
        .at(path, None, None)
        .with_help("check that it was copied whole, or save the table as CSV")
}
