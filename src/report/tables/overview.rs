//! The rows that sum up a batch of fits, on the terminal and on the page.

use crate::report::estimates::{UNDEFINED, ess_cell, rhat_cell};
use crate::results::{Candidate, Choice, Fit};
use crate::wording::{probability, thousands};

/// The columns of [`fit_row`].
pub(crate) const FIT_ROW_COLUMNS: [&str; 6] = ["fit", "status", "n", "draws", "min_ess", "max_rhat"];
/// The columns of [`choice_row`].
pub(crate) const CHOICE_COLUMNS: [&str; 4] = ["fits", "chosen k", "probability", "firm"];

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
    let chosen = choice.chosen.map_or(UNDEFINED.to_owned(), |chosen| chosen.to_string());
    let firm = if choice.is_firm() { "yes" } else { "no" };
    vec![choice.name.clone(), chosen, probability_cell(choice.chosen_probability()), firm.to_owned()]
}

/// A row for each k of a choice, after the columns' names and how many of the first hold text.
/// The columns that need a fit of each k are left out if there is none.
pub(crate) fn each_k_table(choice: &Choice) -> (Vec<&'static str>, usize, Vec<Vec<String>>) {
    const COLUMNS: [&str; 8] = ["k", "status", "log evidence", "se", "probability", "elpd_loo", "se", ""];
    const OF_FITS: [usize; 3] = [1, 5, 6];
    fn shown<T>(cells: [T; 8], is_auto: bool) -> Vec<T> {
        (0..).zip(cells).filter(|(at, _)| !(is_auto && OF_FITS.contains(at))).map(|(_, cell)| cell).collect()
    }
    let cell = |value: Option<f64>, decimals| value.map_or(UNDEFINED.into(), |x| format!("{x:.decimals$}"));
    let row = |&Candidate { components, fit, evidence, probability, .. }: &Candidate| {
        let loo = fit.and_then(|fit| fit.loo());
        let notes = [
            (choice.chosen == Some(components), "chosen"),
            (choice.best == Some(components), "best"),
            (evidence.is_some_and(|evidence| !evidence.trusted), "evidence untrusted"),
            (loo.is_some_and(|loo| loo.unreliable > 0), "high Pareto k"),
        ];
        let notes: Vec<_> = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
        let cells = [
            components.to_string(),
            fit.map(|fit| fit.status().to_string()).unwrap_or_default(),
            cell(evidence.map(|evidence| evidence.log_marginal_likelihood), 2),
            cell(evidence.map(|evidence| evidence.se), 3),
            probability_cell(probability),
            cell(loo.map(|loo| loo.elpd), 1),
            cell(loo.and_then(|loo| loo.se), 1),
            notes.join(", "),
        ];
        shown(cells, choice.is_auto())
    };
    let text_columns = if choice.is_auto() { 1 } else { 2 };
    (shown(COLUMNS, choice.is_auto()), text_columns, choice.candidates.iter().map(row).collect())
}
