//! Rank normalisation of the draws, and of their distances from the median, from one sort.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::runs::{Run, for_each_value};
use super::scores::NormalScores;
use super::shape::Shape;
use super::{Statistic, Undefined, ess};
use crate::math::level::vectorised;

/// Runs merged at a time from each side of the median, to stay in cache.
const MERGE_BATCH: usize = 512;

/// Writes the normal score of each draw at its place in the half chains.
pub(super) fn normalise(shape: Shape, draws: &[f64], sorted: &[Run], scores: &NormalScores, out: &mut [f64]) {
    let mut below = 0;
    for_each_value(
        sorted,
        #[inline(always)]
        |ties, tied| {
            let score = scores.get(below, tied);
            below += tied;
            for run in ties.iter().filter(|run| run.length > 0) {
                out[run.start as usize] = score;
            }
        },
    );
    if sorted.len() == draws.len() {
        return;
    }
    // Scattered stores are dear, so repeats get their scores in order, afterwards.
    for (half, out) in shape.halves(draws).zip(out.chunks_exact_mut(shape.half_length())) {
        let mut score = out[0].to_bits();
        for (pair, out) in half.windows(2).zip(&mut out[1..]) {
            score = select_unpredictable(pair[0] == pair[1], score, out.to_bits());
            *out = f64::from_bits(score);
        }
    }
}

/// R-hat of the normal scores of |draw - median|. It overwrites the keys with those distances.
///
/// Distances rise in both directions from the median, so a merge ranks them. R-hat needs only sums of the
/// scores, so these are never put back in order.
pub(super) fn folded_rhat(shape: Shape, sorted: &mut [Run], median: f64, scores: &NormalScores) -> Statistic {
    if shape.half_length() < 2 {
        return Err(Undefined::TooFewDraws);
    }
    let centre = sorted.partition_point(|run| run.value() < median);
    let range = sorted[sorted.len() - 1].value() - sorted[0].value();
    let scale = if range.is_finite() { 1.0 } else { 0.5 };
    vectorised!(_ => {
        let (scale, median) = (scale, median);
        for run in sorted.iter_mut() {
            run.key = (run.value() * scale - median * scale).abs().to_bits() as i64;
        }
    });

    // Dividing a 32-bit position by the half length is a multiplication by this, keeping the top 64 bits.
    let reciprocal = u128::from(u64::MAX / shape.half_length() as u64 + 1);
    let (mut sums, mut squares, mut below) = (vec![0.0; shape.half_count()], 0.0, 0);
    let (mut merge, mut batch) = (Merge { below: centre, above: centre }, Vec::new());
    while merge.next_batch(sorted, &mut batch) {
        let (sums, mut batch_squares) = (&mut sums[..], 0.0);
        for_each_value(
            &batch,
            #[inline(always)]
            |ties, tied| {
                let score = scores.get(below, tied);
                below += tied;
                for run in ties {
                    let total = score * f64::from(run.length);
                    sums[((u128::from(run.start) * reciprocal) >> 64) as usize] += total;
                    batch_squares += total * score;
                }
            },
        );
        squares += batch_squares;
    }

    let length = shape.half_length() as f64;
    let means: Vec<_> = sums.iter().map(|sum| sum / length).collect();
    let within = squares - length * means.iter().map(|mean| mean * mean).sum::<f64>();
    // Chains that move can still keep their distances fixed, by hopping between two values.
    ess::rhat(shape, &means, within).map_err(|_| Undefined::TooManyTies)
}

/// Merges keys that rise in both directions from a centre. Runs in `below..above` have been taken.
struct Merge {
    below: usize,
    above: usize,
}

impl Merge {
    /// Puts the next runs in `batch` in ascending order, never parting equal keys. False if none is left.
    fn next_batch(&mut self, runs: &[Run], batch: &mut Vec<Run>) -> bool {
        let (lower, upper) = (&runs[..self.below], &runs[self.above..]);
        let reaches = lower.iter().nth_back(MERGE_BATCH).into_iter().chain(upper.get(MERGE_BATCH));
        let limit = reaches.map(|run| run.key).min().unwrap_or(i64::MAX);
        let taken = |run: &Run| run.key <= limit;
        let lower = &lower[lower.partition_point(|run| !taken(run))..];
        let upper = &upper[..upper.partition_point(taken)];
        (self.below, self.above) = (self.below - lower.len(), self.above + upper.len());
        batch.resize(lower.len() + upper.len(), Run::zeroed());
        merge(lower, upper, batch);
        !batch.is_empty()
    }
}

/// Merges from both ends at once: each step waits on the one before, so two sequences overlap well.
fn merge(mut falling: &[Run], mut rising: &[Run], mut out: &mut [Run]) {
    while let ([falling_max, .., falling_min], [rising_min, .., rising_max]) = (falling, rising) {
        let [first, middle @ .., last] = out else { break };
        let (min_falls, max_falls) = (falling_min.key <= rising_min.key, falling_max.key > rising_max.key);
        *first = *select_unpredictable(min_falls, falling_min, rising_min);
        *last = *select_unpredictable(max_falls, falling_max, rising_max);
        falling = &falling[usize::from(max_falls)..falling.len() - usize::from(min_falls)];
        rising = &rising[usize::from(!min_falls)..rising.len() - usize::from(!max_falls)];
        out = middle;
    }
    // One side has at most one run left.
    let (front, back) = out.split_at_mut(falling.len());
    front.copy_from_slice(falling);
    front.reverse();
    back.copy_from_slice(rising);
    out.sort_by_key(|run| run.key);
}
