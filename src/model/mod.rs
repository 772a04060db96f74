//! Densities and full conditionals.

pub mod mixture;
mod prior;
mod settings;
mod spec;
mod widen;

pub use spec::{Kind, Model, Roles, Spec};
