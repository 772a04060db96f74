//! What several families have in common.

pub(super) mod counts;
pub(super) mod rates;
pub(super) mod spread;
