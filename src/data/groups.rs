//! Splits rows by their labels, and puts the groups in order.

use hashbrown::HashMap;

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

/// Up to this many groups stay in the cache. With more, rows queue and are added a group at a time.
const CACHED_GROUPS: usize = 256;
/// How many numbers the queue holds.
const QUEUE_LENGTH: usize = 1 << 19;

/// The group of each spelling of the labels, tidy or not. Short keys are held in the table itself.
#[derive(Default)]
struct Spellings {
    short: HashMap<[u8; 16], usize>,
    long: HashMap<Box<[u8]>, usize>,
}

impl Spellings {
    #[inline]
    fn get(&self, key: &[u8]) -> Option<usize> {
        padded(key).map_or_else(|| self.long.get(key), |key| self.short.get(&key)).copied()
    }

    fn get_or_insert(&mut self, key: &[u8], group: usize) -> usize {
        match padded(key) {
            Some(key) => *self.short.entry(key).or_insert(group),
            None => *self.long.entry(key.into()).or_insert(group),
        }
    }
}

#[inline]
fn padded(key: &[u8]) -> Option<[u8; 16]> {
    let mut padded = [0; 16];
    padded.get_mut(..key.len())?.copy_from_slice(key);
    Some(padded)
}

/// Collects groups as a file streams in.
pub(super) struct GroupsBuilder {
    by: Vec<usize>,
    width: usize,
    collapse: bool,
    spellings: Spellings,
    labels: Vec<Vec<String>>,
    rows: Vec<RowsBuilder>,
    key: Vec<u8>,
    /// Each waiting row's frequency and then its values.
    queue: Vec<f64>,
    /// Each waiting row's group in the high half, and its place in `queue` in the low half.
    tickets: Vec<u64>,
}

impl GroupsBuilder {
    /// Groups rows of `width` numbers by the cells at `by`.
    pub fn new(by: Vec<usize>, width: usize, collapse: bool) -> Self {
        let (spellings, labels, rows, key, queue, tickets) = Default::default();
        Self { by, width, collapse, spellings, labels, rows, key, queue, tickets }
    }

    /// The number of the group to which `record` belongs.
    #[inline]
    pub fn find(&mut self, record: Record) -> Result<usize, LabelFault> {
        if self.by.is_empty() && !self.rows.is_empty() {
            return Ok(0);
        }
        write_key(&mut self.key, self.by.iter().map(|&index| record.cell(index)));
        match self.spellings.get(&self.key) {
            Some(group) => Ok(group),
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
        let spelling = std::mem::take(&mut self.key);
        write_key(&mut self.key, labels.iter().map(String::as_bytes));
        let group = self.spellings.get_or_insert(&self.key, self.rows.len());
        if group == self.rows.len() {
            self.labels.push(labels);
            self.rows.push(RowsBuilder::new(self.width, self.collapse));
        }
        Ok(self.spellings.get_or_insert(&spelling, group))
    }

    #[inline]
    pub fn push(&mut self, group: usize, values: &[f64], frequency: f64) {
        if self.rows.len() <= CACHED_GROUPS {
            return self.rows[group].push(values, frequency);
        }
        self.tickets.push((group as u64) << 32 | self.queue.len() as u64);
        self.queue.push(frequency);
        self.queue.extend(values.iter().copied());
        if self.queue.len() >= QUEUE_LENGTH {
            self.empty_queue();
        }
    }

    fn empty_queue(&mut self) {
        self.tickets.sort_unstable();
        for ticket in self.tickets.drain(..) {
            let row = &self.queue[ticket as u32 as usize..][..=self.width];
            self.rows[(ticket >> 32) as usize].push(&row[1..], row[0]);
        }
        self.queue.clear();
    }

    /// The groups that have observations, sorted by label.
    pub fn finish(mut self) -> Vec<Group> {
        self.empty_queue();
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
