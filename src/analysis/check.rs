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
/// Values beyond an end of the data are missed if a right model would leave so many out this seldom.
const ABSENCE_CHANCE: f64 = 0.001;
/// The data end abruptly if their last class is at most this many times as wide as the next. A normal's tail
/// gives about 3 in a hundred rows, and more in more.
const ABRUPT_END: f64 = 2.0;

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
    /// The number of values below this one, at which the data begin abruptly.
    Below(f64),
    /// The number of values above this one, at which the data end abruptly.
    Above(f64),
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
    /// The low end, and the high.
    ends: [End; 2],
}

/// Where the observed values stop.
#[derive(Clone, Copy)]
struct End {
    value: f64,
    /// Past this, a value would not have been rounded to `value`. It is infinite if the data thin out gradually.
    bound: f64,
}

impl End {
    /// The low end if `outward` is −1, and the high end if it is 1.
    fn new(values: &[f64], edges: &[f64], outward: f64, counts: bool) -> Self {
        let furthest = |within: f64| {
            values
                .iter()
                .map(|value| outward * value)
                .filter(|value| *value < within)
                .fold(f64::MIN, f64::max)
        };
        let last = furthest(f64::INFINITY);
        let bound = last + if counts { 0.5 } else { (last - furthest(last)) / 2.0 };
        let is_abrupt = match (edges, outward < 0.0) {
            // Counts that begin at 1 are suspect however few the ones are.
            (_, true) if counts && last == -1.0 => true,
            ([outer, inner, ..], true) | ([.., inner, outer], false) => {
                bound - outward * outer <= ABRUPT_END * (outer - inner).abs()
            }
            _ => false,
        };
        Self { value: outward * last, bound: outward * if is_abrupt { bound } else { f64::INFINITY } }
    }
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
    beyond: [f64; 2],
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
        let columns = columns.map(|(sample, all)| {
            let edges = edges(sample, classes);
            let ends = [-1.0, 1.0].map(|outward| End::new(all, &edges, outward, shape.counts));
            Column { centre: total(all) / exposure, edges, ends }
        });
        Self { columns: columns.collect(), shape, top }
    }

    pub fn tally(&self) -> Tally<'_> {
        let empty = Sums { extremes: [f64::MIN, f64::MAX], ..Sums::default() };
        Tally { statistics: self, observations: 0.0, exposure: 0.0, sums: vec![empty; self.columns.len()] }
    }

    /// Each column's features, in the order of [`Tally::finish`].
    fn features(&self) -> impl Iterator<Item = (usize, Feature)> {
        self.columns.iter().enumerate().flat_map(|(index, Column { edges, ends: [low, high], .. })| {
            let lower = [f64::NEG_INFINITY].into_iter().chain(edges.iter().copied());
            let classes =
                lower.zip(edges.iter().copied().chain([f64::INFINITY])).map(|(a, b)| Feature::Between(a, b));
            let low_end = if self.top.is_some() { Feature::Zeros } else { Feature::Smallest };
            [
                Feature::Dispersion,
                low_end,
                Feature::Largest,
                Feature::Below(low.value),
                Feature::Above(high.value),
            ]
            .into_iter()
            .chain(classes)
            .map(move |feature| (index, feature))
        })
    }

    /// A misfit lies beyond every replicate, and so many sds from their mean that a normal variable
    /// would be there in under 1% of fits, counting all features. A count of none is judged by its own
    /// chance, since counts near 0 are skewed. Both sides hold a `share` of the data.
    pub fn judge(&self, observed: &[f64], replicates: &[Replicate], share: f64) -> FitCheck {
        let limit = (2.0 * libm::log(50.0 * observed.len() as f64)).sqrt();
        let counts = self.top.is_some();
        let mut misfits: Vec<(f64, Finding)> = Vec::new();
        for (index, ((column, feature), &observed)) in self.features().zip(observed).enumerate() {
            let values = replicates.iter().map(|replicate| replicate.statistics[index]);
            let reaches = |side: fn(&f64, &f64) -> bool| values.clone().any(|value| side(&value, &observed));
            if reaches(f64::le) && reaches(f64::ge) {
                continue;
            }
            let spread = Spread::new(values);
            // Whole numbers that barely vary are far from normal, so their sd has a floor.
            let beyond = |limit, floor| {
                (observed - spread.mean).abs() / (spread.widened(limit) * spread.sd.max(floor))
            };
            let (excess, scale) = match feature {
                Feature::Dispersion => (beyond(limit, 0.0), 1.0),
                Feature::Largest | Feature::Smallest => {
                    (beyond(limit + EXTREME_ALLOWANCE, if counts { 0.5 } else { 0.0 }), 1.0)
                }
                Feature::Zeros | Feature::Between(..) => (beyond(limit, 1.0), 1.0 / share),
                Feature::Below(_) | Feature::Above(_) => {
                    let chance = ABSENCE_CHANCE / self.columns.len() as f64;
                    (spread.log_chance_of_none() / libm::log(chance), 1.0 / share)
                }
            };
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
        let found: Vec<_> = misfits.iter().map(|finding| (finding.column, finding.feature)).collect();
        misfits.retain(|it| {
            !found.iter().any(|(column, other)| *column == it.column && implies(*other, it.feature))
        });
        FitCheck { misfits, counts, replicates: replicates.len(), jittered: 0.0 }
    }
}

/// Whether a misfit in one feature says all that a misfit in another would.
fn implies(feature: Feature, other: Feature) -> bool {
    match (feature, other) {
        (Feature::Zeros, Feature::Between(_, upper)) => upper < 1.0,
        (Feature::Below(_), Feature::Zeros | Feature::Smallest) | (Feature::Above(_), Feature::Largest) => {
            true
        }
        _ => false,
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
            sums.beyond[0] += frequency * f64::from(value < column.ends[0].bound);
            sums.beyond[1] += frequency * f64::from(value > column.ends[1].bound);
            sums.classes[column.edges.iter().filter(|&&edge| edge < value).count()] += frequency;
        }
    }

    /// The value of each feature.
    pub fn finish(self) -> Vec<f64> {
        let mut features = Vec::with_capacity(self.sums.len() * (5 + MOST_CLASSES));
        for (sums, column) in self.sums.iter().zip(&self.statistics.columns) {
            let variance =
                (sums.squares - sums.residuals * sums.residuals / self.exposure) / self.observations;
            let low_end = if self.statistics.top.is_some() { sums.zeros } else { sums.extremes[1] };
            features.extend([variance.max(0.0).sqrt(), low_end, sums.extremes[0]]);
            features.extend(sums.beyond);
            features.extend(&sums.classes[..=column.edges.len()]);
        }
        features
    }
}
