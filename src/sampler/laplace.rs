//! Climbs to a mode by Newton's method, and gives the Laplace approximation there.
//!
//! Differences are taken along axes that are rescaled each round to one standard deviation, so the
//! parameters' units and the density's rounding do not matter.

use super::proposal::Part;
use super::target::Target;
use super::tuning::cost;
use super::tuning::laplace::*;
use crate::math::linear::{Matrix, dot};
use crate::math::packed::{LANES, Packed, flat};

/// A mode, with the normal that fits the density there.
pub(crate) struct Laplace {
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
    cost::newton_round(target.dimension() as f64, target.cost())
}

/// Nominal nanoseconds for a climb of the usual length.
pub(crate) fn climb_cost(target: &dyn Target) -> f64 {
    USUAL_ROUNDS * round_cost(target)
}

/// `point` + `length` × `direction`.
pub(super) fn shifted(point: &[f64], direction: &[f64], length: f64) -> Vec<f64> {
    point.iter().zip(direction).map(|(value, direction)| value + length * direction).collect()
}

/// The log density of each point.
pub(super) fn log_densities(target: &dyn Target, points: &Packed) -> Vec<f64> {
    let mut out = Vec::new();
    target.log_density(points, &mut out);
    flat(&out)[..points.rows()].to_vec()
}

/// The log density at a point, with its gradient and negative Hessian.
struct Derivatives {
    value: f64,
    gradient: Vec<f64>,
    curvature: Matrix,
}

/// Central differences along the rows of `axes`, if they are finite.
fn differentiate(target: &dyn Target, point: &[f64], axes: &Matrix) -> Option<Derivatives> {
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
    values.iter().all(|value| value.abs() < LARGEST_LOG_DENSITY).then(|| Derivatives {
        value: values[0],
        gradient,
        curvature: Matrix::from_fn(d, curvature),
    })
}

/// Climbs from `start`, where `scales` is a rough guess at each coordinate's spread.
pub(crate) fn climb(target: &dyn Target, start: &[f64], scales: &[f64]) -> Laplace {
    let d = start.len();
    let (mut point, mut axes, mut rounds) = (start.to_vec(), Matrix::diagonal(scales), 0);
    while rounds < MOST_ROUNDS {
        rounds += 1;
        let Some(Derivatives { value, gradient, curvature }) = differentiate(target, &point, &axes) else {
            axes = Matrix::from_fn(d, |row, column| axes[(row, column)] / RETREAT);
            continue;
        };
        // An axis far longer than the mode's width gives a huge curvature, which would swamp the others.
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
                .any(|(new, old)| (new - old).abs() > ROUNDING * (1.0 + old.abs()));
        }
        let scaled = curvatures.iter().all(|curvature| SCALED.contains(curvature));
        let arrived = dot(&slopes, &slopes) < ARRIVED_DISTANCE || values[best] < value + ARRIVED_GAIN;
        if arrived && !relabelled && (scaled || rounds > MOST_SCALING_ROUNDS) {
            break;
        }
    }
    let root = axes.transposed().gram().cholesky().unwrap_or_else(|| Matrix::diagonal(scales));
    let log_density = target.log_density_at(&point);
    Laplace {
        log_density,
        shape: Part { weight: log_density + root.log_diagonal(), centre: point, root },
        axes,
        rounds,
    }
}

/// Whether the straight line between two points has no valley, so that they are on one hill.
pub(crate) fn on_one_hill(target: &dyn Target, a: &[f64], b: &[f64]) -> bool {
    let direction = shifted(b, a, -1.0);
    let line = (0..LANES).map(|step| shifted(a, &direction, step as f64 / (LANES - 1) as f64));
    let values = log_densities(target, &Packed::from_rows(a.len(), line));
    let highest = |values: &[f64]| values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    (1..LANES - 1)
        .all(|at| values[at] > highest(&values[..at]).min(highest(&values[at + 1..])) - VALLEY_DEPTH)
}
