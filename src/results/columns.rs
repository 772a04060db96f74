//! The names of the columns in a run's tables.

use crate::sampler::{LOG_POSTERIOR, Parameter};
use crate::store::{INDEX_COLUMNS, rename_clashes};

pub(crate) const SUMMARY_COLUMNS: &[&str] = &[
    "variable",
    "mean",
    "sd",
    "mcse_mean",
    "mcse_sd",
    "q2.5",
    "q5",
    "q50",
    "q95",
    "q97.5",
    "ess_bulk",
    "ess_tail",
    "rhat",
];

pub(crate) const FIT_COLUMNS: &[&str] = &[
    "status",
    "reason",
    "n",
    "draws",
    "min_ess_bulk",
    "min_ess_tail",
    "max_rhat",
    "cpu_seconds_warmup",
    "cpu_seconds_sampling",
    "acceptance",
];

pub(crate) const COMPARISON_COLUMNS: &[&str] = &[
    "components",
    "log_marginal_likelihood",
    "log_marginal_likelihood_se",
    "probability",
    "elpd_loo",
    "elpd_loo_se",
    "best",
    "converged",
    "evidence_trusted",
    "max_pareto_k",
    "n_high_pareto_k",
    "best_if_wider",
    "best_if_narrower",
    "firm",
    "best_if",
    "chosen",
    "chosen_if",
];

/// The names of the `by` columns in results. One that is named like a result's column gains `_by`.
pub(super) fn label_columns(by: &[String], parameters: &[Parameter]) -> Vec<String> {
    let fixed = [SUMMARY_COLUMNS, FIT_COLUMNS, COMPARISON_COLUMNS, &INDEX_COLUMNS, &[LOG_POSTERIOR]].concat();
    let taken =
        |name: &str| fixed.contains(&name) || parameters.iter().any(|parameter| parameter.name == name);
    let mut names = by.to_vec();
    rename_clashes(&mut names, "_by", taken);
    names
}
