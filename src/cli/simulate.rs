//! `gibbous simulate`: data from a model's fixed parameters or its prior.

use std::path::PathBuf;

use clap::{Args, value_parser};

use super::flags::set_keys;
use super::{Exit, say};
use crate::Result;
use crate::experiment::{Config, Simulation, counted};

#[derive(Args)]
pub(super) struct Arguments {
    /// A TOML file
    config: PathBuf,
    /// The rows in each data set
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    rows: u32,
    /// The file to write, ending in .csv or .parquet
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Make this many data sets, numbered in a `replicate` column, each with its own draw from the prior
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    replicates: Option<u32>,
    /// The random seed [default: the config's, or 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<String>,
    /// Set any config key, as in --set model.fixed.rate=[2,9]; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Print no notes
    #[arg(long, short)]
    quiet: bool,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        let mut config = Config::read(&self.config)?;
        if let Some(seed) = &self.seed {
            config.set("sampler.seed", Config::value(seed), &format!("--seed {seed}"))?;
        }
        set_keys(&mut config, &self.set)?;
        Simulation { config: &config, rows: self.rows, replicates: self.replicates }.write(&self.out)?;
        if !self.quiet {
            let rows = u64::from(self.rows) * u64::from(self.replicates.unwrap_or(1));
            say(&format!("wrote {} to {}", counted(rows, "row"), self.out.display()));
        }
        Ok(Exit::Done)
    }
}
