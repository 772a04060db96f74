//! Systematic samples of rows that have frequencies.

/// Picks every `gap`th observation, from half a gap in, and gives how many picks fall on each row.
/// A gap of 1 picks them all.
pub(crate) fn systematic_sample(frequency: &[f64], gap: f64) -> impl Iterator<Item = f64> {
    frequency.iter().scan(0.5, move |passed: &mut f64, frequency| {
        let picks = (*passed + frequency / gap).floor();
        *passed += frequency / gap - picks;
        Some(picks)
    })
}
