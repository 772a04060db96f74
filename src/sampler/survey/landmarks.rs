//! Where to look for modes when each coordinate stands for one parameter: on every scale that its bounds
//! allow, and at the numbers that the model holds.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::line::Line;
use crate::math::random::{self, Rng};
use crate::sampler::bounds::Bounds;
use crate::sampler::tuning::landmarks::*;
use crate::sampler::tuning::survey::COSTLY_POINT;

/// Values worth trying for each coordinate.
pub(crate) struct Landmarks {
    coordinates: Vec<Marks>,
    /// Where the components of a density that is a mixture lie. A coordinate that is unknown is not finite.
    centres: Vec<Vec<f64>>,
    is_costly: bool,
}

struct Marks {
    /// Every scale, and the numbers that the model holds.
    general: Vec<f64>,
    /// The numbers that this parameter is compared with.
    own: Vec<f64>,
}

/// Evenly spaced numbers from the first to the second of a range, in steps of the third.
fn steps((first, last, step): (f64, f64, f64)) -> impl Iterator<Item = f64> {
    (0..=((last - first) / step).round() as u32).map(move |count| first + step * f64::from(count))
}

/// Coordinates that span a parameter's range.
fn ladder(bounds: Bounds) -> Vec<f64> {
    match (bounds.lower.is_finite(), bounds.upper.is_finite()) {
        (false, false) => {
            steps(LOG_SIZES).map(libm::exp).flat_map(|size| [-size, size]).chain([0.0]).collect()
        }
        (true, true) => {
            steps(SHARES).map(|share| libm::log(share / (1.0 - share))).chain(steps(LOGITS)).collect()
        }
        _ => steps(LOG_GAPS).collect(),
    }
}

impl Landmarks {
    /// For parameters with these bounds, in a model that holds some `numbers`, and compares each parameter
    /// with its `own`. A point has this nominal `cost`.
    pub fn new(bounds: &[Bounds], numbers: &[f64], own: &[Vec<f64>], cost: f64) -> Self {
        let is_costly = cost > COSTLY_POINT;
        let marks = |(at, &bounds): (usize, &Bounds)| {
            let inside = |values: &[f64]| -> Vec<f64> {
                values
                    .iter()
                    .map(|&value| bounds.unconstrain(value))
                    .filter(|free| free.is_finite())
                    .collect()
            };
            let mut general = [ladder(bounds), inside(numbers)].concat();
            general.sort_by(f64::total_cmp);
            let general = general.into_iter().step_by(if is_costly { COSTLY_THINNING } else { 1 }).collect();
            Marks { general, own: own.get(at).map_or(Vec::new(), |own| inside(own)) }
        };
        Self { coordinates: bounds.iter().enumerate().map(marks).collect(), centres: Vec::new(), is_costly }
    }

    /// Adds sets of parameter values near which the density has a component. NaN stands for any value.
    pub fn with_centres(self, bounds: &[Bounds], centres: &[Vec<f64>]) -> Self {
        let point = |values: &Vec<f64>| {
            bounds.iter().zip(values).map(|(bounds, &value)| bounds.unconstrain(value)).collect()
        };
        Self { centres: centres.iter().map(point).collect(), ..self }
    }

    /// A line along each coordinate. It has the landmarks, and more points near a mode that has these `scales`.
    pub fn lines(&self, mode: &[f64], scales: &[f64]) -> Vec<Line> {
        let line = |(at, marks): (usize, &Marks)| {
            let reaches = steps(LOG_REACHES).step_by(if self.is_costly { COSTLY_THINNING } else { 1 });
            let near = reaches.map(libm::exp).flat_map(|reach| [-reach, reach]).chain([0.0]);
            let near = near.map(|reach| mode[at] + reach * scales[at]);
            Line::through(mode, &[at], near.chain(marks.general.iter().chain(&marks.own).copied()).collect())
        };
        self.coordinates.iter().enumerate().map(line).collect()
    }

    /// A point with some or all of a good point's coordinates moved far.
    pub fn restart(&self, good: &[f64], rng: &mut Rng) -> Vec<f64> {
        let share = if rng.random() { 1.0 } else { random::uniform(rng) };
        // Coordinates that move by similar amounts reach modes that lie off the axes.
        let reach = libm::exp(LOG_REACHES.1 * random::uniform(rng) - LOG_REACHES.0);
        let way = rng.random_range(0..3);
        let mut moved = |marks: &Marks, value: f64| {
            let landmark = match way {
                _ if random::uniform(rng) > share => return value,
                0 => return value + reach * random::normal(rng),
                1 if !marks.own.is_empty() => marks.own.choose(rng),
                1 => None,
                _ => marks.general.choose(rng),
            };
            landmark.copied().unwrap_or(value)
        };
        self.coordinates.iter().zip(good).map(|(marks, &value)| moved(marks, value)).collect()
    }

    /// The centres, and the points where two parameters that are compared with the same numbers have traded
    /// values, as the locations of a mixture's components can.
    pub fn targeted_starts(&self, good: &[f64]) -> Vec<Vec<f64>> {
        let at_centre = |centre: &Vec<f64>| {
            centre
                .iter()
                .zip(good)
                .map(|(&known, &other)| if known.is_finite() { known } else { other })
                .collect()
        };
        let own = |at: usize| &self.coordinates[at].own;
        let pairs = (0..good.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let alike = pairs.filter(|&(a, b)| own(a).len() >= FEWEST_SHARED && own(a) == own(b));
        let traded = alike.take(MOST_TRADES).map(|(a, b)| {
            let mut point = good.to_vec();
            point.swap(a, b);
            point
        });
        self.centres.iter().map(at_centre).chain(traded).collect()
    }
}
