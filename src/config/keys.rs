//! Dotted keys such as `sampler.stop.ess`, and edits to a TOML table.

use toml::{Table, Value};

use crate::{Error, Result};

/// What follows `prefix` in a dotted key that lies at or under it.
pub(super) fn under<'a>(key: &'a str, prefix: &str) -> Option<&'a str> {
    let rest = key.strip_prefix(prefix)?;
    if rest.is_empty() || rest.starts_with('[') { Some(rest) } else { rest.strip_prefix('.') }
}

/// Whether one dotted key is the other or lies under it.
pub(crate) fn overlap(a: &str, b: &str) -> bool {
    under(a, b).or(under(b, a)).is_some()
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
pub(super) fn remove(table: &mut Table, key: &str) {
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
