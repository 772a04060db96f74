//! Sends an experiment to Slurm: a job array with a task for each shard, then a job that merges them.

mod client;
mod script;
mod submission;
mod table;

pub use submission::{JobRequest, Jobs, Submission};
pub(super) use table::SlurmSettings;
