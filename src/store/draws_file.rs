//! `draws.parquet`: its layout, and writing it from the journal.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::data_type::DoubleType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::Type;

use super::journal::Journal;
use super::key::FitId;
use super::run_columns::{Counter, write_counters, write_labels};

/// The columns that number each draw, from 1.
pub(crate) const INDEX_COLUMNS: [&str; 3] = [".chain", ".iteration", ".draw"];

/// The most draws in one fit, over all its chains, so that `.draw` is a 32-bit integer as in R.
pub(crate) const MOST_DRAWS: u64 = 2_000_000_000;

pub(super) const GROUP_ROWS: u64 = 1 << 20;
/// A page of this many floats stays in cache on its way to the file.
pub(super) const PAGE_ROWS: usize = 1 << 15;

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
    /// Which of its columns holds one of the file's variables.
    pub(super) fn column(&self, variable: usize) -> Option<usize> {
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

    /// One of its labels for each page, with the page's rows.
    fn labels(&self, index: usize) -> impl Iterator<Item = (&str, u32)> {
        self.pages().map(move |page| (self.fit.labels[index].as_str(), (page.end - page.start) as u32))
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
        let mut file = SerializedFileWriter::new(out, schema(by, variables, fits)?, properties())?;
        let columns = file.schema_descr().columns().to_vec();
        let (label_columns, index_columns) = columns[..by.len() + INDEX_COLUMNS.len()].split_at(by.len());
        for stretches in row_groups(fits) {
            let mut group = file.next_row_group()?;
            for (index, column) in label_columns.iter().enumerate() {
                let runs: Vec<_> = stretches.iter().flat_map(|stretch| stretch.labels(index)).collect();
                write_labels(&mut group, column.clone(), &runs)?;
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
fn properties() -> Arc<WriterProperties> {
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_write_batch_size(PAGE_ROWS)
        .set_data_page_row_count_limit(PAGE_ROWS);
    Arc::new(properties.build())
}

fn write_column<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    write: impl FnOnce(&mut SerializedColumnWriter) -> ParquetResult<()>,
) -> ParquetResult<()> {
    group.next_column()?.map_or(Ok(()), |mut column| write(&mut column).and_then(|()| column.close()))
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
        let Some(stored) = fit.column(variable) else {
            write((draws.end - draws.start) as usize, &[])?;
            continue;
        };
        for chunk in journal.draws(fit.id, *chain, stored, draws.clone()) {
            let chunk = chunk.map_err(|cause| ParquetError::External(cause.into()))?;
            write(chunk.len(), &chunk)?;
        }
    }
    Ok(())
}
