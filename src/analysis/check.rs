//! Posterior predictive checks: does the data set look like those that the fitted model makes?

use serde::{Deserialize, Serialize};

use super::replicates::{Replicate, Spread, for_each_row};
use crate::data::Rows;
use crate::model::RowShape;

/// A column's values are split into at most this many classes, of about equal frequency.
const MOST_CLASSES: usize = 10;
/// The classes' edges come from this many observations.
const EDGE_SAMPLE: f64 = 2000.0;
/// Extremes have long tails, so they must lie this many more sds out.
const EXTREME_ALLOWANCE: f64 = 1.5;

/// A feature of one column of a data set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Feature {
    /// The sd. With exposures or trials e, the root of the mean of (x − e Σx / Σe)² / e.
    Dispersion,
    /// The number of zeros.
    Zeros,
    /// The largest value.
    Largest,
    /// The smallest value.
    Smallest,
    /// The number of values above the first bound and up to the second. A bound may be infinite.
    Between(f64, f64),
}

/// A feature of the data, beside the same feature of the replicates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Which value column.
    pub column: usize,
    /// What was measured.
    pub feature: Feature,
    /// Its value in the data.
    pub observed: f64,
    /// Its mean in the replicates.
    pub expected: f64,
    /// Where 95% of the replicates fall.
    pub band: [f64; 2],
}

/// What the model cannot explain. It is cautious: a right model seldom has a misfit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FitCheck {
    /// For each kind of feature that the replicates do not reproduce, its worst case.
    pub misfits: Vec<Finding>,
    /// Whether the values are counts.
    pub counts: bool,
    /// How many data sets were replicated.
    pub replicates: usize,
    /// The share of a Gaussian process's draws in which the jitter matters.
    pub jittered: f64,
}

/// The definitions of the features, fixed by the observed data.
pub(super) struct Statistics {
    columns: Vec<Column>,
    shape: RowShape,
    /// For counts, where they are capped, so that a wild draw of an empty component drowns nothing.
    top: Option<f64>,
}

struct Column {
    /// Σx / Σe in the data, about which squares are taken.
    centre: f64,
    /// Each lies midway between two observed values, so rounded data fall on the right side.
    edges: Vec<f64>,
}

/// Running sums over one data set.
pub(super) struct Tally<'a> {
    statistics: &'a Statistics,
    observations: f64,
    exposure: f64,
    sums: Vec<Sums>,
}

#[derive(Clone, Default)]
struct Sums {
    residuals: f64,
    squares: f64,
    zeros: f64,
    extremes: [f64; 2],
    classes: [f64; MOST_CLASSES],
}

impl Statistics {
    pub fn new(rows: &Rows, shape: RowShape, top: Option<f64>) -> Self {
        let observations = rows.observations();
        let total = |column: &Vec<f64>| column.iter().zip(&rows.frequency).map(|(x, f)| x * f).sum::<f64>();
        let exposure = shape.size.map_or(observations, |at| total(&rows.columns[at])).max(f64::MIN_POSITIVE);
        let mut samples = vec![Vec::new(); shape.values];
        for_each_row(rows, (EDGE_SAMPLE / observations).min(1.0), |row, frequency| {
            samples.iter_mut().zip(row).for_each(|(sample, value)| sample.push((*value, frequency)));
        });
        let classes = (observations as usize / 10).clamp(1, MOST_CLASSES);
        let columns = samples.into_iter().zip(&rows.columns);
        let columns = columns
            .map(|(sample, all)| Column { centre: total(all) / exposure, edges: edges(sample, classes) });
        Self { columns: columns.collect(), shape, top }
    }

    pub fn tally(&self) -> Tally<'_> {
        let empty = Sums { extremes: [f64::MIN, f64::MAX], ..Sums::default() };
        Tally { statistics: self, observations: 0.0, exposure: 0.0, sums: vec![empty; self.columns.len()] }
    }

    /// Each column's features, in the order of [`Tally::finish`].
    fn features(&self) -> impl Iterator<Item = (usize, Feature)> {
        self.columns.iter().enumerate().flat_map(|(index, Column { edges, .. })| {
            let lower = [f64::NEG_INFINITY].into_iter().chain(edges.iter().copied());
            let classes =
                lower.zip(edges.iter().copied().chain([f64::INFINITY])).map(|(a, b)| Feature::Between(a, b));
            let low_end = if self.top.is_some() { Feature::Zeros } else { Feature::Smallest };
            [Feature::Dispersion, low_end, Feature::Largest]
                .into_iter()
                .chain(classes)
                .map(move |feature| (index, feature))
        })
    }

    /// A misfit lies beyond every replicate, and so many sds from their mean that a normal variable
    /// would be there in under 1% of fits, counting all features. Both sides hold a `share` of the data.
    pub fn judge(&self, observed: &[f64], replicates: &[Replicate], share: f64) -> FitCheck {
        let limit = (2.0 * libm::log(50.0 * observed.len() as f64)).sqrt();
        let counts = self.top.is_some();
        let mut misfits: Vec<(f64, Finding)> = Vec::new();
        for (index, ((column, feature), &observed)) in self.features().zip(observed).enumerate() {
            let values = replicates.iter().map(|replicate| replicate.statistics[index]);
            if values.clone().any(|value| value <= observed) && values.clone().any(|value| value >= observed)
            {
                continue;
            }
            let spread = Spread::new(values);
            // Whole numbers that barely vary are far from normal, so their sd has a floor.
            let (limit, floor, scale) = match feature {
                Feature::Dispersion => (limit, 0.0, 1.0),
                Feature::Largest | Feature::Smallest => {
                    (limit + EXTREME_ALLOWANCE, if counts { 0.5 } else { 0.0 }, 1.0)
                }
                Feature::Zeros | Feature::Between(..) => (limit, 1.0, 1.0 / share),
            };
            let excess = (observed - spread.mean).abs() / (spread.widened(limit) * spread.sd.max(floor));
            if excess > 1.0 && excess.is_finite() {
                let [observed, expected] = [observed, spread.mean].map(|value| scale * value);
                let band = spread.band.map(|end| scale * end.max(spread.least).min(spread.most));
                let finding = Finding { column, feature, observed, expected, band };
                let kind = std::mem::discriminant(&feature);
                match misfits.iter_mut().find(|(_, other)| std::mem::discriminant(&other.feature) == kind) {
                    Some(worst) if worst.0 < excess => *worst = (excess, finding),
                    Some(_) => {}
                    None => misfits.push((excess, finding)),
                }
            }
        }
        let mut misfits: Vec<Finding> = misfits.into_iter().map(|(_, finding)| finding).collect();
        if misfits.iter().any(|finding| finding.feature == Feature::Zeros) {
            misfits.retain(|finding| !matches!(finding.feature, Feature::Between(_, upper) if upper < 1.0));
        }
        FitCheck { misfits, counts, replicates: replicates.len(), jittered: 0.0 }
    }
}

/// The edges of up to `classes` classes, for values with frequencies.
fn edges(mut sample: Vec<(f64, f64)>, classes: usize) -> Vec<f64> {
    sample.sort_by(|a, b| a.0.total_cmp(&b.0));
    let size = sample.iter().map(|(_, frequency)| frequency).sum::<f64>() / classes as f64;
    let (mut edges, mut filled) = (Vec::new(), 0.0);
    for pair in sample.windows(2) {
        filled += pair[0].1;
        if filled >= size && pair[0].0 < pair[1].0 && edges.len() + 1 < classes {
            edges.push(pair[0].0.midpoint(pair[1].0));
            filled = 0.0;
        }
    }
    edges
}

impl Tally<'_> {
    #[inline]
    pub fn add(&mut self, row: &[f64], frequency: f64) {
        if frequency == 0.0 {
            return;
        }
        let exposure = self.statistics.shape.size_of(row);
        self.observations += frequency;
        self.exposure += frequency * exposure;
        for ((sums, column), &value) in self.sums.iter_mut().zip(&self.statistics.columns).zip(row) {
            let value = value.min(self.statistics.top.unwrap_or(f64::MAX));
            let residual = value - column.centre * exposure;
            sums.residuals += frequency * residual;
            sums.squares += frequency * residual * residual / exposure.max(f64::MIN_POSITIVE);
            sums.zeros += frequency * f64::from(value == 0.0);
            sums.extremes = [sums.extremes[0].max(value), sums.extremes[1].min(value)];
            sums.classes[column.edges.iter().filter(|&&edge| edge < value).count()] += frequency;
        }
    }

    /// The value of each feature.
    pub fn finish(self) -> Vec<f64> {
        let mut features = Vec::with_capacity(self.sums.len() * (3 + MOST_CLASSES));
        for (sums, column) in self.sums.iter().zip(&self.statistics.columns) {
            let variance =
                (sums.squares - sums.residuals * sums.residuals / self.exposure) / self.observations;
            let low_end = if self.statistics.top.is_some() { sums.zeros } else { sums.extremes[1] };
            features.extend([variance.max(0.0).sqrt(), low_end, sums.extremes[0]]);
            features.extend(&sums.classes[..=column.edges.len()]);
        }
        features
    }
}
