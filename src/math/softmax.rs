//! Sums of exponentials over a row's scores, eight rows at a time.

use super::packed::Lanes;
use super::vector::*;

/// The largest score, and Σ exp(score − largest). The largest needs no exponential.
#[inline(always)]
pub(crate) fn top_and_total<S: Simd>(simd: S, scores: &[Lanes]) -> (Vector<S>, Vector<S>) {
    let top = highest(simd, scores);
    let (mut leader, mut total) = (scores[0].load(simd), splat(simd, 1.0));
    for score in &scores[1..] {
        total += (leader.min(score.load(simd)) - top).exp_negative();
        leader = leader.max(score.load(simd));
    }
    (top, total)
}

#[inline(always)]
fn highest<S: Simd>(simd: S, scores: &[Lanes]) -> Vector<S> {
    let mut top = scores[0].load(simd);
    for score in &scores[1..] {
        top = top.max(score.load(simd));
    }
    top
}

/// Turns scores into odds against the best one. Returns the best score and the odds' sum.
#[inline(always)]
pub(crate) fn to_odds<S: Simd>(simd: S, scores: &mut [Lanes]) -> (Vector<S>, Vector<S>) {
    let top = highest(simd, scores);
    (
        top,
        replace_and_sum(
            simd,
            scores,
            #[inline(always)]
            |score| (score - top).exp_negative(),
        ),
    )
}

/// Replaces each score by its `odds`, and returns their sum.
#[inline(always)]
pub(crate) fn replace_and_sum<S: Simd>(
    simd: S,
    scores: &mut [Lanes],
    odds: impl Fn(Vector<S>) -> Vector<S>,
) -> Vector<S> {
    let mut total = splat(simd, 0.0);
    for score in scores {
        let odds = odds(score.load(simd));
        total += odds;
        *score = odds.lanes();
    }
    total
}
