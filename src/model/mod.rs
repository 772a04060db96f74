//! Densities, priors and full conditionals. [`Spec`] makes a model, and its traits say what it can answer.

mod assignment;
mod component;
mod custom;
mod density;
mod family;
mod gp;
mod lattice;
mod mixture;
mod poisson_gamma;
mod posterior;
mod predictive;
mod prior;
mod roles;
mod spec;

pub use component::RowShape;
pub(crate) use custom::Custom;
pub use custom::LogDensity;
pub use density::Terms;
#[cfg(feature = "fuzz")]
pub use density::fuzz;
pub use gp::{JITTER, MOST_SITES};
pub use posterior::{Normalised, Posterior};
pub use predictive::{Encoded, Predictive, Regression, RowModel, Scorer};
pub use roles::Roles;
pub use spec::{Kind, Model, PriorModel, Spec};
