//! Results as tables: the files of a run folder, and the short tables that the terminal and the page share.

mod answers;
mod files;
mod overview;
mod unit_columns;

pub(crate) use answers::AnswerTables;
pub(crate) use files::{comparison_table, fits_table, summary_row, summary_statistics, summary_table};
pub(crate) use overview::{CHOICE_COLUMNS, FIT_ROW_COLUMNS, choice_row, each_k_table, fit_row};
pub(crate) use unit_columns::{UnitColumns, batch, numbers};
