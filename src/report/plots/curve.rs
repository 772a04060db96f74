//! A regression's curve beside its data.

use super::data::{DataSample, MOST_DIMENSIONS, histogram};
use super::smooth::{Weighted, grid};
use crate::analysis::{Budget, Curve};
use crate::model::Regression;
use crate::report::figure::{Colour, Figure, Mark, Series};
use crate::sampler::Draws;

const CURVE_POINTS: usize = 100;
/// A plot takes a nominal tenth of a second, within these limits on the draws.
const BUDGET: Budget = Budget(1e8);
const DRAWS: [usize; 2] = [4, 32];

/// The curve along each input, with the other inputs at their medians.
pub(super) fn figures(model: &dyn Regression, draws: &Draws, data: &DataSample) -> Vec<Figure> {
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
    let draws = draws.thinned(BUDGET.repeats(model.cost(), DRAWS[0], DRAWS[1]));
    let points = Curve::new(model, &draws).at(&places);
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
    curves.chain(data.weighted(0).map(|values| histogram(&data.names[0], &values))).collect()
}
