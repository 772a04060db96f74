//! How many threads to start.

use std::env;
use std::num::NonZeroUsize;
use std::thread::available_parallelism;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// The cores that affinity and cgroups allow, but no more than Slurm granted, which it need not enforce.
fn available_cores() -> usize {
    let granted = ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"]
        .into_iter()
        .filter_map(|name| env::var(name).ok()?.parse::<NonZeroUsize>().ok());
    granted.chain(available_parallelism()).min().map_or(1, NonZeroUsize::get)
}

/// Zero threads means one for each available core.
pub(crate) fn thread_pool(threads: usize) -> Result<ThreadPool> {
    let threads = if threads == 0 { available_cores() } else { threads };
    ThreadPoolBuilder::new().num_threads(threads).build().map_err(|cause| {
        Error::input(format!("cannot start {threads} threads: {cause}"))
            .with_help("ask for fewer with --threads")
    })
}
