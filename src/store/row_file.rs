//! Long tables of results, written a batch of rows at a time as text or Parquet.

use std::io::{self, Write};
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::SchemaRef;
use flate2::write::GzEncoder;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::table::csv_cause;
use super::user_files::{Existing, UserFiles};
use crate::wording::listed;
use crate::{Error, Result};

/// A Parquet row group stays in memory until it has about this many cells.
const GROUP_CELLS: usize = 1 << 19;

/// The form of a file of rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RowFormat {
    /// Cells with this delimiter between them.
    Text(u8),
    Gzipped(u8),
    Parquet,
}

const ENDINGS: [(&str, RowFormat); 5] = [
    (".csv", RowFormat::Text(b',')),
    (".tsv", RowFormat::Text(b'\t')),
    (".csv.gz", RowFormat::Gzipped(b',')),
    (".tsv.gz", RowFormat::Gzipped(b'\t')),
    (".parquet", RowFormat::Parquet),
];

/// A source of batches that share a schema. It gives at least one, which may be empty.
pub(crate) trait Batches: Iterator<Item = Result<RecordBatch>> {}

impl<I: Iterator<Item = Result<RecordBatch>>> Batches for I {}

impl RowFormat {
    /// Writes every batch.
    pub fn write(self, out: &mut (dyn Write + Send), batches: impl Batches) -> io::Result<()> {
        let mut batches = batches.map(|batch| batch.map_err(io::Error::other));
        let Some(first) = batches.next().transpose()? else { return Ok(()) };
        let (schema, batches) = (first.schema(), [Ok(first)].into_iter().chain(batches));
        match self {
            Self::Text(delimiter) => write_text(out, delimiter, &schema, batches),
            Self::Gzipped(delimiter) => {
                let mut out = GzEncoder::new(out, flate2::Compression::fast());
                write_text(&mut out, delimiter, &schema, batches)?;
                out.try_finish()
            }
            Self::Parquet => write_parquet(out, schema, batches),
        }
    }
}

fn write_text(
    out: &mut dyn Write,
    delimiter: u8,
    schema: &SchemaRef,
    batches: impl Iterator<Item = io::Result<RecordBatch>>,
) -> io::Result<()> {
    let (mut out, mut cell) =
        (csv::WriterBuilder::new().delimiter(delimiter).from_writer(out), String::new());
    out.write_record(schema.fields().iter().map(|field| field.name())).map_err(csv_cause)?;
    let options = FormatOptions::new().with_null("NA");
    for batch in batches {
        let batch = batch?;
        let columns = batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options));
        let columns = columns.collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
        for row in 0..batch.num_rows() {
            for column in &columns {
                cell.clear();
                column.value(row).write(&mut cell).map_err(io::Error::other)?;
                out.write_field(&cell).map_err(csv_cause)?;
            }
            out.write_record(None::<&[u8]>).map_err(csv_cause)?;
        }
    }
    out.flush()
}

fn write_parquet(
    out: &mut (dyn Write + Send),
    schema: SchemaRef,
    batches: impl Iterator<Item = io::Result<RecordBatch>>,
) -> io::Result<()> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(GROUP_CELLS.div_ceil(schema.fields().len())));
    for field in schema.fields().iter().filter(|field| field.data_type().is_floating()) {
        properties = properties.set_column_dictionary_enabled(field.name().as_str().into(), false);
    }
    let mut file = ArrowWriter::try_new(out, schema, Some(properties.build()))?;
    for batch in batches {
        file.write(&batch?)?;
    }
    file.close()?;
    Ok(())
}

/// Where a table of rows is to go.
pub enum Destination<'a> {
    /// A file, which appears whole or not at all. Its name ends in `.csv`, `.tsv`, `.csv.gz`, `.tsv.gz` or `.parquet`.
    File(&'a Path, Existing),
    /// A stream, as CSV. A reader that closes it early is no failure.
    Stream(&'a mut (dyn Write + Send)),
}

/// A [`Destination`] with its format and the files that it must spare.
pub(crate) enum RowFile<'a> {
    File(&'a Path, RowFormat, UserFiles),
    Stream(&'a mut (dyn Write + Send)),
}

impl<'a> RowFile<'a> {
    /// For a command that reads `inputs`.
    pub fn new(destination: Destination<'a>, inputs: &[&Path]) -> Result<Self> {
        let (path, existing) = match destination {
            Destination::File(path, existing) => (path, existing),
            Destination::Stream(out) => return Ok(Self::Stream(out)),
        };
        let name = path.to_string_lossy().to_ascii_lowercase();
        let (_, format) =
            ENDINGS.into_iter().find(|(ending, _)| name.ends_with(ending)).ok_or_else(|| {
                let endings = listed(ENDINGS.map(|(ending, _)| ending), ENDINGS.len());
                Error::input(format!("{} names no format", path.display()))
                    .with_help(format!("the endings are {endings}; --out - writes CSV to standard output"))
            })?;
        Ok(Self::File(path, format, UserFiles::new(existing, inputs)))
    }

    /// Refuses an input or a run's result at once, and not only when the rows turn out to differ from it.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::File(path, _, files) => files.check(path),
            Self::Stream(_) => Ok(()),
        }
    }

    /// Writes every batch. If making one fails, that is the error.
    pub fn write(self, batches: impl Batches) -> Result<()> {
        match self {
            Self::File(path, format, mut files) => {
                files.add(path, |out| format.write(out, batches))?;
                files.commit()
            }
            Self::Stream(out) => match RowFormat::Text(b',').write(out, batches) {
                Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause
                    .downcast()
                    .unwrap_or_else(|cause| Error::system("write", Path::new("the rows"), cause))),
                _ => Ok(()),
            },
        }
    }
}
