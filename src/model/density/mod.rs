//! A model that the user writes as expressions: a log density, and a log likelihood for each row.

mod conditional;
mod definition;
mod evaluator;
mod expression;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod hierarchy;
mod landmarks;
mod posterior;
mod rounding;
mod support;
mod target;
#[cfg(test)]
mod tests;

pub(super) use definition::Definition;
pub use definition::Terms;
pub(super) use target::Density;
