//! Rank normalisation of the draws, and of their distances from the median, from one sort.

use std::hint::select_unpredictable;

use super::runs::Run;
use super::scores::NormalScores;
use super::shape::Shape;
use super::{Statistic, Undefined, ess};
use crate::math::level::vectorised;

/// Writes the normal score of each draw at its place in the half chains.
pub(super) fn normalise(sorted: &[Run], scores: &NormalScores, out: &mut [f64]) {
    let mut below = 0;
    for ties in sorted.chunk_by(|a, b| a.key == b.key) {
        let tied = ties.iter().map(|run| run.length as usize).sum();
        let score = scores.get(below, tied);
        below += tied;
        for run in ties {
            let places = &mut out[run.start as usize..][..run.length as usize];
            // Three stores cover a short run without a branch on its length.
            if let length @ 1..=3 = places.len() {
                (places[0], places[length / 2], places[length - 1]) = (score, score, score);
            } else {
                places.fill(score);
            }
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
    let (mut sums, mut squares) = (vec![0.0; shape.half_count()], 0.0);
    let mut add = |run: &Run, score: f64| {
        let total = score * f64::from(run.length);
        sums[((u128::from(run.start) * reciprocal) >> 64) as usize] += total;
        squares += total * score;
    };
    // Past either end the distance is infinite; the lower index gets there by wrapping.
    let distance = |index: usize| sorted.get(index).map_or(i64::MAX, |run| run.key);
    let (mut down, mut up, mut below) = (centre.wrapping_sub(1), centre, 0);
    let (mut lower, mut upper) = (distance(down), distance(up));
    while lower.min(upper) < i64::MAX {
        let (first_down, first_up, downward) = (down, up, lower < upper);
        let run = &sorted[select_unpredictable(downward, down, up)];
        let nearest = lower.min(upper);
        (down, up) = (down.wrapping_sub(usize::from(downward)), up + usize::from(!downward));
        (lower, upper) = (distance(down), distance(up));
        if lower.min(upper) != nearest {
            add(run, scores.get(below, run.length as usize));
            below += run.length as usize;
            continue;
        }
        while distance(down) == nearest {
            down = down.wrapping_sub(1);
        }
        while distance(up) == nearest {
            up += 1;
        }
        (lower, upper) = (distance(down), distance(up));
        let ties =
            sorted[down.wrapping_add(1)..first_down.wrapping_add(1)].iter().chain(&sorted[first_up..up]);
        let tied = ties.clone().map(|run| run.length as usize).sum();
        ties.for_each(|run| add(run, scores.get(below, tied)));
        below += tied;
    }

    let length = shape.half_length() as f64;
    let means: Vec<_> = sums.iter().map(|sum| sum / length).collect();
    let within = squares - length * means.iter().map(|mean| mean * mean).sum::<f64>();
    // Chains that move can still keep their distances fixed, by hopping between two values.
    ess::rhat(shape, &means, within).map_err(|_| Undefined::TooManyTies)
}
