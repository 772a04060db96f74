//! Finite mixtures: p(x) = Σⱼ wⱼ p(x | θⱼ), for any family of components.

mod allocation;
mod columns;
pub(crate) mod family;
mod formula;
mod inspect;
mod likelihood;
mod observations;
mod posterior;
mod space;
mod split_merge;
mod starts;
mod targeted_starts;
mod tiles;
mod weights;

pub use inspect::{Encoded, Scorer};
pub use posterior::Mixture;
