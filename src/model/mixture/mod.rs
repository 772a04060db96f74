//! Finite mixtures: a family of components, and an assignment of rows to them.

mod cluster;
mod coarse;
mod columns;
#[cfg(test)]
mod conformance;
mod groupings;
mod model;
mod posterior;
mod predictive;
mod regroup;
mod slice_step;
mod space;
mod split_merge;
mod starts;
mod targeted_starts;
mod tuning;

pub(super) use model::Mixture;
pub(super) use posterior::MixturePosterior;
