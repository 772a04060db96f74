//! One model on one group's rows, and what is worked out from its draws. It opens no file.

mod answers;
mod assessment;
mod first_layout;
mod parsimony;
mod problem;
mod record;
mod variation;
mod weighing;

pub(crate) use answers::{Answers, answer};
pub(crate) use assessment::{Refits, VariedPrior, assess, refit};
pub(crate) use parsimony::{TELLING_ODDS, choose_k};
pub(crate) use problem::{Problem, Sampled};
pub use record::Status;
pub(crate) use record::{Finished, Record, Weighing, draws_of};
pub(crate) use variation::{Variation, Width};
pub(crate) use weighing::{Weighed, weigh};
