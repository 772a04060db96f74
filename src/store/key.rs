//! The names of the blobs in a journal or a part.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// Names a fit by what it is, not by its place in a list.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FitId(pub u64);

/// One piece of a fit.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Item {
    /// The results of the finished fit.
    Record,
    /// A chain's latest state.
    State { chain: usize },
    /// Consecutive draws of one column, from the draw numbered `start`.
    Draws { chain: usize, column: usize, start: u64 },
    /// What the fit says about rows.
    Answers,
    /// Checksums of the finished fit.
    Seal,
    /// The evidence for each k, when k was left open.
    Weighing,
}

/// The name of a blob.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key {
    pub fit: FitId,
    pub item: Item,
}

impl FitId {
    pub(super) fn keys(self, first: Item, last: Item) -> RangeInclusive<Key> {
        Key { fit: self, item: first }..=Key { fit: self, item: last }
    }
}
