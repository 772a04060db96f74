//! Finite mixtures: p(x) = Σⱼ wⱼ p(x | θⱼ), for any family of components.

mod allocation;
mod birth;
mod columns;
pub(crate) mod family;
mod inspect;
mod likelihood;
mod members;
mod observations;
mod posterior;
mod regroup;
mod space;
mod splitting;
mod starts;
mod tiles;
mod weights;

pub use inspect::{Encoded, Scorer};
pub use posterior::Mixture;
