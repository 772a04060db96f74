//! `gibbous predict`: a finished run's answers, row by row.

use std::path::PathBuf;

use clap::Args;

use super::flags::{RowsOut, THREADS, whole};
use super::{Exit, say};
use crate::Result;
use crate::predict::Prediction;

#[derive(Args)]
pub(super) struct Arguments {
    /// A run folder
    dir: PathBuf,
    /// A CSV, TSV or Parquet file, with or without the value column [default: the fitted data]
    data: Option<PathBuf>,
    #[command(flatten)]
    out: RowsOut,
    /// Say how the data file is written, as in --set data.skip=2; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Threads, which never change the results [default: one for each available core]
    #[arg(long, value_name = "N", value_parser = whole(THREADS))]
    threads: Option<u16>,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        let (folder, data, threads) = (&self.dir, self.data.as_deref(), self.threads.map_or(0, usize::from));
        let predicted = self
            .out
            .write(|out| Prediction { folder, data, read_settings: &self.set, threads }.write(out))?;
        predicted.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
        self.out.announce(predicted.rows, &predicted.notes);
        Ok(Exit::Done)
    }
}
