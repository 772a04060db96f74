//! Splits rows by their labels, and puts the groups in order.

use super::cell::{Record, tidy};
use super::rows::{Rows, RowsBuilder, sort_key};

/// The rows that share a label in each `by` column.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// A label for each `by` column, without surrounding spaces.
    pub labels: Vec<String>,
    /// Its rows, of which there is at least one.
    pub rows: Rows,
}

/// Why the cell at this index is no label.
pub(super) enum LabelFault {
    Empty(usize),
    NotUtf8(usize),
}

/// Ends each cell of a key. UTF-8 never uses this byte.
const SEPARATOR: u8 = 0xff;

/// Collects groups as a file streams in.
pub(super) struct GroupsBuilder {
    by: Vec<usize>,
    width: usize,
    collapse: bool,
    /// The group of each spelling of the labels, tidy or not.
    numbers: hashbrown::HashMap<Box<[u8]>, usize>,
    labels: Vec<Vec<String>>,
    rows: Vec<RowsBuilder>,
    key: Vec<u8>,
}

impl GroupsBuilder {
    /// Groups rows of `width` numbers by the cells at `by`.
    pub fn new(by: Vec<usize>, width: usize, collapse: bool) -> Self {
        let (numbers, labels, rows, key) = Default::default();
        Self { by, width, collapse, numbers, labels, rows, key }
    }

    /// The number of the group to which `record` belongs.
    #[inline]
    pub fn find(&mut self, record: Record) -> Result<usize, LabelFault> {
        if self.by.is_empty() && !self.rows.is_empty() {
            return Ok(0);
        }
        write_key(&mut self.key, self.by.iter().map(|&index| record.cell(index)));
        match self.numbers.get(self.key.as_slice()) {
            Some(&group) => Ok(group),
            None => self.add_spelling(record),
        }
    }

    fn add_spelling(&mut self, record: Record) -> Result<usize, LabelFault> {
        let label = |&index: &usize| match str::from_utf8(record.cell(index)).map(tidy) {
            Ok("") => Err(LabelFault::Empty(index)),
            Ok(label) => Ok(label.to_owned()),
            Err(_) => Err(LabelFault::NotUtf8(index)),
        };
        let labels = self.by.iter().map(label).collect::<Result<Vec<_>, _>>()?;
        let spelling = self.key.as_slice().into();
        write_key(&mut self.key, labels.iter().map(String::as_bytes));
        let group = *self.numbers.entry(self.key.as_slice().into()).or_insert(self.rows.len());
        if group == self.rows.len() {
            self.labels.push(labels);
            self.rows.push(RowsBuilder::new(self.width, self.collapse));
        }
        self.numbers.insert(spelling, group);
        Ok(group)
    }

    #[inline]
    pub fn push(&mut self, group: usize, values: &[f64], frequency: f64) {
        self.rows[group].push(values, frequency);
    }

    /// The groups that have observations, sorted by label.
    pub fn finish(self) -> Vec<Group> {
        let groups = self
            .labels
            .into_iter()
            .zip(self.rows)
            .map(|(labels, rows)| Group { labels, rows: rows.finish() });
        let mut groups: Vec<Group> = groups.filter(|group| group.rows.observations() > 0.0).collect();
        groups.sort_by_cached_key(|group| {
            group.labels.iter().map(|label| Natural::new(label)).collect::<Vec<_>>()
        });
        groups
    }
}

#[inline]
fn write_key<'a>(key: &mut Vec<u8>, cells: impl Iterator<Item = &'a [u8]>) {
    key.clear();
    for cell in cells {
        key.extend_from_slice(cell);
        key.push(SEPARATOR);
    }
}

/// A label's place in the order: numbers by value, then text regardless of case with `a2` before
/// `a10`. The spelling settles ties.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Natural {
    Number(u64, String),
    Text(Vec<Piece>, String),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    /// Digits without leading zeros, after their number.
    Digits(usize, Vec<u8>),
    Other(Vec<u8>),
}

impl Natural {
    fn new(label: &str) -> Self {
        if let Some(value) = label.parse().ok().filter(|value: &f64| value.is_finite()) {
            return Self::Number(sort_key(value), label.to_owned());
        }
        let piece = |run: &[u8]| {
            let digits = &run[run.iter().take_while(|&&byte| byte == b'0').count()..];
            if run[0].is_ascii_digit() {
                Piece::Digits(digits.len(), digits.to_vec())
            } else {
                Piece::Other(run.to_vec())
            }
        };
        let folded = label.to_lowercase();
        let runs = folded.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        Self::Text(runs.map(piece).collect(), label.to_owned())
    }
}
