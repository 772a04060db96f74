//! `gibbous fit`: flags that are shorthand for a config.

use clap::Args;

use super::flags::Flags;
use super::{Exit, run};
use crate::Result;
use crate::config::Config;

#[derive(Args)]
pub(super) struct Arguments {
    /// A CSV, TSV or Parquet file
    data: String,
    /// The components' family [default: poisson]
    #[arg(long, value_name = "NAME")]
    family: Option<String>,
    /// The number of components, auto to have it chosen, or a range to compare, such as 1..5 with both ends included [default: 2]
    #[arg(short = 'k', long, value_name = "K", allow_negative_numbers = true)]
    components: Option<String>,
    /// The column of observations; needed unless the file has one column. Repeat it for a multivariate family
    #[arg(long, value_name = "COLUMN")]
    value: Vec<String>,
    /// The column that says how many times each row occurred
    #[arg(long, value_name = "COLUMN")]
    frequency: Option<String>,
    /// The column that multiplies each row's Poisson rate
    #[arg(long, value_name = "COLUMN")]
    exposure: Option<String>,
    /// The column of binomial trials
    #[arg(long, value_name = "COLUMN")]
    trials: Option<String>,
    /// Fit each group in this column separately; may be repeated
    #[arg(long, value_name = "COLUMN")]
    by: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        let mut config = Config::default();
        config.set("data.path", self.data.as_str().into(), &format!("gibbous fit {}", self.data))?;
        let names = [
            ("model", "family", self.family.as_slice()),
            ("data", "value", &self.value),
            ("data", "frequency", self.frequency.as_slice()),
            ("data", "exposure", self.exposure.as_slice()),
            ("data", "trials", self.trials.as_slice()),
            ("data", "by", &self.by),
        ];
        for (table, flag, names) in names {
            let value = match names {
                [] => continue,
                [name] => name.as_str().into(),
                several => several.to_vec().into(),
            };
            config.set(&format!("{table}.{flag}"), value, &format!("--{flag} {}", names.join(" ")))?;
        }
        if let Some(text) = &self.components {
            let key = if text.contains("..") { "sweep.model.components" } else { "model.components" };
            config.set(key, Config::value(text), &format!("-k {text}"))?;
        }
        run::experiment(config, &self.flags)
    }
}
