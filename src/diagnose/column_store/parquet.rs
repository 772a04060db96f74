//! Parquet columns, read in place. Arrow's reader would walk the whole schema for each one.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::basic::{ConvertedType, Type};
use parquet::column::page::PageReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

use super::content::{Content, LabelCodes};
use crate::Result;
use crate::data::records::{column_name, unreadable};

/// The values that are decoded at once: few enough to stay in the cache.
const DECODED_ROWS: usize = 1 << 12;

pub(super) struct ParquetColumns {
    path: PathBuf,
    /// The whole file, if it came from a pipe.
    bytes: Option<Bytes>,
    metadata: ParquetMetaData,
    /// The first row of each row group, and then the number of rows.
    starts: Vec<usize>,
    labels: Mutex<LabelCodes>,
}

impl ParquetColumns {
    pub fn open(path: &Path, input: &impl ChunkReader, bytes: Option<Bytes>) -> Result<Self> {
        let metadata =
            ParquetMetaDataReader::new().parse_and_finish(input).map_err(|cause| unreadable(path, cause))?;
        let mut starts = vec![0_usize];
        for group in metadata.row_groups() {
            let placed = group.columns().iter().all(|chunk| {
                chunk
                    .dictionary_page_offset()
                    .unwrap_or(0)
                    .min(chunk.data_page_offset())
                    .min(chunk.compressed_size())
                    >= 0
            });
            let rows = u32::try_from(group.num_rows()).ok().filter(|_| placed);
            let rows = rows.ok_or_else(|| unreadable(path, "a row group has an impossible size"))?;
            starts.push(starts[starts.len() - 1] + rows as usize);
        }
        Ok(Self { path: path.to_owned(), bytes, metadata, starts, labels: Mutex::default() })
    }

    pub fn rows(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// Each column's name, and what it holds.
    pub fn columns(&self) -> impl Iterator<Item = (String, Content)> {
        self.metadata.file_metadata().schema_descr().columns().iter().map(|column| {
            let content = match (column.physical_type(), column.converted_type()) {
                _ if column.max_rep_level() > 0 => Content::Other,
                (Type::INT96 | Type::FIXED_LEN_BYTE_ARRAY, _) => Content::Other,
                (Type::BYTE_ARRAY, ConvertedType::DECIMAL) => Content::Other,
                (Type::BYTE_ARRAY, _) => Content::Labels,
                _ => Content::Numbers,
            };
            (column_name(&column.path().string()), content)
        })
    }

    /// The text behind a value, if the column is text.
    pub fn label(&self, column: usize, value: f64) -> Option<String> {
        let is_text =
            self.metadata.file_metadata().schema_descr().column(column).physical_type() == Type::BYTE_ARRAY;
        self.labels.lock().unwrap_or_else(PoisonError::into_inner).text(value).filter(|_| is_text)
    }

    /// Appends `rows` of one column to `out`.
    pub fn read(&self, column: usize, rows: Range<usize>, out: &mut Vec<f64>) -> Result<()> {
        let first = self.starts.partition_point(|&start| start <= rows.start) - 1;
        let groups = self.metadata.row_groups().iter().zip(self.starts.windows(2)).skip(first);
        for (group, ends) in groups.take_while(|(_, ends)| ends[0] < rows.end) {
            let within = rows.start.saturating_sub(ends[0])..rows.end.min(ends[1]) - ends[0];
            self.read_group(group, column, within, out).map_err(|cause| unreadable(&self.path, cause))?;
        }
        Ok(())
    }

    fn read_group(
        &self,
        group: &RowGroupMetaData,
        column: usize,
        rows: Range<usize>,
        out: &mut Vec<f64>,
    ) -> ParquetResult<()> {
        let (chunk, total) = (group.column(column), group.num_rows() as usize);
        let pages: Box<dyn PageReader> = match &self.bytes {
            Some(bytes) => Box::new(SerializedPageReader::new(Arc::new(bytes.clone()), chunk, total, None)?),
            // Copies of one handle would share their position between threads.
            None => {
                Box::new(SerializedPageReader::new(Arc::new(File::open(&self.path)?), chunk, total, None)?)
            }
        };
        let field = chunk.column_descr_ptr();
        let (kind, mut cells) = (field.converted_type(), Cells { rows, present: field.max_def_level(), out });
        let unit = if kind == ConvertedType::DECIMAL { libm::exp10(field.type_scale().into()) } else { 1.0 };
        match (get_column_reader(field, pages), kind) {
            (ColumnReader::DoubleColumnReader(reader), _) => cells.decode(reader, |&x| x),
            (ColumnReader::FloatColumnReader(reader), _) => cells.decode(reader, |&x| x.into()),
            (ColumnReader::BoolColumnReader(reader), _) => cells.decode(reader, |&x| x.into()),
            (ColumnReader::Int32ColumnReader(reader), ConvertedType::UINT_32) => {
                cells.decode(reader, |x| x.cast_unsigned().into())
            }
            (ColumnReader::Int64ColumnReader(reader), ConvertedType::UINT_64) => {
                cells.decode(reader, |x| x.cast_unsigned() as f64)
            }
            (ColumnReader::Int32ColumnReader(reader), _) => cells.decode(reader, |&x| f64::from(x) / unit),
            (ColumnReader::Int64ColumnReader(reader), _) => cells.decode(reader, |&x| x as f64 / unit),
            (ColumnReader::ByteArrayColumnReader(reader), _) => {
                let mut labels = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
                cells.decode(reader, |text| labels.code(text.data()))
            }
            _ => Err(ParquetError::General("a column holds neither numbers nor text".to_owned())),
        }
    }
}

/// Some rows of a column chunk, and where they go.
struct Cells<'a> {
    rows: Range<usize>,
    /// The definition level of a cell that is not null.
    present: i16,
    out: &'a mut Vec<f64>,
}

impl Cells<'_> {
    fn decode<T: DataType>(
        &mut self,
        mut reader: ColumnReaderImpl<T>,
        mut number: impl FnMut(&T::T) -> f64,
    ) -> ParquetResult<()> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        reader.skip_records(self.rows.start)?;
        for start in self.rows.clone().step_by(DECODED_ROWS) {
            let wanted = DECODED_ROWS.min(self.rows.end - start);
            levels.clear();
            values.clear();
            if reader.read_records(wanted, Some(&mut levels), None, &mut values)?.0 != wanted {
                return Err(ParquetError::EOF("a column ends early".to_owned()));
            }
            let mut numbers = values.iter().map(&mut number);
            if values.len() == wanted {
                self.out.extend(numbers);
            } else {
                let cells =
                    levels.iter().map(|&level| (level == self.present).then(|| numbers.next()).flatten());
                self.out.extend(cells.map(|cell| cell.unwrap_or(f64::NAN)));
            }
        }
        Ok(())
    }
}
