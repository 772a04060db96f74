//! Picks evenly spaced items from a sequence.

/// The positions of `wanted` evenly spaced items among `total`, or of them all if they are fewer.
pub(crate) fn evenly_spaced(total: usize, wanted: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
    let wanted = wanted.min(total);
    (0..wanted).map(move |index| ((2 * index + 1) as u128 * total as u128 / (2 * wanted) as u128) as usize)
}
