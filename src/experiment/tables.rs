//! The rows of `summary.csv` and `fits.csv`.

use serde_json::{Value, json};

use super::columns::{FIT_COLUMNS, SUMMARY_COLUMNS};
use super::{Fit, Results};
use crate::diagnostics::{Statistic, Summary};
use crate::store::Table;

/// A table whose rows lead with their fit's group labels and its values on the `swept` axes.
pub(super) fn table<'a, I: Iterator<Item = (Fit<'a>, Vec<Value>)> + 'a>(
    swept: Vec<(usize, &String)>,
    first: Option<Fit>,
    columns: &[&str],
    rows: impl Fn() -> I + 'a,
) -> Table<'a> {
    let (axes, mut header): (Vec<_>, Vec<_>) =
        swept.into_iter().map(|(axis, key)| (axis, key.clone())).unzip();
    for name in first.iter().flat_map(|fit| &fit.case.by) {
        header.push(if header.contains(name) { format!("{name}_by") } else { name.clone() });
    }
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
pub(super) fn table_by_fit<'a, I: IntoIterator<Item = Vec<Value>> + 'a>(
    swept: &[String],
    fits: impl Iterator<Item = Fit<'a>> + Clone + 'a,
    columns: &[&str],
    rows: fn(Fit<'a>) -> I,
) -> Table<'a> {
    table(swept.iter().enumerate().collect(), fits.clone().next(), columns, move || {
        fits.clone().flat_map(move |fit| rows(fit).into_iter().map(move |row| (fit, row)))
    })
}

pub(super) fn summary_table<'a>(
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

pub(super) fn fits_table<'a>(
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

impl Results<'_> {
    /// A row for each parameter of each fit, as in `summary.csv`.
    pub(crate) fn summary_table(&self) -> Table<'_> {
        summary_table(self.swept(), self.fits())
    }

    /// A row for each fit, as in `fits.csv`.
    pub(crate) fn fits_table(&self) -> Table<'_> {
        fits_table(self.swept(), self.fits())
    }
}
