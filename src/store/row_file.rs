//! Long tables of results, written a batch of rows at a time as CSV or Parquet.

use std::io::{self, Write};
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::Staging;
use super::folder::{COMPARISON, DRAWS, FITS, FITTED_COUNTS, MEMBERSHIP, RUN, SUMMARY};
use crate::{Error, Result};

/// A Parquet row group is held in memory until it has about this many cells.
const GROUP_CELLS: usize = 1 << 19;

/// The form of a file of rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RowFormat {
    Csv,
    Parquet,
}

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
            Self::Csv => write_csv(out, &schema, batches),
            Self::Parquet => write_parquet(out, schema, batches),
        }
    }
}

fn write_csv(
    out: &mut dyn Write,
    schema: &SchemaRef,
    batches: impl Iterator<Item = io::Result<RecordBatch>>,
) -> io::Result<()> {
    let (mut out, mut cell) = (csv::Writer::from_writer(out), String::new());
    out.write_record(schema.fields().iter().map(|field| field.name()))?;
    let options = FormatOptions::new().with_null("NA");
    for batch in batches {
        let batch = batch?;
        let columns = batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options));
        let columns = columns.collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
        for row in 0..batch.num_rows() {
            for column in &columns {
                cell.clear();
                column.value(row).write(&mut cell).map_err(io::Error::other)?;
                out.write_field(&cell)?;
            }
            out.write_record(None::<&[u8]>)?;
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

/// A file of rows that the user asked for. It appears whole or not at all.
pub(crate) struct RowFile<'a> {
    path: &'a Path,
    format: RowFormat,
}

impl<'a> RowFile<'a> {
    /// Takes the format from the extension, and refuses a path that leads to one of the `inputs`.
    pub fn new(path: &'a Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let refuse = |fault: &str, help: &str| {
            Err(Error::input(format!("{} {fault}", path.display())).with_help(help))
        };
        if let Ok(target) = path.canonicalize()
            && inputs
                .into_iter()
                .any(|input| input.as_ref().canonicalize().is_ok_and(|input| input == target))
        {
            return refuse("is an input, and would be overwritten", "choose another file with --out");
        }
        let results = [RUN, DRAWS, SUMMARY, FITS, MEMBERSHIP, FITTED_COUNTS, COMPARISON];
        if path.with_file_name(RUN).is_file() && results.iter().any(|name| path.ends_with(name)) {
            return refuse("belongs to a run's results", "choose another name with --out");
        }
        if path.is_dir() {
            return refuse("is a folder", "give --out the name of a file");
        }
        let format = match path.extension().map(|end| end.to_ascii_lowercase()) {
            Some(end) if end == "csv" => RowFormat::Csv,
            Some(end) if end == "parquet" => RowFormat::Parquet,
            _ => return refuse("names no format", "end the name after --out with .csv or .parquet"),
        };
        Ok(Self { path, format })
    }

    /// Writes every batch. If making one fails, that is the error.
    pub fn write(&self, batches: impl Batches) -> Result<()> {
        let folder = self.path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        super::staging::create_folder(folder)?;
        let (mut staging, mut fault) = (Staging::new(folder.to_owned()), None);
        let batches = batches.map_while(|batch| batch.map_err(|error| fault = Some(error)).ok()).map(Ok);
        let written = staging.add(self.path.to_owned(), |out| self.format.write(out, batches));
        fault.map_or(written, Err)?;
        staging.commit(|| Ok(()))
    }
}
