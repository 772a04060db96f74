//! Users' files to typed columns.
//!
//! A file is read in one pass. `records` gives it as rows of text cells, `column_picker` finds the columns
//! that a [`Request`] names, `number` parses their cells and `checks` refuses bad rows. Then [`read`] has
//! `collect` group and merge the rows into a [`Table`], while `stream` hands them on in batches.

mod checks;
mod collect;
mod column_picker;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod number;
pub(crate) mod records;
mod request;
mod role;
mod rows;
mod stream;
mod table;
mod totals;
mod tuning;

pub use collect::Group;
pub(crate) use number::{Fault, Notation, is_number};
pub(crate) use records::shown;
pub use request::{Column, Domain, Missing, ReadOptions, Request, RowCheck, RowFault};
pub use role::Role;
pub use rows::Rows;
pub(crate) use stream::{Batch, Seen, Stream};
pub(crate) use table::read_first;
pub use table::{Description, Table, read};
