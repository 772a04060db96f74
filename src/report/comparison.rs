//! The report's section on the choice of k.

use std::collections::BTreeMap;

use super::estimates::{estimate_blocks, variables_of};
use super::figure::{Colour, Figure, Mark, Series};
use super::section::{Block, MOST_LISTED, Section};
use super::tables::{CHOICE_COLUMNS, choice_row, each_k_table};
use crate::fit::Status;
use crate::results::{Candidate, Choice, Results};

pub(super) fn section(results: &Results) -> Section {
    let blocks = match &results.choices().collect::<Vec<_>>()[..] {
        [] => Vec::new(),
        [choice] => of_one(choice, results.is_batch()),
        choices => of_many(choices),
    };
    Section::new("The number of components", blocks)
}

/// Outside a batch, the chosen fit's estimates have a section of their own.
fn of_one(choice: &Choice, is_batch: bool) -> Vec<Block> {
    let (columns, text_columns, rows) = each_k_table(choice);
    let mut blocks = vec![Block::table(&columns, text_columns, rows)];
    if let Some(fit) = choice.chosen_fit().filter(|_| is_batch) {
        blocks.push(Block::Text(format!("With k = {}:", fit.components())));
        blocks.extend(estimate_blocks(&variables_of(&fit)));
    }
    blocks.push(Block::Figures(scores(choice)));
    blocks
}

fn bars(title: &str, axis: &str, heights: impl Iterator<Item = (usize, f64)>) -> Figure {
    let heights = heights.map(|(k, height)| [k as f64, height]);
    let series = Series::new("", Mark::Bars(1.0), Colour::Numbered(0), heights);
    Figure::new(title, ["components", axis], [series]).with_zero()
}

fn of_many(choices: &[Choice]) -> Vec<Block> {
    let mut times = BTreeMap::<_, f64>::new();
    choices.iter().filter_map(|choice| choice.chosen).for_each(|k| *times.entry(k).or_default() += 1.0);
    let figure = bars("The chosen k", "comparisons", times.into_iter());
    let table = Block::table(&CHOICE_COLUMNS, 1, choices.iter().take(MOST_LISTED).map(choice_row));
    let rest = Block::rest(choices.len(), "more comparison", "comparison.csv");
    [Block::Figures(vec![figure]), table].into_iter().chain(rest).collect()
}

/// The probability, the evidence and the predictive accuracy of each k.
fn scores(choice: &Choice) -> Vec<Figure> {
    // Each estimate has a value, its error, and whether it can be trusted.
    let score = |title: &str, axis: &str, estimate: fn(&Candidate) -> Option<(f64, f64, bool)>| {
        let series = [("trusted", true, Colour::Numbered(0)), ("untrusted", false, Colour::Alert)];
        let series = series.map(|(name, wanted, colour)| {
            let row = |each: &Candidate| {
                let (value, se, _) = estimate(each).filter(|(.., trusted)| *trusted == wanted)?;
                Some([each.components as f64, value, value - 2.0 * se, value + 2.0 * se])
            };
            Series::spanned(name, Mark::Points, colour, choice.candidates.iter().filter_map(row))
        });
        Figure::new(title, ["components", axis], series)
            .with_caption("Higher is better. Bars reach two standard errors each way.")
    };
    let probabilities =
        choice.candidates.iter().filter_map(|each| Some((each.components, each.probability?)));
    let figures = [
        bars("Probability of each k", "probability", probabilities)
            .with_caption("If each k tried was equally probable beforehand."),
        score("Evidence", "log marginal likelihood", |each| {
            each.evidence.map(|evidence| (evidence.log_marginal_likelihood, evidence.se, evidence.trusted))
        }),
        score("Cross-validation", "elpd_loo", |each| {
            let fit = each.fit?;
            fit.loo().map(|loo| (loo.elpd, loo.se.unwrap_or(0.0), fit.status() == Status::Converged))
        }),
    ];
    figures.into_iter().filter(|figure| !figure.series.is_empty()).collect()
}
