//! Notices a row of totals, which would otherwise pass for one huge observation.

use super::cell::Record;

const WORDS: [&[u8]; 9] =
    [b"total", b"totals", b"subtotal", b"grand total", b"sum", b"totale", b"totaal", b"summe", b"gesamt"];

/// What a cell that labels a row looks like.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    Blank,
    Number,
    Total,
    Text,
}

impl Label {
    #[inline]
    fn of(cell: &[u8]) -> Self {
        let cell = cell.trim_ascii();
        match cell.first().map(u8::to_ascii_lowercase) {
            None => Self::Blank,
            Some(b'0'..=b'9' | b'-') => Self::Number,
            Some(b't' | b's' | b'g') => {
                let word = cell.strip_suffix(b":").unwrap_or(cell);
                if WORDS.iter().any(|total| word.eq_ignore_ascii_case(total)) {
                    Self::Total
                } else {
                    Self::Text
                }
            }
            Some(_) => Self::Text,
        }
    }
}

/// A column that may label rows.
struct Watched {
    index: usize,
    /// Whether it is a `by` column, in which "Total" may be a group like any other.
    groups: bool,
    first: Option<Label>,
}

/// Watches the labels of the rows, and the sum of one column.
pub(super) struct Totals {
    watched: Vec<Watched>,
    sum: f64,
    nonzero_rows: u64,
    /// The line, label column and amount of the latest row, if its label is unlike the first row's.
    odd_row: Option<(u64, usize, f64)>,
}

impl Totals {
    /// Watches the first two of `width` columns that are not read as `numbers`.
    pub fn new(width: usize, numbers: &[usize], by: &[usize]) -> Self {
        let labels = (0..width).filter(|index| !numbers.contains(index)).take(2);
        let watched =
            labels.map(|index| Watched { index, groups: by.contains(&index), first: None }).collect();
        Self { watched, sum: 0.0, nonzero_rows: 0, odd_row: None }
    }

    /// Takes in a row, and returns the index of a cell that calls it a total.
    #[inline]
    pub fn inspect(&mut self, record: Record, amount: f64) -> Option<usize> {
        self.odd_row = None;
        for column in &mut self.watched {
            let label = Label::of(record.cell(column.index));
            if label != *column.first.get_or_insert(label) {
                if label == Label::Total && !column.groups {
                    return Some(column.index);
                }
                self.odd_row = Some((record.line, column.index, amount));
            }
        }
        self.add(amount, 1);
        None
    }

    /// Adds `rows` rows to the sum.
    #[inline]
    pub fn add(&mut self, amount: f64, rows: u64) {
        self.sum += amount * rows as f64;
        self.nonzero_rows += rows * u64::from(amount != 0.0);
    }

    /// The line and label column of a last row that is oddly labelled and is the sum of the others.
    pub fn final_total(&self) -> Option<(u64, usize)> {
        let (line, index, amount) = self.odd_row?;
        (self.nonzero_rows > 3 && (self.sum - 2.0 * amount).abs() < 1e-9 * amount.abs())
            .then_some((line, index))
    }
}
