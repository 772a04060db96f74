//! The peaks of a target's density along a straight line.

use crate::math::packed::Packed;
use crate::math::random::{self, Rng};
use crate::sampler::laplace::{log_densities, shifted};
use crate::sampler::target::Target;
use crate::sampler::tuning::laplace::{ROUNDING, VALLEY_DEPTH};
use crate::sampler::tuning::survey::*;

/// The points `origin` + offset × `direction`, for a search to score.
pub struct Line {
    /// The point at offset 0.
    pub origin: Vec<f64>,
    /// The change in each coordinate for a unit of offset.
    pub direction: Vec<f64>,
    /// In rising order.
    pub offsets: Vec<f64>,
}

/// A point that is higher than its neighbours on a line.
pub(super) struct Peak {
    pub point: Vec<f64>,
    pub log_density: f64,
}

/// An offset, and the log density there.
type Height = (f64, f64);

impl Line {
    /// The line through `point` on which the chosen coordinates all take each of `values`.
    pub fn through(point: &[f64], coordinates: &[usize], mut values: Vec<f64>) -> Self {
        let (mut origin, mut direction) = (point.to_vec(), vec![0.0; point.len()]);
        coordinates.iter().for_each(|&at| (origin[at], direction[at]) = (0.0, 1.0));
        values.retain(|value| value.is_finite());
        values.sort_by(f64::total_cmp);
        values.dedup();
        Self { origin, direction, offsets: values }
    }

    fn point(&self, offset: f64) -> Vec<f64> {
        shifted(&self.origin, &self.direction, offset)
    }

    fn heights(&self, target: &dyn Target, offsets: &[f64]) -> Vec<Height> {
        let points = Packed::from_rows(self.origin.len(), offsets.iter().map(|&offset| self.point(offset)));
        offsets.iter().copied().zip(log_densities(target, &points)).collect()
    }

    /// Each of its points, with the log density there.
    pub(crate) fn scored(&self, target: &dyn Target) -> Vec<(Vec<f64>, f64)> {
        let heights = self.heights(target, &self.offsets).into_iter();
        heights.map(|(offset, log_density)| (self.point(offset), log_density)).collect()
    }

    fn peak(&self, (offset, log_density): Height) -> Peak {
        Peak { point: self.point(offset), log_density }
    }

    /// Its peaks, and the number of points scored. A line with many peaks may have more between its points,
    /// as a period's does, so the gaps beside each turn are split for as long as that reveals more.
    /// The splits are random, so that they do not keep time with the peaks.
    pub(super) fn peaks(&self, target: &dyn Target, rng: &mut Rng) -> (Vec<Peak>, usize) {
        let mut heights = self.heights(target, &self.offsets);
        let (mut peaks, mut before) = (prominent(&heights), FEWEST_RUGGED_PEAKS - 1);
        while peaks.len() > before && heights.len() < most_line_points(target.cost()) {
            let rises = |gap: usize| heights[gap + 1].1 > heights[gap].1;
            let last = heights.len() - 2;
            let turns = |&gap: &usize| {
                rises(gap.saturating_sub(1)) != rises(gap) || rises(gap) != rises(last.min(gap + 1))
            };
            let is_steep = |&gap: &usize| (heights[gap + 1].1 - heights[gap].1).abs() > RESOLVED;
            let split = |gap: usize| {
                let share = (1.0 + random::uniform(rng)) / 3.0;
                heights[gap].0 + share * (heights[gap + 1].0 - heights[gap].0)
            };
            let middles: Vec<f64> = (0..=last).filter(turns).filter(is_steep).map(split).collect();
            heights.extend(self.heights(target, &middles));
            heights.sort_by(|a, b| a.0.total_cmp(&b.0));
            before = peaks.len();
            peaks = prominent(&heights);
        }
        (peaks.into_iter().map(|height| self.peak(height)).collect(), heights.len())
    }
}

/// The highest point between each valley and the next. The ends of the line count as valleys.
fn prominent(heights: &[Height]) -> Vec<Height> {
    let is_above = |high: f64, low: f64| high - low > VALLEY_DEPTH + ROUNDING * high.abs();
    // Either a peak that the line is still on, or else the floor of the valley that it is in.
    let (mut peaks, mut rising, mut floor) = (Vec::new(), None::<Height>, f64::NEG_INFINITY);
    for &height @ (_, here) in heights {
        match rising {
            Some((_, top)) if here > top => rising = Some(height),
            Some(peak) if is_above(peak.1, here) => {
                peaks.push(peak);
                (rising, floor) = (None, here);
            }
            Some(_) => {}
            None if is_above(here, floor) => rising = Some(height),
            None => floor = floor.min(here),
        }
    }
    peaks.extend(rising);
    peaks
}

/// On the way from one point to another, the highest peak that a valley parts from the first.
pub(super) fn peak_beyond_valley(target: &dyn Target, from: &[f64], to: &[f64]) -> Option<Peak> {
    let line = Line { origin: from.to_vec(), direction: shifted(to, from, -1.0), offsets: Vec::new() };
    let beyond = prominent(&line.heights(target, &VALLEY_FRACTIONS)).into_iter().skip(1);
    beyond.max_by(|a, b| a.1.total_cmp(&b.1)).map(|height| line.peak(height))
}
