//! A config as the user wrote it, with the command line's changes, and the place of each key.

use std::io::ErrorKind::{InvalidData, IsADirectory, NotFound};
use std::ops::Range;
use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::keys::{assign, make_whole, overlap, remove, under};
use crate::{Error, Result};

/// The characters of a long line that an error shows on each side of the mistake.
const EXCERPT_REACH: usize = 60;
/// The key that lets a copy of a config keep its paths as they were written.
pub(crate) const RELATIVE_TO: &str = "relative_to";

/// An experiment's description, not yet checked.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub(crate) file: PathBuf,
    text: String,
    pub(crate) table: Table,
    /// The keys set on the command line, each with the words that set it.
    flags: Vec<(String, String)>,
}

impl Config {
    /// Reads a TOML file.
    pub fn read(path: &Path) -> Result<Self> {
        let not_a_config = "a config is a TOML file in UTF-8; to fit a data file, use `gibbous fit`";
        let text = std::fs::read_to_string(path).map_err(|cause| {
            let mistake = Error::input(format!("cannot read {}: {cause}", path.display()));
            match cause.kind() {
                NotFound => mistake.with_help("check the path of the config"),
                InvalidData | IsADirectory => mistake.with_help(not_a_config),
                _ => Error::system("read", path, cause),
            }
        })?;
        let mut config = Self { file: path.to_owned(), text, ..Self::default() };
        config.table = config.text.parse().map_err(|cause: toml::de::Error| {
            let error = config.mark(Error::input(cause.message()), cause.span().unwrap_or_default());
            if path.extension().is_some_and(|end| end == "toml") {
                error
            } else {
                error.with_help(not_a_config)
            }
        })?;
        Ok(config)
    }

    /// The config as text, and its file's absolute path: all that another process needs to repeat it.
    pub(crate) fn portable(&self) -> (String, String) {
        let file = if self.stem().is_some() { &self.file } else { Path::new("the command line") };
        let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        (self.to_toml(), file.display().to_string())
    }

    /// The config with the command line's changes. Its tables are inline, since sections would reorder a sweep's axes.
    pub(crate) fn to_toml(&self) -> String {
        self.table.iter().map(|(key, value)| format!("{key} = {value}\n")).collect()
    }

    /// The config that [`Self::portable`] described.
    pub(crate) fn from_portable(text: &str, file: &str) -> Result<Self> {
        let table =
            text.parse().map_err(|cause| Error::system("read the saved copy of", file.as_ref(), cause))?;
        Ok(Self { file: file.into(), table, ..Self::default() })
    }

    /// Changes a key as `--set KEY=VALUE` does, for example with `"sampler.stop.ess=500"`.
    pub fn assign(&mut self, setting: &str) -> Result<()> {
        let (key, text) = setting.split_once('=').ok_or_else(|| {
            Error::input(format!("--set {setting} gives no value"))
                .with_help("write it as --set sampler.stop.ess=500")
        })?;
        // A lone space or tab is a value: a delimiter.
        let text = if text.trim().is_empty() { text } else { text.trim() };
        self.set(key.trim(), Self::value(text), &format!("--set {setting}"))
    }

    /// Sets a dotted key, as the command-line words `flag` ask. A swept key is then swept no more.
    pub(crate) fn set(&mut self, key: &str, value: Value, flag: &str) -> Result<()> {
        let key = key.replace('"', "");
        if let Some(Value::Table(sweep)) = self.table.get_mut("sweep") {
            let swept = key.strip_prefix("sweep.").unwrap_or(&key);
            remove(sweep, swept);
        }
        self.flags.push((key.clone(), flag.to_owned()));
        assign(&mut self.table, &key, value).map_err(|error| self.locate(error, &[]))
    }

    /// A value typed on the command line: TOML if it parses as such, and otherwise text.
    pub(crate) fn value(text: &str) -> Value {
        text.parse().unwrap_or_else(|_| text.into())
    }

    /// A whole number typed on the command line in any way that a config may write it, such as `1e6` or `1_000_000`.
    pub(crate) fn whole_number(text: &str) -> Option<u64> {
        let text = text.trim();
        text.parse().ok().or_else(|| {
            let mut value = Self::value(text);
            make_whole(&mut value);
            value.as_integer()?.try_into().ok()
        })
    }

    /// The config file's name without its extension, if there is a file.
    pub(crate) fn stem(&self) -> Option<&std::ffi::OsStr> {
        self.file.file_stem()
    }

    /// A path in the config, which is relative to the config's file unless `relative_to` names a folder.
    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        let base = self.table.get(RELATIVE_TO).and_then(Value::as_str).unwrap_or_default();
        self.file.parent().unwrap_or(Path::new("")).join(base).join(path)
    }

    /// Adds the place where the error's key was set. `swept` pairs keys with their places in the sweep.
    pub(crate) fn locate(&self, error: Error, swept: &[(&str, &str)]) -> Error {
        let Some(mut key) = error.key().filter(|_| error.location().is_none()).map(str::to_owned) else {
            return error;
        };
        if let Some((_, place)) = swept.iter().find(|(swept, _)| overlap(swept, &key)) {
            key = (*place).to_owned();
        }
        if let Some((_, flag)) = self.flags.iter().rev().find(|(set, _)| overlap(set, &key)) {
            return error.with_excerpt(format!("  in {flag}"));
        }
        let root = DeTable::parse(&self.text).map(|root| DeValue::Table(root.into_inner()));
        match root.ok().and_then(|root| span(&root, &key)) {
            Some(span) => {
                let part = error.span_in(&self.text[span.clone()]).unwrap_or(0..span.len());
                self.mark(error, span.start + part.start..span.start + part.end)
            }
            None if self.stem().is_some() => error.at(&self.file, None, None),
            None => error,
        }
    }

    /// Adds a line of the file, with marks under `span`.
    fn mark(&self, error: Error, span: Range<usize>) -> Error {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(span.start));
        let line = before.matches('\n').count() + 1;
        let before = before.rsplit('\n').next().unwrap_or_default();
        let column = before.chars().count();
        let plain = |character: char| if character.is_control() { ' ' } else { character };
        let left: String = before.chars().skip(column.saturating_sub(EXCERPT_REACH)).map(plain).collect();
        let right: String =
            after.lines().next().unwrap_or_default().chars().take(EXCERPT_REACH).map(plain).collect();
        let marks = "^".repeat(right.char_indices().take_while(|(at, _)| *at < span.len()).count().max(1));
        let indent = " ".repeat(left.chars().count());
        error
            .at(&self.file, Some(line as u64), Some(column as u64 + 1))
            .with_excerpt(format!("  {left}{right}\n  {indent}{marks}"))
    }
}

/// The text of the deepest key or list item on the way to `key`, such as `sweep.case[1].name`.
fn span(value: &DeValue, key: &str) -> Option<Range<usize>> {
    if let Some((index, rest)) = key.strip_prefix('[').and_then(|key| key.split_once(']')) {
        let item = value.as_array()?.get(index.parse::<usize>().ok()?)?;
        return span(item.get_ref(), rest.trim_start_matches('.')).or(Some(item.span()));
    }
    value.as_table()?.iter().find_map(|(name, item)| {
        let rest = under(key, name.get_ref())?;
        let whole = name.span().start..name.span().end.max(item.span().end);
        span(item.get_ref(), rest).or(Some(if item.get_ref().is_table() { name.span() } else { whole }))
    })
}
