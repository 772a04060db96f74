//! The estimates of a model that has a rate for each row.

use crate::math::spacing::evenly_spaced;
use crate::report::estimates::Variable;
use crate::report::figure::{Colour, Figure, Mark, Series};
use crate::results::Fit;
use crate::wording::thousands;

const MOST_UNITS: usize = 200;

/// Each unit's rate beside the one observed, from the lowest to the highest. `variables` has one for each row.
pub(super) fn figures(fit: &Fit, variables: &[Variable]) -> Vec<Figure> {
    let columns = &fit.case.data().groups[fit.group].rows.columns;
    let exposures = fit.case.columns().position(|(role, _)| role.is_size());
    let rates = variables.iter().zip(0..);
    let unit = |(Variable { summary, .. }, row): (&Variable, usize)| {
        let observed = columns[0][row] / exposures.map_or(1.0, |at| columns[at][row]);
        Some([observed, summary.mean.ok()?, summary.quantiles[0].ok()?, summary.quantiles[4].ok()?])
    };
    let mut units: Vec<_> = rates.filter_map(unit).collect();
    units.sort_by(|a, b| a[1].total_cmp(&b[1]));
    let shown = || evenly_spaced(units.len(), MOST_UNITS).map(|rank| (rank as f64 + 1.0, units[rank]));
    let posterior = shown().map(|(rank, [_, mean, lower, upper])| [rank, mean, lower, upper]);
    let series = [
        Series::spanned("posterior", Mark::Points, Colour::Numbered(0), posterior),
        Series::new(
            "observed",
            Mark::Points,
            Colour::Numbered(1),
            shown().map(|(rank, unit)| [rank, unit[0]]),
        ),
    ];
    let mut caption =
        "Posterior means with 95% intervals, which shrink the observed rates together.".to_owned();
    if units.len() > MOST_UNITS {
        caption +=
            &format!(" {MOST_UNITS} evenly spaced units of {} are shown.", thousands(units.len() as u64));
    }
    vec![
        Figure::new("Each unit's rate", ["units, lowest rate first", "rate"], series)
            .with_caption(caption)
            .with_zero(),
    ]
}
