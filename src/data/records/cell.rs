//! Cells as text, before they mean anything.

use std::ops::Range;

/// One row of a file. Cells are bytes, since only labels need to be checked as UTF-8.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) spans: &'a [Range<usize>],
    /// The line on which it starts, or its row number in Parquet.
    pub(crate) line: u64,
}

impl<'a> Record<'a> {
    /// The cell at `index`, unquoted but otherwise as written.
    #[inline]
    pub(crate) fn cell(&self, index: usize) -> &'a [u8] {
        &self.bytes[self.spans[index].clone()]
    }

    /// Every cell, in order.
    pub(crate) fn cells(self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.spans.len()).map(move |index| self.cell(index))
    }
}

/// The cell without the spaces around it, or the quotes that a space after the delimiter left on it.
pub(crate) fn tidy(cell: &str) -> &str {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
}

/// Whether two column names are the same but for case and surrounding spaces.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    let folded = |name| tidy(name).chars().flat_map(char::to_lowercase);
    folded(a).eq(folded(b))
}

/// Whether a tidy cell is how R, pandas, SQL, Stata or a spreadsheet writes a missing value.
pub(crate) fn is_missing(cell: &str) -> bool {
    const MARKERS: [&str; 10] = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "null", "None", ".", "\\N"];
    MARKERS.iter().any(|marker| cell.eq_ignore_ascii_case(marker))
}

/// The user's text for a message: in backticks, short, and with nothing that a terminal acts on.
pub(crate) fn shown(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut shown = String::from("`");
    for character in text.chars().take(LONGEST) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown + if text.chars().nth(LONGEST).is_some() { "…`" } else { "`" }
}
