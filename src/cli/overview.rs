//! The terminal summary: what was read, the model and its priors, and the estimates.

use super::screen::{MOST_ROWS, aligned, headed};
use crate::fit::Status;
use crate::report::tables::{CHOICE_COLUMNS, FIT_ROW_COLUMNS, choice_row, each_k_table, fit_row};
use crate::report::{ESTIMATE_COLUMNS, chains_line, describe_inputs, estimate_row};
use crate::results::{Case, Choice, Fit, Results};
use crate::run::Experiment;
use crate::wording::{counted, listed, thousands};

const MEANS_PER_LINE: usize = 4;

/// The data, model and priors, under their headings.
pub(super) fn of_inputs(cases: &[&Case]) -> Vec<String> {
    describe_inputs(cases).into_iter().flat_map(|(heading, lines)| headed(heading, lines)).collect()
}

/// The verdict, and where the results are.
pub(super) fn of_verdict(experiment: &Experiment, results: &Results) -> Vec<String> {
    [results.verdict(), vec![format!("Results are in {}", experiment.folder().display())]].concat()
}

/// A fit of a batch in brief: how it ended, and each posterior mean with its sd.
pub(super) fn of_finished(fit: &Fit) -> Vec<String> {
    let mut heading = format!("{}: {}", fit.name(), fit.status());
    if let Some(evidence) = fit.evidence() {
        heading += &format!(", log evidence {:.2} (se {:.3})", evidence.log_marginal_likelihood, evidence.se);
    }
    let rows = screenful(estimate_rows(fit).collect());
    let means: Vec<_> = rows.iter().map(|row| format!("{} {} ({})", row[0], row[1], row[2])).collect();
    let details = fit.reason().into_iter().chain(means.chunks(MEANS_PER_LINE).map(|line| line.join(", ")));
    [heading].into_iter().chain(details.map(|line| format!("  {line}"))).collect()
}

/// The whole summary, ending with the verdict.
pub(super) fn of_results(experiment: &Experiment, results: &Results) -> Vec<String> {
    let mut lines = of_inputs(&results.bare_cases());
    let first = results.fits().next().filter(|_| !results.is_batch());
    lines.extend(headed("Chains", first.and_then(|fit| chains_line(&fit))));
    lines.extend(headed("Accept", first.and_then(|fit| acceptance_line(&fit))));
    lines.push(String::new());
    let estimates = results.fits().map(|fit| fit.estimates().count()).sum::<usize>();
    lines.extend(match first {
        _ if results.components_axis().is_some() => comparison_lines(results),
        Some(fit) => estimate_lines(&fit),
        None if estimates <= MOST_ROWS => batch_estimate_lines(results),
        None => fit_lines(results),
    });
    lines.push(String::new());
    lines.extend(of_verdict(experiment, results));
    lines
}

/// A row for each k of a single choice, or else a row for each choice.
fn choice_lines(results: &Results) -> Vec<String> {
    let choices: Vec<Choice> = results.choices().take(MOST_ROWS).collect();
    if let [choice] = &choices[..] {
        let (columns, text_columns, rows) = each_k_table(choice);
        return aligned(&columns, text_columns, rows);
    }
    let mut lines = aligned(&CHOICE_COLUMNS, 1, choices.iter().map(choice_row));
    let rest = results.choices().count() - choices.len();
    lines.extend((rest > 0).then(|| format!("and {} more in comparison.csv", thousands(rest as u64))));
    lines
}

/// The comparison of k, and the chosen fit's estimates if there is only one choice to make.
fn comparison_lines(results: &Results) -> Vec<String> {
    let (mut lines, mut choices) = (choice_lines(results), results.choices());
    let only = choices.next().filter(|_| choices.next().is_none());
    if let Some(fit) = only.and_then(|choice| choice.chosen_fit()) {
        lines.extend([String::new(), format!("With k = {}:", fit.components())]);
        lines.extend(estimate_lines(&fit));
    }
    lines.extend(results.is_batch().then(|| "Each fit's estimates are in summary.csv.".to_owned()));
    lines
}

fn acceptance_line(fit: &Fit) -> Option<String> {
    let rates = fit.outcome()?.acceptance.iter().map(|each| {
        format!(
            "{:.1}% of {}",
            100.0 * each.rate,
            if each.name.is_empty() { "proposals" } else { &each.name }
        )
    });
    Some(listed(rates, 8)).filter(|line| !line.is_empty())
}

fn estimate_rows<'a>(fit: &Fit<'a>) -> impl Iterator<Item = Vec<String>> + use<'a> {
    fit.estimates().map(|(parameter, summary)| {
        estimate_row(&parameter.name, summary, parameter.fixed.then_some("fixed"))
    })
}

fn rest_line(count: usize, noun: &str, file: &str) -> Option<String> {
    (count > MOST_ROWS).then(|| format!("and {} in {file}", counted((count - MOST_ROWS) as u64, noun)))
}

/// As many rows of estimates as fit on the screen.
pub(super) fn screenful(mut rows: Vec<Vec<String>>) -> Vec<Vec<String>> {
    if rows.len() > MOST_ROWS {
        // Each kind of parameter gets its share of the screen, so `beta` is not lost behind the rates.
        let stem = |row: &Vec<String>| row[0].split('[').next().unwrap_or_default().to_owned();
        let kinds = rows.chunk_by(|a, b| stem(a) == stem(b));
        let mut ranked: Vec<(usize, usize)> = kinds.flat_map(|kind| 0..kind.len()).zip(0..).collect();
        ranked.sort_unstable();
        ranked.truncate(MOST_ROWS);
        ranked.sort_unstable_by_key(|(_, row)| *row);
        rows = ranked.into_iter().map(|(_, row)| std::mem::take(&mut rows[row])).collect();
    }
    rows
}

fn estimate_lines(fit: &Fit) -> Vec<String> {
    let mut lines = aligned(&ESTIMATE_COLUMNS, 1, screenful(estimate_rows(fit).collect()));
    lines.extend(rest_line(fit.estimates().count(), "more parameter", "summary.csv"));
    lines
}

/// Every estimate of a small batch, with each fit named once.
fn batch_estimate_lines(results: &Results) -> Vec<String> {
    let rows = results.fits().flat_map(|fit| {
        let names = std::iter::once(fit.name()).chain(std::iter::repeat(String::new()));
        names.zip(estimate_rows(&fit)).map(|(name, row)| [vec![name], row].concat())
    });
    aligned(&[&["fit"], &ESTIMATE_COLUMNS[..]].concat(), 2, rows)
}

/// A line for each fit of a large batch. If they do not all fit, those in trouble come first.
fn fit_lines(results: &Results) -> Vec<String> {
    let mut fits: Vec<Fit> = results.fits().collect();
    if fits.len() > MOST_ROWS {
        fits.sort_by_key(|fit| fit.status() == Status::Converged);
    }
    let mut lines = aligned(&FIT_ROW_COLUMNS, 2, fits.iter().take(MOST_ROWS).map(fit_row));
    lines.extend(rest_line(fits.len(), "more fit", "fits.csv"));
    lines.push("Each fit's estimates are in summary.csv.".to_owned());
    lines
}
