//! `gibbous simulate`: data from a model's fixed parameters or its prior.

use std::path::PathBuf;

use clap::Args;

use super::Exit;
use super::flags::{RowsOut, set_keys, whole};
use crate::Result;
use crate::config::Config;
use crate::predict::Simulation;

#[derive(Args)]
pub(super) struct Arguments {
    /// A TOML file
    config: PathBuf,
    /// The rows in each data set
    #[arg(long, value_name = "N", value_parser = whole(1..=u32::MAX))]
    rows: u32,
    #[command(flatten)]
    out: RowsOut,
    /// Make this many data sets, numbered in a `replicate` column, each with its own draw from the prior
    #[arg(long, value_name = "N", value_parser = whole(1..=u32::MAX))]
    replicates: Option<u32>,
    /// The random seed [default: the config's, or 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<String>,
    /// Set any config key, as in --set model.fixed.rate=[2,9]; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        let mut config = Config::read(&self.config)?;
        if let Some(seed) = &self.seed {
            config.set("sampler.seed", Config::value(seed), &format!("--seed {seed}"))?;
        }
        set_keys(&mut config, &self.set)?;
        let simulation = Simulation { config: &config, rows: self.rows, replicates: self.replicates };
        let notes = self.out.write(|out| simulation.write(out))?;
        self.out.announce(u64::from(self.rows) * u64::from(self.replicates.unwrap_or(1)), &notes);
        Ok(Exit::Done)
    }
}
