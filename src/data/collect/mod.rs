//! Collects rows as a file streams in: splits them into groups, and merges equal ones.

mod groups;
mod rows_builder;

pub use groups::Group;
pub(super) use groups::{GroupsBuilder, LabelFault};
