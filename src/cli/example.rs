//! `gibbous example`: lists the shipped configs, or writes one with its data into the current folder.

use std::path::Path;

use clap::Args;
use include_dir::{Dir, File, include_dir};

use super::flags::Force;
use super::screen::aligned;
use super::{Exit, print, say};
use crate::error::did_you_mean;
use crate::store::UserFiles;
use crate::{Error, Result};

static CONFIGS: Dir = include_dir!("$CARGO_MANIFEST_DIR/configs");

#[derive(Args)]
pub(super) struct Arguments {
    /// The example to write; leave it out for the list
    name: Option<String>,
    #[command(flatten)]
    force: Force,
}

/// Each example's name and text.
fn examples() -> impl Iterator<Item = (&'static str, &'static str)> {
    CONFIGS
        .files()
        .filter_map(|file| Some((file.path().to_str()?.strip_suffix(".toml")?, file.contents_utf8()?)))
}

/// The first sentence of a config's opening comment.
fn headline(text: &str) -> String {
    let comment: Vec<_> = text.lines().map_while(|line| line.strip_prefix("# ")).collect();
    let comment = comment.join(" ") + " ";
    comment.split(". ").next().unwrap_or_default().to_owned()
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        let Some(name) = self.name else {
            let lines = aligned(
                &["name", "what it fits"],
                2,
                examples().map(|(name, text)| vec![name.to_owned(), headline(text)]),
            );
            print(|out| writeln!(out, "{}", lines.join("\n")))?;
            return Ok(Exit::Done);
        };
        let name = name.strip_suffix(".toml").unwrap_or(&name);
        let Some((_, text)) = examples().find(|(known, _)| *known == name) else {
            let guess = did_you_mean(name, examples().map(|(name, _)| name))
                .map_or(String::new(), |guess| guess + " ");
            return Err(Error::input(format!("there is no example called `{name}`"))
                .with_help(format!("{guess}`gibbous example` lists them")));
        };
        let data = CONFIGS
            .dirs()
            .flat_map(Dir::files)
            .filter(|file| text.contains(&format!("\"{}\"", file.path().display())));
        let files: Vec<&File> =
            CONFIGS.get_file(Path::new(&format!("{name}.toml"))).into_iter().chain(data).collect();
        let mut written = UserFiles::new(self.force.existing(), &[]);
        files.iter().try_for_each(|file| written.add(file.path(), |out| out.write_all(file.contents())))?;
        written.commit()?;
        files.iter().for_each(|file| say(&format!("wrote {}", file.path().display())));
        say(&format!("Next: gibbous run {name}.toml"));
        Ok(Exit::Done)
    }
}
