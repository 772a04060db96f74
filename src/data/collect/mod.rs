//! Collects rows as a file streams in: splits them into groups, and merges equal ones.
//!
//! A sort merges whatever is left at the end. Each step before it spares the sort one common kind of file:
//!
//! | Step | Where | Serves |
//! |---|---|---|
//! | Short lines are counted unparsed | `records::repeats` | A lone column of counts |
//! | Small counts are tallied | `groups` | Counts beside ids or labels |
//! | Rows queue, and are added a group at a time | `groups` | More groups than fit in the cache |
//! | Rows are looked up in a hash index | `rows_builder` | Other rows that repeat |

mod first_rows;
mod groups;
mod rows_builder;

pub(super) use first_rows::FirstRows;
pub use groups::Group;
pub(super) use groups::{GroupsBuilder, LabelFault};
