//! The rows of a delimited text file, each checked against the header's width.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::Hints;
use super::cell::{Record, shown};
use super::layout::{self, Layout, is_remark};
use super::repeats::Repeats;
use super::scanner::{NO_DELIMITER, Scanner, lines};
use crate::data::ReadOptions;
use crate::wording::counted;
use crate::{Error, Result};

/// The layout is found from this many lines, not counting the comments on top.
const SAMPLE_LINES: usize = 200;
/// A wide file's sample stops at about this many bytes, since it is split once for each delimiter.
const SAMPLE_BYTES: usize = 1 << 16;
/// Even then it has this many lines, to reach past any titles.
const LEAST_SAMPLE_LINES: usize = 20;

/// A text file, positioned at its data.
pub(crate) struct TextRecords {
    scanner: Scanner<'static>,
    pub(super) layout: Layout,
    encoding: &'static Encoding,
    lines_skipped: u64,
    blank_rows: u64,
    /// In a file with one column: blank lines still to be given as empty cells, before the scanner's record.
    gap: Option<Range<u64>>,
    repeats: Repeats,
    /// The comments above the table, without their `#`.
    pub comments: Vec<String>,
    has_inner_comments: bool,
    /// Whether a last line with no end is taken as still being written, and so is left out.
    pub may_grow: bool,
    /// Whether such a line was left out.
    pub was_cut: bool,
}

impl TextRecords {
    pub fn open(
        path: &Path,
        input: Box<dyn Read>,
        encoding: &'static Encoding,
        options: &ReadOptions,
        hints: Hints,
    ) -> Result<Self> {
        let mut scanner = Scanner::new(path, input, NO_DELIMITER);
        scanner.skip_lines(options.skip.unwrap_or(0) as u64)?;
        scanner.fetch()?;
        let mut options = options.clone();
        // Excel's way of naming the delimiter.
        if let [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] = *scanner.unread() {
            options.delimiter.get_or_insert(char::from(delimiter));
            scanner.skip_lines(1)?;
        }
        let length = sample_length(&mut scanner)?;
        let sample = &scanner.unread()[..length];
        if lines(sample)
            .take(2)
            .any(|line| line.starts_with(b"\0") || line.iter().filter(|&&byte| byte == 0).count() > 1)
        {
            return Err(Error::input("this is neither text nor Parquet").at(path, None, None).with_help(
                "save the table as CSV; for UTF-16 with no byte-order mark, use --set data.encoding=utf-16le",
            ));
        }
        let comments = lines(sample).take_while(|line| is_remark(line));
        let comments =
            comments.map(|line| String::from_utf8_lossy(line).trim().trim_start_matches('#').to_owned());
        let comments: Vec<String> = comments.collect();
        let blanked = hints.inner_comments.then(|| blank_comments(sample, comments.len()));
        let layout = layout::detect(blanked.as_deref().unwrap_or(sample), &options, hints)
            .map_err(|error| error.at(path, None, None))?;
        let lines_skipped = scanner.lines_read() + layout.lines_before_table;
        scanner.skip_lines(layout.lines_before_data)?;
        scanner.set_delimiter(layout.delimiter);
        if layout.rows.is_empty() && !layout.has_header {
            // The sample stops at an unclosed quote, which is then the fault to report.
            while scanner.advance()? {}
            return Err(Error::input("there is no table in the file")
                .at(path, None, None)
                .with_help("it is empty, or holds only comments and lines that data.skip passes over"));
        }
        Ok(Self {
            scanner,
            layout,
            encoding,
            lines_skipped,
            blank_rows: 0,
            gap: None,
            repeats: Repeats::default(),
            comments,
            has_inner_comments: hints.inner_comments,
            may_grow: false,
            was_cut: false,
        })
    }

    /// The rows that the layout was found from, as tidy cells.
    pub fn first_rows(&self) -> &[Vec<String>] {
        &self.layout.rows
    }

    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        if let Some(gap) = &mut self.gap {
            gap.start += 1;
            if gap.is_empty() {
                self.gap = None;
            }
            return Ok(true);
        }
        let width = self.layout.names.len();
        if self.has_inner_comments {
            self.scanner.skip_remarks(is_remark)?;
        }
        let first_line = self.scanner.lines_read() + 1;
        while self.scanner.advance()? {
            if self.may_grow && self.scanner.is_unended() {
                self.was_cut = true;
                break;
            }
            let record = self.scanner.record();
            // pandas writes a lone missing value as "", which is a cell wherever it comes.
            if record.cells().all(is_blank) && !(width == 1 && self.scanner.raw().starts_with(b"\"")) {
                if self.has_inner_comments {
                    self.scanner.skip_remarks(is_remark)?;
                }
                continue;
            }
            if record.spans.len() != width
                && (record.spans.len() < width || !record.cells().skip(width).all(is_blank))
            {
                return Err(self.ragged());
            }
            if record.line > first_line {
                if width == 1 {
                    self.gap = Some(first_line..record.line);
                } else {
                    self.blank_rows += record.line - first_line;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    #[inline]
    pub fn record(&self) -> Record<'_> {
        const EMPTY_CELL: &[Range<usize>] = std::slice::from_ref(&(0..0));
        match &self.gap {
            Some(gap) => Record { bytes: b"", spans: EMPTY_CELL, line: gap.start },
            None => self.scanner.record(),
        }
    }

    /// See [`Records::tally_repeats`](super::Records::tally_repeats).
    #[inline]
    pub fn tally_repeats(&mut self) -> bool {
        if self.gap.is_some() || !self.repeats.suits(self.scanner.raw()) {
            return false;
        }
        let is_new = self.repeats.remember(self.scanner.raw());
        let (bytes, lines) = self.repeats.count(self.scanner.unread());
        self.scanner.consume(bytes, lines);
        is_new
    }

    pub fn repeats(&self) -> Vec<u64> {
        self.repeats.counts().collect()
    }

    /// Plain words for each way in which the file differs from UTF-8 CSV with a header.
    pub fn notes(&self) -> Vec<String> {
        let delimiter = match self.layout.delimiter {
            b',' | NO_DELIMITER => None,
            b';' => Some("semicolons".to_owned()),
            b'\t' => Some("tabs".to_owned()),
            b' ' => Some("spaces".to_owned()),
            other => Some(format!("`{}` between cells", char::from(other))),
        };
        let skipped = |count, noun| (count > 0).then(|| counted(count, noun) + " skipped");
        let notes = [
            (self.encoding != UTF_8).then(|| self.encoding.name().to_owned()),
            delimiter,
            (!self.layout.has_header).then(|| "no header".to_owned()),
            skipped(self.lines_skipped, "line"),
            skipped(self.blank_rows, "blank row"),
        ];
        notes.into_iter().flatten().collect()
    }

    #[cold]
    fn ragged(&self) -> Error {
        let record = self.scanner.record();
        let (cells, width) = (record.spans.len() as u64, self.layout.names.len() as u64);
        let text = String::from_utf8_lossy(self.scanner.raw());
        let help = if cells > width {
            "quote any cell that holds the delimiter, name every column in the header, or set data.delimiter"
        } else {
            "give the row a cell for each column, NA if it is missing; delete notes inside or below the table"
        };
        let (has, expected) = (counted(cells, "cell"), counted(width, "column"));
        Error::input(format!("the row {} has {has}, but the table has {expected}", shown(text.trim_end())))
            .at(self.scanner.path(), Some(record.line), Some(cells.min(width) + 1))
            .with_help(help)
    }
}

#[inline]
fn is_blank(cell: &[u8]) -> bool {
    cell.iter().all(u8::is_ascii_whitespace)
}

/// The sample with a blank line for each comment after its first `kept` lines.
fn blank_comments(sample: &[u8], kept: usize) -> Vec<u8> {
    let blanked = lines(sample).enumerate().map(|(index, line)| match index >= kept && is_remark(line) {
        true => b" \n",
        false => line,
    });
    blanked.collect::<Vec<_>>().concat()
}

/// How many unread bytes the layout is found from, once enough have been fetched.
fn sample_length(scanner: &mut Scanner) -> Result<usize> {
    loop {
        let text = scanner.unread();
        let remarks: usize = lines(text).take_while(|line| is_remark(line)).map(<[u8]>::len).sum();
        let mut length = 0;
        for (index, line) in lines(&text[remarks..]).enumerate() {
            length += line.len();
            if index == SAMPLE_LINES || (length > SAMPLE_BYTES && index > LEAST_SAMPLE_LINES) {
                return Ok(remarks + length);
            }
        }
        if !scanner.fetch()? {
            return Ok(remarks + length);
        }
    }
}
