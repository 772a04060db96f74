//! Users' files to typed columns.
//!
//! A file makes one pass: `source` turns it into UTF-8 text or recognises Parquet, `records` gives
//! either as rows of text cells, `number` reads the cells, and `rows` collects and collapses them.

mod cell;
mod columns;
mod groups;
mod layout;
mod number;
mod parquet;
mod probability;
mod records;
mod repeats;
mod request;
mod rows;
mod scanner;
mod source;
mod stream;
mod table;
mod text;
mod totals;
mod transitions;

pub use groups::Group;
pub use request::{Column, Domain, Missing, ReadOptions, Request, RowCheck, RowFault};
pub use rows::Rows;
pub(crate) use stream::{Batch, Seen, Stream};
pub(crate) use table::read_first;
pub use table::{Description, Table, read};
pub use transitions::Transitions;
