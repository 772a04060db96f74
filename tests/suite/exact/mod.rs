//! The samplers against answers that were found without them.

mod calibration;
mod default_priors;
mod families;
mod geweke;
mod hard;
mod harness;
mod normals;
mod paths;
mod reference;
mod samplers;
mod split_merge;
