//! Heaping: some values were rounded more coarsely than the rest, so too many end in 0 or 5.

use super::piles::{FALSE_ALARMS, NOISE, Ties, is_excess};

/// Values with more significant digits than this were not rounded by people.
const MOST_DIGITS: i32 = 6;
/// If fewer than this share end in other digits, the round numbers are simply the step of the data.
const FEWEST_EXACT: f64 = 0.1;
/// With fewer round values, one narrow peak on a round number would look like heaping.
const FEWEST_HEAPS: usize = 3;

/// Too many values at round numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Heaping {
    /// What they are multiples of: five units of the last digit.
    pub multiple: f64,
    /// Their share of the values that were looked at. A fifth is expected.
    pub share: f64,
}

impl Heaping {
    /// It looks at the decade with the most values, within which significant digits are a fixed step too.
    pub fn find(ties: &Ties) -> Option<Self> {
        let decade = |value: f64| libm::floor(libm::log10(value.abs()));
        let decades = ties.all.chunk_by(|a, b| decade(a.0) == decade(b.0));
        let values = decades.max_by_key(|values| values.len())?;
        let units = (0..MOST_DIGITS).map(|digits| libm::exp10(decade(values[0].0) - f64::from(digits)));
        let is_multiple = |value: f64, unit: f64| {
            (value / unit - (value / unit).round()).abs() <= NOISE * (value / unit).abs()
        };
        let unit = { units }.find(|&unit| values.iter().all(|(value, _)| is_multiple(*value, unit)))?;

        let round_values = values.iter().filter(|(value, _)| is_multiple(*value, 5.0 * unit));
        if round_values.clone().count() < FEWEST_HEAPS {
            return None;
        }
        let share = round_values.map(|tie| tie.1).sum::<f64>() / values.iter().map(|tie| tie.1).sum::<f64>();

        // The observations by their distance from a multiple of five. One pile alone is not heaping.
        let largest = values.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let mut by_distance = [0.0; 3];
        for (value, frequency) in values.iter().filter(|tie| *tie != largest) {
            let remainder = (value / unit).round().rem_euclid(5.0) as usize;
            by_distance[remainder.min(5 - remainder)] += frequency;
        }
        // Narrow clusters that sit on round numbers fall away from them, where heaps leave the rest level.
        let [round, next, far] = by_distance;
        let (rise, total) = ((next / far).max(1.0), round + next + far);
        let chance = FALSE_ALARMS / ties.shape.values as f64;
        (next + far >= FEWEST_EXACT * total && is_excess(round, next + far, rise / 4.0, chance))
            .then_some(Self { multiple: 5.0 * unit, share })
    }
}
