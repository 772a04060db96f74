//! Finds the table in the first lines of a text file: its delimiter, its header and its first row.

use std::cmp::Reverse;
use std::path::Path;

use super::Hints;
use super::cell::{is_missing, same_name, tidy};
use super::scanner::{NO_DELIMITER, Scanner, lines};
use crate::data::{ReadOptions, is_number};
use crate::{Error, Result};

/// Of two that fit a file equally well, the earlier wins: `a;2,5` has a decimal comma.
const DELIMITERS: [u8; 5] = *b"\t;,| ";

/// Where and how a table sits in its file.
pub(super) struct Layout {
    pub delimiter: u8,
    /// A name for each column, empty for row names and other unnamed columns.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The lines of the sample before the first row of data, with the header.
    pub lines_before_data: u64,
    /// The lines of the sample before the header, or before the data if there is none.
    pub lines_before_table: u64,
    /// The first rows of data, as tidy cells.
    pub rows: Vec<Vec<String>>,
}

impl Layout {
    /// Orders the layouts that are plausible for one file: by the `wanted` names that they find, then by
    /// the kind of delimiter, then by how many cells are numbers, and then by whether all are.
    fn rank(&self, wanted: &[&str]) -> (usize, Trust, usize, bool) {
        let found = wanted.iter().filter(|name| self.names.iter().any(|cell| same_name(cell, name)));
        let follows_delimiter = |row: &Vec<String>| row[0].ends_with([',', ';', '|']);
        let trust = match self.delimiter {
            b' ' => Trust::Padding,
            b'\t' if !self.rows.is_empty() && self.rows.iter().all(follows_delimiter) => Trust::Padding,
            b'\t' => Trust::Tab,
            _ => Trust::Punctuation,
        };
        let cells = || self.rows.iter().flatten();
        let numbers = cells().filter(|cell| is_number(cell)).count();
        (found.count(), trust, numbers, numbers == cells().count())
    }
}

/// How surely a character that occurs in every row is the delimiter, least first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Trust {
    /// Spaces occur in names, and both spaces and tabs may follow another delimiter.
    Padding,
    /// Commas, semicolons and bars occur in text, and commas in numbers.
    Punctuation,
    /// Tabs hardly ever occur inside a cell.
    Tab,
}

/// A row of the sample that is not blank.
#[derive(Clone)]
struct SampleRow {
    cells: Vec<String>,
    /// Lines of the sample before it, and up to its end.
    lines: std::ops::Range<u64>,
    numbers: usize,
    starts_quoted: bool,
}

impl SampleRow {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells, without the empty ones at the end.
    fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn has_words(&self) -> bool {
        self.cells.iter().filter(|cell| !is_missing(cell)).count() > self.numbers
    }

    fn matches(&self, wanted: &[&str]) -> usize {
        wanted.iter().filter(|name| self.cells.iter().any(|cell| same_name(cell, name))).count()
    }
}

/// The sample as one delimiter divides it.
struct Candidate {
    delimiter: u8,
    rows: Vec<SampleRow>,
    /// The last comment above `rows`, where NumPy and many catalogues put the names.
    comment: Option<SampleRow>,
    /// The usual extent of a row of data.
    width: usize,
}

/// Whether a line above the table is blank or a comment.
pub(super) fn is_remark(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    line.is_empty() || (line.starts_with(b"#") && !line.starts_with(b"#N/A"))
}

/// Lays out `sample`, the first whole lines of a file.
pub(super) fn detect(sample: &[u8], options: &ReadOptions, hints: Hints) -> Result<Layout> {
    if let Some(is_entry) = hints.matrix_entry {
        return detect_matrix(sample, options, is_entry);
    }
    let wanted = hints.names;
    if let Some(delimiter) = options.delimiter {
        return Ok(Candidate::new(sample, checked(delimiter)?).layout_or_first_row(options, wanted));
    }
    let candidates: Vec<Candidate> = DELIMITERS
        .into_iter()
        .filter(|byte| sample.contains(byte))
        .map(|byte| Candidate::new(sample, byte))
        .collect();
    let layouts = candidates.iter().filter_map(|candidate| candidate.plausible_layout(options, wanted));
    if let Some(layout) = layouts.min_by_key(|layout| Reverse(layout.rank(wanted))) {
        return Ok(layout);
    }
    let layout = Candidate::new(sample, NO_DELIMITER).layout_or_first_row(options, wanted);
    let numbered = |(row, number): (&Vec<String>, u64)| row[0].starts_with(&format!("{number},"));
    if options.decimal.is_none() && layout.rows.len() > 1 && layout.rows.iter().zip(1..).all(numbered) {
        return Err(Error::input("the commas may follow row numbers, or may be decimal commas")
            .with_help("use --set data.delimiter=, for row numbers, or --set data.decimal=, for decimals"));
    }
    Ok(layout)
}

/// Lays out a matrix, by the delimiter that makes the largest share of the cells numbers.
fn detect_matrix(sample: &[u8], options: &ReadOptions, is_entry: fn(&str) -> bool) -> Result<Layout> {
    let delimiters = match options.delimiter {
        Some(delimiter) => vec![checked(delimiter)?],
        None => DELIMITERS.into_iter().filter(|byte| sample.contains(byte)).collect(),
    };
    let share = |candidate: &Candidate| {
        let total = |count: fn(&SampleRow) -> usize| candidate.data().map(count).sum::<usize>() as f64;
        total(|row| row.numbers) / total(SampleRow::filled)
    };
    let candidates = delimiters
        .into_iter()
        .map(|byte| Candidate::of_matrix(sample, byte, is_entry))
        .filter(|candidate| candidate.width > 1);
    let best = candidates.min_by(|a, b| share(b).total_cmp(&share(a)));
    Ok(best.unwrap_or_else(|| Candidate::of_matrix(sample, NO_DELIMITER, is_entry)).matrix_layout())
}

fn checked(delimiter: char) -> Result<u8> {
    if matches!(delimiter, '\t' | ' ') || (delimiter.is_ascii_punctuation() && !"\".+-".contains(delimiter)) {
        return Ok(delimiter as u8);
    }
    Err(Error::input(format!("{delimiter:?} cannot separate cells")).for_key("data.delimiter").with_help(
        "set data.delimiter to a comma, a semicolon, a tab, a space or another ASCII mark such as |",
    ))
}

/// The rows of `text`, which follows `offset` lines of the sample, up to any unclosed quote.
fn split(text: &[u8], delimiter: u8, offset: u64) -> Vec<SampleRow> {
    let mut scanner = Scanner::new(Path::new(""), Box::new(text), delimiter);
    let mut rows = Vec::new();
    while scanner.advance().unwrap_or(false) {
        let record = scanner.record();
        let cells: Vec<String> =
            record.cells().map(|cell| tidy(&String::from_utf8_lossy(cell)).into()).collect();
        rows.push(SampleRow {
            numbers: cells.iter().filter(|cell| is_number(cell)).count(),
            cells,
            lines: offset + record.line - 1..offset + scanner.lines_read(),
            starts_quoted: scanner.raw().starts_with(b"\""),
        });
    }
    rows.retain(|row| row.filled() > 0);
    rows
}

/// The most common size, and the latest of those that tie.
fn usual(sizes: &[usize]) -> usize {
    sizes.iter().copied().max_by_key(|size| sizes.iter().filter(|other| *other == size).count()).unwrap_or(0)
}

impl Candidate {
    fn new(sample: &[u8], delimiter: u8) -> Self {
        let remarks: Vec<&[u8]> = lines(sample).take_while(|line| is_remark(line)).collect();
        let body = &sample[remarks.iter().map(|line| line.len()).sum()..];
        let comment = remarks.iter().enumerate().rev().find_map(|(index, line)| {
            split(line.trim_ascii_start().strip_prefix(b"#")?, delimiter, index as u64).pop()
        });
        let mut candidate =
            Self { delimiter, rows: split(body, delimiter, remarks.len() as u64), comment, width: 0 };
        candidate.width = usual(&candidate.data().map(SampleRow::extent).collect::<Vec<_>>());
        candidate
    }

    /// As [`Self::new`], where `is_entry` says which cells count as numbers.
    fn of_matrix(sample: &[u8], delimiter: u8, is_entry: fn(&str) -> bool) -> Self {
        let mut candidate = Self::new(sample, delimiter);
        for row in &mut candidate.rows {
            row.numbers = row.cells.iter().filter(|cell| is_entry(cell)).count();
        }
        candidate.width = usual(&candidate.data().map(SampleRow::extent).collect::<Vec<_>>());
        candidate
    }

    /// A full row with numbers in it is left as data: only the matrix's shape can show that it is a header.
    fn matrix_layout(mut self) -> Layout {
        let width = self.width;
        let is_data = |row: &SampleRow| match row.extent() == width {
            true => row.numbers > 0,
            false => row.numbers > 0 && !row.has_words(),
        };
        // R leaves the corner out, and then the header holds the names of the rows.
        let lacks_corner = |row: &SampleRow, next: &SampleRow| {
            let mut below = self.data().filter(|other| other.lines.start >= next.lines.start);
            row.extent() + 1 == width && below.all(|other| row.cells.contains(&other.cells[0]))
        };
        let short =
            self.rows.windows(2).position(|pair| is_data(&pair[1]) && lacks_corner(&pair[0], &pair[1]));
        let first = self.rows.iter().position(is_data).unwrap_or(0);
        let header = match short.filter(|&index| index <= first) {
            Some(index) => {
                self.rows[index].cells.insert(0, String::new());
                Some(index)
            }
            None => first.checked_sub(1).filter(|&above| self.rows[above].extent() == width),
        };
        self.rows.drain(..header.unwrap_or(first));
        self.layout(header.and(self.rows.first()))
    }

    /// The rows that hold a number.
    fn data(&self) -> impl Iterator<Item = &SampleRow> {
        self.rows.iter().filter(|row| row.numbers > 0)
    }

    /// The layout, if the header and the rows agree that this delimiter divides them.
    fn plausible_layout(&self, options: &ReadOptions, wanted: &[&str]) -> Option<Layout> {
        let divides_rows = usual(&self.data().map(|row| row.cells.len()).collect::<Vec<_>>()) > 1;
        let Some(header) = self.header(options, wanted) else {
            let is_decimal = options.decimal == Some(char::from(self.delimiter));
            let bare = options.header == Some(false) || self.rows.first()?.numbers > 0;
            return (divides_rows && bare && !is_decimal).then(|| self.layout_or_first_row(options, wanted));
        };
        let plausible = if header.cells.len() > 1 {
            divides_rows || (self.delimiter != b' ' && (self.width == 0 || header.matches(wanted) > 0))
        } else {
            let quoted = self.rows.last().is_some_and(|row| row.starts_quoted);
            divides_rows
                && (self.width == 1 || (self.has_row_names(header) && (quoted || self.delimiter != b',')))
        };
        plausible.then(|| self.layout(Some(header)))
    }

    fn layout_or_first_row(&self, options: &ReadOptions, wanted: &[&str]) -> Layout {
        let first = self.rows.first().filter(|row| options.header.unwrap_or_else(|| self.is_heading(row)));
        self.layout(self.header(options, wanted).or(first))
    }

    /// Whether a row reads as names or a title, as opposed to data or damaged data such as `<5`.
    fn is_heading(&self, row: &SampleRow) -> bool {
        let damaged = |cell: &String| {
            cell.trim_start_matches(['<', '>', '~', '-', '=', '$', '(']).starts_with(char::is_numeric)
        };
        row.numbers == 0 && row.has_words() && !(self.width == 1 && row.cells.iter().all(damaged))
    }

    fn header(&self, options: &ReadOptions, wanted: &[&str]) -> Option<&SampleRow> {
        if options.header == Some(false) {
            return None;
        }
        let first_is_data = self.rows.first().is_none_or(|row| row.numbers > 0);
        let comment = self.comment.as_ref().filter(|row| {
            first_is_data && row.cells.len() >= self.width && row.has_words() && row.matches(wanted) > 0
        });
        if options.skip.is_some() {
            return comment.or(self
                .rows
                .first()
                .filter(|row| self.is_heading(row) || row.has_words() && row.matches(wanted) > 0));
        }
        self.header_by_name(wanted).or(comment).or_else(|| self.header_by_shape())
    }

    /// The row with most of the wanted names. Of several, the first that has numbers under it.
    fn header_by_name(&self, wanted: &[&str]) -> Option<&SampleRow> {
        let above_data = self.rows.iter().take_while(|row| row.has_words() || row.numbers < self.width);
        let named = above_data.enumerate().filter(|(_, row)| row.has_words() && row.matches(wanted) > 0);
        let heads_numbers = |index: usize| self.rows.get(index + 1).is_some_and(|next| next.numbers > 0);
        named
            .min_by_key(|&(index, row)| Reverse((row.matches(wanted), heads_numbers(index))))
            .map(|(_, row)| row)
    }

    /// The last row of words above the data that is as wide as they are.
    fn header_by_shape(&self) -> Option<&SampleRow> {
        if self.width == 0 {
            return self.rows.first();
        }
        let is_data =
            |row: &SampleRow| !self.is_heading(row) && (row.extent() >= self.width || !row.has_words());
        let above_data = &self.rows[..self.rows.iter().position(is_data).unwrap_or(self.rows.len())];
        if self.width == 1 {
            // Here a title and a header have one shape, and so has a first value that is a word.
            // A title is set apart by a blank line, or is a phrase that the header is not.
            let is_phrase = |row: &SampleRow| row.cells[0].split_whitespace().nth(1).is_some();
            let is_title =
                |pair: &[SampleRow]| pair[0].lines.end < pair[1].lines.start || is_phrase(&pair[0]);
            return above_data.get(above_data.windows(2).take_while(|pair| is_title(pair)).count());
        }
        let wide = above_data.iter().filter(|row| {
            (row.cells.len() >= self.width && row.filled() >= (self.width - 1).min(2))
                || self.has_row_names(row)
        });
        // A row of data whose numbers are all missing is also a row of words.
        wide.max_by_key(|row| row.cells.get(self.width - 1).is_none_or(|cell| !is_missing(cell)))
    }

    /// Whether each row starts with a name that the header leaves out, as R's `write.table` has it.
    fn has_row_names(&self, header: &SampleRow) -> bool {
        let rows = || self.rows.iter().filter(|row| row.lines.start >= header.lines.end);
        let named = |(row, number): (&SampleRow, u64)| {
            row.starts_quoted
                || row.cells[0] == number.to_string()
                || row.cells[0].starts_with(char::is_alphabetic)
        };
        // Unquoted names beside a short header are as likely to be a comma inside a number.
        let trusted =
            self.delimiter != b',' || header.cells.len() == 1 || rows().all(|row| row.starts_quoted);
        self.width == header.cells.len() + 1 && trusted && rows().zip(1..).all(named)
    }

    fn layout(&self, header: Option<&SampleRow>) -> Layout {
        let first_line = self.rows.first().map_or(0, |row| row.lines.start);
        let lines = header.map_or(first_line..first_line, |row| row.lines.clone());
        let rows = self.rows.iter().filter(|row| row.lines.start >= lines.end);
        let names = match header {
            Some(row) if self.has_row_names(row) => [&[String::new()], row.cells.as_slice()].concat(),
            Some(row) => {
                let extent = rows.clone().map(SampleRow::extent).fold(row.extent(), usize::max);
                row.cells.iter().take(extent).cloned().collect()
            }
            None => (1..=self.width.max(1)).map(|number| format!("V{number}")).collect(),
        };
        Layout {
            delimiter: self.delimiter,
            names,
            has_header: header.is_some(),
            lines_before_data: lines.end,
            lines_before_table: lines.start,
            rows: rows.map(|row| row.cells.clone()).collect(),
        }
    }
}
