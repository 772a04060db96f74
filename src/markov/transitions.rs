//! Reads a transition matrix, with the states' names in a header, a first column, both or neither.

use std::collections::HashSet;
use std::path::Path;

use super::MOST_STATES;
use super::probability::Printed;
use crate::data::records::{Hints, Records, tidy};
use crate::data::{ReadOptions, shown};
use crate::error::nearest;
use crate::wording::counted;
use crate::{Error, Result};

/// If the rows do not sum to 1 but the columns do, to within this, the matrix is probably transposed.
const TRANSPOSED_WITHIN: f64 = 1e-3;

/// A square matrix whose rows sum to 1, to within their printed rounding.
pub(crate) struct Transitions {
    /// The states' names, or 1, 2, 3 and so on if the file has none.
    pub states: Vec<String>,
    /// The probabilities as printed, row after row.
    pub probabilities: Vec<f64>,
    /// Plain words for whatever was worked out about the file.
    pub notes: Vec<String>,
}

/// A row whose first cell may prove to be a name.
struct MatrixRow {
    line: u64,
    first: String,
    rest: Vec<f64>,
    total: Printed,
}

impl Transitions {
    /// Reads `path`, or standard input for `-`. A row of more than [`MOST_STATES`] entries is refused at once.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        let is_entry = |cell: &str| Printed::read(cell.as_bytes()).is_some();
        let mut records =
            Records::open(path, options, Hints { matrix_entry: Some(is_entry), ..Hints::default() })?;
        let width = records.names().len();
        let too_large = |records: &Records| {
            let error = records.error(format!("the matrix has more than the limit of {MOST_STATES} states"));
            error.with_help("merge states, or analyse each closed class alone")
        };
        if width > MOST_STATES + 1 {
            return Err(too_large(&records));
        }
        let text = |cell: &[u8]| tidy(&String::from_utf8_lossy(cell)).to_owned();
        let mut header = records.has_header().then(|| records.names().to_vec());
        // The first row waits as text, until the shape shows whether it names the states.
        let mut top: Option<(u64, Vec<String>)> = None;
        let mut rows = Vec::new();
        while records.advance()? {
            let record = records.record();
            if header.is_none() && top.is_none() {
                top = Some((record.line, record.cells().take(width).map(text).collect()));
            } else if rows.len() > width {
                return Err(not_square(&records, &format!("more than {}", counted(width as u64, "row"))));
            } else {
                let rest = record.cells().take(width).skip(1);
                rows.push(MatrixRow::read(&records, record.line, text(record.cell(0)), rest)?);
            }
        }
        if let Some((line, cells)) = top {
            let has_corner =
                rows.len() + 1 == width && rows.iter().all(|row| cells[1..].contains(&row.first));
            let heads = (rows.len() == width && cells.iter().all(|cell| is_name(cell)))
                || (width > 1 && cells[0].is_empty())
                || (has_corner && width > 1 && Printed::read(cells[0].as_bytes()).is_none());
            if heads {
                header = Some(cells);
            } else {
                let rest = cells[1..].iter().map(String::as_bytes);
                rows.insert(0, MatrixRow::read(&records, line, cells[0].clone(), rest)?);
            }
        }
        let labelled = rows.len() + 1 == width && rows.iter().all(|row| is_name(&row.first));
        if rows.is_empty() || !(labelled || rows.len() == width) {
            return Err(not_square(&records, &counted(rows.len() as u64, "row")));
        }
        if rows.len() > MOST_STATES {
            return Err(too_large(&records));
        }
        Self::assemble(&records, header.as_ref().map(|names| &names[usize::from(labelled)..]), rows, labelled)
    }

    fn assemble(
        records: &Records,
        header: Option<&[String]>,
        mut rows: Vec<MatrixRow>,
        labelled: bool,
    ) -> Result<Self> {
        let states: Vec<String> = match header {
            _ if labelled => rows.iter().map(|row| row.first.clone()).collect(),
            Some(names) => names.to_vec(),
            None => (1..=rows.len()).map(|number| number.to_string()).collect(),
        };
        let mut seen = HashSet::new();
        if let Some(name) = states.iter().find(|name| name.is_empty() || !seen.insert(*name)) {
            let fault = if name.is_empty() { "is empty" } else { "is used twice" };
            return Err(records
                .error(format!("the state name {} {fault}", shown(name)))
                .with_help("give each state a name of its own, one row and one column"));
        }
        let mut notes = records.notes();
        notes.retain(|note| header.is_none() || note != "no header");
        let columns = match header.filter(|names| names.iter().any(|name| seen.contains(name))) {
            Some(names) => columns_by_name(records, names, &states)?,
            None => {
                notes.extend(header.map(|_| "columns taken in the order of the rows".to_owned()));
                (0..states.len()).collect()
            }
        };
        for row in rows.iter_mut().filter(|_| !labelled) {
            let first = entry(records, row.line, 0, row.first.as_bytes())?;
            row.rest.insert(0, first.value);
            row.total.add(first);
        }
        check_sums(records, &rows, &states)?;
        let mut rounded = rows.iter().zip(&states).filter(|(row, _)| row.total.tidy_value() != 1.0);
        if let Some((row, state)) = rounded.next() {
            let (count, sum) = (counted(rounded.count() as u64 + 1, "rounded row"), row.total.tidy_value());
            notes.push(format!("{count} scaled to sum to 1 ({} summed to {sum})", shown(state)));
        }
        let probabilities =
            rows.into_iter().flat_map(|row| columns.iter().map(move |&column| row.rest[column])).collect();
        Ok(Self { states, probabilities, notes })
    }

    /// The distribution that `text` stands for: a state's name, `uniform`, or a probability for each state.
    pub fn start(&self, text: &str) -> Result<Vec<f64>> {
        let count = self.states.len();
        if self.states.iter().any(|state| state == text.trim()) {
            return Ok(self.states.iter().map(|state| f64::from(state == text.trim())).collect());
        }
        if text == "uniform" {
            return Ok(vec![1.0 / count as f64; count]);
        }
        let cells = text.split(if text.contains(';') { [';', ' '] } else { [',', ' '] });
        let terms: Option<Vec<Printed>> =
            cells.filter(|cell| !cell.is_empty()).map(|cell| Printed::read(cell.as_bytes())).collect();
        let Some(terms) = terms.filter(|terms| terms.len() == count) else {
            let guess = nearest(text, self.states.iter().map(String::as_str)).unwrap_or(&self.states[0]);
            let message = format!("the start {} is neither a state nor {count} probabilities", shown(text));
            return Err(Error::input(message).with_help(format!(
                "give a state such as {}, `uniform`, or a probability for each state with commas between",
                shown(guess)
            )));
        };
        let mut total = Printed::default();
        terms.iter().for_each(|&term| total.add(term));
        if !total.is_one() || terms.iter().any(|term| term.value < 0.0) {
            return Err(Error::input(format!("the start {} is not a distribution", shown(text)))
                .with_help("give probabilities that are not negative and sum to 1"));
        }
        Ok(terms.iter().map(|term| term.value).collect())
    }
}

impl MatrixRow {
    fn read<'a>(
        records: &Records,
        line: u64,
        first: String,
        rest: impl Iterator<Item = &'a [u8]>,
    ) -> Result<Self> {
        let rest_values = Vec::with_capacity(records.names().len());
        let mut row = Self { line, first, rest: rest_values, total: Printed::default() };
        for (cell, index) in rest.zip(1..) {
            let term = entry(records, line, index, cell)?;
            row.rest.push(term.value);
            row.total.add(term);
        }
        Ok(row)
    }
}

fn entry(records: &Records, line: u64, index: usize, cell: &[u8]) -> Result<Printed> {
    Printed::read(cell).filter(|term| term.value >= 0.0).ok_or_else(|| {
        let message = format!("{} is not a probability", shown(&String::from_utf8_lossy(cell)));
        records
            .error_at(line, index, &message)
            .with_help("write each entry as 0, 0.25, 1/4 or 25%, with one row and one column for each state")
    })
}

/// Whether a cell can name a state: a word or a whole number can, and a fraction cannot.
fn is_name(cell: &str) -> bool {
    Printed::read(cell.as_bytes()).is_none_or(|term| term.value.fract() == 0.0)
}

fn not_square(records: &Records, rows: &str) -> Error {
    let columns = counted(records.names().len() as u64, "column");
    records
        .error(format!("the matrix is not square: the table has {rows} and {columns}"))
        .with_help("give each state one row and one column; names may stand above and to the left")
}

/// Where each state's column is, since a header may list the states in another order than the rows.
fn columns_by_name(records: &Records, header: &[String], states: &[String]) -> Result<Vec<usize>> {
    let column = |state: &String| {
        header.iter().position(|name| name == state).ok_or_else(|| {
            records
                .error(format!("state {} has a row but no column", shown(state)))
                .with_help("spell the names in the header and in the first column alike")
        })
    };
    states.iter().map(column).collect()
}

fn check_sums(records: &Records, rows: &[MatrixRow], states: &[String]) -> Result<()> {
    let mut wrong = rows.iter().zip(states).filter(|(row, _)| !row.total.is_one());
    let Some((row, state)) = wrong.next() else { return Ok(()) };
    let mut message = format!("the row of state {} sums to {}, not 1", shown(state), row.total.tidy_value());
    if let others @ 1.. = wrong.count() {
        message += &format!(", and the sum is also off in {}", counted(others as u64, "other row"));
    }
    let column_sum = |column: usize| rows.iter().map(|row| row.rest[column]).sum::<f64>();
    let help = if (0..rows.len()).all(|column| (column_sum(column) - 1.0).abs() < TRANSPOSED_WITHIN) {
        "the columns sum to 1, so transpose the matrix: a row holds the moves out of one state"
    } else {
        "correct the row; write thirds as 1/3, percentages with %, and divide counts by their row's total"
    };
    Err(records.error_at(row.line, 0, &message).with_help(help))
}
