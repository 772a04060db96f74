//! What the normal families take from their columns: the scale of their default priors, their resolution,
//! and the spread of a start.

use super::resolution::{LOWEST, Levels};
use crate::data::Rows;
use crate::math::linear::{Matrix, dot};
use crate::model::component::Data;
use crate::model::lattice::{Lattice, Zone};
use crate::model::prior::{Argument, GammaDefault, PriorTable, Range};
use crate::{Error, Result};

/// The share of the data whose width is the fine scale.
const FINE_SHARE: f64 = 0.05;
/// That width is measured over a 50th of the rows, so that a small cluster can set it.
const WINDOWS: f64 = 50.0;
/// Narrower windows than ten rows are mostly noise, but small data have only a quarter of theirs to give.
const SMALL_WINDOW: [f64; 2] = [2.0, 10.0];
/// A start's sd in fine scales. One normal's sd is eight of them, and starts do better a little narrow.
const STARTING_SD: f64 = 5.0;
/// The most wild rows that are left out of the priors' scale, one after another.
const MOST_WILD_ROWS: usize = 3;
/// A column is a linear function of the earlier ones if they leave less than this share of its variance.
const COLLINEAR: f64 = 1e-13;
/// Its step is then at least this share of its sd, which keeps every covariance within what doubles can factorise.
const COLLINEAR_STEP: f64 = 1e-4;

/// The default prior on precisions, for data with this variance. With one component the sd is half-t, and
/// nearly Jeffreys's. The least shape is above 1, so that an empty component's sd has a mean and a variance.
pub(crate) fn precision_default(variance: Option<f64>) -> GammaDefault {
    GammaDefault { shapes: &[1.5, 6.0, 24.0], hyper_shape: 0.5, hyper_mean: variance, shared: 0.95 }
}

/// The data's mean and covariance, without any row that would decide them alone.
pub(crate) struct Moments {
    pub mean: Vec<f64>,
    pub covariance: Matrix,
}

pub(crate) struct Measurements {
    /// None if there are no data, or the priors need none.
    pub moments: Option<Moments>,
    pub starting_sds: Vec<f64>,
    /// The steps that the values lie on, if the default resolution applies.
    steps: Option<Vec<Vec<Zone>>>,
}

/// The shortest span of values that holds `window` observations. Tied ones count for at most half of
/// it, so that it is never empty.
fn narrowest(distinct: &[(f64, f64)], window: f64) -> Option<f64> {
    let (mut first, mut inside, mut narrowest) = (0, 0.0, None::<f64>);
    for &(value, times) in distinct {
        inside += times.min(window / 2.0);
        while inside >= window {
            narrowest = Some(narrowest.unwrap_or(f64::MAX).min(value - distinct[first].0));
            inside -= distinct[first].1.min(window / 2.0);
            first += 1;
        }
    }
    narrowest
}

/// It follows the width of the data where they are densest, however far apart the clusters are.
fn starting_sd(Levels(distinct): &Levels, n: f64) -> f64 {
    let window = (n / WINDOWS).max((n / 4.0).clamp(SMALL_WINDOW[0], SMALL_WINDOW[1]));
    let range = distinct[distinct.len() - 1].0 - distinct[0].0;
    let fine = narrowest(distinct, window).unwrap_or(if range > 0.0 { range } else { 1.0 });
    STARTING_SD * fine * (FINE_SHARE * n / window).max(1.0)
}

impl Moments {
    /// The moments under these frequencies, and the columns less their means.
    fn weighted(rows: &Rows, frequency: &[f64]) -> (Self, Vec<Vec<f64>>) {
        let n: f64 = frequency.iter().sum();
        let mean: Vec<f64> = rows.columns.iter().map(|column| dot(column, frequency) / n).collect();
        let centre = |(column, mean): (&Vec<f64>, &f64)| column.iter().map(|value| value - mean).collect();
        let centred: Vec<Vec<f64>> = rows.columns.iter().zip(&mean).map(centre).collect();
        let mut covariance = Matrix::from_fn(mean.len(), |_, _| 0.0);
        for (i, column) in centred.iter().enumerate() {
            let weighted: Vec<f64> =
                column.iter().zip(frequency).map(|(value, times)| value * (times / n)).collect();
            for (j, other) in centred[..=i].iter().enumerate() {
                covariance[(i, j)] = dot(&weighted, other);
                covariance[(j, i)] = covariance[(i, j)];
            }
        }
        (Self { mean, covariance }, centred)
    }

    /// The covariance with this share of its diagonal added.
    fn ridged(&self, share: f64) -> Matrix {
        let covariance = &self.covariance;
        Matrix::from_fn(self.mean.len(), |i, j| covariance[(i, j)] * if i == j { 1.0 + share } else { 1.0 })
    }

    /// A row that has over half of the sum of squares in some direction, beyond what few rows would explain.
    fn wild_row(&self, mut centred: Vec<Vec<f64>>, frequency: &[f64]) -> Option<usize> {
        let (n, root) = (frequency.iter().sum::<f64>(), self.ridged(10.0 * COLLINEAR).cholesky()?);
        let mut distances = vec![0.0; frequency.len()];
        for i in 0..centred.len() {
            let (earlier, [column, ..]) = centred.split_at_mut(i) else { break };
            for (j, other) in earlier.iter().enumerate() {
                column.iter_mut().zip(other).for_each(|(value, other)| *value -= root[(i, j)] * other);
            }
            for (value, distance) in column.iter_mut().zip(&mut distances) {
                *value /= root[(i, i)];
                *distance += *value * *value;
            }
        }
        let least = 0.5 * n + 2.0 * centred.len() as f64;
        (0..frequency.len()).find(|&row| frequency[row] == 1.0 && distances[row] > least)
    }

    fn of(rows: &Rows) -> Self {
        let mut frequency = rows.frequency.clone();
        let (mut moments, mut centred) = Self::weighted(rows, &frequency);
        for _ in 0..MOST_WILD_ROWS {
            let Some(row) = moments.wild_row(centred, &frequency) else { break };
            frequency[row] = 0.0;
            let varies = |column: &Vec<f64>| {
                let mut kept = column.iter().zip(&frequency).filter(|(_, times)| **times > 0.0);
                kept.next().is_some_and(|(first, _)| kept.any(|(value, _)| value != first))
            };
            if !rows.columns.iter().all(varies) {
                break;
            }
            (moments, centred) = Self::weighted(rows, &frequency);
        }
        moments
    }

    /// Makes the covariance positive definite, by the variance of rounding to these steps. A collinear column's
    /// step is raised first. Too few rows to span the columns say nothing of that, so they lean on the diagonal.
    fn allow_for(&mut self, steps: &mut [Vec<Zone>], observations: f64) {
        if observations <= steps.len() as f64 + 1.0 {
            self.covariance = self.ridged(1.0).scaled(0.5);
        }
        let root = self.ridged(COLLINEAR).cholesky();
        for (i, zones) in steps.iter_mut().enumerate() {
            let variance = self.covariance[(i, i)];
            if root.as_ref().is_none_or(|root| root[(i, i)].powi(2) < 100.0 * COLLINEAR * variance) {
                zones.iter_mut().for_each(|zone| zone.step = zone.step.max(COLLINEAR_STEP * variance.sqrt()));
            }
            self.covariance[(i, i)] +=
                zones.iter().map(|zone| zone.step * zone.step / 12.0).fold(f64::MAX, f64::min);
        }
    }
}

impl Measurements {
    /// `spread` names the parameter whose prior is on `precision`. A constant column is refused unless no prior needs it.
    pub fn of(data: Data, table: &PriorTable, spread: &str) -> Result<Self> {
        let d = data.names.len();
        let Some(rows) = data.rows else {
            return Ok(Self { moments: None, starting_sds: vec![1.0; d], steps: None });
        };
        let (n, needs_scale) =
            (rows.observations(), !(table.is_given("mean") && table.is_given("precision")));
        let (mut starting_sds, mut steps) = (Vec::new(), Vec::new());
        for (column, name) in data.names.iter().enumerate() {
            let levels = Levels::of(rows, column);
            starting_sds.push(starting_sd(&levels, n));
            if needs_scale {
                steps.push(levels.zones().ok_or_else(|| {
                    let value = levels.0[0].0;
                    Error::input(format!(
                        "every value of `{name}` is {value}, so it gives the default priors no scale"
                    ))
                    .with_help(
                        "leave that column out, or give `mean` and `precision` priors under [model.prior]",
                    )
                })?);
            }
        }
        let mut moments = needs_scale.then(|| Moments::of(rows));
        moments.iter_mut().for_each(|moments| moments.allow_for(&mut steps, n));
        let is_learnt = !table.is_given("precision") && !table.is_all_fixed(spread);
        Ok(Self { moments, starting_sds, steps: is_learnt.then_some(steps) })
    }

    /// The mean and the covariance.
    pub fn centre(&self) -> Option<(&[f64], &Matrix)> {
        self.moments.as_ref().map(|moments| (&moments.mean[..], &moments.covariance))
    }

    /// Reads `resolution`, for a number or a vector of some `length`. It has a default only where spreads have.
    pub fn lattices(&self, table: &mut PriorTable, length: Option<usize>) -> Result<Vec<Lattice>> {
        let (d, default) = (length.unwrap_or(1), self.steps.as_ref());
        if default.is_none() && !table.is_given("resolution") {
            return Ok((0..d).map(|_| Lattice::new(&[])).collect());
        }
        let varies = default.is_some_and(|columns| columns.iter().any(|zones| zones.len() > 1));
        let path =
            table.one_of("resolution", if varies { &["zones", "nearest"] } else { &["nearest", "zones"] })?;
        if path.ends_with("nearest") {
            let steps = default.map(|columns| columns.iter().map(|zones| zones[0].step).collect());
            let [steps] = table.prior(
                &path,
                1,
                [Argument::array("step", Range::NON_NEGATIVE, length.as_slice(), steps)],
            )?;
            return Ok(steps.into_iter().map(|step| Lattice::new(&[Zone { from: LOWEST, step }])).collect());
        }
        let all = default.into_iter().flatten().zip(1..).flat_map(|(zones, column)| {
            zones.iter().map(move |zone| [f64::from(column), zone.from, zone.step])
        });
        let [columns, from, steps] = [0, 1, 2].map(|at| all.clone().map(|zone| zone[at]).collect());
        let columns = table.list(&path, "columns", Range::POSITIVE, columns);
        let (from, steps) =
            (columns.alike("from", Range::REAL, from), columns.alike("steps", Range::NON_NEGATIVE, steps));
        let [columns, from, steps] = table.prior(&path, 1, [columns, from, steps])?;
        let mut zones = vec![Vec::new(); d];
        for (at, column) in columns.into_iter().enumerate() {
            let zones = zones
                .get_mut((column as usize).wrapping_sub(1))
                .filter(|_| column.fract() == 0.0)
                .ok_or_else(|| {
                    let key = format!("model.prior.{path}.columns");
                    Error::input(format!("`{key}` must be whole numbers from 1 to {d}, not {column}"))
                        .for_key(key)
                })?;
            zones.push(Zone { from: from[at], step: steps[at] });
        }
        zones.iter_mut().for_each(|zones: &mut Vec<Zone>| zones.sort_by(|a, b| a.from.total_cmp(&b.from)));
        Ok(zones.iter().map(|zones| Lattice::new(zones)).collect())
    }
}
