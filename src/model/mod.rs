//! Densities and full conditionals.

mod spec;

pub use spec::{Kind, Roles, Spec};
