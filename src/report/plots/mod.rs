//! The figures of one fit: its data, its model beside the data, and its chains.

pub(super) mod chains;
mod curve;
pub(super) mod data;
mod ellipses;
pub(super) mod fitted;
mod mixture;
mod smooth;
mod unit_rates;
