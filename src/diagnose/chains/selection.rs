//! Which variables and groups the user asks for.

use std::collections::HashSet;
use std::path::Path;

use crate::data::{ReadOptions, shown};
use crate::{Error, Result};

/// Which draws to read, and how.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The variables to keep, or none for all. A name covers its elements, and `*` stands for any text.
    pub variables: Vec<String>,
    /// The columns whose labels split the rows into separate posteriors.
    pub by: Vec<String>,
    /// How text files are written.
    pub options: ReadOptions,
}

/// Whether `pattern` matches the whole of `name`, or its part before any indices.
fn matches(pattern: &str, name: &str) -> bool {
    let fits = |name: &str| {
        let mut parts = pattern.split('*');
        let Some(rest) = parts.next().and_then(|first| name.strip_prefix(first)) else { return false };
        let Some(last) = parts.next_back() else { return rest.is_empty() };
        parts
            .try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))
            .is_some_and(|rest| rest.ends_with(last))
    };
    fits(name) || name.split_once('[').is_some_and(|(stem, _)| fits(stem))
}

impl Selection {
    pub(super) fn wants(&self, name: &str) -> bool {
        self.variables.is_empty() || self.variables.iter().any(|pattern| matches(pattern, name))
    }

    /// Checks the variables that were `kept` of a file.
    pub(super) fn check(&self, kept: &[String], path: &Path) -> Result<()> {
        let mut seen = HashSet::new();
        let unused = self.variables.iter().find(|pattern| !kept.iter().any(|name| matches(pattern, name)));
        let (message, help) = if let Some(pattern) = unused {
            let help = "write a name such as theta or theta[1,2], with * for any text; all are listed without --variables";
            (format!("no variable matches {}", shown(pattern)), help)
        } else if let Some(name) = kept.iter().find(|name| !seen.insert(*name)) {
            (format!("two variables are called {}", shown(name)), "rename one of them")
        } else if kept.is_empty() {
            ("no column holds draws".to_owned(), "give a table with a column of numbers for each variable")
        } else {
            return Ok(());
        };
        Err(Error::input(message).at(path, None, None).with_help(help))
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_pattern_covers_a_whole_name_or_its_stem() {
        let names = ["mu", "mu_raw", "theta[1,2]", "theta[11,2]", "log_theta[1]", "aba"];
        let kept = |pattern| names.into_iter().filter(|name| matches(pattern, name)).collect::<Vec<_>>();
        assert_eq!(kept("mu"), ["mu"]);
        assert_eq!(kept("mu*"), ["mu", "mu_raw"]);
        assert_eq!(kept("theta"), ["theta[1,2]", "theta[11,2]"]);
        assert_eq!(kept("theta[1,*]"), ["theta[1,2]"]);
        assert_eq!(kept("*g*theta"), ["log_theta[1]"]);
        assert!(kept("ab*ba").is_empty());
    }
}
