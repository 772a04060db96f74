//! How rows get their components. An assignment meets a family only at tiles of scores.

mod contract;
mod independent;
mod weights;
mod zero_inflation;

pub(super) use contract::{Assignment, Costs, Expansion, Scoring};
pub(super) use independent::Independent;
pub(super) use zero_inflation::ZeroInflation;
