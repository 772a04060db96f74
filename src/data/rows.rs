//! Rows of numbers with their frequencies, and how equal rows merge.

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
        rows.collapse(0);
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

    /// Sorts and merges the rows, of which the first `settled` are sorted and distinct already.
    pub(super) fn collapse(&mut self, settled: usize) {
        match self.columns.len() {
            1 => self.collapse_narrow::<1>(settled),
            2 => self.collapse_narrow::<2>(settled),
            _ => self.collapse_wide(),
        }
    }

    /// Sorts the new rows themselves, which saves a cache miss for each number, and merges them in.
    fn collapse_narrow<const WIDTH: usize>(&mut self, settled: usize) {
        let mut new = Vec::with_capacity(self.len() - settled);
        new.extend((settled..self.len()).map(|row| self.keyed::<WIDTH>(row)).filter(|row| row.1 != 0.0));
        new.sort_unstable_by_key(|(keys, _)| keys[0]);
        if WIDTH > 1 {
            let ties = new.chunk_by_mut(|a, b| a.0[0] == b.0[0]);
            ties.for_each(|ties| ties.sort_unstable_by_key(|(keys, _)| keys[WIDTH - 1]));
        }
        // The settled rows move to the end, so that merging from the start never overtakes them.
        let (mut old, mut length) = (self.len() - settled..self.len(), 0);
        self.vectors().for_each(|vector| vector.copy_within(..settled, old.start));
        let mut put = |rows: &mut Self, (keys, frequency): ([u64; WIDTH], f64)| {
            rows.columns.iter_mut().zip(keys).for_each(|(column, key)| column[length] = from_sort_key(key));
            rows.frequency[length] = frequency;
            length += 1;
        };
        for equals in new.chunk_by(|a, b| a.0 == b.0) {
            let (keys, mut frequency) = (equals[0].0, equals.iter().map(|row| row.1).sum::<f64>());
            while let Some(row) = old.clone().next().map(|row| self.keyed(row)).filter(|row| row.0 <= keys) {
                old.start += 1;
                if row.0 == keys { frequency += row.1 } else { put(self, row) }
            }
            put(self, (keys, frequency));
        }
        self.vectors().for_each(|vector| drop(vector.drain(length..old.start)));
    }

    #[inline]
    fn keyed<const WIDTH: usize>(&self, row: usize) -> ([u64; WIDTH], f64) {
        (std::array::from_fn(|column| sort_key(self.columns[column][row])), self.frequency[row])
    }

    pub(super) fn vectors(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        self.columns.iter_mut().chain([&mut self.frequency])
    }

    /// Rearranges one column at a time, so that the table is never in memory twice.
    fn collapse_wide(&mut self) {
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
        for column in self.vectors() {
            *column = order.iter().map(|&(_, row)| column[row]).collect();
        }
    }
}

/// An integer that sorts as `value` does.
pub(super) fn sort_key(value: f64) -> u64 {
    let bits = value.to_bits();
    if value.is_sign_negative() { !bits } else { bits | 1 << 63 }
}

fn from_sort_key(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 0 { !key } else { key ^ 1 << 63 })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn merging_into_sorted_rows_equals_sorting_them_all() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for width in [1, 2].repeat(50) {
            let mut rows = Rows { columns: vec![Vec::new(); width], frequency: Vec::new() };
            for _ in 0..5 {
                let settled = rows.len();
                for _ in 0..rng.random_range(0..20) {
                    rows.columns.iter_mut().for_each(|column| column.push(rng.random_range(-4..4).into()));
                    rows.frequency.push(rng.random_range(0..3).into());
                }
                let mut expected = rows.clone();
                expected.collapse_wide();
                rows.collapse(settled);
                assert_eq!(rows, expected);
            }
        }
    }
}
