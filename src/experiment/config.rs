//! A config as the user wrote it, with the command line's changes, and the place of each key.

use std::io::ErrorKind::{InvalidData, IsADirectory, NotFound};
use std::ops::Range;
use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::listed;
use super::settings::Settings;
use crate::error::nearest;
use crate::{Error, Result};

/// The characters of a long line that an error shows on each side of the mistake.
const EXCERPT_REACH: usize = 60;
/// The key that lets a copy of a config keep its paths as they were written.
pub(super) const RELATIVE_TO: &str = "relative_to";

/// An experiment's description, not yet checked.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub(super) file: PathBuf,
    text: String,
    pub(super) table: Table,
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
    pub(super) fn portable(&self) -> (String, String) {
        let file = if self.stem().is_some() { &self.file } else { Path::new("the command line") };
        let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        (self.to_toml(), file.display().to_string())
    }

    /// The config with the command line's changes. Its tables are inline, since sections would reorder a sweep's axes.
    pub(super) fn to_toml(&self) -> String {
        self.table.iter().map(|(key, value)| format!("{key} = {value}\n")).collect()
    }

    /// The config that [`Self::portable`] described.
    pub(super) fn from_portable(text: &str, file: &str) -> Result<Self> {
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
    pub(super) fn stem(&self) -> Option<&std::ffi::OsStr> {
        self.file.file_stem()
    }

    /// A path in the config, which is relative to the config's file unless `relative_to` names a folder.
    pub(super) fn resolve(&self, path: &Path) -> PathBuf {
        let base = self.table.get(RELATIVE_TO).and_then(Value::as_str).unwrap_or_default();
        self.file.parent().unwrap_or(Path::new("")).join(base).join(path)
    }

    /// Adds the place where the error's key was set. `swept` pairs keys with their places in the sweep.
    pub(super) fn locate(&self, error: Error, swept: &[(&str, &str)]) -> Error {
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

/// What follows `prefix` in a dotted key that lies at or under it.
fn under<'a>(key: &'a str, prefix: &str) -> Option<&'a str> {
    let rest = key.strip_prefix(prefix)?;
    if rest.is_empty() || rest.starts_with('[') { Some(rest) } else { rest.strip_prefix('.') }
}

/// Whether one dotted key is the other or lies under it.
pub(super) fn overlap(a: &str, b: &str) -> bool {
    under(a, b).or(under(b, a)).is_some()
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

/// Sets a dotted key, making the tables on its way.
pub(super) fn assign(table: &mut Table, key: &str, value: Value) -> Result<()> {
    let mut names = key.split('.');
    let last = names.next_back().unwrap_or_default();
    let parent = names.try_fold(table, |table, name| {
        let inner = table.entry(name).or_insert_with(|| Table::new().into()).as_table_mut();
        inner.ok_or_else(|| {
            Error::input(format!("cannot set {key}, since `{name}` is not a table")).for_key(key)
        })
    })?;
    parent.insert(last.to_owned(), value);
    Ok(())
}

/// Removes a dotted key, whether it is written in quotes or as nested tables.
fn remove(table: &mut Table, key: &str) {
    table.retain(|name, value| match (under(key, name), value) {
        (Some(""), _) => false,
        (Some(rest), Value::Table(inner)) => {
            remove(inner, rest);
            !inner.is_empty()
        }
        _ => true,
    });
}

/// Turns numbers such as `1e6` into integers, which serve as floats too.
pub(super) fn make_whole(value: &mut Value) {
    match value {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            *value = (*number as i64).into()
        }
        Value::Table(table) => table.iter_mut().for_each(|(_, value)| make_whole(value)),
        _ => {}
    }
}

/// Gives a table's keys their types. An error names the key at fault.
pub(super) fn settings(mut table: Table) -> Result<Settings> {
    for (name, value) in &mut table {
        // The rest of a model is real numbers.
        let counts = if name == "model" { value.get_mut("components") } else { Some(value) };
        counts.into_iter().for_each(make_whole);
    }
    serde_path_to_error::deserialize(Value::Table(table))
        .map_err(|cause| reword(&cause.path().to_string(), cause.inner().message()))
}

/// Serde's message, in the words of a config and with the likely fix.
fn reword(key: &str, message: &str) -> Error {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let error = if message.starts_with("unknown ")
        && let Some(typed) = quoted.next()
    {
        let known: Vec<&str> = quoted.collect();
        let help = match nearest(typed, known.iter().copied()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("the choices are {}", listed(known.iter().map(|name| format!("`{name}`")), 20)),
        };
        let is_key = message.starts_with("unknown field");
        let message =
            if is_key { format!("unknown key `{key}`") } else { format!("{key} cannot be `{typed}`") };
        Error::input(message).with_help(help)
    } else {
        let whole = "a whole number, 0 or more";
        let plain = [
            ("invalid type: ", "found "),
            ("invalid value: ", "found "),
            ("expected u64", &format!("expected {whole}")),
            ("expected usize", &format!("expected {whole}")),
            ("expected f64", "expected a number"),
            ("expected path string", "expected a path in quotes"),
            ("expected a boolean", "expected true or false"),
            ("found sequence", "found a list"),
            ("found map", "found a table"),
            ("missing field", "missing key"),
        ];
        let message = plain.iter().fold(message.to_owned(), |message, (from, to)| message.replace(from, to));
        Error::input(format!("{key}: {message}"))
    };
    error.for_key(key)
}
