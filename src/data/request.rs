//! What a caller asks of the reader.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::role::Role;

/// How a file is written. Whatever is left out is worked out from the file.
#[derive(Clone, Default, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// The character between cells. A space stands for any run of spaces and tabs.
    pub delimiter: Option<char>,
    /// The decimal mark, `.` or `,`. The other one may then group thousands.
    pub decimal: Option<char>,
    /// Whether a row names the columns. Without one they are `V1`, `V2` and so on.
    pub header: Option<bool>,
    /// How many lines come before the table.
    pub skip: Option<usize>,
    /// A WHATWG encoding label, such as `windows-1252` or `utf-16le`.
    pub encoding: Option<String>,
    /// What becomes of a row with a missing cell.
    pub missing: Missing,
}

/// What becomes of a row in which a requested cell is empty or `NA`.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    /// It is an error.
    #[default]
    Refuse,
    /// The row is left out, and counted.
    Drop,
}

/// The numbers that a column may hold. All are finite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Whole numbers from 0 to 2^53.
    Count,
    /// Zero and above.
    NonNegative,
    /// Any sign.
    Real,
}

/// A column of numbers to read.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its name, in any case. `None` stands for the file's only column.
    pub name: Option<String>,
    /// What it is read for.
    pub role: Role,
    /// The numbers that it may hold.
    pub domain: Domain,
}

/// Why a model cannot use a row.
#[derive(Clone, Debug, PartialEq)]
pub struct RowFault {
    /// The cell to blame, as an index into [`Request::columns`].
    pub column: usize,
    /// The cause.
    pub message: String,
    /// The fix.
    pub help: String,
}

/// A model's rule across one row, given in the order of [`Request::columns`].
pub type RowCheck = fn(&[f64]) -> Option<RowFault>;

/// The columns to read, and what to do with their rows.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The columns of numbers.
    pub columns: Vec<Column>,
    /// The column that says how many times each row occurred.
    pub frequency: Option<String>,
    /// The columns whose labels split the rows into groups.
    pub by: Vec<String>,
    /// The model's rule across a row, such as no positive count with zero exposure.
    pub check: Option<RowCheck>,
    /// Whether equal rows merge, as in [`Rows::collapsed`](super::Rows::collapsed).
    /// Otherwise rows keep the file's order.
    pub collapse: bool,
}

impl Request {
    /// Every column name that the request mentions.
    pub(super) fn names(&self) -> Vec<&str> {
        let columns = self.columns.iter().filter_map(|column| column.name.as_ref());
        columns.chain(&self.frequency).chain(&self.by).map(String::as_str).collect()
    }
}
