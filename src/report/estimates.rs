//! Summaries as the rows of a table, and which variables to show when there are too many.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::section::Block;
use crate::diagnostics::{Statistic, Summary};
use crate::results::Fit;
use crate::wording::{decimals_for, number, thousands};

pub(crate) const ESTIMATE_COLUMNS: [&str; 9] =
    ["variable", "mean", "sd", "2.5%", "50%", "97.5%", "ess_bulk", "ess_tail", "rhat"];
pub(crate) const UNDEFINED: &str = "NA";
const MOST_ROWS: usize = 30;

/// One column of draws.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its estimates and diagnostics.
    pub summary: Summary,
    /// Whether the model holds it constant, so that it has no plots.
    pub fixed: bool,
}

/// A fit's parameters, as a report shows them.
pub(super) fn variables_of(fit: &Fit) -> Vec<Variable> {
    let variables = fit.estimates().map(|(parameter, summary)| Variable {
        name: parameter.name.clone(),
        summary: summary.clone(),
        fixed: parameter.fixed,
    });
    variables.collect()
}

pub(crate) fn ess_cell(ess: Option<f64>) -> String {
    ess.map_or(UNDEFINED.to_owned(), |ess| thousands(ess as u64))
}

pub(crate) fn rhat_cell(rhat: Option<f64>) -> String {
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

/// The cells under [`ESTIMATE_COLUMNS`]. A variable that does not vary has the word `fixed` after its value.
pub(crate) fn estimate_row(name: &str, summary: &Summary, fixed: Option<&str>) -> Vec<String> {
    let (name, [mean, sd, lower, median, upper]) = (name.to_owned(), estimate_cells(summary));
    if let Some(word) = fixed {
        return vec![name, mean, word.to_owned()];
    }
    let [bulk, tail] = [summary.ess_bulk.ok(), summary.ess_tail.ok()].map(ess_cell);
    vec![name, mean, sd, lower, median, upper, bulk, tail, rhat_cell(summary.rhat.ok())]
}

/// The variables that `keep` allows, in order and with their positions. If there are over `most`, each
/// name such as `rate[…]` has an equal share, and within a name those with the least ESS come first.
fn choose(variables: &[Variable], most: usize, keep: fn(&Variable) -> bool) -> Vec<(usize, Variable)> {
    let ess = |at: &usize| {
        let Summary { sd, ess_bulk, ess_tail, .. } = variables[*at].summary;
        if sd == Ok(0.0) { f64::MAX } else { ess_bulk.unwrap_or(0.0).min(ess_tail.unwrap_or(0.0)) }
    };
    let mut order: Vec<usize> = (0..variables.len()).filter(|&at| keep(&variables[at])).collect();
    order.sort_by(|a, b| ess(a).total_cmp(&ess(b)));
    let mut seen = HashMap::<_, usize>::new();
    let turn = |at: usize| {
        (*seen.entry(variables[at].name.split('[').next()).and_modify(|n| *n += 1).or_default(), at)
    };
    let mut turns: Vec<_> = order.into_iter().map(turn).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.truncate(most);
    turns.sort_by_key(|(_, at)| *at);
    turns.into_iter().map(|(_, at)| (at, variables[at].clone())).collect()
}

/// At most `most` variables to plot, and the number that could be plotted.
pub(crate) fn most_telling(variables: &[Variable], most: usize) -> (Vec<(usize, Variable)>, usize) {
    (choose(variables, most, |variable| !variable.fixed), variables.iter().filter(|each| !each.fixed).count())
}

/// The table of estimates.
pub(crate) fn estimate_blocks(variables: &[Variable]) -> Vec<Block> {
    let shown = choose(variables, MOST_ROWS, |_| true);
    let rows =
        shown.iter().map(|(_, each)| estimate_row(&each.name, &each.summary, each.fixed.then_some("fixed")));
    let rest = (variables.len() > MOST_ROWS).then(|| {
        let all = thousands(variables.len() as u64);
        Block::Text(format!(
            "Of {all} variables, {MOST_ROWS} are listed: of each name, those that mix worst."
        ))
    });
    [Block::table(&ESTIMATE_COLUMNS, 1, rows)].into_iter().chain(rest).collect()
}
