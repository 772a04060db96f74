//! The one error type: what went wrong, where, and what to do next.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Who can put an error right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A mistake in the command, the config or the data.
    Input,
    /// The system failed: a full disk, a missing permission.
    System,
    /// The work was asked to stop, and can be resumed.
    Stopped,
}

/// A place in a user's file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file, as the user named it.
    pub file: PathBuf,
    /// The line of a text file.
    pub line: Option<u64>,
    /// The character in a config, or the field in a table.
    pub column: Option<u64>,
}

/// A failure, worded for the person who has to fix it.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
    key: Option<String>,
    part: Option<(String, Range<usize>)>,
    excerpt: Option<String>,
    help: Option<String>,
}

impl Error {
    fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details {
            kind,
            message,
            location: None,
            key: None,
            part: None,
            excerpt: None,
            help: None,
        }))
    }

    /// A mistake in the command, the config or the data.
    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message.into())
    }

    /// The system failed while trying to `action` (a verb) the file at `path`.
    pub fn system(action: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::System, format!("cannot {action} {}: {cause}", path.display()))
    }

    /// The work was asked to stop.
    pub(crate) fn stopped() -> Self {
        Self::new(ErrorKind::Stopped, "the run was stopped before its end".to_owned())
    }

    /// Adds the place of the mistake.
    #[must_use]
    pub fn at(mut self, file: &Path, line: Option<u64>, column: Option<u64>) -> Self {
        self.0.location = Some(Location { file: file.to_owned(), line, column });
        self
    }

    /// Names the config key at fault, such as `model.prior.rate`, so that its line can be shown.
    #[must_use]
    pub fn for_key(mut self, key: impl Into<String>) -> Self {
        self.0.key = Some(key.into());
        self
    }

    /// Narrows the place to the bytes `span` of `text`, which is the string under the key at fault.
    #[must_use]
    pub(crate) fn within(mut self, text: &str, span: Range<usize>) -> Self {
        self.0.part = Some((text.to_owned(), span));
        self
    }

    /// The place of the mistake in `written`, a config's text for the key at fault.
    pub(crate) fn span_in(&self, written: &str) -> Option<Range<usize>> {
        let (text, span) = self.0.part.as_ref()?;
        let start = written.rfind(text)?;
        Some(start + span.start..start + span.end)
    }

    /// Adds the offending text, with its marks.
    #[must_use]
    pub fn with_excerpt(mut self, excerpt: impl Into<String>) -> Self {
        self.0.excerpt = Some(excerpt.into());
        self
    }

    /// Adds the fix.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Who can put it right.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone, without place or fix.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place of the mistake, if it has one.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// The config key at fault, if there is one.
    pub fn key(&self) -> Option<&str> {
        self.0.key.as_deref()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        if let Some(column) = self.column {
            write!(f, ", column {column}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.0.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.0.message)?;
        if let Some(excerpt) = &self.0.excerpt {
            write!(f, "\n{excerpt}")?;
        }
        if let Some(help) = &self.0.help {
            write!(f, "\nhelp: {help}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// "did you mean `name`?", if a known name is close to `typed`.
pub(crate) fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(typed, known).map(|name| format!("did you mean `{name}`?"))
}

/// As [`did_you_mean`], for names such as those of distributions, where a similar one means something else.
pub(crate) fn did_you_mistype<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    did_you_mean(typed, known.into_iter().filter(|name| is_slip(typed, name)))
}

/// Whether `typed` is `name` but for case, separators and one wrong, missing, extra or swapped letter after
/// the first. A number in a name tells variants apart, so it must be right.
pub(crate) fn is_slip(typed: &str, name: &str) -> bool {
    let [typed, name] = [typed, name].map(|text| text.to_lowercase().replace(['-', '_', ' ', '.'], ""));
    typed.chars().next() == name.chars().next()
        && typed.matches(char::is_numeric).eq(name.matches(char::is_numeric))
        && strsim::osa_distance(&typed, &name) <= 1
}

/// The known name that `typed` is most likely a slip for.
pub(crate) fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name))
        .filter(|(similarity, _)| *similarity > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
