//! Parquet columns that come in long runs, such as `.iteration` and a group's label, encoded without listing their
//! values. Finding the runs value by value took most of the file's writing time.
//!
//! In the DELTA_BINARY_PACKED encoding, a block of equal differences is that difference and a zero bit width for each
//! miniblock. In the RLE_DICTIONARY encoding, a run is its length and its value's place in the dictionary.

use std::collections::BTreeSet;
use std::io::Write;

use bytes::Bytes;
use parquet::basic::{Encoding, PageType};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ColumnChunkMetaDataBuilder};
use parquet::file::statistics::Statistics;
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
        data_page(
            header.and_then(|header| Ok([header, blocks?].concat())),
            self.count,
            Encoding::DELTA_BINARY_PACKED,
        )
    }
}

fn data_page(bytes: postcard::Result<Vec<u8>>, values: u32, encoding: Encoding) -> Result<CompressedPage> {
    let bytes = bytes.map_err(|cause| ParquetError::External(cause.into()))?;
    let size = bytes.len();
    let page = Page::DataPage {
        buf: bytes.into(),
        num_values: values,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    Ok(CompressedPage::new(page, size))
}

/// Writes the group's next column, a required 32-bit integer, with a page for each counter.
pub(super) fn write_counters<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    column: ColumnDescPtr,
    counters: impl Iterator<Item = Counter>,
) -> Result<()> {
    let metadata = ColumnChunkMetaData::builder(column)
        .set_encodings(vec![Encoding::DELTA_BINARY_PACKED, Encoding::RLE]);
    write_pages(group, metadata, counters.map(|counter| counter.page()))
}

/// Writes the group's next column, a required string, with a page for each run of one label.
pub(super) fn write_labels<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    column: ColumnDescPtr,
    runs: &[(&str, u32)],
) -> Result<()> {
    let labels = Vec::from_iter(BTreeSet::from_iter(runs.iter().map(|run| run.0)));
    let entry = |label: &&str| [&(label.len() as u32).to_le_bytes(), label.as_bytes()].concat();
    let entries: Vec<u8> = labels.iter().flat_map(entry).collect();
    let (size, num_values) = (entries.len(), labels.len() as u32);
    let dictionary =
        Page::DictionaryPage { buf: entries.into(), num_values, encoding: Encoding::PLAIN, is_sorted: false };
    let page = |&(label, count): &(&str, u32)| {
        let place = labels.partition_point(|&other| other < label) as u32;
        // The width of a place in bits, the length with a low bit of 0 for a run, and the place.
        let bytes = postcard::to_stdvec(&(u32::BITS as u8, count << 1, place.to_le_bytes()));
        data_page(bytes, count, Encoding::RLE_DICTIONARY)
    };
    // Statistics let a reader skip to one group.
    let [least, greatest] = [labels.first(), labels.last()].map(|label| label.map(|&label| label.into()));
    let metadata = ColumnChunkMetaData::builder(column)
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
        .set_statistics(Statistics::byte_array(least, greatest, None, Some(0), false))
        .set_dictionary_page_offset(Some(0));
    let pages = [Ok(CompressedPage::new(dictionary, size))].into_iter().chain(runs.iter().map(page));
    write_pages(group, metadata, pages)
}

fn write_pages<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    metadata: ColumnChunkMetaDataBuilder,
    pages: impl Iterator<Item = Result<CompressedPage>>,
) -> Result<()> {
    let (mut chunk, mut rows, mut first_data) = (TrackedWrite::new(Vec::new()), 0, None);
    let mut writer = SerializedPageWriter::new(&mut chunk);
    for page in pages {
        let written = writer.write_page(page?)?;
        if written.page_type == PageType::DATA_PAGE {
            first_data.get_or_insert(written.offset);
            rows += u64::from(written.num_values);
        }
    }
    let chunk = Bytes::from(chunk.into_inner()?);
    let metadata = metadata
        .set_data_page_offset(first_data.unwrap_or(0) as i64)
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
