//! What a column of a data file is read for.

use std::fmt;

/// What a column is read for. It prints as its key under `[data]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An observation.
    Value,
    /// What multiplies a row's rate.
    Exposure,
    /// A row's number of trials.
    Trials,
    /// What a value depends on.
    Input,
    /// A column that a density's log likelihood names.
    Likelihood,
    /// How many times a row occurred.
    Frequency,
    /// A label that splits the rows into groups.
    By,
    /// What the report plots the rows against.
    Axis,
}

impl Role {
    /// The config key that names its column.
    pub fn key(self) -> String {
        let table = if self == Self::Likelihood { "model" } else { "data" };
        format!("{table}.{self}")
    }

    /// Whether the model gives its values a distribution.
    pub fn is_observed(self) -> bool {
        matches!(self, Self::Value | Self::Likelihood)
    }

    /// Whether a row's expected value is in proportion to it.
    pub fn is_size(self) -> bool {
        matches!(self, Self::Exposure | Self::Trials)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Value => "value",
            Self::Exposure => "exposure",
            Self::Trials => "trials",
            Self::Input => "inputs",
            Self::Likelihood => "log_likelihood",
            Self::Frequency => "frequency",
            Self::By => "by",
            Self::Axis => "x",
        })
    }
}
