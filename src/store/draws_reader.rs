//! Reads a stretch of one column from a run's own `draws.parquet`, skipping the pages before it.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use parquet::column::reader::ColumnReader;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::draws_file::open;
use crate::{Error, Result};

/// An open `draws.parquet`.
pub(crate) struct DrawsReader {
    file: SerializedFileReader<File>,
    path: PathBuf,
}

impl DrawsReader {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { file: open(path)?, path: path.to_owned() })
    }

    /// Appends some rows of the column `name` to an empty list.
    pub fn read(&self, name: &str, rows: Range<u64>, draws: &mut Vec<f64>) -> Result<()> {
        let failed = |cause| Error::system("read", &self.path, cause);
        let changed = || Error::system("read", &self.path, "another program has changed it");
        let columns = self.file.metadata().file_metadata().schema_descr().columns();
        let column = columns.iter().rposition(|column| column.name() == name).ok_or_else(changed)?;
        let mut start = 0;
        for (index, group) in self.file.metadata().row_groups().iter().enumerate() {
            let end = start + group.num_rows() as u64;
            let wanted = rows.start.max(start)..rows.end.min(end);
            if !wanted.is_empty() {
                let reader = self.file.get_row_group(index).and_then(|group| group.get_column_reader(column));
                let ColumnReader::DoubleColumnReader(mut reader) = reader.map_err(failed)? else {
                    return Err(changed());
                };
                reader.skip_records((wanted.start - start) as usize).map_err(failed)?;
                reader
                    .read_records((wanted.end - wanted.start) as usize, Some(&mut Vec::new()), None, draws)
                    .map_err(failed)?;
            }
            start = end;
        }
        if draws.len() as u64 == rows.end - rows.start { Ok(()) } else { Err(changed()) }
    }
}
