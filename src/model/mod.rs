//! Densities and full conditionals.

mod custom;
mod density;
pub mod gp;
pub mod mixture;
mod poisson_gamma;
mod posterior;
mod prior;
mod roles;
mod settings;
mod spec;
mod widen;

pub(crate) use custom::Custom;
pub use custom::LogDensity;
pub use density::Terms;
#[cfg(feature = "fuzz")]
pub use density::fuzz;
pub use roles::Roles;
pub use spec::{Kind, Model, Spec};
