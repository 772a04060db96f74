//! The step that a column's values were recorded to, allowing for the noise of floating-point arithmetic.

use crate::data::Rows;
use crate::model::lattice::Zone;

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
/// A stretch of a column has a step of its own if it has this many values, which a stray or two do not make,
const ZONE_LEVELS: usize = 4;
/// and its gaps differ from the rest by this factor.
const ZONE_CONTRAST: f64 = 3.0;
/// With more zones, fine and coarse values are mixed, and not in stretches.
const MOST_ZONES: usize = 16;
/// Where the first zone begins.
pub(crate) const LOWEST: f64 = -1e300;

/// A column's distinct values in order, each with its number of observations.
pub(crate) struct Levels(pub Vec<(f64, f64)>);

impl Levels {
    pub fn of(rows: &Rows, column: usize) -> Self {
        let mut sorted: Vec<_> =
            rows.columns[column].iter().copied().zip(rows.frequency.iter().copied()).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let range = sorted[sorted.len() - 1].0 - sorted[0].0;
        let distinct = Self(sorted).merged(0.0);
        // Noise blurs many values. One huddle alone is a component on a far smaller scale.
        let merged = distinct.merged(NOISE * range);
        let is_blurred = |&&(value, times): &&(f64, f64)| {
            distinct.0[distinct.0.partition_point(|level| level.0 < value)].1 < times
        };
        let is_noise =
            merged.0.len() < distinct.0.len() && merged.0.iter().filter(is_blurred).nth(1).is_some();
        let levels = if is_noise { merged } else { distinct };
        levels.without_coarse_noise().unwrap_or(levels)
    }

    /// Each value takes in those that follow it within `noise`, or within its own last bits.
    fn merged(&self, noise: f64) -> Self {
        let mut levels: Vec<(f64, f64)> = Vec::new();
        for &(value, times) in &self.0 {
            match levels.last_mut() {
                Some(last) if value - last.0 <= noise.max(2.0 * f64::EPSILON * value.abs()) => {
                    last.1 += times
                }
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

    /// The usual gap between tied values, if most are tied and they show a lattice by two such gaps in a row.
    fn tied_step(&self) -> Option<f64> {
        let tied = Self(self.0.iter().copied().filter(|level| level.1 > 1.0).collect());
        (2.0 * tied.observations() >= self.observations()).then_some(())?;
        let weights = tied.0.windows(2).map(|pair| pair[0].1.min(pair[1].1));
        let mut left = GAP_QUANTILE * weights.clone().sum::<f64>();
        let mut gaps: Vec<_> = tied.gaps().zip(weights).collect();
        gaps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let reached = |(_, weight): &(f64, f64)| {
            left -= weight;
            left <= 0.0
        };
        let (step, _) = gaps.into_iter().find(reached)?;
        let is_step = tied.gaps().map(|gap| (gap - step).abs() < EVENNESS * step);
        let is_lattice = is_step.clone().zip(is_step.skip(1)).any(|(first, second)| first && second);
        // A few tight clusters can be evenly spaced too, but then the least gap comes more than once.
        let least = self.gaps().fold(step, f64::min);
        let is_stray = self.gaps().filter(|gap| *gap < (1.0 + EVENNESS) * least).count() == 1;
        (is_lattice && (tied.0.len() > ZONE_LEVELS || is_stray)).then_some(step)
    }

    /// That, or else the least gap: nothing finer can be seen. None for a constant column.
    fn step(&self) -> Option<f64> {
        self.tied_step().or_else(|| self.gaps().reduce(f64::min))
    }

    /// The widest gap that comes several times in a row between tied values.
    fn coarsest_step(&self) -> Option<f64> {
        let even_gap = |run: &[(f64, f64)]| {
            let gap = run[1].0 - run[0].0;
            let is_even = run.windows(2).all(|pair| (pair[1].0 - pair[0].0 - gap).abs() < EVENNESS * gap);
            (is_even && run.iter().all(|level| level.1 > 1.0)).then_some(gap)
        };
        self.0.windows(ZONE_LEVELS).filter_map(even_gap).reduce(f64::max)
    }

    /// Appends the zones from `from` on. The coarsest step holds, except in runs of values that are much closer.
    fn add_zones(&self, from: f64, zones: &mut Vec<Zone>) -> Option<()> {
        let usual = self.step()?;
        let step = self.coarsest_step().filter(|&coarsest| coarsest > ZONE_CONTRAST * usual).unwrap_or(usual);
        zones.push(Zone { from, step: tidy(step) });
        let (levels, mut end) = (&self.0, 0);
        let is_one_step = |at: usize| {
            levels.get(at).is_some_and(|next| (next.0 - levels[at - 1].0 - step).abs() < EVENNESS * step)
        };
        for run in levels.chunk_by(|a, b| ZONE_CONTRAST * (b.0 - a.0) < step) {
            end += run.len();
            // A value at the meeting of two lattices, such as 10 after 9.9, belongs to the coarser.
            let first = end - run.len() + usize::from(end > run.len() && is_one_step(end - run.len()));
            let last = end - usize::from(is_one_step(end));
            if last >= first + ZONE_LEVELS && last - first < levels.len() {
                let midway = |at: usize| levels[at - 1].0.midpoint(levels[at].0);
                Self(levels[first..last].to_vec())
                    .add_zones(if first == 0 { from } else { midway(first) }, zones);
                zones.extend((last < levels.len()).then(|| Zone { from: midway(last), step: tidy(step) }));
            }
        }
        Some(())
    }

    /// The steps along the column, in order. None for a constant column.
    pub fn zones(&self) -> Option<Vec<Zone>> {
        let mut zones = Vec::new();
        self.add_zones(LOWEST, &mut zones)?;
        // Of two zones that begin together, the later holds.
        zones.reverse();
        zones.dedup_by_key(|zone| zone.from);
        zones.reverse();
        zones.dedup_by_key(|zone| zone.step);
        Some(if zones.len() > MOST_ZONES {
            vec![Zone { from: LOWEST, step: tidy(self.step()?) }]
        } else {
            zones
        })
    }
}

/// Six significant digits, so that a step of 0.1 is that whatever the values' last bits.
fn tidy(step: f64) -> f64 {
    let unit = libm::exp10(5.0 - libm::log10(step).floor());
    Some((step * unit).round() / unit).filter(|step| step.is_normal()).unwrap_or(step)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(values: impl Iterator<Item = f64>) -> f64 {
        let [zone] = zones(values)[..] else { panic!("several zones") };
        zone.step
    }

    fn zones(values: impl Iterator<Item = f64>) -> Vec<Zone> {
        Levels::of(&Rows::collapsed(vec![values.collect()], None), 0).zones().unwrap()
    }

    #[test]
    fn significant_digits_give_a_step_for_each_decade() {
        let values =
            (0..3000).map(|at| format!("{:.1e}", libm::exp10(f64::from(at) / 1000.0)).parse().unwrap());
        let found: Vec<_> = zones(values).iter().map(|zone| [zone.from.max(0.0).ceil(), zone.step]).collect();
        assert_eq!(found, [[0.0, 0.1], [10.0, 1.0], [100.0, 10.0]]);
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
        for middle in [30.0, 40.0] {
            let piles = [10.0, middle, 70.0].into_iter().cycle().take(120);
            assert_eq!(step(piles.chain([11.0, middle - 1.0, 69.0])), 1.0);
        }
    }
}
