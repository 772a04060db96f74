//! `gibbous predict`: a finished run's answers, row by row.

use std::path::PathBuf;

use clap::Args;

use super::flags::set_keys;
use super::{Exit, say};
use crate::Result;
use crate::experiment::{Config, Prediction, counted};

#[derive(Args)]
pub(super) struct Arguments {
    /// A run folder
    dir: PathBuf,
    /// A CSV, TSV or Parquet file, with or without the value column [default: the fitted data]
    data: Option<PathBuf>,
    /// The file to write, ending in .csv or .parquet
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Say how the data file is written, as in --set data.skip=2; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Threads, which never change the results [default: one for each available core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// Print no notes
    #[arg(long, short)]
    quiet: bool,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        let mut reading = Config::default();
        set_keys(&mut reading, &self.set)?;
        let (folder, data, threads) = (&self.dir, self.data.as_deref(), self.threads.map_or(0, usize::from));
        let predicted = Prediction { folder, data, reading: &reading, threads }.write(&self.out)?;
        predicted.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
        if !self.quiet {
            predicted.notes.iter().for_each(|note| say(&format!("note: {note}")));
            say(&format!("wrote {} to {}", counted(predicted.rows, "row"), self.out.display()));
        }
        Ok(Exit::Done)
    }
}
