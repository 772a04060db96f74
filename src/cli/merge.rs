//! `gibbous merge`: joins a folder's shards and gives the verdict.

use std::path::PathBuf;

use clap::Args;

use super::flags::Manner;
use super::{Exit, interrupt, run, status};
use crate::experiment::{Experiment, Standing, available_memory};
use crate::{Error, Result};

#[derive(Args)]
pub(super) struct Arguments {
    /// The folder that the shards wrote to
    dir: PathBuf,
    #[command(flatten)]
    manner: Manner,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        interrupt::watch(self.manner.max_time, |cell| {
            if let Some(experiment) = Experiment::of_shards(&self.dir, available_memory())? {
                return run::to_the_end(cell.get_or_init(|| experiment), &self.manner);
            }
            let standing = Standing::of(&self.dir)?;
            let Some(merged) = standing.results.as_ref().filter(|_| standing.work.is_empty()) else {
                return Err(Error::input(format!("{} holds no shards", self.dir.display()))
                    .with_help("a run without --shard needs no merge: the same command resumes it"));
            };
            status::show(&self.dir, &standing, self.manner.format)?;
            Ok(self.manner.exit(merged.status()))
        })
    }
}
