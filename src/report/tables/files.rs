//! The rows of `summary.csv`, `fits.csv` and `comparison.csv`.

use serde_json::{Value, json};

use crate::config::COMPONENTS;
use crate::diagnostics::{Statistic, Summary};
use crate::fit::{Status, Width};
use crate::results::{COMPARISON_COLUMNS, FIT_COLUMNS, Fit, Results, SUMMARY_COLUMNS, Title};
use crate::store::{Table, rename_clashes};

/// A table whose rows lead with their fit's group labels and its values on the `swept` axes.
fn table<'a, I: Iterator<Item = (Fit<'a>, Vec<Value>)> + 'a>(
    swept: Vec<(usize, &String)>,
    first: Option<Fit>,
    columns: &[&str],
    rows: impl Fn() -> I + 'a,
) -> Table<'a> {
    let (axes, mut header): (Vec<_>, Vec<_>) =
        swept.into_iter().map(|(axis, key)| (axis, key.clone())).unzip();
    let mut by = first.map_or(Vec::new(), |fit| fit.case.by.clone());
    rename_clashes(&mut by, "_by", |name| header.iter().any(|key| key == name));
    header.extend(by);
    header.extend(columns.iter().map(|&name| name.to_owned()));
    Table::new(header, move || {
        let axes = axes.clone();
        rows().map(move |(fit, row)| {
            let choices = axes.iter().map(|&axis| json!(fit.case.variant.labels[axis]));
            choices.chain(fit.labels().iter().map(|label| json!(label))).chain(row).collect()
        })
    })
}

/// A [`table`] whose rows each come from one fit alone.
fn table_by_fit<'a, I: IntoIterator<Item = Vec<Value>> + 'a>(
    swept: &[String],
    fits: impl Iterator<Item = Fit<'a>> + Clone + 'a,
    columns: &[&str],
    rows: fn(Fit<'a>) -> I,
) -> Table<'a> {
    table(swept.iter().enumerate().collect(), fits.clone().next(), columns, move || {
        fits.clone().flat_map(move |fit| rows(fit).into_iter().map(move |row| (fit, row)))
    })
}

/// A row for each parameter of each fit, as in `summary.csv`.
pub(crate) fn summary_table<'a>(
    swept: &[String],
    fits: impl Iterator<Item = Fit<'a>> + Clone + 'a,
) -> Table<'a> {
    table_by_fit(swept, fits, SUMMARY_COLUMNS, |fit| {
        fit.estimates().map(|(parameter, summary)| summary_row(&parameter.name, summary))
    })
}

/// The numbers under [`SUMMARY_COLUMNS`].
pub(crate) fn summary_statistics(summary: &Summary) -> impl Iterator<Item = Statistic> + use<> {
    let Summary { mean, sd, mcse_mean, mcse_sd, quantiles, ess_bulk, ess_tail, rhat, .. } = *summary;
    [mean, sd, mcse_mean, mcse_sd].into_iter().chain(quantiles).chain([ess_bulk, ess_tail, rhat])
}

pub(crate) fn summary_row(name: &str, summary: &Summary) -> Vec<Value> {
    [json!(name)].into_iter().chain(summary_statistics(summary).map(|number| json!(number.ok()))).collect()
}

/// A row for each fit, as in `fits.csv`.
pub(crate) fn fits_table<'a>(
    swept: &[String],
    fits: impl Iterator<Item = Fit<'a>> + Clone + 'a,
) -> Table<'a> {
    table_by_fit(swept, fits, FIT_COLUMNS, |fit| {
        let outcome = fit.outcome();
        [vec![
            json!(fit.status().to_string()),
            json!(fit.reason().unwrap_or_default()),
            json!(fit.observations()),
            json!(fit.draws()),
            json!(fit.least(|summary| summary.ess_bulk)),
            json!(fit.least(|summary| summary.ess_tail)),
            json!(fit.largest_rhat()),
            json!(outcome.map(|outcome| outcome.cpu_seconds_warmup)),
            json!(outcome.map(|outcome| outcome.cpu_seconds_sampling)),
            json!(
                outcome.and_then(|outcome| outcome.acceptance.iter().map(|each| each.rate).reduce(f64::min))
            ),
        ]]
    })
}

/// A row for each k that was compared, as in `comparison.csv`.
pub(crate) fn comparison_table<'a>(results: &'a Results) -> Option<Table<'a>> {
    results.components_axis()?;
    let rows = || {
        results.choices().flat_map(|choice| {
            let [wider, narrower] = Width::BOTH.map(|width| choice.best_if(width));
            let (best, chosen, firm) = (choice.best, choice.chosen, choice.is_firm());
            (0..choice.candidates.len()).map(move |at| {
                let each = choice.candidates[at];
                let (evidence, loo, k) = (each.evidence, each.fit.and_then(|fit| fit.loo()), each.components);
                let cells = vec![
                    json!(k),
                    json!(evidence.map(|evidence| evidence.log_marginal_likelihood)),
                    json!(evidence.map(|evidence| evidence.se)),
                    json!(each.probability),
                    json!(loo.map(|loo| loo.elpd)),
                    json!(loo.and_then(|loo| loo.se)),
                    json!(best == Some(k)),
                    json!(each.fit.map(|fit| fit.status() == Status::Converged)),
                    json!(each.has_trusted_evidence()),
                    json!(loo.map(|loo| loo.max_pareto_k)),
                    json!(loo.map(|loo| loo.unreliable)),
                    json!(wider == Some(k)),
                    json!(narrower == Some(k)),
                    json!(firm && chosen == Some(k)),
                    json!(choice.changes_favouring(k, Title::Best).join("; ")),
                    json!(chosen == Some(k)),
                    json!(choice.changes_favouring(k, Title::Chosen).join("; ")),
                ];
                (choice.any_fit, cells)
            })
        })
    };
    let others = results.swept.iter().enumerate().filter(|(_, key)| *key != COMPONENTS);
    Some(table(others.collect(), results.fits().next(), COMPARISON_COLUMNS, rows))
}
