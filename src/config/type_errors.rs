//! Serde's errors, reworded for the author of a config.

use crate::Error;
use crate::error::{did_you_mean, did_you_mistype};
use crate::wording::listed;

/// Serde's message, in the words of a config and with the likely fix.
pub(super) fn reword(key: &str, message: &str) -> Error {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let error = if message.starts_with("unknown ")
        && let Some(typed) = quoted.next()
    {
        let known: Vec<&str> = quoted.collect();
        let is_key = message.starts_with("unknown field");
        let guess = if is_key { did_you_mean } else { did_you_mistype };
        let help = guess(typed, known.iter().copied()).unwrap_or_else(|| {
            format!("the choices are {}", listed(known.iter().map(|name| format!("`{name}`")), 20))
        });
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
        let error = Error::input(format!("{key}: {message}"));
        if key == "model.components" {
            error.with_help("give a number, \"auto\", or with -k or under [sweep] a range such as \"1..5\"")
        } else {
            error
        }
    };
    error.for_key(key)
}
