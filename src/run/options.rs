//! Where and how a run is made.

use std::path::PathBuf;

use super::resources::available_memory;

/// Choices that change where and how a run is made, but not its results.
///
/// Start from [`Options::default`], and assign to the fields that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The run folder, in place of the config's or the default.
    pub out: Option<PathBuf>,
    /// Whether to start afresh, replacing any run in the folder.
    pub force: bool,
    /// The bytes of memory that the process can have.
    pub memory: u64,
}

impl Default for Options {
    /// The config's folder, no replacing, and the memory that the machine, `ulimit` or Slurm allows.
    fn default() -> Self {
        Self { out: None, force: false, memory: available_memory() }
    }
}
