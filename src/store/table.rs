//! Small tables of results, as CSV or JSON.

use std::io::{self, Write};

use serde::ser::{Serialize, SerializeSeq, Serializer};
use serde_json::{Map, Value};

/// Named columns and a way to list the rows, which are made as they are written. Null is undefined.
pub struct Table<'a> {
    columns: Vec<String>,
    rows: Box<dyn Fn() -> Box<dyn Iterator<Item = Vec<Value>> + 'a> + 'a>,
}

impl<'a> Table<'a> {
    pub(crate) fn new<I: Iterator<Item = Vec<Value>> + 'a>(
        columns: Vec<String>,
        rows: impl Fn() -> I + 'a,
    ) -> Self {
        Self { columns, rows: Box::new(move || Box::new(rows())) }
    }

    /// Writes the table as CSV, with `NA` for what is undefined.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut out = csv::Writer::from_writer(out);
        out.write_record(self.columns.iter().cloned().map(spreadsheet_text)).map_err(csv_cause)?;
        for row in (self.rows)() {
            let cells = row.into_iter().map(|cell| match cell {
                Value::Null => "NA".to_owned(),
                Value::String(text) => spreadsheet_text(text),
                other => other.to_string(),
            });
            out.write_record(cells).map_err(csv_cause)?;
        }
        out.flush()
    }
}

/// A list with an object for each row.
impl Serialize for Table<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for row in (self.rows)() {
            list.serialize_element(&self.columns.iter().cloned().zip(row).collect::<Map<_, _>>())?;
        }
        list.end()
    }
}

/// Adds `suffix` to each of `names` that `is_taken`, as often as it takes to find a name that is free.
pub(crate) fn rename_clashes(names: &mut [String], suffix: &str, is_taken: impl Fn(&str) -> bool) {
    for at in 0..names.len() {
        if is_taken(&names[at]) {
            let mut name = names[at].clone();
            while is_taken(&name) || names.contains(&name) {
                name += suffix;
            }
            names[at] = name;
        }
    }
}

/// What lies behind a failed write. The crate's own conversion would hide a closed pipe.
pub(super) fn csv_cause(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn spreadsheet_text(text: String) -> String {
    let formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if formula && !text.parse().is_ok_and(f64::is_finite) { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renamed_column_clashes_with_no_other() {
        let mut names = ["site", "status", "status_by", "n"].map(String::from);
        rename_clashes(&mut names, "_by", |name| ["status", "n", "n_by"].contains(&name));
        assert_eq!(names, ["site", "status_by_by", "status_by", "n_by_by"]);
    }
}
