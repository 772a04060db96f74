//! The overview of a sweep or of groups, which leads with the fits that need attention.

use std::collections::HashSet;

use super::comparison;
use super::figure::{Colour, Figure, Mark, Series};
use super::section::{Block, MOST_LISTED, Section};
use super::tables::{FIT_ROW_COLUMNS, fit_row};
use crate::fit::Status;
use crate::math::spacing::evenly_spaced;
use crate::results::{Fit, Results};

/// The most fits that are named beside their estimates.
const MOST_NAMED: usize = 30;
const MOST_DOTS: usize = 600;
const MOST_PARAMETERS: usize = 8;

/// The fits that need attention, worst first. A k that lost the comparison need not fit the data.
fn troubled<'a>(results: &'a Results) -> Vec<Fit<'a>> {
    let doubtful =
        results.chosen().filter(|fit| fit.status() == Status::Converged && fit.trouble().is_some());
    let mut fits: Vec<_> =
        results.fits().filter(|fit| fit.status() != Status::Converged).chain(doubtful).collect();
    fits.sort_by_cached_key(|fit| (std::cmp::Reverse(fit.status()), fit.least_ess().unwrap_or(0.0) as u64));
    fits
}

/// The fits that are plotted in full: a lone comparison's chosen k, then those in trouble, then the first.
pub(super) fn featured<'a>(results: &'a Results, most: usize) -> Vec<Fit<'a>> {
    let winner = results.chosen().next().filter(|_| results.chosen().nth(1).is_none());
    let mut seen = HashSet::new();
    let fits = winner.into_iter().chain(troubled(results)).chain(results.chosen()).chain(results.fits());
    fits.filter(|fit| fit.outcome().is_some() && seen.insert(fit.id)).take(most).collect()
}

pub(super) fn sections(results: &Results) -> Vec<Section> {
    let troubled = troubled(results);
    let facts = troubled.iter().take(MOST_LISTED).map(|fit| {
        let status =
            if fit.status() == Status::Converged { "take care".to_owned() } else { fit.status().to_string() };
        Block::Item(format!("{} ({status})", fit.name()), fit.trouble().unwrap_or_default())
    });
    let attention = facts.chain(Block::rest(troubled.len(), "more fit", "fits.csv and run.json")).collect();

    let count = results.fits().count();
    let rows = results.fits().take(MOST_LISTED).map(|fit| fit_row(&fit));
    let mut all = vec![Block::Figures(estimates(results).into_iter().chain(convergence(results)).collect())];
    all.push(Block::table(&FIT_ROW_COLUMNS, 2, rows));
    all.extend(Block::rest(count, "more fit", "fits.csv"));
    all.push(Block::Text(
        "Each fit's estimates are in summary.csv. A few fits are plotted below.".to_owned(),
    ));
    vec![
        Section::new("Fits that need attention", attention),
        comparison::section(results),
        Section::new("All fits", all),
    ]
}

/// A series for the fits that converged, and one for the rest.
fn by_status(rows: &[(Status, [f64; 4])], mark: Mark, spanned: bool) -> [Series; 2] {
    [(Status::Converged, Colour::Numbered(0)), (Status::Unconverged, Colour::Alert)].map(
        |(status, colour)| {
            let matching: Vec<_> =
                rows.iter().filter(|(other, _)| *other == status).map(|(_, row)| *row).collect();
            let (name, shown) =
                (status.to_string(), evenly_spaced(matching.len(), MOST_DOTS).map(|at| matching[at]));
            if spanned {
                Series::spanned(&name, mark, colour, shown)
            } else {
                Series::new(&name, mark, colour, shown.map(|[x, y, ..]| [x, y]))
            }
        },
    )
}

fn convergence(results: &Results) -> Option<Figure> {
    let row = |fit: Fit| Some((fit.status(), [fit.least_ess()?, fit.largest_rhat()?, 0.0, 0.0]));
    let rows: Vec<_> = results.fits().filter_map(row).collect();
    let sampled =
        if rows.len() > MOST_DOTS { format!(", up to {MOST_DOTS} of each colour") } else { String::new() };
    let figure =
        Figure::new("Convergence", ["smallest ESS", "largest R-hat"], by_status(&rows, Mark::Points, false));
    (rows.len() > MOST_NAMED / 3)
        .then(|| figure.with_caption(format!("A dot for each fit{sampled}. Lower right is best.")))
}

/// Each parameter across the fits that a reader will use.
fn estimates(results: &Results) -> Vec<Figure> {
    let fits: Vec<_> = results.chosen().collect();
    let Some(first) = fits.first().filter(|_| fits.len() > 1) else { return Vec::new() };
    let figure = |name: &String| {
        let row = |fit: &'_ Fit<'_>| {
            let (_, summary) = fit.estimates().find(|(parameter, _)| parameter.name == *name)?;
            Some([0.0, summary.mean.ok()?, summary.quantiles[0].ok()?, summary.quantiles[4].ok()?])
        };
        let mut known: Vec<_> = fits.iter().filter_map(|fit| Some((fit, row(fit)?))).collect();
        let named = known.len() <= MOST_NAMED;
        if !named {
            known.sort_by(|a, b| a.1[1].total_cmp(&b.1[1]));
        }
        let shown = evenly_spaced(known.len(), MOST_DOTS / 4).map(|at| {
            let (fit, [_, mean, lower, upper]) = known[at];
            (fit.status(), [(at + usize::from(!named)) as f64, mean, lower, upper])
        });
        let series = by_status(&shown.collect::<Vec<_>>(), Mark::Points, true);
        let sampled = if known.len() > MOST_DOTS / 4 {
            format!(", for {} evenly spaced fits", MOST_DOTS / 4)
        } else {
            String::new()
        };
        let mut figure = Figure::new(
            &format!("{name} across the fits"),
            [if named { "fit" } else { "fits, lowest first" }, name],
            series,
        )
        .with_caption(format!("Posterior means with 95% intervals{sampled}."));
        figure.rows = known.iter().filter(|_| named).map(|(fit, _)| fit.name()).collect();
        figure
    };
    let free = first.case.comparable_parameters().filter(|parameter| !parameter.fixed);
    let figures = free.take(MOST_PARAMETERS).map(|parameter| figure(&parameter.name));
    figures.filter(|figure| !figure.series.is_empty()).collect()
}
