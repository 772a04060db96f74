//! The moves, a file each. Each leaves its target exactly invariant.

pub(super) mod blockwise;
pub(super) mod gibbs;
pub(super) mod independence;
pub(super) mod interweave;
pub(super) mod metropolis;
pub(crate) mod slice;
