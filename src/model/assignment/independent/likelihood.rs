//! The log likelihood with the allocations summed out: Σᵢ fᵢ ln Σⱼ wⱼ p(xᵢ | θⱼ).

use super::unrolled::unrolled;
use crate::math::blocks::sum_blocks;
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::scratch::{first, with_scratch};
use crate::math::softmax::top_and_total;
use crate::math::vector::*;
use crate::model::assignment::contract::Scoring;
use crate::model::component::{Observations, Tile};

/// Up to this many rows, the lanes hold eight points instead of eight rows, if a batch can half fill them.
const FEW_ROWS: usize = 128;

/// Nominal nanoseconds for a row's logarithm. Rows seen once share theirs.
const LOG_COST: f64 = 0.3;

/// Nominal nanoseconds per point.
pub(super) fn cost(Scoring { family, data, slots }: Scoring) -> f64 {
    let rows = data.features.rows();
    let logs = if rows <= FEW_ROWS { rows } else { rows - data.single_packs * LANES };
    rows as f64 * slots as f64 * family.row_cost() + LOG_COST * logs as f64
}

/// Adds each point's log likelihood to `out`.
pub(super) fn add(scoring: Scoring, coefficients: &Packed, out: &mut [Lanes]) {
    let Scoring { family, data, slots } = scoring;
    let points = coefficients.rows();
    if data.features.rows() <= FEW_ROWS && points > LANES / 2 {
        return with_scratch(|scratch| {
            let scores = first(scratch, data.features.rows() * slots);
            for (pack, out) in out.iter_mut().enumerate() {
                family.score_points(coefficients.pack(pack), &data.features, scores);
                add_across_points(data, scores, slots, out);
            }
        });
    }
    sum_blocks(
        data.blocks(),
        cost(scoring) * points as f64,
        &mut flat_mut(out)[..points],
        |block, totals| {
            with_scratch(|scratch| {
                first(scratch, points).fill(Lanes::ZERO);
                for tile in data.tiles(block) {
                    let (sums, scores) =
                        first(scratch, points + tile.packs.len() * slots).split_at_mut(points);
                    for (point, sum) in sums.iter_mut().enumerate() {
                        let coefficients = OneLane(coefficients.pack(point / LANES), point);
                        family.score_rows(coefficients, data.features.span(tile.packs.clone()), scores);
                        add_across_rows(data, &tile, scores, slots, sum);
                    }
                }
                totals.iter_mut().zip(&*scratch).for_each(|(total, sum)| *total += sum.sum());
            });
        },
    );
}

fn add_across_points(data: &Observations, scores: &[Lanes], slots: usize, out: &mut Lanes) {
    vectorised!(simd => unrolled!(slots => {
        let mut sum = splat(simd, 0.0);
        for ((scores, &offset), &frequency) in scores.chunks_exact(slots).zip(flat(&data.offsets)).zip(flat(&data.frequency)) {
            let (top, total) = top_and_total(simd, scores);
            sum = (top + offset + total.ln_positive()).fma(frequency, sum);
        }
        *out = (out.load(simd) + sum).lanes();
    }));
}

fn add_across_rows(data: &Observations, tile: &Tile, scores: &[Lanes], slots: usize, out: &mut Lanes) {
    let (offsets, frequency) = (&data.offsets[tile.packs.clone()], &data.frequency[tile.packs.clone()]);
    vectorised!(simd => {
        // Each total is between 1 and k, so a tile's product is finite and needs one logarithm.
        let (mut sum, mut product) = (splat(simd, 0.0), splat(simd, 1.0));
        if tile.single {
            unrolled!(slots => for (scores, offset) in scores.chunks_exact(slots).zip(offsets) {
                let (top, total) = top_and_total(simd, scores);
                sum += top + offset.load(simd);
                product *= total;
            });
        } else {
            for ((scores, offset), frequency) in scores.chunks_exact(slots).zip(offsets).zip(frequency) {
                let (top, total) = top_and_total(simd, scores);
                sum = (top + offset.load(simd) + total.ln_positive()).fma(frequency.load(simd), sum);
            }
        }
        *out = (out.load(simd) + (sum + product.ln_positive())).lanes();
    });
}
