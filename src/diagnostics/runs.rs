//! Sorts a column, as runs of repeated draws.
//!
//! One pass deals the runs into buckets by value. Each bucket, now small enough for the cache, gets a
//! counting sort on the leading bits of its own range, which leaves little for an insertion sort to do.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x8, prelude::*};

use super::shape::Shape;
use crate::math::level::vectorised;

const DRAWS_PER_BUCKET: usize = 256;
const MOST_BUCKETS: usize = 512;
/// The buckets span the range of about this many draws, so a few outliers do not stretch them.
const SAMPLE: usize = 256;
const MOST_SLOT_BITS: u32 = 14;
const LONGEST_INSERTION_SORT: usize = 24;

/// Consecutive equal draws of one half chain, such as rejected proposals leave.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Run {
    /// An integer that sorts as the value does.
    pub key: i64,
    /// The position of the first draw, with the half chains laid end to end.
    pub start: u32,
    /// Zero for the middle draw of an odd chain, which is in neither half.
    pub length: u32,
}

/// Reverses the order of the negative floats' bit patterns. It is its own inverse.
#[inline(always)]
fn flip_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

impl Run {
    #[inline(always)]
    fn new(value: f64, start: usize, length: usize) -> Self {
        // Adding zero turns -0 into 0.
        Self {
            key: flip_negative((value + 0.0).to_bits() as i64),
            start: start as u32,
            length: length as u32,
        }
    }

    #[inline(always)]
    pub fn value(self) -> f64 {
        f64::from_bits(flip_negative(self.key) as u64)
    }

    /// The number of draws, counting a middle one.
    #[inline(always)]
    pub fn draws(self) -> usize {
        self.length.max(1) as usize
    }
}

/// Calls `visit(value, start, length)` for each run. Bit masks spare it a hard-to-predict branch a draw.
#[inline(always)]
fn for_each_run<S: Simd>(simd: S, shape: Shape, draws: &[f64], mut visit: impl FnMut(f64, usize, usize)) {
    for (index, half) in shape.halves(draws).enumerate() {
        let (offset, mut start) = (index * half.len(), 0);
        for base in (0..half.len()).step_by(64) {
            let mut ends = 0;
            if let Some(window) = half[base..].first_chunk::<65>() {
                for at in (0..64).step_by(8) {
                    let next = f64x8::from_slice(simd, &window[at + 1..at + 9]);
                    ends |= f64x8::from_slice(simd, &window[at..at + 8]).simd_ne(next).to_bitmask() << at;
                }
            } else {
                ends =
                    half[base..].windows(2).rfold(1, |ends, pair| ends << 1 | u64::from(pair[0] != pair[1]));
            }
            while ends != 0 {
                let last = base + ends.trailing_zeros() as usize;
                visit(half[last], offset + start, last + 1 - start);
                start = last + 1;
                ends &= ends - 1;
            }
        }
    }
    for middle in shape.middles(draws) {
        visit(middle, 0, 0);
    }
}

/// Intervals of equal width, the outer two unbounded.
#[derive(Clone, Copy)]
struct Buckets {
    low: f64,
    per_unit: f64,
    last: f64,
}

impl Buckets {
    fn new(draws: &[f64]) -> Self {
        let count = (draws.len() / DRAWS_PER_BUCKET).clamp(1, MOST_BUCKETS) as f64;
        let sample = draws.iter().step_by((draws.len() / SAMPLE) | 1);
        let (low, high) = sample.fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        Self { low, per_unit: count / (high - low), last: count - 1.0 }
    }

    /// Never decreases with `value`, even if the range is zero or infinite.
    #[inline(always)]
    fn index(self, value: f64) -> usize {
        let place = (value - self.low) * self.per_unit;
        let place = if place > 0.0 { place } else { 0.0 };
        let place = if place < self.last { place } else { self.last };
        // Adding 2^52 leaves the nearest integer in the low bits.
        (place + (1u64 << 52) as f64).to_bits() as usize % MOST_BUCKETS
    }
}

/// The runs of finite `draws` in ascending order, in `space`, which has room for a run a draw.
pub(super) fn sorted_runs<'a>(
    shape: Shape,
    draws: &[f64],
    space: &'a mut [Run],
    spare: &mut [Run],
) -> &'a mut [Run] {
    let buckets = Buckets::new(draws);
    let mut cursors = [0u32; MOST_BUCKETS];
    vectorised!(simd => {
        let (buckets, space) = (buckets, &mut *space);
        for_each_run(simd, shape, draws, #[inline(always)] |value, _, _| cursors[buckets.index(value)] += 1);
        counts_to_starts(&mut cursors);
        for_each_run(simd, shape, draws, #[inline(always)] |value, start, length| {
            let cursor = &mut cursors[buckets.index(value)];
            space[*cursor as usize] = Run::new(value, start, length);
            *cursor += 1;
        });
    });
    let (mut start, mut counts) = (0, Vec::new());
    for &end in &cursors[..=buckets.last as usize] {
        sort(&mut space[start..end as usize], spare, &mut counts);
        start = end as usize;
    }
    &mut space[..start]
}

/// Replaces each count by the sum of those before it, and returns the largest.
#[inline(always)]
fn counts_to_starts(counts: &mut [u32]) -> usize {
    let largest = counts.iter().fold(0, |largest, &count| count.max(largest));
    let mut total = 0;
    for count in counts {
        total += std::mem::replace(count, total);
    }
    largest as usize
}

/// Each level of recursion settles at least five more bits of the key, or halves what `spare` cannot hold.
fn sort(runs: &mut [Run], spare: &mut [Run], counts: &mut Vec<u32>) {
    if runs.len() <= LONGEST_INSERTION_SORT {
        return runs.sort_unstable_by_key(|run| run.key);
    }
    if runs.len() > spare.len() {
        let (lower, _, upper) = runs.select_nth_unstable_by_key(runs.len() / 2, |run| run.key);
        sort(lower, spare, counts);
        return sort(upper, spare, counts);
    }
    let spread = &mut spare[..runs.len()];
    let crowded_slots = vectorised!(_ => {
        let (runs, spread) = (&mut *runs, &mut *spread);
        let keys = runs.iter().map(|run| run.key);
        let (low, high) = keys.fold((i64::MAX, i64::MIN), |(low, high), key| (low.min(key), high.max(key)));
        let range = high.abs_diff(low);
        let shift = range.checked_ilog2()?.saturating_sub((runs.len().ilog2() + 1).min(MOST_SLOT_BITS - 1));
        let slot = move |run: &Run| (run.key.wrapping_sub(low) as u64 >> shift) as usize;
        counts.clear();
        counts.resize((range >> shift) as usize + 1, 0);
        let counts = &mut counts[..];
        for run in runs.iter() {
            counts[slot(run)] += 1;
        }
        let fullest = counts_to_starts(counts);
        for run in runs.iter() {
            let cursor = &mut counts[slot(run)];
            spread[*cursor as usize] = *run;
            *cursor += 1;
        }
        if fullest > LONGEST_INSERTION_SORT {
            runs.copy_from_slice(spread);
            return Some((low, shift));
        }
        insert_all(spread, runs);
        None
    });
    if let Some((low, shift)) = crowded_slots {
        for slot in runs.chunk_by_mut(|a, b| a.key.abs_diff(low) >> shift == b.key.abs_diff(low) >> shift) {
            sort(slot, spare, counts);
        }
    }
}

/// An insertion sort whose first step, the only one that most runs need, takes no branch.
#[inline(always)]
fn insert_all(nearly_sorted: &[Run], sorted: &mut [Run]) {
    let (mut largest, mut second_key) = (nearly_sorted[0], i64::MIN);
    for (mut place, &run) in nearly_sorted[1..].iter().enumerate() {
        let rises = run.key >= largest.key;
        let smaller = select_unpredictable(rises, largest, run);
        largest = select_unpredictable(rises, run, largest);
        if smaller.key < second_key {
            while place > 0 && sorted[place - 1].key > smaller.key {
                sorted[place] = sorted[place - 1];
                place -= 1;
            }
        }
        sorted[place] = smaller;
        second_key = second_key.max(smaller.key);
    }
    sorted[nearly_sorted.len() - 1] = largest;
}

/// Calls `visit(runs, tied)` for each distinct value, where `tied` counts its draws in the half chains.
#[inline(always)]
pub(super) fn for_each_value(sorted: &[Run], mut visit: impl FnMut(&[Run], usize)) {
    let mut rest = sorted;
    while let [first, later @ ..] = rest {
        if later.first().is_none_or(|next| next.key != first.key) {
            // A call of its own lets the compiler drop the loops from the usual case.
            visit(std::slice::from_ref(first), first.length as usize);
            rest = later;
        } else {
            let ties;
            (ties, rest) = rest.split_at(rest.iter().take_while(|run| run.key == first.key).count());
            visit(ties, ties.iter().map(|run| run.length as usize).sum());
        }
    }
}
