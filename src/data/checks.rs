//! The checks on a row that every reader makes, and their errors.

use super::records::{Records, shown, tidy};
use super::request::RowCheck;
use super::totals::Totals;
use crate::{Error, Result};

const TOTALS_HELP: &str = "delete the row; if it is an observation, label it like the others";

/// Refuses the current record, or the first, if it is labelled as a total.
#[inline]
pub(super) fn check_label(records: &Records, totals: &mut Totals, amount: f64) -> Result<()> {
    let label = totals.inspect(records.record(), amount);
    match label {
        None => Ok(()),
        Some((line, index)) if line == records.record().line => {
            Err(cell_error(records, index, ("marks a row of totals", TOTALS_HELP)))
        }
        Some((line, index)) => {
            Err(records.error_at(line, index, "the first row is labelled as a total").with_help(TOTALS_HELP))
        }
    }
}

/// Refuses a file that ends in the sum of its other rows.
pub(super) fn check_sums(records: &Records, totals: &Totals) -> Result<()> {
    let Some((line, index)) = totals.row_of_sums() else { return Ok(()) };
    let message = "this row is the sum of the others, so it looks like a row of totals";
    Err(records
        .error_at(line, index, message)
        .with_help("delete the row; if it is an observation, move it among the others"))
}

/// Names a cell of the current record: "`2.5` in column `count`".
fn cell_in_column(records: &Records, index: usize) -> String {
    let text = String::from_utf8_lossy(records.record().cell(index));
    let cell = if tidy(&text).is_empty() { "the empty cell".to_owned() } else { shown(tidy(&text)) };
    match records.names()[index].as_str() {
        "" => cell,
        name => format!("{cell} in column {}", shown(name)),
    }
}

/// Applies a model's rule to the current record's numbers, whose cells `index_of` finds.
#[inline]
pub(super) fn check_row(
    records: &Records,
    check: Option<RowCheck>,
    numbers: &[f64],
    index_of: impl Fn(usize) -> usize,
) -> Result<()> {
    let Some(fault) = check.and_then(|check| check(numbers)) else { return Ok(()) };
    let index = index_of(fault.column);
    let message = format!("{} ({})", fault.message, cell_in_column(records, index));
    Err(records.error_at(records.record().line, index, &message).with_help(fault.help))
}

#[cold]
pub(super) fn cell_error(records: &Records, index: usize, (problem, help): (&str, &str)) -> Error {
    let message = format!("{} {problem}", cell_in_column(records, index));
    records.error_at(records.record().line, index, &message).with_help(help)
}

#[cold]
pub(super) fn encoding_error(records: &Records, index: usize) -> Error {
    let help = "name the file's encoding, as in --set data.encoding=windows-1252";
    cell_error(records, index, ("is not UTF-8 text", help))
}
