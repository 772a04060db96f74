//! `gibbous report`: a finished run's page again, and its plots as files.

use std::path::PathBuf;

use clap::Args;

use super::flags::Force;
use super::{Exit, say};
use crate::Result;
use crate::report::rewrite_report;
use crate::store::REPORT;
use crate::wording::counted;

#[derive(Args)]
pub(super) struct Arguments {
    /// A run folder
    dir: PathBuf,
    /// Also write each plot into this folder as SVG and PNG, with its numbers as CSV
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        let report = rewrite_report(&self.dir)?;
        say(&format!("wrote {}", self.dir.join(REPORT).display()));
        if let Some(folder) = &self.plots {
            let plots = report.write_plots(folder, self.force.existing())?;
            say(&format!("wrote {} to {}", counted(plots as u64, "plot"), folder.display()));
        }
        Ok(Exit::Done)
    }
}
