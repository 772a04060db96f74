//! What several families have in common.

pub(super) mod counts;
pub(super) mod deviance;
pub(super) mod measurements;
pub(super) mod rates;
pub(super) mod resolution;
