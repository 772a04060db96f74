//! Collects rows as a file streams in, and merges equal ones so that memory follows the distinct rows.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::data::rows::Rows;
use crate::data::tuning::{HitRate, tuned};

/// Rows are looked up this many at a time, so that their cache misses overlap.
const BATCH_ROWS: usize = tuned(32);
/// A group with no more rows than this is cheaper to sort than to index.
const UNINDEXED_ROWS: usize = tuned(128);
/// The most rows that are indexed for merging on arrival: few enough to stay in the cache.
const INDEXED_ROWS: usize = tuned(1 << 16);
/// Other rows pile up to this many, or to twice the distinct ones, before a sort merges them.
const PILED_ROWS: usize = tuned(1 << 21);

/// The rows so far. Sorted ones come first, then those that were looked up, and then a batch.
pub(super) struct RowsBuilder {
    rows: Rows,
    collapse: bool,
    sorted: usize,
    looked_up: usize,
    /// The indexed rows, counted from the first that is not sorted.
    index: HashTable<u32>,
    hit_rate: HitRate,
}

impl RowsBuilder {
    pub fn new(width: usize, collapse: bool) -> Self {
        let rows = Rows { columns: vec![Vec::new(); width], frequency: Vec::new() };
        Self {
            rows,
            collapse,
            sorted: 0,
            looked_up: 0,
            index: HashTable::new(),
            hit_rate: HitRate::default(),
        }
    }

    /// Adds a row, which holds no -0.
    #[inline]
    pub fn push(&mut self, values: &[f64], frequency: f64) {
        self.rows.columns.iter_mut().zip(values).for_each(|(column, &value)| column.push(value));
        self.rows.frequency.push(frequency);
        if self.collapse && self.rows.len() == self.looked_up + BATCH_ROWS {
            self.end_batch();
        }
    }

    fn end_batch(&mut self) {
        if self.rows.len() > UNINDEXED_ROWS && self.hit_rate.pays() {
            self.look_up();
        }
        if self.rows.len() >= PILED_ROWS.max(2 * self.sorted) {
            self.rows.collapse(self.sorted);
            self.index.clear();
            (self.hit_rate, self.sorted) = (HitRate::default(), self.rows.len());
        }
        self.looked_up = self.rows.len();
    }

    /// Merges each row of the batch that the index knows, and closes the gaps.
    fn look_up(&mut self) {
        let (Rows { columns, frequency }, mut length) = (&mut self.rows, self.looked_up);
        let row_of = |&entry: &u32| self.sorted + entry as usize;
        for row in self.looked_up..frequency.len() {
            let equals = |entry: &u32| columns.iter().all(|column| column[row_of(entry)] == column[row]);
            let hash = hash_of(columns, row);
            if let Some(entry) = self.index.find(hash, equals) {
                frequency[row_of(entry)] += frequency[row];
                self.hit_rate.hit(1);
                continue;
            }
            if self.index.len() < INDEXED_ROWS {
                let entry = (length - self.sorted) as u32;
                self.index.insert_unique(hash, entry, |entry| hash_of(columns, row_of(entry)));
            } else {
                self.hit_rate.miss();
            }
            columns.iter_mut().chain([&mut *frequency]).for_each(|vector| vector[length] = vector[row]);
            length += 1;
        }
        self.rows.vectors().for_each(|vector| vector.truncate(length));
    }

    pub fn finish(mut self) -> Rows {
        if self.collapse {
            self.rows.collapse(self.sorted);
        }
        self.rows.vectors().for_each(Vec::shrink_to_fit);
        self.rows
    }
}

#[inline]
fn hash_of(columns: &[Vec<f64>], row: usize) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    columns.iter().for_each(|column| hasher.write_u64(column[row].to_bits()));
    hasher.finish()
}
