//! Keeps each group's first rows in the file's order, which merging loses. The fit check asks whether
//! neighbours among them are alike.

use crate::data::tuning::tuned;

/// These show a correlation of 0.1 between neighbours, and less does little harm.
const ROWS_PER_GROUP: u16 = tuned(2048) as u16;
/// All groups together keep this many numbers, 4 MB, so that the cost does not grow with the file.
const MOST_NUMBERS: usize = 1 << 19;

pub(crate) struct FirstRows {
    width: usize,
    /// How many more rows may be kept, over all groups.
    room: usize,
    /// How many each group has.
    kept: Vec<u16>,
    /// Each row's group, and its numbers.
    groups: Vec<usize>,
    numbers: Vec<f64>,
}

impl FirstRows {
    /// For rows of `width` numbers. Unless they are `wanted`, none is kept.
    pub fn new(width: usize, wanted: bool) -> Self {
        let room = if wanted { MOST_NUMBERS / width.max(1) } else { 0 };
        Self { width, room, kept: Vec::new(), groups: Vec::new(), numbers: Vec::new() }
    }

    /// Whether a group's next row would be kept.
    #[inline]
    pub fn wants(&self, group: usize) -> bool {
        self.room > 0 && self.kept.get(group) != Some(&ROWS_PER_GROUP)
    }

    #[inline]
    pub fn offer(&mut self, group: usize, row: &[f64]) {
        if self.wants(group) {
            self.kept.resize(self.kept.len().max(group + 1), 0);
            self.kept[group] += 1;
            self.room -= 1;
            self.groups.push(group);
            self.numbers.extend_from_slice(row);
        }
    }

    /// Each group's numbers, up to the last group that has any.
    pub(super) fn by_group(self) -> Vec<Vec<f64>> {
        let mut all: Vec<_> =
            self.kept.iter().map(|&rows| Vec::with_capacity(usize::from(rows) * self.width)).collect();
        for (&group, row) in self.groups.iter().zip(self.numbers.chunks(self.width.max(1))) {
            all[group].extend_from_slice(row);
        }
        all
    }
}
