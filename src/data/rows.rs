//! Rows of numbers with their frequencies, and how equal rows merge.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use hashbrown::HashTable;

/// Numbers, stored by column. A row with frequency f is f observations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows {
    /// The requested columns, in the request's order.
    pub columns: Vec<Vec<f64>>,
    /// How many times each row occurred.
    pub frequency: Vec<f64>,
}

impl Rows {
    /// Merges equal rows and sorts them by the first column, then the second, and so on. Rows with
    /// frequency 0 vanish, and -0 becomes 0. Without `frequency`, each row occurred once.
    ///
    /// # Panics
    /// If the columns and the frequencies differ in length.
    pub fn collapsed(mut columns: Vec<Vec<f64>>, frequency: Option<Vec<f64>>) -> Self {
        let frequency = frequency.unwrap_or_else(|| vec![1.0; columns.first().map_or(0, Vec::len)]);
        assert!(columns.iter().all(|column| column.len() == frequency.len()), "columns differ in length");
        columns.iter_mut().flatten().for_each(|value| *value += 0.0);
        let mut rows = Self { columns, frequency };
        rows.collapse();
        rows
    }

    /// The number of rows, whatever their frequencies.
    pub fn len(&self) -> usize {
        self.frequency.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.frequency.is_empty()
    }

    /// The sum of the frequencies.
    pub fn observations(&self) -> f64 {
        self.frequency.iter().fold(0.0, |sum, frequency| sum + frequency)
    }

    /// A BLAKE3 hash of the shape and the numbers, the same on every platform.
    pub fn hash(&self) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        for size in [self.columns.len(), self.len()] {
            hasher.update(&(size as u64).to_le_bytes());
        }
        let mut bytes = Vec::new();
        for chunk in self.columns.iter().chain([&self.frequency]).flat_map(|column| column.chunks(1 << 13)) {
            bytes.clear();
            bytes.extend(chunk.iter().map(|value| (value + 0.0).to_le_bytes()));
            hasher.update(bytes.as_flattened());
        }
        hasher.finalize().into()
    }

    /// Rearranges one column at a time, so that the table is never held twice.
    fn collapse(&mut self) {
        let mut order = Vec::with_capacity(self.len());
        order.extend((0..self.len()).filter(|&row| self.frequency[row] != 0.0).map(|row| (0, row)));
        let mut pending = vec![(0..order.len(), 0)];
        // Sort by one column, and then each run of ties by the next.
        while let Some((range, column)) = pending.pop() {
            let mut start = range.start;
            let run = &mut order[range];
            let Some(values) = self.columns.get(column) else {
                for pair in run.iter().skip(1) {
                    self.frequency[run[0].1] += std::mem::take(&mut self.frequency[pair.1]);
                }
                continue;
            };
            run.iter_mut().for_each(|(key, row)| *key = sort_key(values[*row]));
            run.sort_unstable_by_key(|&(key, _)| key);
            for ties in run.chunk_by(|a, b| a.0 == b.0) {
                if ties.len() > 1 {
                    pending.push((start..start + ties.len(), column + 1));
                }
                start += ties.len();
            }
        }
        order.retain(|&(_, row)| self.frequency[row] != 0.0);
        for column in self.columns.iter_mut().chain([&mut self.frequency]) {
            *column = order.iter().map(|&(_, row)| column[row]).collect();
        }
    }
}

/// An integer that sorts as `value` does.
pub(super) fn sort_key(value: f64) -> u64 {
    let bits = value.to_bits();
    if value.is_sign_negative() { !bits } else { bits | 1 << 63 }
}

/// The most rows that are indexed for merging on arrival: few enough to stay in the cache.
const INDEXED_ROWS: usize = 1 << 14;
/// Other rows pile up to this many, or to twice the distinct ones, before a sort merges them.
const PILED_ROWS: usize = 1 << 21;

/// Collects rows as a file streams in.
pub(super) struct RowsBuilder {
    rows: Rows,
    collapse: bool,
    /// The hash and the position of each indexed row.
    index: HashTable<(u64, usize)>,
    sort_at: usize,
}

impl RowsBuilder {
    pub fn new(width: usize, collapse: bool) -> Self {
        let rows = Rows { columns: vec![Vec::new(); width], frequency: Vec::new() };
        Self { rows, collapse, index: HashTable::new(), sort_at: PILED_ROWS }
    }

    /// Adds a row, which holds no -0.
    #[inline]
    pub fn push(&mut self, values: &[f64], frequency: f64) {
        if self.collapse {
            if self.rows.len() == self.sort_at {
                self.rows.collapse();
                self.index.clear();
                self.sort_at = PILED_ROWS.max(2 * self.rows.len());
            }
            let mut hasher = FixedState::default().build_hasher();
            values.iter().for_each(|value| hasher.write_u64(value.to_bits()));
            let hash = hasher.finish();
            let equals = |row: usize| {
                self.rows.columns.iter().zip(values).all(|(column, &value)| column[row] == value)
            };
            if let Some(&(_, row)) = self.index.find(hash, |&(other, row)| other == hash && equals(row)) {
                self.rows.frequency[row] += frequency;
                return;
            }
            if self.index.len() < INDEXED_ROWS {
                self.index.insert_unique(hash, (hash, self.rows.len()), |&(hash, _)| hash);
            }
        }
        self.rows.columns.iter_mut().zip(values).for_each(|(column, &value)| column.push(value));
        self.rows.frequency.push(frequency);
    }

    pub fn finish(mut self) -> Rows {
        if self.collapse {
            self.rows.collapse();
        }
        self.rows.columns.iter_mut().chain([&mut self.rows.frequency]).for_each(Vec::shrink_to_fit);
        self.rows
    }
}
