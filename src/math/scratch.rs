//! Each thread's scratch space.

use std::cell::Cell;

use super::packed::Lanes;

/// Lends `work` this thread's scratch vectors, which hold leftovers.
#[inline]
pub fn with_scratch<T>(work: impl FnOnce(&mut Vec<Lanes>) -> T) -> T {
    thread_local!(static SCRATCH: Cell<Vec<Lanes>> = const { Cell::new(Vec::new()) });
    let mut scratch = SCRATCH.take();
    let result = work(&mut scratch);
    SCRATCH.set(scratch);
    result
}

/// The first `length` scratch vectors.
#[inline]
pub fn first(scratch: &mut Vec<Lanes>, length: usize) -> &mut [Lanes] {
    if scratch.len() < length {
        scratch.resize(length, Lanes::ZERO);
    }
    &mut scratch[..length]
}
