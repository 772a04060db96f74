//! Densities and full conditionals.

pub mod mixture;
mod prior;
mod settings;
mod spec;

pub use spec::{Kind, Model, Roles, Spec};
