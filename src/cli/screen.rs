//! Text that is safe and tidy on a terminal.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};

/// The most rows of a table that are shown, so that the verdict and the data stay on one screen.
pub(super) const MOST_ROWS: usize = 24;

/// Replaces the control characters in users' text, which a terminal would obey.
pub(super) fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !"\n\t".contains(character), "\u{fffd}")
}

pub(super) fn write(out: &mut dyn Write, lines: &[String]) -> io::Result<()> {
    lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
}

/// Lines under one heading, which stands to the left of the first.
pub(super) fn headed(heading: &str, lines: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    let headings = std::iter::once(heading).chain(std::iter::repeat(""));
    headings.zip(lines).map(|(heading, line)| format!("{heading:<8}{line}"))
}

/// Aligned columns: the first `text_columns` to the left, and the rest to the right.
pub(super) fn aligned(
    header: &[&str],
    text_columns: usize,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if index < text_columns {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}
