//! Reads a run's `draws.parquet`: a stretch of one column for a plot, or all of it to extend the run.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DoubleType;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::draws_file::{FitDraws, PAGE_ROWS};
use super::journal::Journal;
use super::key::Item;
use crate::{Error, Result};

/// An open `draws.parquet`.
pub(crate) struct DrawsReader {
    file: SerializedFileReader<File>,
    path: PathBuf,
}

/// Moves forward through one column of floats.
struct Cursor<'a> {
    source: &'a DrawsReader,
    column: usize,
    /// The row group that it is in, and the file's row at which that starts.
    group: usize,
    group_start: u64,
    /// The group's reader once it is needed, and the file's row that it reads next.
    reader: Option<(ColumnReaderImpl<DoubleType>, u64)>,
}

impl DrawsReader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::system("read", path, cause))?;
        let file = SerializedFileReader::new(file).map_err(|cause| Error::system("read", path, cause))?;
        Ok(Self { file, path: path.to_owned() })
    }

    /// Appends some rows of the column `name` to `draws`.
    pub fn read(&self, name: &str, rows: Range<u64>, draws: &mut Vec<f64>) -> Result<()> {
        self.cursor(name)?.read(rows, draws)
    }

    fn cursor(&self, name: &str) -> Result<Cursor<'_>> {
        let columns = self.file.metadata().file_metadata().schema_descr().columns();
        let column =
            columns.iter().rposition(|column| column.name() == name).ok_or_else(|| self.changed())?;
        Ok(Cursor { source: self, column, group: 0, group_start: 0, reader: None })
    }

    fn changed(&self) -> Error {
        Error::system("read", &self.path, "another program has changed it")
    }
}

impl Cursor<'_> {
    /// Appends `rows`, which come after any that it has read, to `draws`. The pages between are not decoded.
    fn read(&mut self, mut rows: Range<u64>, draws: &mut Vec<f64>) -> Result<()> {
        let source = self.source;
        let failed = |cause| Error::system("read", &source.path, cause);
        while !rows.is_empty() {
            let group =
                source.file.metadata().row_groups().get(self.group).ok_or_else(|| source.changed())?;
            let group_end = self.group_start + group.num_rows() as u64;
            if rows.start >= group_end {
                (self.group, self.group_start, self.reader) = (self.group + 1, group_end, None);
                continue;
            }
            let (mut reader, next) = match self.reader.take() {
                Some(open) => open,
                None => {
                    let group = source.file.get_row_group(self.group);
                    match group.and_then(|group| group.get_column_reader(self.column)).map_err(failed)? {
                        ColumnReader::DoubleColumnReader(reader) => (reader, self.group_start),
                        _ => return Err(source.changed()),
                    }
                }
            };
            let end = rows.end.min(group_end);
            let length = (end - rows.start) as usize;
            reader.skip_records((rows.start - next) as usize).map_err(failed)?;
            let (_, values, _) =
                reader.read_records(length, Some(&mut Vec::new()), None, draws).map_err(failed)?;
            if values != length {
                return Err(source.changed());
            }
            (self.reader, rows.start) = (Some((reader, end)), end);
        }
        Ok(())
    }
}

/// Whether the file is readable and has as many rows as `fits` have draws.
pub(crate) fn holds_draws(path: &Path, fits: &[FitDraws]) -> bool {
    let rows: u64 = fits.iter().map(|fit| fit.chains as u64 * fit.draws).sum();
    DrawsReader::open(path)
        .is_ok_and(|reader| reader.file.metadata().file_metadata().num_rows() as u64 == rows)
}

/// Reads the `variables` of a file that was written for `fits` back into the journal.
pub(crate) fn import_draws(
    path: &Path,
    journal: &Journal,
    variables: &[&str],
    fits: &[FitDraws],
) -> Result<()> {
    let file = DrawsReader::open(path)?;
    for (variable, name) in variables.iter().enumerate() {
        let (mut cursor, mut first_row) = (file.cursor(name)?, 0);
        for (fit, chain) in fits.iter().flat_map(|fit| (0..fit.chains).map(move |chain| (fit, chain))) {
            if let Some(column) = fit.column(variable) {
                for start in (0..fit.draws).step_by(PAGE_ROWS) {
                    let end = fit.draws.min(start + PAGE_ROWS as u64);
                    let mut draws = Vec::with_capacity((end - start) as usize);
                    cursor.read(first_row + start..first_row + end, &mut draws)?;
                    journal.put(
                        fit.id,
                        [(Item::Draws { chain, column, start }, Journal::encode_draws(draws))],
                    )?;
                }
            }
            first_row += fit.draws;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use parquet::record::RowAccessor;

    use super::*;
    use crate::store::FitId;
    use crate::store::draws_file::{GROUP_ROWS, write_draws};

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
        let mut rows = DrawsReader::open(&path).unwrap().file.into_iter().map(Result::unwrap);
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
