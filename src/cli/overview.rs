//! The terminal summary: what was read, the model and its priors, and the estimates.

use super::screen::{MOST_ROWS, aligned, headed};
use super::{comparison, verdict};
use crate::diagnostics::{Statistic, Summary};
use crate::experiment::{
    Case, Experiment, Fit, Results, Status, counted, decimals_for, listed, number, thousands,
};

const ESTIMATE_COLUMNS: [&str; 9] =
    ["variable", "mean", "sd", "2.5%", "50%", "97.5%", "ess_bulk", "ess_tail", "rhat"];
const UNDEFINED: &str = "NA";

/// The data, model and priors of the first case, with a note where other cases differ.
pub(super) fn of_setup(experiment: &Experiment) -> Vec<String> {
    let (cases, first) = (experiment.cases(), &experiment.cases()[0]);
    let caveat = |differs: &dyn Fn(&Case) -> bool| {
        cases.iter().any(differs).then(|| format!("(for {}; other cases differ)", first.name()))
    };
    let data = data_lines(first).into_iter().chain(caveat(&|case| !std::ptr::eq(case.data(), first.data())));
    let model = [first.title().to_owned()].into_iter().chain(caveat(&|case| case.title() != first.title()));
    let (priors, group) = first.priors();
    let priors_caveat = match group {
        Some(group) => {
            Some(format!("(for {}; default priors scale with each group's data)", first.fit_name(group)))
        }
        None => caveat(&|case| case.priors().0 != priors),
    };
    let priors = priors.iter().cloned().chain(priors_caveat);
    headed("Data", data).chain(headed("Model", model)).chain(headed("Priors", priors)).collect()
}

fn data_lines(case: &Case) -> Vec<String> {
    let (groups, read) = (&case.data().groups, &case.data().description);
    if read.columns.is_empty() {
        return Vec::new();
    }
    let observations = groups.iter().map(|group| group.rows.observations()).sum::<f64>() as u64;
    let is_value = |role: &str| role == "value" || role.starts_with("model.");
    let values = case.columns().filter(|(role, _)| is_value(role)).map(|(_, name)| format!("`{name}`"));
    let mut columns = format!("{} of {}", counted(observations, "observation"), listed(values, 6));
    let frequency = read.frequency.as_deref().map(|name| ("frequency", name));
    let others: Vec<_> = case.columns().filter(|(role, _)| !is_value(role)).chain(frequency).collect();
    for same in others.chunk_by(|a, b| a.0 == b.0) {
        columns += &format!(
            ", with {} from {}",
            same[0].0,
            listed(same.iter().map(|(_, name)| format!("`{name}`")), 6)
        );
    }
    if !read.by.is_empty() {
        columns += &format!(", in {} by {}", counted(groups.len() as u64, "group"), listed(&read.by, 6));
    }
    let dialect = read.dialect.as_ref().map(|dialect| format!(" ({dialect})")).unwrap_or_default();
    let mut lines =
        vec![format!("{}: {}{dialect}", case.data_path().display(), counted(read.rows_read, "row")), columns];
    if read.rows_dropped > 0 {
        lines.push(format!("left out {} with a missing cell", counted(read.rows_dropped, "row")));
    }
    if !read.unused.is_empty() {
        lines.push(format!("unused columns: {}", listed(&read.unused, 8)));
    }
    lines
}

/// The whole summary, ending with the verdict.
pub(super) fn of_results(experiment: &Experiment, results: &Results) -> Vec<String> {
    let mut lines = of_setup(experiment);
    let first = results.fits().next().filter(|_| !experiment.is_batch());
    lines.extend(headed("Chains", first.and_then(|fit| chains_line(&fit))));
    lines.extend(headed("Accept", first.and_then(|fit| acceptance_line(&fit))));
    lines.push(String::new());
    let estimates = results.fits().map(|fit| fit.estimates().count()).sum::<usize>();
    lines.extend(match first {
        Some(fit) => estimate_lines(&fit),
        None if results.choices().next().is_some() => comparison_lines(results),
        None if estimates <= MOST_ROWS => batch_estimate_lines(results),
        None => fit_lines(results),
    });
    lines.push(String::new());
    lines.extend(verdict::of(experiment, results));
    lines
}

/// The comparison of k, and the best fit's estimates if there is only one choice to make.
fn comparison_lines(results: &Results) -> Vec<String> {
    let (mut lines, mut choices) = (comparison::table(results), results.choices());
    let only = choices.next().filter(|_| choices.next().is_none());
    if let Some(fit) = only.and_then(|choice| choice.best_fit()) {
        lines.extend([String::new(), format!("With k = {}:", fit.components())]);
        lines.extend(estimate_lines(&fit));
    }
    lines.push("Each fit's estimates are in summary.csv.".to_owned());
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

fn chains_line(fit: &Fit) -> Option<String> {
    let (plan, warmup) = (fit.case.plan(fit.group), &fit.outcome()?.warmup);
    let (least, most) = (*warmup.iter().min()?, *warmup.iter().max()?);
    let warmup =
        if least == most { thousands(most) } else { format!("{} to {}", thousands(least), thousands(most)) };
    let thinned =
        if plan.thin > 1 { format!(", keeping one in {}", thousands(plan.thin)) } else { String::new() };
    Some(format!(
        "{} x {}{thinned}, after a warm-up of {warmup}",
        thousands(plan.chains as u64),
        counted(fit.draws(), "draw")
    ))
}

fn ess_cell(ess: Option<f64>) -> String {
    ess.map_or(UNDEFINED.to_owned(), |ess| thousands(ess as u64))
}

fn rhat_cell(rhat: Option<f64>) -> String {
    rhat.map_or(UNDEFINED.to_owned(), |rhat| format!("{rhat:.3}"))
}

/// Each estimate to the place of the sd's second digit, but to two digits of its own if it is far smaller.
/// The mean gains a digit when its Monte Carlo error is below that digit's unit.
fn estimate_cells(summary: &Summary) -> [String; 5] {
    let spread = summary.sd.ok().filter(|sd| *sd > 0.0);
    let cell = |value: Statistic, digits: i32| {
        value.map_or(UNDEFINED.to_owned(), |value| {
            number(
                value,
                spread.map_or(decimals_for(value, 4), |sd| {
                    decimals_for(sd, digits).max(decimals_for(value, 2))
                }),
            )
        })
    };
    let [lower, _, median, _, upper] = summary.quantiles;
    let precise = spread
        .zip(summary.mcse_mean.ok())
        .is_some_and(|(sd, mcse)| decimals_for(mcse, 1) > decimals_for(sd, 3));
    let [sd, lower, median, upper] = [summary.sd, lower, median, upper].map(|value| cell(value, 2));
    [cell(summary.mean, if precise { 3 } else { 2 }), sd, lower, median, upper]
}

fn estimate_rows<'a>(fit: &Fit<'a>) -> impl Iterator<Item = Vec<String>> + use<'a> {
    fit.estimates().map(|(parameter, summary)| {
        let (name, [mean, sd, lower, median, upper]) = (parameter.name.clone(), estimate_cells(summary));
        if parameter.fixed {
            return vec![name, mean, "fixed".to_owned()];
        }
        let [bulk, tail] = [summary.ess_bulk.ok(), summary.ess_tail.ok()].map(ess_cell);
        vec![name, mean, sd, lower, median, upper, bulk, tail, rhat_cell(summary.rhat.ok())]
    })
}

fn rest_line(count: usize, noun: &str, file: &str) -> Option<String> {
    (count > MOST_ROWS).then(|| format!("and {} in {file}", counted((count - MOST_ROWS) as u64, noun)))
}

fn estimate_lines(fit: &Fit) -> Vec<String> {
    let mut rows: Vec<Vec<String>> = estimate_rows(fit).collect();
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
    let mut lines = aligned(&ESTIMATE_COLUMNS, 1, rows);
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
    let rows = fits.iter().take(MOST_ROWS).map(|fit| {
        let [n, draws] = [fit.observations(), fit.draws()].map(thousands);
        vec![
            fit.name(),
            fit.status().to_string(),
            n,
            draws,
            ess_cell(fit.least_ess()),
            rhat_cell(fit.largest_rhat()),
        ]
    });
    let mut lines = aligned(&["fit", "status", "n", "draws", "min_ess", "max_rhat"], 2, rows);
    lines.extend(rest_line(fits.len(), "more fit", "fits.csv"));
    lines.push("Each fit's estimates are in summary.csv.".to_owned());
    lines
}
