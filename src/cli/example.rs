//! `gibbous example`: lists the shipped configs, or writes one with its data into the current folder.

use std::io::{self, Write};
use std::path::Path;

use clap::Args;
use include_dir::{Dir, File, include_dir};

use super::screen::aligned;
use super::{Exit, print, say};
use crate::error::nearest;
use crate::{Error, Result};

static CONFIGS: Dir = include_dir!("$CARGO_MANIFEST_DIR/configs");

#[derive(Args)]
pub(super) struct Arguments {
    /// The example to write; leave it out for the list
    name: Option<String>,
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

/// Writes a file that is not there yet. One with the same contents is as good.
fn write(file: &File) -> io::Result<()> {
    if file.path().exists() {
        return Ok(());
    }
    file.path().parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::File::create_new(file.path())?.write_all(file.contents())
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
            let guess = nearest(name, examples().map(|(name, _)| name))
                .map_or(String::new(), |guess| format!("did you mean `{guess}`? "));
            return Err(Error::input(format!("there is no example called `{name}`"))
                .with_help(format!("{guess}`gibbous example` lists them")));
        };
        let data = CONFIGS
            .dirs()
            .flat_map(Dir::files)
            .filter(|file| text.contains(&format!("\"{}\"", file.path().display())));
        let files: Vec<&File> =
            CONFIGS.get_file(Path::new(&format!("{name}.toml"))).into_iter().chain(data).collect();
        if let Some(file) =
            files.iter().find(|file| std::fs::read(file.path()).is_ok_and(|held| held != file.contents()))
        {
            return Err(Error::input(format!(
                "{} is already here, with other contents",
                file.path().display()
            ))
            .with_help("move it, or use another folder"));
        }
        for file in files {
            write(file).map_err(|cause| Error::system("write", file.path(), cause))?;
            say(&format!("wrote {}", file.path().display()));
        }
        say(&format!("Next: gibbous run {name}.toml"));
        Ok(Exit::Done)
    }
}
