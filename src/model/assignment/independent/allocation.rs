//! The z-update: draws each row's component and keeps only the components' statistics.
//!
//! P(zᵢ = j) ∝ wⱼ p(xᵢ | θⱼ) (Abu Hamdah 2015, section 5.2.3). A row that occurs f times is split by
//! one multinomial draw: f uniforms across the lanes when f is small, k − 1 binomials otherwise.

use super::likelihood;
use super::unrolled::unrolled;
use crate::math::blocks::{PACKS_PER_BLOCK, sum_blocks};
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes};
use crate::math::random::{self, Rng};
use crate::math::scratch::{first, with_scratch};
use crate::math::softmax::to_odds;
use crate::math::vector::*;
use crate::model::assignment::contract::Scoring;
use crate::model::component::{Observations, Tile};

/// Up to this frequency, uniforms are cheaper than binomials.
const FEW_TIMES: usize = 48;
/// Random words set aside for each row and component of a block. A binomial uses about five.
const RESERVED_WORDS: u128 = 64;

/// Nominal nanoseconds to split a pack of repeated rows by uniforms, and for each repeat on top.
const UNIFORMS_COST: [f64; 2] = [10.0, 4.0];
/// Nominal nanoseconds for one binomial.
const BINOMIAL_COST: usize = 40;
/// Nominal nanoseconds to choose one row's component.
const CHOICE_COST: f64 = 0.4;

/// Nominal nanoseconds per update. Scoring and tallying each cost about as much as the likelihood.
pub(super) fn cost(scoring: Scoring) -> f64 {
    let Scoring { data, slots, .. } = scoring;
    let splitting = data.frequency[data.single_packs..].iter().map(|frequency| match most(frequency) {
        times if times <= FEW_TIMES => UNIFORMS_COST[0] + UNIFORMS_COST[1] * times as f64,
        _ => (BINOMIAL_COST * LANES * (slots - 1)) as f64,
    });
    2.0 * likelihood::cost(scoring) + CHOICE_COST * data.features.rows() as f64 + splitting.sum::<f64>()
}

#[inline(always)]
fn most(frequency: &Lanes) -> usize {
    frequency.0.iter().copied().fold(0.0, f64::max) as usize
}

/// Draws the allocations. `totals` gets each component's statistics, then the log likelihood.
pub(super) fn draw(scoring: Scoring, coefficients: OneLane, cost: f64, totals: &mut [f64], rng: &mut Rng) {
    let Scoring { data, slots, .. } = scoring;
    totals.fill(0.0);
    if data.blocks() == 1 {
        return draw_block(scoring, coefficients, 0, totals, rng);
    }
    // Each block finds its random numbers by position, so any thread may take it.
    let (start, span) = (rng.get_word_pos(), RESERVED_WORDS * (PACKS_PER_BLOCK * LANES * slots) as u128);
    sum_blocks(data.blocks(), cost, totals, |block, totals| {
        let mut rng = rng.clone();
        rng.set_word_pos(start + block as u128 * span);
        draw_block(scoring, coefficients, block, totals, &mut rng);
    });
    rng.set_word_pos(start + data.blocks() as u128 * span);
}

fn draw_block(scoring: Scoring, coefficients: OneLane, block: usize, totals: &mut [f64], rng: &mut Rng) {
    let Scoring { family, data, slots } = scoring;
    with_scratch(|scratch| {
        first(scratch, totals.len()).fill(Lanes::ZERO);
        for tile in data.tiles(block) {
            let packs = tile.packs.len();
            let (sums, rest) = first(scratch, totals.len() + packs * slots + packs.max(FEW_TIMES))
                .split_at_mut(totals.len());
            let (scores, uniforms) = rest.split_at_mut(packs * slots);
            let (statistics, log_likelihood) = sums.split_at_mut(totals.len() - 1);
            let rows = data.features.span(tile.packs.clone());
            family.score_rows(coefficients, rows, scores);
            if tile.single {
                random::fill_uniform(&mut uniforms[..packs], rng);
                choose(&data.offsets[tile.packs], scores, slots, uniforms, &mut log_likelihood[0]);
            } else {
                split(data, &tile, scores, uniforms, &mut log_likelihood[0], rng);
            }
            family.tally_rows(coefficients, rows, scores, statistics);
        }
        totals.iter_mut().zip(&*scratch).for_each(|(total, sum)| *total += sum.sum());
    });
}

/// Turns odds into counts, given how many of the `frequency` draws fall below each running sum.
#[inline(always)]
fn to_counts<S: Simd>(
    simd: S,
    odds: &mut [Lanes],
    frequency: Vector<S>,
    below: impl Fn(Vector<S>) -> Vector<S>,
) {
    let (mut running, mut taken) = (splat(simd, 0.0), splat(simd, 0.0));
    let (others, last) = odds.split_at_mut(odds.len() - 1);
    for odds in others {
        running += odds.load(simd);
        let reached = below(running);
        *odds = (reached - taken).lanes();
        taken = reached;
    }
    last[0] = (frequency - taken).lanes();
}

/// Replaces the scores of rows seen once by a 1 for the component drawn and 0 for the others.
fn choose(
    offsets: &[Lanes],
    scores: &mut [Lanes],
    slots: usize,
    uniforms: &[Lanes],
    log_likelihood: &mut Lanes,
) {
    vectorised!(simd => {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let (mut sum, mut product) = (zero, one);
        unrolled!(slots => for ((scores, uniform), offset) in scores.chunks_exact_mut(slots).zip(uniforms).zip(offsets) {
            let (top, total) = to_odds(simd, scores);
            sum += top + offset.load(simd);
            product *= total;
            let threshold = uniform.load(simd) * total;
            to_counts(simd, scores, one, #[inline(always)] |running| threshold.simd_lt(running).select(one, zero));
        });
        *log_likelihood = (log_likelihood.load(simd) + (sum + product.ln_positive())).lanes();
    });
}

/// Replaces the scores of repeated rows by multinomial counts.
fn split(
    data: &Observations,
    tile: &Tile,
    scores: &mut [Lanes],
    spare: &mut [Lanes],
    log_likelihood: &mut Lanes,
    rng: &mut Rng,
) {
    let slots = scores.len() / tile.packs.len();
    vectorised!(simd => for (scores, pack) in scores.chunks_exact_mut(slots).zip(tile.packs.clone()) {
        let (frequency, times) = (data.frequency[pack].load(simd), most(&data.frequency[pack]));
        let (top, total) = to_odds(simd, scores);
        let each = top + data.offsets[pack].load(simd) + total.ln_positive();
        *log_likelihood = each.fma(frequency, log_likelihood.load(simd)).lanes();
        if times > FEW_TIMES {
            split_by_binomials(scores, &data.frequency[pack], rng);
            continue;
        }
        let thresholds = &mut spare[..times];
        random::fill_uniform(thresholds, rng);
        for (time, threshold) in thresholds.iter_mut().enumerate() {
            let wanted = frequency.simd_gt(time as f64);
            *threshold = wanted.select(threshold.load(simd) * total, splat(simd, f64::INFINITY)).lanes();
        }
        to_counts(simd, scores, frequency, #[inline(always)] |running| {
            let mut below = splat(simd, 0.0);
            for threshold in &*thresholds {
                below = threshold.load(simd).simd_lt(running).select(below + 1.0, below);
            }
            below
        });
    });
}

/// Gives each component in turn a binomial share of what is left, the likeliest last, so that no
/// small probability is found by subtraction.
#[inline(never)]
fn split_by_binomials(odds: &mut [Lanes], frequency: &Lanes, rng: &mut Rng) {
    for (lane, mut left) in frequency.0.into_iter().enumerate() {
        let likeliest = odds.iter().position(|odds| odds.0[lane] >= 1.0).unwrap_or(0);
        let mut rest: f64 = odds.iter().map(|odds| odds.0[lane]).sum();
        for (_, odds) in odds.iter_mut().enumerate().filter(|(slot, _)| *slot != likeliest) {
            let taken = if left > 0.0 { random::binomial(left, odds.0[lane] / rest, rng) } else { 0.0 };
            rest -= std::mem::replace(&mut odds.0[lane], taken);
            left -= taken;
        }
        odds[likeliest].0[lane] = left;
    }
}
