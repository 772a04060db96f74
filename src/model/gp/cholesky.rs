//! A Cholesky factorisation that works down the matrix a few packs of eight rows at a time.
//!
//! A group of packs stays in the cache while the finished rows stream past it once. Each entry is
//! summed in the order of the columns, whatever the shape of the tiles, so every level gives the same bits.

use std::array::from_fn;
use std::ops::Range;

use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, flat, flat_mut};
use crate::math::vector::*;

/// The packs that are reduced together. Three packs by eight columns fill 24 of AVX-512's 32 registers.
pub(super) const GROUP: usize = 3;

/// The lower triangle of a symmetric matrix LLᵀ, above a border of further rows.
///
/// Reducing turns the triangle into L, and each row b of the border into L⁻¹b.
#[derive(Default)]
pub(super) struct Bordered {
    /// Eight rows each, by column. A pack of the triangle ends with its diagonal block.
    pub packs: Vec<Vec<Lanes>>,
    /// 1 / Lᵢᵢ. It is not finite if the matrix was not positive definite.
    pub inverse_diagonal: Vec<Lanes>,
}

impl Bordered {
    /// Makes room for so many packs of the triangle and of the border, keeping the allocations.
    pub fn reshape(&mut self, triangle: usize, border: usize) {
        self.inverse_diagonal.resize(triangle, Lanes::ZERO);
        self.packs.resize_with(self.packs.len().max(triangle + border), Vec::new);
        for (index, pack) in self.packs.iter_mut().enumerate() {
            let columns = LANES * triangle.min(index + 1);
            pack.reserve_exact(columns.saturating_sub(pack.len()));
            pack.resize(columns, Lanes::ZERO);
        }
    }

    /// Reduces these packs, after `fill` has written each. Earlier packs of the triangle must be reduced.
    pub fn reduce(&mut self, packs: Range<usize>, mut fill: impl FnMut(usize, &mut [Lanes])) {
        // A short group is slow for its size, so it comes first, where the rows are shortest.
        let mut start = packs.start;
        for end in packs.rev().step_by(GROUP).rev().map(|last| last + 1) {
            (start..end).for_each(|pack| fill(pack, &mut self.packs[pack]));
            self.reduce_group(start..end);
            start = end;
        }
    }

    /// ln |L|, once the triangle is reduced.
    pub fn log_root_determinant(&self) -> f64 {
        vectorised!(simd => {
            let mut logs = splat(simd, 0.0);
            for inverse in &self.inverse_diagonal {
                logs -= inverse.load(simd).ln();
            }
            logs.lanes().sum()
        })
    }

    /// (LLᵀ)⁻¹b for one row b of the border, once that is reduced.
    pub fn solved(&self, row: usize) -> Vec<Lanes> {
        let triangle = self.inverse_diagonal.len();
        let mut solved = vec![Lanes::ZERO; triangle];
        let entries = flat_mut(&mut solved);
        for (entry, reduced) in entries.iter_mut().zip(&self.packs[triangle + row / LANES]) {
            *entry = reduced.0[row % LANES];
        }
        for (at, inverse) in flat(&self.inverse_diagonal).iter().enumerate().rev() {
            entries[at] *= inverse;
            let known = entries[at];
            for (entry, factor) in entries[..at].iter_mut().zip(&self.packs[at / LANES]) {
                *entry -= known * factor.0[at % LANES];
            }
        }
        solved
    }

    fn reduce_group(&mut self, group: Range<usize>) {
        vectorised!(simd => for block in 0..group.end.min(self.inverse_diagonal.len()) {
            let rows = group.start.max(block)..group.end;
            self.subtract(simd, rows.clone(), block);
            if rows.start == block {
                self.factorise_diagonal(simd, block);
            }
            for pack in rows.start.max(block + 1)..rows.end {
                self.solve(simd, pack, block);
            }
        });
    }

    /// Takes Σₖ Lᵢₖ Lⱼₖ over the earlier columns k from a block of eight columns j.
    #[inline(always)]
    fn subtract<S: Simd>(&mut self, simd: S, packs: Range<usize>, block: usize) {
        match (has_wide_registers::<S>(), packs.len()) {
            (true, GROUP) => self.subtract_tile::<S, GROUP, LANES>(simd, packs.start, block, 0),
            (true, 2) => self.subtract_tile::<S, 2, LANES>(simd, packs.start, block, 0),
            _ => {
                for pack in packs {
                    self.subtract_tile::<S, 1, 4>(simd, pack, block, 0);
                    self.subtract_tile::<S, 1, 4>(simd, pack, block, 4);
                }
            }
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "loops of constant length unroll into registers")]
    fn subtract_tile<S: Simd, const PACKS: usize, const COLUMNS: usize>(
        &mut self,
        simd: S,
        first: usize,
        block: usize,
        lane: usize,
    ) {
        let done = LANES * block;
        let pivots = &self.packs[block][..done];
        let mut rows = [pivots; PACKS];
        for pack in 0..PACKS {
            rows[pack] = &self.packs[first + pack][..done];
        }
        let sums = products::<S, PACKS, COLUMNS>(simd, rows, pivots, lane);
        for pack in 0..PACKS {
            let tile = &mut self.packs[first + pack][done + lane..][..COLUMNS];
            for column in 0..COLUMNS {
                tile[column] = (tile[column].load(simd) - sums[pack][column]).lanes();
            }
        }
    }

    /// Factorises a diagonal block. What it leaves above the diagonal is never used.
    #[inline(always)]
    fn factorise_diagonal<S: Simd>(&mut self, simd: S, block: usize) {
        let tile = &mut self.packs[block][LANES * block..][..LANES];
        let mut diagonal: [f64; LANES] = from_fn(|at| tile[at].0[at]);
        for column in 0..LANES {
            // Only the division is on the path to the next pivot; the root runs beside it.
            let (source, inverse) = (tile[column], 1.0 / diagonal[column]);
            for later in column + 1..LANES {
                let factor = -source.0[later] * inverse;
                diagonal[later] += factor * source.0[later];
                tile[later] = source.load(simd).fma(factor, tile[later].load(simd)).lanes();
            }
            let inverse_root = diagonal[column].sqrt() * inverse;
            tile[column] = (source.load(simd) * inverse_root).lanes();
            self.inverse_diagonal[block].0[column] = inverse_root;
        }
    }

    /// Solves a block of a later pack against that block's diagonal factor.
    #[inline(always)]
    fn solve<S: Simd>(&mut self, simd: S, pack: usize, block: usize) {
        let (above, below) = self.packs.split_at_mut(pack);
        let (factor, inverse) = (&above[block][LANES * block..][..LANES], &self.inverse_diagonal[block]);
        let tile = &mut below[0][LANES * block..][..LANES];
        let mut solved = [splat(simd, 0.0); LANES];
        for column in 0..LANES {
            let mut rest = tile[column].load(simd);
            for earlier in 0..LANES {
                if earlier < column {
                    rest = (-solved[earlier]).fma(factor[earlier].0[column], rest);
                }
            }
            solved[column] = rest * inverse.0[column];
            tile[column] = solved[column].lanes();
        }
    }
}

const fn has_wide_registers<S: Simd>() -> bool {
    size_of::<S::f64s>() == size_of::<Lanes>()
}

/// The products of some packs of rows with the rows of `pivots` from `lane` on.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "loops of constant length unroll into registers")]
fn products<S: Simd, const PACKS: usize, const COLUMNS: usize>(
    simd: S,
    rows: [&[Lanes]; PACKS],
    pivots: &[Lanes],
    lane: usize,
) -> [[Vector<S>; COLUMNS]; PACKS] {
    let mut sums = [[splat(simd, 0.0); COLUMNS]; PACKS];
    for k in 0..pivots.len() {
        for column in 0..COLUMNS {
            let pivot = splat(simd, pivots[k].0[lane + column]);
            for pack in 0..PACKS {
                sums[pack][column] = rows[pack][k].load(simd).fma(pivot, sums[pack][column]);
            }
        }
    }
    sums
}

/// Adds to a tile the products of one pack of rows with another.
pub(super) fn add_products(rows: &[Lanes], others: &[Lanes], tile: &mut [Lanes; LANES]) {
    /// The columns at a time: two packs of so many stay in the first cache for both halves of the tile.
    const SPAN: usize = 128;
    vectorised!(simd => for (rows, others) in rows.chunks(SPAN).zip(others.chunks(SPAN)) {
        let rows = [&rows[..others.len()]];
        let halves = [products::<_, 1, 4>(simd, rows, others, 0), products::<_, 1, 4>(simd, rows, others, 4)];
        for (entry, &sum) in tile.iter_mut().zip(halves.as_flattened().as_flattened()) {
            *entry = (entry.load(simd) + sum).lanes();
        }
    });
}
