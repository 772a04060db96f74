//! Sends an experiment to Slurm: a job array with a task for each shard, then a job that merges them.

mod client;
mod script;
mod submission;
mod table;

pub use submission::{Jobs, Request, Submission};
pub(super) use table::SlurmSettings;

/// The bytes of memory that Slurm granted to this process's job, if it is in one that has a limit.
pub fn granted_memory() -> Option<u64> {
    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok().filter(|&number| number > 0);
    let by_cpu = || number("SLURM_MEM_PER_CPU")?.checked_mul(number("SLURM_CPUS_ON_NODE")?);
    number("SLURM_MEM_PER_NODE").or_else(by_cpu)?.checked_mul(1 << 20)
}
