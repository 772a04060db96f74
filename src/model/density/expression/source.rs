//! An expression's text: its tokens, and errors that point into it.

use std::ops::Range;

use crate::Error;

/// An expression as the user wrote it.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its config key, such as `model.log_density[1]`.
    pub key: String,
    pub text: String,
}

impl Source {
    /// An error about the bytes in `span`.
    pub fn error(&self, span: Range<usize>, message: impl std::fmt::Display) -> Error {
        let character = self.text[..span.start].chars().count() + 1;
        Error::input(format!("{}, character {character}: {message}", self.key))
            .for_key(&self.key)
            .within(&self.text, span)
    }
}

/// Whether an expression can hold `text` as a name without backticks.
pub fn is_name(text: &str) -> bool {
    text.starts_with(starts_name) && text.chars().all(continues_name)
}

pub(super) fn starts_name(character: char) -> bool {
    character.is_alphabetic() || character == '_'
}

fn continues_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '.'
}

/// The first token at or after byte `from`. It is empty at the end of the text.
pub(super) fn token(text: &str, from: usize) -> Range<usize> {
    let rest = text[from..].trim_start();
    let length = match rest.chars().next() {
        None => 0,
        Some('`') => rest[1..].find('`').map_or(1, |end| end + 2),
        Some(first) if starts_name(first) => rest.find(|next| !continues_name(next)).unwrap_or(rest.len()),
        Some('0'..='9' | '.') => {
            let signs_exponent =
                |at: usize| rest[..at].ends_with(['e', 'E']) && rest[at..].starts_with(['+', '-']);
            let end = rest.char_indices().find(|&(at, next)| !continues_name(next) && !signs_exponent(at));
            end.map_or(rest.len(), |(at, _)| at)
        }
        _ if ["<=", ">=", "==", "!=", "&&", "||", "**"].iter().any(|pair| rest.starts_with(pair)) => 2,
        Some(other) => other.len_utf8(),
    };
    let start = text.len() - rest.len();
    start..start + length
}
