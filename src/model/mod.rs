//! Densities and full conditionals.

pub mod mixture;
mod poisson_gamma;
mod posterior;
mod prior;
mod settings;
mod spec;
mod widen;

pub use spec::{Kind, Model, Roles, Spec};
