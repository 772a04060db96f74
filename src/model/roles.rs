//! Which columns of the data a model reads.

/// The names of the data columns that a model reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roles {
    /// The observations. None stands for the file's only column.
    pub value: Vec<String>,
    /// What multiplies each row's Poisson rate.
    pub exposure: Option<String>,
    /// Each row's number of binomial trials.
    pub trials: Option<String>,
    /// What a regression's value depends on.
    pub inputs: Vec<String>,
}
