//! The figures of one fit: its data, its model beside the data, and its chains.

pub(super) mod chains;
pub(super) mod data;
pub(super) mod mixture;
pub(super) mod models;
mod smooth;
