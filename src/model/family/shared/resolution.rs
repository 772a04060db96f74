//! The step that a column's values were recorded to, allowing for the noise of floating-point arithmetic.

use crate::Result;
use crate::data::Rows;
use crate::model::prior::{Argument, PriorTable, Range};

/// Gaps below this share of the range are noise, as between differences of numbers 100,000 times as large.
const NOISE: f64 = 1e-10;
/// Coarser noise, as from single precision, shows as gaps this many times narrower than the rest,
const NOISE_CONTRAST: f64 = 1e3;
/// around at least so many values, which is more than real clusters that are evenly spaced by chance,
const FEWEST_LEVELS: usize = 8;
/// whose own gaps are whole multiples of the least, to within this share of it.
const EVENNESS: f64 = 0.01;
/// The step is this quantile of the gaps between tied values. A few values off the lattice do not move it.
const GAP_QUANTILE: f64 = 0.25;

/// A column's distinct values in order, each with its number of observations.
pub(crate) struct Levels(pub Vec<(f64, f64)>);

impl Levels {
    pub fn of(rows: &Rows, column: usize) -> Self {
        let mut sorted: Vec<_> =
            rows.columns[column].iter().copied().zip(rows.frequency.iter().copied()).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (low, high) = (sorted[0].0, sorted[sorted.len() - 1].0);
        let noise = (NOISE * (high - low)).max(2.0 * f64::EPSILON * low.abs().max(high.abs()));
        let levels = Self(sorted).merged(noise);
        levels.without_coarse_noise().unwrap_or(levels)
    }

    /// Each value takes in those that follow it within `noise`.
    fn merged(&self, noise: f64) -> Self {
        let mut levels: Vec<(f64, f64)> = Vec::new();
        for &(value, times) in &self.0 {
            match levels.last_mut() {
                Some(last) if value - last.0 <= noise => last.1 += times,
                _ => levels.push((value, times)),
            }
        }
        Self(levels)
    }

    fn gaps(&self) -> impl Iterator<Item = f64> + Clone {
        self.0.windows(2).map(|pair| pair[1].0 - pair[0].0)
    }

    fn observations(&self) -> f64 {
        self.0.iter().map(|level| level.1).sum()
    }

    /// Noise takes few values, so it leaves many ties.
    fn without_coarse_noise(&self) -> Option<Self> {
        (2.0 * self.0.len() as f64 <= self.observations()).then_some(())?;
        let mut gaps: Vec<f64> = self.gaps().collect();
        gaps.sort_unstable_by(f64::total_cmp);
        let step = gaps.windows(2).rev().find(|pair| pair[1] > NOISE_CONTRAST * pair[0])?[1];
        let levels = self.merged(EVENNESS * step);
        let is_even = |gap: f64| (gap / step - (gap / step).round()).abs() < EVENNESS * gap / step;
        (levels.0.len() >= FEWEST_LEVELS && levels.gaps().all(is_even)).then_some(levels)
    }

    pub fn has_ties(&self) -> bool {
        self.0.iter().any(|level| level.1 > 1.0)
    }

    /// The usual gap between tied values if most are tied, and otherwise the least gap: nothing finer can be seen.
    /// None for a constant column.
    pub fn step(&self) -> Option<f64> {
        let tied = Self(self.0.iter().copied().filter(|level| level.1 > 1.0).collect());
        let step = if tied.0.len() > 2 && 2.0 * tied.observations() >= self.observations() {
            let weights = tied.0.windows(2).map(|pair| pair[0].1.min(pair[1].1));
            let mut left = GAP_QUANTILE * weights.clone().sum::<f64>();
            let mut gaps: Vec<_> = tied.gaps().zip(weights).collect();
            gaps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let reached = |(_, weight): &(f64, f64)| {
                left -= weight;
                left <= 0.0
            };
            gaps.into_iter().find(reached)?.0
        } else {
            self.gaps().reduce(f64::min)?
        };
        Some(tidy(step))
    }
}

/// Six significant digits, so that a step of 0.1 is that whatever the values' last bits.
fn tidy(step: f64) -> f64 {
    let unit = libm::exp10(5.0 - libm::log10(step).floor());
    Some((step * unit).round() / unit).filter(|step| step.is_normal()).unwrap_or(step)
}

/// Reads `resolution.DIRECTION.step`, if it is given or has a default. The default's direction is the first.
pub(crate) fn read_steps(
    table: &mut PriorTable,
    directions: &[&'static str],
    length: Option<usize>,
    default: Option<Vec<f64>>,
) -> Result<Option<(&'static str, Vec<f64>)>> {
    if default.is_none() && !table.is_given("resolution") {
        return Ok(None);
    }
    let path = table.one_of("resolution", directions)?;
    let direction =
        directions.iter().copied().find(|direction| path.ends_with(direction)).unwrap_or_default();
    let [steps] =
        table.prior(&path, 1, [Argument::array("step", Range::NON_NEGATIVE, length.as_slice(), default)])?;
    Ok(Some((direction, steps)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(values: impl Iterator<Item = f64>) -> f64 {
        Levels::of(&Rows::collapsed(vec![values.collect()], None), 0).step().unwrap()
    }

    #[test]
    fn the_step_survives_arithmetic_and_stray_values() {
        let pairs =
            || (0..2000).map(|at| [at % 97, at % 97 + at % 23].map(|tenths| f64::from(tenths + 700) / 10.0));
        assert_eq!(step(pairs().map(|[a, b]| b - a)), 0.1);
        assert_eq!(step(pairs().map(|[a, b]| b - a + 1000.0)), 0.1);
        assert!((step(pairs().map(|[a, b]| f64::from(b as f32 - a as f32))) - 0.1).abs() < 1e-4);
        assert_eq!(step((0..500).map(|at| f64::from(at % 5)).chain([2.001, 3.27])), 1.0);
    }

    #[test]
    fn tight_clusters_are_not_taken_for_a_lattice() {
        let values = (0..300).map(|at| f64::from(at % 3) * 1e6 + f64::from(at % 11) * 0.5);
        assert_eq!(step(values), 0.5);
    }
}
