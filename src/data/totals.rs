//! Notices a row of totals, which would otherwise pass for one huge observation.

use super::records::Record;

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

/// A row that would be a total if it were the sum of the others.
#[derive(Clone, Copy)]
struct Suspect {
    line: u64,
    /// Its label's column.
    index: usize,
    amount: f64,
    /// Whether its label is of another kind than the first row's.
    odd: bool,
}

/// Watches the labels of the rows, and the sum of one column.
pub(super) struct Totals {
    watched: Vec<Watched>,
    sum: f64,
    nonzero_rows: u64,
    first_line: Option<u64>,
    /// The first row and the latest, if their labels are odd or are text.
    ends: [Option<Suspect>; 2],
}

impl Totals {
    /// Watches the first two of `width` columns that are not read as `numbers`.
    pub fn new(width: usize, numbers: &[usize], by: &[usize]) -> Self {
        let labels = (0..width).filter(|index| !numbers.contains(index)).take(2);
        let watched =
            labels.map(|index| Watched { index, groups: by.contains(&index), first: None }).collect();
        Self { watched, sum: 0.0, nonzero_rows: 0, first_line: None, ends: [None; 2] }
    }

    /// Takes in a row. Returns the line and column of a cell that calls this row or the first a total.
    #[inline]
    pub fn inspect(&mut self, record: Record, amount: f64) -> Option<(u64, usize)> {
        let (first_line, mut suspect) = (*self.first_line.get_or_insert(record.line), None);
        for Watched { index, groups, first } in &mut self.watched {
            let label = Label::of(record.cell(*index));
            let first = *first.get_or_insert(label);
            let odd = label != first;
            if odd && !*groups && (label == Label::Total || first == Label::Total) {
                return Some((if label == Label::Total { record.line } else { first_line }, *index));
            }
            if odd || (label == Label::Text && !*groups && suspect.is_none()) {
                suspect = Some(Suspect { line: record.line, index: *index, amount, odd });
            }
        }
        self.ends[usize::from(record.line != first_line)] = suspect;
        self.add(amount, 1);
        None
    }

    /// Adds `rows` rows to the sum.
    #[inline]
    pub fn add(&mut self, amount: f64, rows: u64) {
        self.sum += amount * rows as f64;
        self.nonzero_rows += rows * u64::from(amount != 0.0);
    }

    /// The line and label column of a first or last row that is the sum of the others. Under an
    /// ordinary label, the sum must also be too large to be a coincidence.
    pub fn row_of_sums(&self) -> Option<(u64, usize)> {
        let is_sum = |&Suspect { amount, odd, .. }: &Suspect| {
            let unlikely = if odd { self.nonzero_rows > 3 } else { self.nonzero_rows > 4 && amount >= 20.0 };
            unlikely && (self.sum - 2.0 * amount).abs() < 1e-9 * amount.abs()
        };
        self.ends.into_iter().flatten().find(is_sum).map(|row| (row.line, row.index))
    }
}
