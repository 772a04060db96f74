//! How much memory a run may count on.

use rustix::process::{Resource, getrlimit};

/// What a `ulimit` counts besides the work: the program itself, its stacks and its spare heap.
const PROGRAM_BYTES: u64 = 64 << 20;
/// The most memory that one fit's diagnostics use to work on several columns at once.
const DIAGNOSTIC_BYTES: u64 = 1 << 30;

/// The bytes that Slurm granted to this process's job, if it is in one that has a limit.
fn granted_by_slurm() -> Option<u64> {
    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok().filter(|&number| number > 0);
    let by_cpu = || number("SLURM_MEM_PER_CPU")?.checked_mul(number("SLURM_CPUS_ON_NODE")?);
    number("SLURM_MEM_PER_NODE").or_else(by_cpu)?.checked_mul(1 << 20)
}

/// The machine's memory, or the limit set by `ulimit -v`, `ulimit -d` or Slurm if that is less.
pub fn available_memory() -> u64 {
    #[cfg(target_os = "linux")]
    let machine = {
        let system = rustix::system::sysinfo();
        system.totalram as u64 * u64::from(system.mem_unit)
    };
    #[cfg(not(target_os = "linux"))]
    let machine = u64::MAX;
    [Resource::As, Resource::Data]
        .into_iter()
        .filter_map(|limit| getrlimit(limit).current)
        .map(|limit| limit.saturating_sub(PROGRAM_BYTES).max(limit / 4))
        .chain(granted_by_slurm())
        .fold(machine, u64::min)
}

/// The part of `memory` bytes that a driver's diagnostics may use.
pub(super) fn for_diagnostics(memory: u64) -> usize {
    DIAGNOSTIC_BYTES.min(memory / 4) as usize
}
