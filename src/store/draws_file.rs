//! `draws.parquet`: written from the journal, and read back into it when a run is extended.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::{ColumnPath, Type};

use super::index_column::{Counter, write_counters};
use super::{FitId, Item, Journal};
use crate::{Error, Result};

/// The columns that number each draw, from 1.
pub(crate) const INDEX_COLUMNS: [&str; 3] = [".chain", ".iteration", ".draw"];

/// The most draws in one fit, over all its chains, so that `.draw` is a 32-bit integer as in R.
pub(crate) const MOST_DRAWS: u64 = 2_000_000_000;

const GROUP_ROWS: u64 = 1 << 20;
/// A page of this many floats stays in cache on its way to the file.
const PAGE_ROWS: usize = 1 << 15;

/// One fit's rows in the file.
pub(crate) struct FitDraws<'a> {
    pub id: FitId,
    /// Its value in each `by` column.
    pub labels: &'a [String],
    pub chains: usize,
    /// Draws per chain.
    pub draws: u64,
    /// The file's variables that it lacks, which are null in its rows.
    pub absent: Range<usize>,
}

impl FitDraws<'_> {
    /// Which of its own columns holds one of the file's variables.
    fn column(&self, variable: usize) -> Option<usize> {
        if variable < self.absent.end {
            (variable < self.absent.start).then_some(variable)
        } else {
            Some(variable - self.absent.len())
        }
    }
}

/// Consecutive draws of one chain that share a row group.
struct Stretch<'a> {
    fit: &'a FitDraws<'a>,
    chain: usize,
    draws: Range<u64>,
}

/// Cuts the fits' chains, in order, into row groups of [`GROUP_ROWS`].
fn row_groups<'a>(fits: &'a [FitDraws]) -> Vec<Vec<Stretch<'a>>> {
    let (mut groups, mut room) = (Vec::<Vec<_>>::new(), 0);
    for (fit, chain) in fits.iter().flat_map(|fit| (0..fit.chains).map(move |chain| (fit, chain))) {
        let mut start = 0;
        while start < fit.draws {
            if room == 0 {
                groups.push(Vec::new());
                room = GROUP_ROWS;
            }
            let end = fit.draws.min(start + room);
            let last = groups.len() - 1;
            groups[last].push(Stretch { fit, chain, draws: start..end });
            room -= end - start;
            start = end;
        }
    }
    groups
}

impl Stretch<'_> {
    /// The draws' numbers, at most a page at a time.
    fn pages(&self) -> impl Iterator<Item = Range<u64>> {
        self.draws.clone().step_by(PAGE_ROWS).map(|start| start..self.draws.end.min(start + PAGE_ROWS as u64))
    }

    /// The values of one of the [`INDEX_COLUMNS`].
    fn counters(&self, index: usize) -> impl Iterator<Item = Counter> {
        let chain = self.chain as u64;
        let (origin, step) = [(chain, 0), (0, 1), (chain * self.fit.draws, 1)][index];
        self.pages().map(move |page| Counter {
            first: (origin + step * page.start + 1) as i32,
            step: step as i32,
            count: (page.end - page.start) as u32,
        })
    }
}

/// Writes the draws of `fits`, which share the columns named `variables`, after the label columns `by`.
pub(crate) fn write_draws(
    out: &mut (dyn Write + Send),
    journal: &Journal,
    by: &[String],
    variables: &[&str],
    fits: &[FitDraws],
) -> io::Result<()> {
    let write = || {
        let mut file = SerializedFileWriter::new(out, schema(by, variables, fits)?, properties(by))?;
        let index_columns = file.schema_descr().columns()[by.len()..][..INDEX_COLUMNS.len()].to_vec();
        for stretches in row_groups(fits) {
            let mut group = file.next_row_group()?;
            for index in 0..by.len() {
                write_column(&mut group, |column| write_labels(column, index, &stretches))?;
            }
            for (index, column) in index_columns.iter().enumerate() {
                let counters = stretches.iter().flat_map(|stretch| stretch.counters(index));
                write_counters(&mut group, column.clone(), counters)?;
            }
            for index in 0..variables.len() {
                write_column(&mut group, |column| write_variable(column, journal, index, &stretches))?;
            }
            group.close()?;
        }
        file.close().map(drop)
    };
    write().map_err(|error| match error {
        ParquetError::External(cause) => io::Error::other(cause),
        other => io::Error::other(other),
    })
}

fn schema(by: &[String], variables: &[&str], fits: &[FitDraws]) -> ParquetResult<Arc<Type>> {
    let absent = fits.iter().map(|fit| fit.absent.clone()).filter(|absent| !absent.is_empty());
    let nullable = absent.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
    let first_variable = by.len() + INDEX_COLUMNS.len();
    let labels = by.iter().map(|name| (name.as_str(), Physical::BYTE_ARRAY, Some(LogicalType::String)));
    let fields = labels
        .chain(INDEX_COLUMNS.map(|name| (name, Physical::INT32, None)))
        .chain(variables.iter().map(|name| (*name, Physical::DOUBLE, None)))
        .enumerate()
        .map(|(index, (name, physical, logical))| {
            let is_nullable =
                index.checked_sub(first_variable).is_some_and(|variable| nullable.contains(&variable));
            let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            field
                .with_repetition(if is_nullable { Repetition::OPTIONAL } else { Repetition::REQUIRED })
                .build()
                .map(Arc::new)
        });
    Type::group_type_builder("draws").with_fields(fields.collect::<ParquetResult<_>>()?).build().map(Arc::new)
}

/// Draws are noise to a compressor or a dictionary, so only labels and indices are encoded.
fn properties(by: &[String]) -> Arc<WriterProperties> {
    let mut properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_write_batch_size(PAGE_ROWS)
        .set_data_page_row_count_limit(PAGE_ROWS);
    for name in by {
        // Statistics let a reader skip to one group.
        properties = properties
            .set_column_dictionary_enabled(ColumnPath::from(name.as_str()), true)
            .set_column_statistics_enabled(ColumnPath::from(name.as_str()), EnabledStatistics::Chunk);
    }
    Arc::new(properties.build())
}

fn write_column<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    write: impl FnOnce(&mut SerializedColumnWriter) -> ParquetResult<()>,
) -> ParquetResult<()> {
    group.next_column()?.map_or(Ok(()), |mut column| write(&mut column).and_then(|()| column.close()))
}

fn write_labels(
    column: &mut SerializedColumnWriter,
    index: usize,
    stretches: &[Stretch],
) -> ParquetResult<()> {
    for stretch in stretches {
        let label = ByteArray::from(stretch.fit.labels[index].as_str());
        for page in stretch.pages() {
            let labels = vec![label.clone(); (page.end - page.start) as usize];
            column.typed::<ByteArrayType>().write_batch(&labels, None, None)?;
        }
    }
    Ok(())
}

fn write_variable(
    column: &mut SerializedColumnWriter,
    journal: &Journal,
    variable: usize,
    stretches: &[Stretch],
) -> ParquetResult<()> {
    let column = column.typed::<DoubleType>();
    let (is_nullable, mut rows) = (column.get_descriptor().max_def_level() > 0, 0);
    // Writes so many rows, which are null if there are no `draws`.
    let mut write = |mut left: usize, mut draws: &[f64]| -> ParquetResult<()> {
        while left > 0 {
            // The clock decides where chunks end. Pages must not follow it, or equal draws make unequal files.
            let length = left.min(PAGE_ROWS - rows % PAGE_ROWS);
            let batch = draws.split_off(..length).unwrap_or_default();
            let levels = is_nullable.then(|| vec![i16::from(!batch.is_empty()); length]);
            column.write_batch(batch, levels.as_deref(), None)?;
            (rows, left) = (rows + length, left - length);
        }
        Ok(())
    };
    for Stretch { fit, chain, draws } in stretches {
        let Some(own) = fit.column(variable) else {
            write((draws.end - draws.start) as usize, &[])?;
            continue;
        };
        for chunk in journal.draws(fit.id, *chain, own, draws.clone()) {
            let chunk = chunk.map_err(|cause| ParquetError::External(cause.into()))?;
            write(chunk.len(), &chunk)?;
        }
    }
    Ok(())
}

pub(super) fn open(path: &Path) -> Result<SerializedFileReader<File>> {
    let file = File::open(path).map_err(|cause| Error::system("read", path, cause))?;
    SerializedFileReader::new(file).map_err(|cause| Error::system("read", path, cause))
}

/// Whether the file is readable and has as many rows as `fits` have draws.
pub(crate) fn holds_draws(path: &Path, fits: &[FitDraws]) -> bool {
    let rows: u64 = fits.iter().map(|fit| fit.chains as u64 * fit.draws).sum();
    open(path).is_ok_and(|file| file.metadata().file_metadata().num_rows() as u64 == rows)
}

/// Reads the `variables` of a file that [`write_draws`] wrote for `fits` back into the journal.
pub(crate) fn import_draws(
    path: &Path,
    journal: &Journal,
    variables: &[&str],
    fits: &[FitDraws],
) -> Result<()> {
    let failed = |cause| Error::system("read", path, cause);
    let changed = || Error::system("read", path, "another program has changed it");
    let file = open(path)?;
    let schema = file.metadata().file_metadata().schema_descr();
    let groups = row_groups(fits);
    if groups.len() != file.num_row_groups() {
        return Err(changed());
    }
    for (variable, name) in variables.iter().enumerate() {
        let position = schema
            .columns()
            .iter()
            .position(|field| field.name() == *name && field.physical_type() == Physical::DOUBLE);
        let position = position.ok_or_else(changed)?;
        for (group, stretches) in groups.iter().enumerate() {
            let reader = file.get_row_group(group).and_then(|group| group.get_column_reader(position));
            let mut reader = get_typed_column_reader::<DoubleType>(reader.map_err(failed)?);
            for stretch in stretches {
                let Some(column) = stretch.fit.column(variable) else {
                    reader
                        .skip_records((stretch.draws.end - stretch.draws.start) as usize)
                        .map_err(failed)?;
                    continue;
                };
                for page in stretch.pages() {
                    let length = (page.end - page.start) as usize;
                    let mut draws = Vec::with_capacity(length);
                    reader.read_records(length, Some(&mut Vec::new()), None, &mut draws).map_err(failed)?;
                    if draws.len() != length {
                        return Err(changed());
                    }
                    let item = Item::Draws { chain: stretch.chain, column, start: page.start };
                    journal.put(stretch.fit.id, [(item, Journal::encode_draws(draws))])?;
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use parquet::record::RowAccessor;

    use super::*;

    #[test]
    fn chains_that_cross_pages_and_row_groups_are_numbered_and_read_back() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("draws.parquet");
        let [journal, imported] = [(); 2].map(|()| Journal::new(folder.path().to_owned(), usize::MAX));
        let lengths = [1, 2, 129, 0, 130, GROUP_ROWS / 2 + 7];
        let labels = lengths.map(|draws| [draws.to_string()]);
        let fits = lengths.iter().zip(&labels).map(|(&draws, labels)| FitDraws {
            id: FitId(draws),
            labels,
            chains: 2,
            draws,
            absent: 0..0,
        });
        let fits: Vec<_> = fits.collect();
        let chains = || fits.iter().flat_map(|fit| [(fit, 0), (fit, 1)]);
        let values = |fit: &FitDraws, chain| {
            (0..fit.draws).map(|draw| (2 * draw) as f64 + chain as f64).collect::<Vec<_>>()
        };
        for (fit, chain) in chains() {
            let item = Item::Draws { chain, column: 0, start: 0 };
            journal.put(fit.id, [(item, Journal::encode_draws(values(fit, chain)))]).unwrap();
        }
        write_draws(&mut File::create(&path).unwrap(), &journal, &["site".to_owned()], &["x"], &fits)
            .unwrap();

        assert!(holds_draws(&path, &fits) && !holds_draws(&path, &fits[1..]));
        import_draws(&path, &imported, &["x"], &fits).unwrap();
        let mut rows = open(&path).unwrap().into_iter().map(Result::unwrap);
        for (fit, chain) in chains() {
            let chunks = imported.draws(fit.id, chain, 0, 0..fit.draws);
            assert!(chunks.flat_map(|chunk| chunk.unwrap().to_vec()).eq(values(fit, chain)));
            for (draw, row) in (1..=fit.draws as i32).zip(&mut rows) {
                assert_eq!(row.get_string(0).unwrap(), &fit.labels[0]);
                let expected = [chain as i32 + 1, draw, chain as i32 * fit.draws as i32 + draw];
                assert_eq!([1, 2, 3].map(|column| row.get_int(column).unwrap()), expected);
            }
        }
    }
}
