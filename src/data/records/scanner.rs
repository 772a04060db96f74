//! Splits a stream of text into records, and keeps count of its lines.
//!
//! A line with no quote in it is cut in place. Any other goes to `csv_core`.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use csv_core::{ReadRecordResult, ReaderBuilder};

use super::cell::{Record, shown};
use super::container::read_failure;
use crate::data::tuning::tuned;
use crate::{Error, Result};

/// The least number of bytes fetched at once: few enough to be parsed while still in the cache.
const CHUNK: usize = 16 * tuned(1 << 12);
/// Spare bytes after the text, so that a whole word can be loaded from anywhere in it.
const PADDING: usize = 8;
/// The most bytes in one record, so that a stray quote cannot pull a whole file into memory.
const LONGEST_RECORD: usize = 1 << 24;

/// The delimiter of a file with one column: a byte that UTF-8 never uses.
pub(super) const NO_DELIMITER: u8 = 0xff;

/// A reader of records. A blank line is a record too.
pub(crate) struct Scanner<'a> {
    path: PathBuf,
    input: Box<dyn Read + 'a>,
    exhausted: bool,
    /// Whether the text's last line had no end.
    unended: bool,
    buffer: Vec<u8>,
    /// The whole lines in `buffer` that are still to be read.
    unread: Range<usize>,
    /// Where the text in `buffer` ends, perhaps within a line.
    filled: usize,
    lines_read: u64,
    delimiter: u8,
    parser: csv_core::Reader,
    /// The current record: where it starts in `buffer`, its line and its cells.
    start: usize,
    line: u64,
    spans: Vec<Range<usize>>,
    /// Whether `spans` point into `unquoted` instead of `buffer`.
    quoted: bool,
    unquoted: Vec<u8>,
    ends: Vec<usize>,
}

impl<'a> Scanner<'a> {
    pub fn new(path: &Path, input: Box<dyn Read + 'a>, delimiter: u8) -> Self {
        Self {
            path: path.to_owned(),
            input,
            exhausted: false,
            unended: false,
            buffer: Vec::new(),
            unread: 0..0,
            filled: 0,
            lines_read: 0,
            delimiter,
            parser: ReaderBuilder::new().delimiter(delimiter).build(),
            start: 0,
            line: 0,
            spans: Vec::new(),
            quoted: false,
            unquoted: vec![0; 256],
            ends: vec![0; 16],
        }
    }

    pub fn set_delimiter(&mut self, delimiter: u8) {
        self.delimiter = delimiter;
        self.parser = ReaderBuilder::new().delimiter(delimiter).build();
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn lines_read(&self) -> u64 {
        self.lines_read
    }

    /// The whole lines that have been fetched and not yet read.
    #[inline]
    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    /// Passes over the first `bytes` of [`Self::unread`], which hold `lines` lines.
    pub fn consume(&mut self, bytes: usize, lines: u64) {
        self.unread.start += bytes;
        self.lines_read += lines;
    }

    /// Passes over up to `count` lines, whatever quotes they hold.
    pub fn skip_lines(&mut self, count: u64) -> Result<()> {
        for _ in 0..count {
            if self.unread.is_empty() && !self.fetch()? {
                break;
            }
            let length = lines(self.unread()).next().map_or(0, <[u8]>::len);
            self.consume(length, 1);
        }
        Ok(())
    }

    /// Passes over the comments and blank lines that come next.
    pub fn skip_remarks(&mut self, is_remark: fn(&[u8]) -> bool) -> Result<()> {
        while (!self.unread.is_empty() || self.fetch()?) && lines(self.unread()).next().is_some_and(is_remark)
        {
            self.skip_lines(1)?;
        }
        Ok(())
    }

    /// Whether the current record is the last, and had no line end.
    pub fn is_unended(&self) -> bool {
        self.unended && self.unread.is_empty()
    }

    /// Adds at least one line to [`Self::unread`], unless the text has ended.
    pub fn fetch(&mut self) -> Result<bool> {
        let known = self.unread.len();
        self.buffer.truncate(self.filled);
        self.buffer.drain(..self.unread.start);
        let mut whole = known;
        while whole == known && !self.exhausted {
            if self.buffer.len() - known > LONGEST_RECORD {
                return Err(Error::input("this line is longer than 16 MB")
                    .at(&self.path, Some(self.lines_read + 1), None)
                    .with_help("write the table with one row on each line"));
            }
            let wanted = CHUNK.max(self.buffer.len());
            self.buffer.reserve(wanted + PADDING);
            let got = (&mut self.input).take(wanted as u64).read_to_end(&mut self.buffer);
            self.exhausted = got.map_err(|cause| read_failure(&self.path, &cause))? < wanted;
            if self.exhausted && self.buffer.last().is_some_and(|&byte| byte != b'\n') {
                self.unended = self.buffer.last() != Some(&b'\r');
                self.buffer.push(b'\n');
            }
            // A final CR may be half of a CRLF.
            let settled = self.buffer.strip_suffix(b"\r").unwrap_or(&self.buffer);
            whole = memchr::memrchr2(b'\n', b'\r', settled).map_or(0, |end| end + 1).max(known);
        }
        self.filled = self.buffer.len();
        self.buffer.extend([0; PADDING]);
        self.unread = 0..whole;
        Ok(whole > known)
    }

    /// Moves to the next record, if there is one.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        if self.unread.is_empty() && !self.fetch()? {
            return Ok(false);
        }
        self.line = self.lines_read + 1;
        self.spans.clear();
        let plain_end = self.split_plain();
        self.quoted = plain_end.is_none();
        let last = match plain_end {
            Some(last) => last,
            None => self.split_quoted()?,
        };
        if self.delimiter == b' ' {
            self.spans.retain(|span| !span.is_empty());
        }
        self.start = self.unread.start;
        self.unread.start = last + 1 + usize::from(self.buffer[last..last + 2] == *b"\r\n");
        self.lines_read += 1;
        Ok(true)
    }

    /// The record that [`Self::advance`] moved to.
    #[inline]
    pub fn record(&self) -> Record<'_> {
        let bytes = if self.quoted { &self.unquoted } else { &self.buffer };
        Record { bytes, spans: &self.spans, line: self.line }
    }

    /// That record as the file has it, with its line end.
    #[inline]
    pub fn raw(&self) -> &[u8] {
        &self.buffer[self.start..self.unread.start]
    }

    /// Cuts the next line at its delimiters and returns where it ends, or gives up at a quote.
    #[inline]
    fn split_plain(&mut self) -> Option<usize> {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        // Sets the top bit of every byte under `limit`, and perhaps of a byte that follows one.
        let under = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
        let (text, delimiter) = (self.buffer.as_slice(), self.delimiter);
        let mut cell = self.unread.start;
        let mut offset = cell;
        loop {
            let word = u64::from_le_bytes(*text[offset..].first_chunk()?);
            let mut candidates = under(word, b'"' + 1) | under(word ^ (ONES * u64::from(delimiter)), 1);
            while candidates != 0 {
                let at = offset + candidates.trailing_zeros() as usize / 8;
                candidates &= candidates - 1;
                let byte = text[at];
                if byte == delimiter || (byte == b'\t' && delimiter == b' ') {
                    self.spans.push(cell..at);
                    cell = at + 1;
                } else if byte == b'\n' || byte == b'\r' {
                    self.spans.push(cell..at);
                    return Some(at);
                } else if byte == b'"' {
                    return None;
                }
            }
            offset += 8;
        }
    }

    /// Parses a record that has quotes, and returns where it ends.
    fn split_quoted(&mut self) -> Result<usize> {
        let (length, cells) = loop {
            self.parser.reset();
            let text = &self.buffer[self.unread.clone()];
            match self.parser.read_record(text, &mut self.unquoted, &mut self.ends) {
                (ReadRecordResult::Record, length, _, cells) => break (length, cells),
                (ReadRecordResult::OutputFull, ..) => self.unquoted.resize(2 * self.unquoted.len(), 0),
                (ReadRecordResult::OutputEndsFull, ..) => self.ends.resize(2 * self.ends.len(), 0),
                _ if self.unread.len() <= LONGEST_RECORD && self.fetch()? => {}
                _ => return Err(self.unclosed_quote()),
            }
        };
        self.spans.clear();
        let mut start = 0;
        self.spans.extend(self.ends[..cells].iter().map(|&end| std::mem::replace(&mut start, end)..end));
        if memchr::memchr2(b'\n', b'\r', &self.unquoted[..start]).is_some() {
            let raw = &self.unread()[..length];
            if !self.spans.iter().all(|span| is_closed(&self.unquoted[span.clone()], raw)) {
                return Err(self.unclosed_quote());
            }
            self.lines_read += lines(raw).count() as u64 - 1;
        }
        Ok(self.unread.start + length - 1)
    }

    fn unclosed_quote(&self) -> Error {
        let line = String::from_utf8_lossy(lines(self.unread()).next().unwrap_or_default());
        Error::input(format!("a quote opens in {} and is not closed", shown(line.trim_end())))
            .at(&self.path, Some(self.line), None)
            .with_help("close the quote or remove it; inside quotes, write a quote twice")
    }
}

/// Whether a cell that spans lines ends at its closing quote. If text follows, that quote was meant
/// to open a later cell, and the rows between the two have been swallowed.
fn is_closed(cell: &[u8], raw: &[u8]) -> bool {
    if memchr::memchr2(b'\n', b'\r', cell).is_none() {
        return true;
    }
    let pieces: Vec<&[u8]> = cell.trim_ascii_end().split(|&byte| byte == b'"').collect();
    let opened = [b"\"", pieces.join(b"\"\"".as_slice()).as_slice()].concat();
    memchr::memmem::find_iter(raw, &opened)
        .any(|at| raw[at + opened.len()..].trim_ascii_start().starts_with(b"\""))
}

/// The lines of `text`, each with its LF, CRLF or CR.
pub(crate) fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', b'\r', text)?;
        text.split_off(..end + 1 + usize::from(text[end..].starts_with(b"\r\n")))
    })
}
