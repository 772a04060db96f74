//! The rows that sum up a batch of fits, on the terminal and on the page.

use crate::report::estimates::{UNDEFINED, ess_cell, rhat_cell};
use crate::results::{Choice, Fit};
use crate::wording::{probability, thousands};

/// The columns of [`fit_row`].
pub(crate) const FIT_ROW_COLUMNS: [&str; 6] = ["fit", "status", "n", "draws", "min_ess", "max_rhat"];
/// The columns of [`choice_row`].
pub(crate) const CHOICE_COLUMNS: [&str; 4] = ["fits", "best k", "probability", "firm"];
/// The columns of [`each_k_rows`].
pub(crate) const EACH_K_COLUMNS: [&str; 8] =
    ["k", "status", "log evidence", "se", "probability", "elpd_loo", "se", ""];

fn probability_cell(value: Option<f64>) -> String {
    value.map_or(UNDEFINED.to_owned(), probability)
}

pub(crate) fn fit_row(fit: &Fit) -> Vec<String> {
    let [n, draws] = [fit.observations(), fit.draws()].map(thousands);
    vec![
        fit.name(),
        fit.status().to_string(),
        n,
        draws,
        ess_cell(fit.least_ess()),
        rhat_cell(fit.largest_rhat()),
    ]
}

pub(crate) fn choice_row(choice: &Choice) -> Vec<String> {
    let best = choice.best.map_or(UNDEFINED.to_owned(), |best| best.to_string());
    let firm = if choice.is_firm() { "yes" } else { "no" };
    vec![choice.name.clone(), best, probability_cell(choice.best_probability()), firm.to_owned()]
}

pub(crate) fn each_k_rows(choice: &Choice) -> Vec<Vec<String>> {
    let cell = |value: Option<f64>, decimals| value.map_or(UNDEFINED.into(), |x| format!("{x:.decimals$}"));
    let rows = choice.fits.iter().zip(&choice.probabilities).map(|(fit, &probability)| {
        let (evidence, loo) = (fit.evidence(), fit.loo());
        let notes = [
            (choice.best == Some(fit.components()), "best"),
            (evidence.is_some_and(|evidence| !evidence.trusted), "evidence untrusted"),
            (loo.is_some_and(|loo| loo.unreliable > 0), "high Pareto k"),
        ];
        let notes: Vec<_> = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
        vec![
            fit.components().to_string(),
            fit.status().to_string(),
            cell(evidence.map(|evidence| evidence.log_marginal_likelihood), 2),
            cell(evidence.map(|evidence| evidence.se), 3),
            probability_cell(probability),
            cell(loo.map(|loo| loo.elpd), 1),
            cell(loo.and_then(|loo| loo.se), 1),
            notes.join(", "),
        ]
    });
    rows.collect()
}
