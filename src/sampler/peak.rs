//! Climbs to a mode of a log density and measures its width, by Newton's method.
//!
//! Differences are taken along axes that are rescaled each round to one standard deviation, so the
//! parameters' units and the density's rounding do not matter.

use super::proposal::Part;
use super::target::Target;
use crate::math::linear::{Matrix, dot};
use crate::math::packed::{Packed, flat};

/// Past this, the cost of a mode's covariance outgrows any use of it.
pub(crate) const MOST_DIMENSIONS: usize = 64;
const MOST_ROUNDS: usize = 60;
/// The difference step, in standard deviations.
const STEP: f64 = 0.5;
/// An axis grows at most fourfold in a round.
const LEAST_CURVATURE: f64 = 1.0 / 16.0;
const STEEP: f64 = 900.0;
const STRIDES: [f64; 8] = [0.004, 0.02, 0.08, 0.25, 0.55, 1.0, 1.7, 4.0];

/// A mode, with the normal that fits the density there.
pub(crate) struct Peak {
    pub log_density: f64,
    /// Its weight is the log of Laplace's estimate of the mode's mass, up to a constant.
    pub shape: Part,
    /// Its principal axes as rows, each one standard deviation long.
    pub axes: Matrix,
    /// The rounds that it took.
    pub rounds: usize,
}

/// Nominal nanoseconds for one round.
pub(crate) fn round_cost(target: &dyn Target) -> f64 {
    let d = target.dimension() as f64;
    (d * (d + 1.0) + 9.0) * (target.cost() + 2.0 * d) + 25.0 * d * d * d
}

/// Nominal nanoseconds for a climb of the usual eight rounds.
pub(crate) fn climb_cost(target: &dyn Target) -> f64 {
    8.0 * round_cost(target)
}

fn shifted(point: &[f64], direction: &[f64], length: f64) -> Vec<f64> {
    point.iter().zip(direction).map(|(value, direction)| value + length * direction).collect()
}

fn log_densities(target: &dyn Target, points: &Packed) -> Vec<f64> {
    let mut out = Vec::new();
    target.log_density(points, &mut out);
    flat(&out)[..points.rows()].to_vec()
}

/// The value, gradient and negative Hessian along the rows of `axes`, if they are finite.
fn differentiate(target: &dyn Target, point: &[f64], axes: &Matrix) -> Option<(f64, Vec<f64>, Matrix)> {
    let d = point.len();
    let (mut points, mut moved) = (Packed::from_rows(d, [point]), vec![0.0; d]);
    for (i, j) in (0..d).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        for step in [STEP, -STEP] {
            let other = if i == j { 0.0 } else { step };
            (0..d).for_each(|at| moved[at] = point[at] + step * axes[(i, at)] + other * axes[(j, at)]);
            points.push(&moved);
        }
    }
    let values = log_densities(target, &points);
    let pair = |i: usize, j: usize| &values[1 + i * (i + 1) + 2 * j..][..2];
    let bend =
        |i: usize, j: usize| ((values[0] - pair(i, j)[0]) + (values[0] - pair(i, j)[1])) / (STEP * STEP);
    let curvature = |i: usize, j: usize| {
        if i == j { bend(i, i) } else { (bend(i.max(j), i.min(j)) - bend(i, i) - bend(j, j)) / 2.0 }
    };
    let gradient = (0..d).map(|i| (pair(i, i)[0] - pair(i, i)[1]) / (2.0 * STEP)).collect();
    values
        .iter()
        .all(|value| value.abs() < 1e100)
        .then(|| (values[0], gradient, Matrix::from_fn(d, curvature)))
}

/// Climbs from `start`, where `scales` is a rough guess at each coordinate's spread.
pub(crate) fn climb(target: &dyn Target, start: &[f64], scales: &[f64]) -> Peak {
    let d = start.len();
    let (mut point, mut axes, mut rounds) = (start.to_vec(), Matrix::diagonal(scales), 0);
    while rounds < MOST_ROUNDS {
        rounds += 1;
        let Some((value, gradient, curvature)) = differentiate(target, &point, &axes) else {
            axes = Matrix::from_fn(d, |row, column| axes[(row, column)] / 8.0);
            continue;
        };
        // A step far past the mode's width measures a cliff, whose size would swamp the other axes.
        if (0..d).any(|axis| curvature[(axis, axis)] > STEEP) {
            let shrink = |axis: usize| curvature[(axis, axis)].clamp(1.0, STEEP).sqrt();
            axes = Matrix::from_fn(d, |row, column| axes[(row, column)] / shrink(row));
            continue;
        }
        let (curvatures, directions) = curvature.eigen();
        let turn = Matrix::from_fn(d, |row, column| {
            directions[(row, column)] / curvatures[row].abs().max(LEAST_CURVATURE).sqrt()
        });
        axes = turn.times(&axes);
        let slopes = turn.apply(&gradient);
        let newton = axes.transposed().apply(&slopes);

        let trials = Packed::from_rows(d, STRIDES.map(|stride| shifted(&point, &newton, stride)));
        let values = log_densities(target, &trials);
        let best = (0..STRIDES.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0);
        let mut relabelled = false;
        if values[best] > value {
            point = trials.row(best).collect();
            target.canonicalise(&mut point);
            relabelled = point
                .iter()
                .zip(trials.row(best))
                .any(|(new, old)| (new - old).abs() > 1e-9 * (1.0 + old.abs()));
        }
        let scaled = curvatures.iter().all(|curvature| (0.4..2.5).contains(curvature));
        let arrived = dot(&slopes, &slopes) < 0.05 || values[best] < value + 0.005;
        if arrived && !relabelled && (scaled || rounds > 12) {
            break;
        }
    }
    let root = axes.transposed().gram().cholesky().unwrap_or_else(|| Matrix::diagonal(scales));
    let log_density = target.log_density_at(&point);
    Peak {
        log_density,
        shape: Part { weight: log_density + root.log_diagonal(), centre: point, root },
        axes,
        rounds,
    }
}

/// Whether the straight line between two points has no valley, so that they are on one hill.
pub(crate) fn on_one_hill(target: &dyn Target, a: &[f64], b: &[f64]) -> bool {
    let direction = shifted(b, a, -1.0);
    let line = (0..8).map(|step| shifted(a, &direction, f64::from(step) / 7.0));
    let values = log_densities(target, &Packed::from_rows(a.len(), line));
    let highest = |values: &[f64]| values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    (1..7).all(|at| values[at] > highest(&values[..at]).min(highest(&values[at + 1..])) - 0.5)
}
