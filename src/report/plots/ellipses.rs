//! Multivariate components, two columns at a time.

use std::f64::consts::TAU;

use super::data::{COLOURS, DataSample, MOST_DIMENSIONS};
use super::smooth::grid;
use crate::model::RowModel;
use crate::report::estimates::Variable;
use crate::report::figure::{Colour, Figure, Mark, Series};

const ELLIPSE_POINTS: usize = 61;
/// The 95% quantile of a chi-squared with 2 degrees of freedom.
const ELLIPSE_LEVEL: f64 = 5.991_464_547_107_979;

/// The pairs of value columns that have a scatter plot.
pub(super) fn dimension_pairs(data: &DataSample) -> impl Iterator<Item = [usize; 2]> + use<> {
    (1..data.values.min(MOST_DIMENSIONS)).flat_map(|up| (0..up).map(move |across| [across, up]))
}

/// For each of the [`dimension_pairs`], the ellipse that holds 95% of each component at the posterior means.
pub(super) fn figures(model: &dyn RowModel, data: &DataSample, variables: &[Variable]) -> Vec<Figure> {
    let mean = |column: usize| variables[column].summary.mean.ok();
    let ellipse = |j: usize, [d, e]: [usize; 2]| {
        let (centre, covariance) = (model.location_columns(j), model.covariance_columns(j)?);
        let cov = |d: usize, e: usize| mean(covariance[d * centre.len() + e]);
        let [x, y] = [mean(centre[d])?, mean(centre[e])?];
        // The covariance's Cholesky factor maps a circle to the ellipse.
        let first = cov(d, d)?.sqrt();
        let shared = cov(d, e)? / first;
        let second = (cov(e, e)? - shared * shared).max(0.0).sqrt();
        let circle = grid([0.0, TAU], ELLIPSE_POINTS)
            .map(|angle| <[f64; 2]>::from(libm::sincos(angle)).map(|at| at * ELLIPSE_LEVEL.sqrt()));
        let points = circle.map(|[u, v]| [x + first * u, y + shared * u + second * v]);
        Some(Series::new("", Mark::Line, Colour::Numbered(j), points))
    };
    let figure = |[across, up]: [usize; 2]| {
        let (x, y) = (&data.names[across], &data.names[up]);
        Figure::new(
            &format!("{y} by {x}"),
            [x, y],
            (0..model.components()).map_while(|j| ellipse(j, [across, up])),
        )
        .with_caption(format!("Each ellipse holds 95% of a component. {COLOURS}"))
    };
    dimension_pairs(data).map(figure).collect()
}
