//! `--set data.KEY=VALUE` for the commands that read a file without a config.

use toml::{Table, Value};

use super::document::Config;
use super::settings::Settings;
use crate::data::ReadOptions;
use crate::wording::listed;
use crate::{Error, Result};

/// `options`, as changed by `settings`. These mean what they do for a config, but may only set the
/// `allowed` keys under `[data]`.
pub fn read_options(options: &ReadOptions, settings: &[String], allowed: &[&str]) -> Result<ReadOptions> {
    let mut config = Config::default();
    let data = Table::try_from(options).map_err(|cause| Error::input(cause.to_string()))?;
    settings.iter().try_for_each(|setting| config.assign(setting))?;
    let refuse = |key: String| {
        let keys = listed(allowed.iter().map(|name| format!("data.{name}")), allowed.len());
        Error::input(format!("here --set can only say how the file is written, and cannot set `{key}`"))
            .for_key(key)
            .with_help(format!("its keys are {keys}, as in --set data.skip=2"))
    };
    let read = |mut data: Table| {
        for (name, keys) in &config.table {
            for (key, value) in
                keys.as_table().filter(|_| name == "data").ok_or_else(|| refuse(name.clone()))?
            {
                if !allowed.contains(&key.as_str()) {
                    return Err(refuse(format!("data.{key}")));
                }
                data.insert(key.clone(), value.clone());
            }
        }
        Settings::from_table(Table::from_iter([("data".to_owned(), Value::Table(data))]))
    };
    Ok(read(data).map_err(|error| config.locate(error, &[]))?.data.read_options())
}
