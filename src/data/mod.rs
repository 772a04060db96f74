//! Users' files to typed columns.
//!
//! A file makes one pass: `source` turns it into UTF-8 text or recognises Parquet, `records` gives
//! either as rows of text cells, `number` reads the cells, and `rows` collects and collapses them.
//! A `sheet` is a table too large to collect, such as a sampler's draws, and is read a column at a time.

mod cell;
mod columns;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod groups;
mod layout;
mod number;
mod parquet;
mod probability;
mod records;
mod repeats;
mod request;
mod role;
mod rows;
mod rows_builder;
mod scanner;
mod sheet;
mod sheet_content;
mod sheet_parquet;
mod sheet_text;
mod source;
mod spool;
mod stream;
mod table;
mod text;
mod totals;
mod transitions;
mod tuning;

pub(crate) use cell::shown;
pub use groups::Group;
pub use request::{Column, Domain, Missing, ReadOptions, Request, RowCheck, RowFault};
pub use role::Role;
pub use rows::Rows;
pub(crate) use sheet::{Heading, Sheet};
pub(crate) use sheet_content::Content;
pub(crate) use spool::Room;
pub(crate) use stream::{Batch, Seen, Stream};
pub(crate) use table::read_first;
pub use table::{Description, Table, read};
pub use transitions::Transitions;
