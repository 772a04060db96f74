//! Finite mixtures: p(x) = Σⱼ wⱼ p(x | θⱼ), for any family of components.

mod allocation;
mod columns;
pub(crate) mod family;
mod likelihood;
mod observations;
mod posterior;
mod regroup;
mod space;
mod starts;
mod tiles;
mod weights;

pub use posterior::Mixture;
