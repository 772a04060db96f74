//! The `[model]` table of a config, as the user wrote it.

use serde::{Deserialize, Serialize};

/// A model and its priors. What is left out gets a default, some of them scaled to the data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// The kind of model.
    pub kind: Kind,
}

/// The kinds of model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A finite mixture.
    #[default]
    Mixture,
}

/// The names of the data columns that a model reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roles {
    /// The observations. None stands for the file's only column.
    pub value: Vec<String>,
    /// What multiplies each row's Poisson rate.
    pub exposure: Option<String>,
    /// Each row's number of binomial trials.
    pub trials: Option<String>,
}
