//! The memory and disk that a run may count on, and the runs that cannot fit in them.

use std::path::Path;

use indicatif::DecimalBytes;
use rustix::process::{Resource, getrlimit};

use crate::config::SamplerSettings;
use crate::engine::BYTES_PER_DRAW;
use crate::results::Case;
use crate::wording::counted;
use crate::{Error, Result};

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

/// Refuses a fixed number of draws whose diagnostics would fill the memory.
pub(super) fn check_draws(sampler: &SamplerSettings, memory: u64) -> Result<()> {
    let draws = sampler.chains as u64 * sampler.draws.unwrap_or(0);
    if draws * BYTES_PER_DRAW as u64 > memory {
        let [needed, available] = [draws * BYTES_PER_DRAW as u64, memory].map(DecimalBytes);
        let message = format!(
            "diagnostics of {} need {needed} of memory, and there is {available}",
            counted(draws, "draw")
        );
        return Err(Error::input(message)
            .for_key("sampler.draws")
            .with_help("keep fewer draws, and raise thin instead"));
    }
    Ok(())
}

/// Refuses a fit with so many parameters that keeping track of their draws would fill the memory.
pub(super) fn check_memory(cases: &[&Case], memory: u64) -> Result<()> {
    for case in cases {
        let (plan, parameters) = (case.plan(0), case.parameters().len());
        let needed = plan.least_memory(parameters + 1);
        if needed > memory {
            let [needed, available] = [needed, memory].map(DecimalBytes);
            let (chains, parameters) =
                (counted(plan.chains as u64, "chain"), counted(parameters as u64, "parameter"));
            return Err(Error::input(format!(
                "a fit with {chains} and {parameters} needs at least {needed} of memory, and there is {available}"
            ))
            .with_help("use more memory, fewer chains or draws, or a smaller model"));
        }
    }
    Ok(())
}

/// Refuses a fixed number of draws that the whole file system could not hold. One that is only
/// short of free space may start, since a full disk loses nothing.
pub(super) fn check_disk(cases: &[&Case], folder: &Path) -> Result<()> {
    let bytes = |case: &Case| case.bytes_per_draw() * case.settings.sampler.draws.unwrap_or(0) as f64;
    let needed = cases.iter().copied().map(bytes).sum::<f64>() as u64;
    let places = folder.ancestors().chain([Path::new(".")]);
    let size = places
        .filter_map(|place| rustix::fs::statvfs(place).ok())
        .next()
        .map(|disk| disk.f_blocks * disk.f_frsize);
    match size.filter(|&size| size > 0 && needed > size.max(1 << 30)) {
        Some(size) => {
            let message = format!(
                "the draws need {}, and the whole disk holds {}",
                DecimalBytes(needed),
                DecimalBytes(size)
            );
            Err(Error::input(message)
                .with_help("keep fewer draws and raise thin, or set output.draws = false"))
        }
        None => Ok(()),
    }
}
