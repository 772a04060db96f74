//! Parquet columns of counters, such as `.iteration`, encoded without listing their values.
//!
//! In the DELTA_BINARY_PACKED encoding, a block of equal differences is that difference and a zero
//! bit width for each miniblock. Finding this out value by value took a third of the file's writing time.

use std::io::Write;

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

const BLOCK_VALUES: u32 = 128;
const MINIBLOCKS: u32 = 4;

/// The numbers `first`, `first + step` and so on, `count` of them.
pub(super) struct Counter {
    pub first: i32,
    pub step: i32,
    pub count: u32,
}

impl Counter {
    fn page(&self) -> Result<CompressedPage> {
        // Postcard's integers are the encoding's own: base-128 varints, zigzagged if signed.
        let header = postcard::to_stdvec(&(BLOCK_VALUES, MINIBLOCKS, self.count, self.first));
        let block = postcard::to_stdvec(&(self.step, [0_u8; MINIBLOCKS as usize]));
        let blocks = block.map(|block| block.repeat((self.count - 1).div_ceil(BLOCK_VALUES) as usize));
        let bytes = header.and_then(|header| Ok([header, blocks?].concat()));
        let bytes = bytes.map_err(|cause| ParquetError::External(cause.into()))?;
        let size = bytes.len();
        let page = Page::DataPage {
            buf: bytes.into(),
            num_values: self.count,
            encoding: Encoding::DELTA_BINARY_PACKED,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        Ok(CompressedPage::new(page, size))
    }
}

/// Writes the group's next column, a required 32-bit integer, with a page for each counter.
pub(super) fn write_counters<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    column: ColumnDescPtr,
    counters: impl Iterator<Item = Counter>,
) -> Result<()> {
    let (mut chunk, mut rows) = (TrackedWrite::new(Vec::new()), 0);
    let mut pages = SerializedPageWriter::new(&mut chunk);
    for counter in counters {
        pages.write_page(counter.page()?)?;
        rows += u64::from(counter.count);
    }
    let chunk = Bytes::from(chunk.into_inner()?);
    let metadata = ColumnChunkMetaData::builder(column)
        .set_encodings(vec![Encoding::DELTA_BINARY_PACKED, Encoding::RLE])
        .set_num_values(rows as i64)
        .set_total_compressed_size(chunk.len() as i64)
        .set_total_uncompressed_size(chunk.len() as i64)
        .build()?;
    let written = ColumnCloseResult {
        bytes_written: chunk.len() as u64,
        rows_written: rows,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    group.append_column(&chunk, written)
}
