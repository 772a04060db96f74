//! The samplers against answers that were found without them.

mod geweke;
mod harness;
mod paths;
mod reference;
