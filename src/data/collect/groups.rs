//! Splits rows by their labels, and puts the groups in order.

use hashbrown::HashMap;

use super::first_rows::FirstRows;
use super::rows_builder::RowsBuilder;
use crate::data::records::{Record, tidy};
use crate::data::rows::{Rows, sort_key};
use crate::data::tuning::tuned;

/// The rows that share a label in each `by` column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    /// A label for each `by` column, without surrounding spaces.
    pub labels: Vec<String>,
    /// Its rows, of which there is at least one.
    pub rows: Rows,
    /// The numbers of its first rows, row after row in the file's order, where merging has lost that order.
    pub first_rows: Vec<f64>,
}

/// Why the cell at this index is no label.
pub(crate) enum LabelFault {
    Empty(usize),
    NotUtf8(usize),
}

/// Ends each cell of a key. UTF-8 never uses this byte.
const SEPARATOR: u8 = 0xff;

/// Up to this many groups stay in the cache. With more, rows queue and are added a group at a time.
const CACHED_GROUPS: usize = tuned(256);
/// The numbers in a full queue: enough for each of thousands of groups to get several rows at once.
const QUEUE_LENGTH: usize = tuned(1 << 19);
/// Counts below this are tallied in a byte each, so that a group's tallies fill one cache line.
const SMALL_COUNTS: usize = 64;

/// The group of each spelling of the labels, tidy or not. Short keys are stored in the table itself.
#[derive(Default)]
struct Spellings {
    short: HashMap<[u64; 2], usize>,
    long: HashMap<Box<[u8]>, usize>,
}

impl Spellings {
    fn get_or_insert(&mut self, key: &[u8], group: usize) -> usize {
        let mut padded = [0; 16];
        let Some(start) = padded.get_mut(..key.len()) else {
            return *self.long.entry(key.into()).or_insert(group);
        };
        start.copy_from_slice(key);
        *self.short.entry(halves(u128::from_le_bytes(padded))).or_insert(group)
    }
}

#[inline]
fn halves(key: u128) -> [u64; 2] {
    [key as u64, (key >> 64) as u64]
}

/// A key of up to 16 bytes, put together in registers: a load from bytes that were just copied would stall.
#[inline]
fn short_key(record: Record, by: &[usize]) -> Option<[u64; 2]> {
    let (mut key, mut length) = (0, 0);
    for &index in by {
        let (cell, start) = (record.cell(index), record.spans[index].start);
        if length + cell.len() >= 16 {
            return None;
        }
        let word = match record.bytes[start..].first_chunk() {
            Some(bytes) => u128::from_le_bytes(*bytes),
            None => cell.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte)),
        };
        let end = 1 << (8 * cell.len());
        key |= (word & (end - 1) | (end * u128::from(SEPARATOR))) << (8 * length);
        length += cell.len() + 1;
    }
    Some(halves(key))
}

/// Collects groups as a file streams in.
pub(crate) struct GroupsBuilder {
    by: Vec<usize>,
    width: usize,
    collapse: bool,
    spellings: Spellings,
    labels: Vec<Vec<String>>,
    rows: Vec<RowsBuilder>,
    /// How often each small count has come in each group, and is not yet in `rows`.
    tallies: Vec<[u8; SMALL_COUNTS]>,
    key: Vec<u8>,
    /// Each waiting row's frequency and then its values.
    queue: Vec<f64>,
    /// Each waiting row's group in the high half, and its place in `queue` in the low half.
    tickets: Vec<u64>,
}

impl GroupsBuilder {
    /// Groups rows of `width` numbers by the cells at `by`.
    pub fn new(by: Vec<usize>, width: usize, collapse: bool) -> Self {
        let (spellings, labels, rows, tallies, key, queue, tickets) = Default::default();
        Self { by, width, collapse, spellings, labels, rows, tallies, key, queue, tickets }
    }

    /// The number of the group to which `record` belongs.
    #[inline]
    pub fn find(&mut self, record: Record) -> Result<usize, LabelFault> {
        if self.by.is_empty() && !self.rows.is_empty() {
            return Ok(0);
        }
        let known = match short_key(record, &self.by) {
            Some(key) => self.spellings.short.get(&key),
            None => {
                self.spellings.long.get(write_key(&mut self.key, self.by.iter().map(|&at| record.cell(at))))
            }
        };
        known.copied().map_or_else(|| self.add_spelling(record), Ok)
    }

    #[cold]
    fn add_spelling(&mut self, record: Record) -> Result<usize, LabelFault> {
        let label = |&index: &usize| match str::from_utf8(record.cell(index)).map(tidy) {
            Ok("") => Err(LabelFault::Empty(index)),
            Ok(label) => Ok(label.to_owned()),
            Err(_) => Err(LabelFault::NotUtf8(index)),
        };
        let labels = self.by.iter().map(label).collect::<Result<Vec<_>, _>>()?;
        let tidy_key = write_key(&mut self.key, labels.iter().map(String::as_bytes));
        let group = self.spellings.get_or_insert(tidy_key, self.rows.len());
        if group == self.rows.len() {
            self.labels.push(labels);
            self.rows.push(RowsBuilder::new(self.width, self.collapse));
            self.tallies.extend((self.collapse && self.width == 1).then_some([0; SMALL_COUNTS]));
        }
        let spelling = write_key(&mut self.key, self.by.iter().map(|&index| record.cell(index)));
        Ok(self.spellings.get_or_insert(spelling, group))
    }

    #[inline]
    pub fn push(&mut self, group: usize, values: &[f64], mut frequency: f64) {
        if let (Some(tallies), &[value]) = (self.tallies.get_mut(group), values)
            && frequency == 1.0
            && f64::from(value as u8) == value
            && let Some(tally) = tallies.get_mut(usize::from(value as u8))
        {
            *tally = tally.wrapping_add(1);
            if *tally != 0 {
                return;
            }
            frequency = 256.0;
        }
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
    pub fn finish(mut self, first_rows: FirstRows) -> Vec<Group> {
        self.empty_queue();
        let (mut tallies, mut first_rows) = (self.tallies.into_iter(), first_rows.by_group().into_iter());
        let groups = self.labels.into_iter().zip(self.rows).map(|(labels, mut rows)| {
            let counts = tallies.next().into_iter().flat_map(|tallies| (0u8..).zip(tallies));
            for (count, tally) in counts.filter(|&(_, tally)| tally > 0) {
                rows.push(&[count.into()], tally.into());
            }
            Group { labels, rows: rows.finish(), first_rows: first_rows.next().unwrap_or_default() }
        });
        let mut groups: Vec<Group> = groups.filter(|group| group.rows.observations() > 0.0).collect();
        groups.sort_by_cached_key(|group| {
            group.labels.iter().map(|label| Natural::new(label)).collect::<Vec<_>>()
        });
        groups
    }
}

#[inline]
fn write_key<'a, 'k>(key: &'k mut Vec<u8>, cells: impl Iterator<Item = &'a [u8]>) -> &'k [u8] {
    key.clear();
    for cell in cells {
        key.extend_from_slice(cell);
        key.push(SEPARATOR);
    }
    key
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
