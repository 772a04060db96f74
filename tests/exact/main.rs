//! The samplers against answers that were found without them.

mod calibration;
mod geweke;
mod hard;
mod harness;
mod paths;
mod reference;
