//! One run on several machines: merging its shards, and sending them to Slurm.

mod merge;
mod scripts;
mod slurm_client;
mod submission;

pub(crate) use merge::experiment_of_shards;
pub(crate) use submission::{JobRequest, Jobs, Submission};
