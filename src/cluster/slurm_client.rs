//! Calls to Slurm's own commands. No shell comes between, so every argument stays text.

use std::env;
use std::io::ErrorKind::NotFound;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Error, Result};

/// Starts of the variables that would hide jobs from `squeue`, or pass for a new job's own memory limit.
const UNWANTED: [&str; 2] = ["SQUEUE_", "SLURM_MEM_PER_"];

/// Runs a command and returns what it printed.
fn call(program: &str, arguments: &[String]) -> Result<String> {
    let failure = |cause: &str| Error::system("run", Path::new(program), cause);
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if UNWANTED.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            command.env_remove(name);
        }
    }
    let output =
        command.args(arguments).stdin(Stdio::null()).output().map_err(|cause| match cause.kind() {
            NotFound => failure("it is not on the PATH")
                .with_help("submit from a login node of a Slurm cluster, or see the scripts with --dry-run"),
            _ => failure(&cause.to_string()),
        })?;
    if !output.status.success() {
        return Err(failure(&format!(
            "{}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Queues a job and returns its id. `arguments` must include `--parsable`.
pub(super) fn sbatch(arguments: &[String]) -> Result<u64> {
    let printed = call("sbatch", arguments)?;
    // The form is `ID` or `ID;CLUSTER`, and some sites print a notice beside it.
    let id = printed.lines().rev().find_map(|line| line.split(';').next()?.trim().parse().ok());
    id.ok_or_else(|| Error::system("find a job id in the answer of", Path::new("sbatch"), printed.trim()))
}

/// The ids of the jobs with these names that are waiting, running or ending. An array counts once.
pub(super) fn live_jobs(names: &[String]) -> Result<Vec<u64>> {
    let arguments = ["--noheader", "--all", "--format=%F", &format!("--name={}", names.join(","))];
    let printed = call("squeue", &arguments.map(String::from))?;
    let mut ids: Vec<u64> = printed.lines().filter_map(|line| line.trim().parse().ok()).collect();
    ids.sort_unstable();
    ids.dedup();
    Ok(ids)
}
