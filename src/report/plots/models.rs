//! The plots of a Gaussian process, of a poisson-gamma model's units, and of multivariate components.

use std::collections::HashMap;
use std::f64::consts::TAU;

use super::data::{COLOURS, DataSample, MOST_DIMENSIONS, histogram};
use super::smooth::{Weighted, grid};
use crate::Result;
use crate::analysis::{Budget, Curve};
use crate::fit::Answers;
use crate::math::spacing::evenly_spaced;
use crate::model::Spec;
use crate::report::estimates::Variable;
use crate::report::figure::{Colour, Figure, Mark, Series};
use crate::results::Fit;
use crate::sampler::Target;
use crate::wording::thousands;

const CURVE_POINTS: usize = 100;
const ELLIPSE_POINTS: usize = 61;
/// The 95% quantile of a chi-squared with 2 degrees of freedom.
const ELLIPSE_LEVEL: f64 = 5.991_464_547_107_979;
const MOST_UNITS: usize = 200;

/// The curve along each input, with the other inputs at their medians.
pub(crate) fn curves(answers: Answers, spec: &Spec, data: &DataSample) -> Result<Vec<Figure>> {
    let model = answers.model(spec)?;
    let process = model.gp()?;
    let inputs: Vec<_> = data.columns[1..]
        .iter()
        .filter_map(|column| Weighted::new(column.iter().map(|&x| [x, 1.0])))
        .collect();
    let (shown, rows) = (inputs.len().min(MOST_DIMENSIONS), data.dots());
    let medians: Vec<_> = inputs.iter().map(|input| input.quantile(0.5)).collect();
    let along = |input: usize| {
        let place = |x: f64| {
            (0..medians.len()).map(|other| if other == input { x } else { medians[other] }).collect()
        };
        grid(inputs[input].range(), CURVE_POINTS).map(place).collect::<Vec<Vec<f64>>>()
    };
    let places: Vec<_> = (0..shown).flat_map(along).collect();
    let draws = answers.thinned_sample(Budget(1e8).repeats(process.cost(), 4, 32));
    let points = Curve::new(process, &draws).at(&places);
    let figure = |input: usize| {
        let range = input * CURVE_POINTS..(input + 1) * CURVE_POINTS;
        let (places, points) = (&places[range.clone()], &points[range]);
        let known = || places.iter().zip(points).filter_map(|(place, point)| Some((place[input], (*point)?)));
        let wide = known().map(|(x, at)| [x, at.mean, at.observation_band[0], at.observation_band[1]]);
        let dots = rows.columns[input + 1].iter().zip(&rows.columns[0]).map(|(x, y)| [*x, *y]);
        let series = [
            Series::spanned("new observation", Mark::Band, Colour::Pale, wide),
            Series::spanned(
                "curve",
                Mark::Line,
                Colour::Numbered(0),
                known().map(|(x, at)| [x, at.mean, at.band[0], at.band[1]]),
            ),
            Series::new("data", Mark::Points, Colour::Ink, dots),
        ];
        let (x, y) = (&data.names[input + 1], &data.names[0]);
        let others = if inputs.len() > 1 {
            " The other inputs are at their medians, so the data may stray."
        } else {
            ""
        };
        Figure::new(&format!("{y} by {x}"), [x, y], series).with_caption(format!(
            "The posterior mean, with 95% bands for the curve and for a new observation.{others}"
        ))
    };
    let curves = (0..shown).map(figure);
    Ok(curves.chain(data.weighted(0).map(|values| histogram(&data.names[0], &values))).collect())
}

/// Each unit's rate beside the one observed, from the lowest to the highest.
pub(crate) fn unit_rates(fit: &Fit, variables: &[Variable]) -> Vec<Figure> {
    let columns = &fit.case.data().groups[fit.group].rows.columns;
    let rates =
        variables.iter().filter(|variable| variable.name.starts_with("rate[")).zip(0..columns[0].len());
    let unit = |(Variable { summary, .. }, row): (&Variable, usize)| {
        let observed = columns[0][row] / columns.get(1).map_or(1.0, |exposures| exposures[row]);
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

/// The pairs of value columns that have a scatter plot.
pub(super) fn dimension_pairs(data: &DataSample) -> impl Iterator<Item = [usize; 2]> + use<> {
    (1..data.values.min(MOST_DIMENSIONS)).flat_map(|up| (0..up).map(move |across| [across, up]))
}

/// For each of the [`dimension_pairs`], the ellipse that holds 95% of each component at the posterior means.
pub(crate) fn ellipses(data: &DataSample, variables: &[Variable]) -> Vec<Figure> {
    let means: HashMap<_, _> =
        variables.iter().map(|each| (each.name.as_str(), each.summary.mean.ok())).collect();
    let mean = |name: String| means.get(name.as_str()).copied().flatten();
    let ellipse = |j: usize, [d, e]: [usize; 2]| {
        let cov = |d: usize, e: usize| {
            mean(format!("cov[{j},{d},{e}]")).or_else(|| mean(format!("cov[{j},{e},{d}]")))
        };
        let [x, y] = [mean(format!("mean[{j},{d}]"))?, mean(format!("mean[{j},{e}]"))?];
        // The covariance's Cholesky factor maps a circle to the ellipse.
        let first = cov(d, d)?.sqrt();
        let shared = cov(d, e)? / first;
        let second = (cov(e, e)? - shared * shared).max(0.0).sqrt();
        let circle = grid([0.0, TAU], ELLIPSE_POINTS)
            .map(|angle| <[f64; 2]>::from(libm::sincos(angle)).map(|at| at * ELLIPSE_LEVEL.sqrt()));
        let points = circle.map(|[u, v]| [x + first * u, y + shared * u + second * v]);
        Some(Series::new("", Mark::Line, Colour::Numbered(j - 1), points))
    };
    let figure = |[across, up]: [usize; 2]| {
        let (x, y) = (&data.names[across], &data.names[up]);
        Figure::new(&format!("{y} by {x}"), [x, y], (1..).map_while(|j| ellipse(j, [across + 1, up + 1])))
            .with_caption(format!("Each ellipse holds 95% of a component. {COLOURS}"))
    };
    dimension_pairs(data).map(figure).collect()
}
