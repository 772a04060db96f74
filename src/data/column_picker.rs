//! Matches the names in a request to the columns of a file.

use super::records::{Records, same_name, shown, tidy};
use super::role::Role;
use crate::error::nearest;
use crate::{Error, Result};

/// Hands out a file's columns, each to one role.
pub(super) struct ColumnPicker<'a> {
    records: &'a Records,
    roles: Vec<Option<Role>>,
}

impl<'a> ColumnPicker<'a> {
    pub fn new(records: &'a Records) -> Self {
        Self { records, roles: vec![None; records.names().len()] }
    }

    /// The index of the column called `name`, or of the only column, which `role` now uses.
    pub fn claim(&mut self, name: Option<&str>, role: Role) -> Result<usize> {
        let keyed = |error: Error| error.for_key(role.key());
        let index = name.map_or_else(|| self.only(role), |name| self.named(name, role)).map_err(keyed)?;
        let Some(other) = self.roles[index].replace(role) else { return Ok(index) };
        let name = shown(&self.records.names()[index]);
        let uses = if other == role {
            format!("twice in {}", role.key())
        } else {
            format!("as both {} and {}", other.key(), role.key())
        };
        let error = self.records.error(format!("column {name} is used {uses}"));
        Err(keyed(error.with_help(format!("give each its own column; {}", self.listing()))))
    }

    /// The names of the columns that no role uses.
    pub fn unused(&self) -> Vec<String> {
        self.present()
            .filter(|&(index, _)| self.roles[index].is_none())
            .map(|(_, name)| name.to_owned())
            .collect()
    }

    /// The columns that have names.
    fn present(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        self.records.names().iter().map(String::as_str).enumerate().filter(|(_, name)| !name.is_empty())
    }

    fn only(&self, role: Role) -> Result<usize> {
        if let [(index, _)] = self.present().collect::<Vec<_>>()[..] {
            return Ok(index);
        }
        let mut help = format!("choose one with --{role} NAME or data.{role}");
        if !self.records.has_header() {
            help += "; if it is one column with decimal commas, use --set data.decimal=,";
        }
        Err(self.records.error(format!("no {role} column is named, and {}", self.listing())).with_help(help))
    }

    fn named(&self, name: &str, role: Role) -> Result<usize> {
        let mut found: Vec<_> = self.present().filter(|(_, other)| same_name(other, name)).collect();
        if found.iter().any(|&(_, other)| other == tidy(name)) {
            found.retain(|&(_, other)| other == tidy(name));
        }
        match found[..] {
            [(index, _)] => Ok(index),
            [(first, _), (second, _), ..] => {
                let message =
                    format!("columns {} and {} are both called {}", first + 1, second + 1, shown(name));
                Err(self.records.error(message).with_help("rename one of them"))
            }
            [] => {
                let help = match nearest(name, self.present().map(|(_, name)| name)) {
                    _ if !self.records.has_header() => {
                        "the file seems to have no header; if it has, use --set data.header=true".to_owned()
                    }
                    _ if let Some(help) = self.as_list(name, role) => help,
                    Some(near) => format!("did you mean {}?", shown(near)),
                    None if role == Role::Likelihood => {
                        "a name in an expression is a parameter, a constant or a column".to_owned()
                    }
                    None => format!(
                        "set data.{role} to one of them; if they are not the names, set data.skip or data.delimiter"
                    ),
                };
                // The mistake's place is the config or flag that names the column.
                let (file, name) = (self.records.path().display(), shown(name));
                let message = format!("{file} has no column {name} for {}: {}", role.key(), self.listing());
                Err(Error::input(message).with_help(help))
            }
        }
    }

    /// How to name several columns, if `name` is a list of them and `role` takes one.
    fn as_list(&self, name: &str, role: Role) -> Option<String> {
        let names: Vec<&str> = name.split(',').map(tidy).collect();
        let is_list = names.iter().all(|name| self.present().any(|(_, other)| same_name(other, name)));
        let in_config = format!("write {role} = {names:?} under [data]");
        match role {
            Role::Value | Role::By if is_list => {
                let flags: Vec<_> = names
                    .iter()
                    .map(|name| format!("--{role} {}", shlex::try_quote(name).unwrap_or_default()))
                    .collect();
                Some(format!("for several columns, use {}, or {in_config}", flags.join(" ")))
            }
            Role::Input if is_list => Some(format!("for several columns, {in_config}")),
            _ => None,
        }
    }

    fn listing(&self) -> String {
        const LISTED: usize = 30;
        let names: Vec<String> = self.present().take(LISTED).map(|(_, name)| shown(name)).collect();
        match self.present().count() {
            0 => "the file has no named columns".to_owned(),
            1 => format!("the only column is {}", names[0]),
            2..=LISTED => format!("the columns are {}", names.join(", ")),
            count => format!("the columns are {} and {} more", names.join(", "), count - LISTED),
        }
    }
}
