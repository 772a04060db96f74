//! `gibbous merge`: joins a folder's shards and gives the verdict.

use std::path::PathBuf;

use clap::Args;

use super::flags::RunFlags;
use super::{Exit, interrupt, run, status};
use crate::cluster::experiment_of_shards;
use crate::run::{FolderStatus, available_memory};
use crate::{Error, Result};

#[derive(Args)]
pub(super) struct Arguments {
    /// The folder that the shards wrote to
    dir: PathBuf,
    #[command(flatten)]
    run_flags: RunFlags,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        interrupt::watch(self.run_flags.max_time, |watched| {
            if let Some(experiment) = experiment_of_shards(&self.dir, available_memory())? {
                return run::to_the_end(
                    watched.experiment.get_or_init(|| experiment),
                    &watched.display,
                    &self.run_flags,
                );
            }
            let found = FolderStatus::of(&self.dir)?;
            let Some(merged) = found.results.as_ref().filter(|_| found.work.is_empty()) else {
                return Err(Error::input(format!("{} holds no shards", self.dir.display()))
                    .with_help("a run without --shard needs no merge: the same command resumes it"));
            };
            status::show(&self.dir, &found, self.run_flags.format)?;
            Ok(self.run_flags.exit(merged.status()))
        })
    }
}
