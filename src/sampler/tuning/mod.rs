//! The constants that tune the samplers, in a file for each move.
//!
//! Every move is exact whatever their values. They decide how fast a chain mixes, how likely it is to find
//! a mode, and how long tuning takes, and changing one changes the draws. Unless its comment gives a source
//! or a derivation, a value is a judgement of the trade-off that the comment names.
//!
//! Costs are nominal nanoseconds (see [`Target::cost`](super::Target::cost)). τ is a move's autocorrelation
//! time, in steps per effective draw, and d is the number of coordinates.

pub(super) mod adaptation;
pub(super) mod blockwise;
pub(super) mod cost;
pub(super) mod gibbs;
pub(super) mod landmarks;
pub(super) mod laplace;
pub(super) mod metropolis;
pub(super) mod modes;
pub(super) mod pilot;
pub(super) mod propriety;
pub(super) mod rounding;
pub(super) mod scales;
pub(super) mod schedule;
pub(super) mod search;
pub(super) mod slice;
pub(super) mod split_merge;
pub(super) mod survey;
pub(super) mod tails;
