//! What a family of components must offer, and the code that serves every family.
//!
//! A component has three forms: unconstrained coordinates `theta` that samplers move, *coefficients* that
//! make a row's log density cheap, and the *reported* values of its parameters. A row's *score* is its log
//! density under one component. Everything else meets a family at a tile of scores.

mod blocks;
mod family;
mod formula;
mod mean_link;
mod observations;
mod pairing;
mod registration;
mod tiles;

pub(super) use blocks::{Block, Blocks};
pub(super) use family::{Conjugate, Family, LocationScale, NormalWishart};
pub(super) use formula::{Formula, Layout, Members, linear_log_density};
pub(super) use mean_link::MeanLink;
pub(super) use observations::{Observations, Tile};
pub(super) use pairing::Pairing;
pub use registration::RowShape;
pub(super) use registration::{Data, Registration};
