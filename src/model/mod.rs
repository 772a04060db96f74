//! Densities and full conditionals.

mod custom;
pub mod mixture;
mod poisson_gamma;
mod posterior;
mod prior;
mod settings;
mod spec;
mod widen;

pub(crate) use custom::Custom;
pub use custom::LogDensity;
pub use spec::{Kind, Model, Roles, Spec};
