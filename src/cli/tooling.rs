//! `gibbous completions` and `gibbous schema`: what shells and editors need to know about gibbous.

use clap::{Args, Command};
use clap_complete::Shell;

use super::{Exit, print};
use crate::Result;
use crate::config::config_schema;

#[derive(Args)]
pub(super) struct Completions {
    /// The shell to write them for
    shell: Shell,
}

impl Completions {
    pub fn execute(self, mut command: Command) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "gibbous", &mut script);
        print(|out| out.write_all(&script)).map(|()| Exit::Done)
    }
}

pub(super) fn schema() -> Result<Exit> {
    print(|out| writeln!(out, "{:#}", config_schema())).map(|()| Exit::Done)
}
