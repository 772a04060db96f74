//! What a family's vector code looks like, and the rows that it is given.

use crate::math::packed::{LANES, Lanes, flat_mut};
use crate::math::vector::*;

/// How many numbers each form takes.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// Per encoded data row.
    pub features: usize,
    /// Per component.
    pub coordinates: usize,
    /// Per component. The first is added to every row's log density, and takes the log weight.
    pub coefficients: usize,
    /// Per component. The first is its number of members.
    pub statistics: usize,
}

/// A tile's rows, and how many of each belong to one component.
#[derive(Clone, Copy)]
pub(crate) struct Members<'a> {
    pub rows: &'a [Lanes],
    pub features: usize,
    pub counts: &'a [Lanes],
    pub slots: usize,
    pub slot: usize,
}

impl<'a> Members<'a> {
    /// Each pack of rows, with its counts.
    #[inline(always)]
    pub fn packs(self) -> impl Iterator<Item = (&'a [Lanes], &'a Lanes)> {
        self.rows
            .chunks_exact(self.features)
            .zip(self.counts.chunks_exact(self.slots).map(move |counts| &counts[self.slot]))
    }

    /// The members alone, less `centre`, in dense packs, and their counts. It pays when a row's
    /// statistics cost much more than copying it.
    #[inline(always)]
    pub fn gather<S: Simd>(self, simd: S, centre: OneLane) -> (Vec<Lanes>, Vec<Lanes>) {
        let room = self.rows.len() / self.features + 1;
        let (mut columns, mut counts) = (vec![Lanes::ZERO; room * self.features], vec![Lanes::ZERO; room]);
        let mut filled = 0;
        for (row, count) in self.packs() {
            let present = count.load(simd).simd_gt(0.0);
            count.load(simd).compress(present).store_slice(&mut flat_mut(&mut counts)[filled..][..LANES]);
            for (feature, column) in columns.chunks_exact_mut(room).enumerate() {
                let offset = row.at(simd, feature) - centre.at(simd, feature);
                offset.compress(present).store_slice(&mut flat_mut(column)[filled..][..LANES]);
            }
            filled += present.to_bitmask().count_ones() as usize;
        }
        counts.truncate(filled.div_ceil(LANES));
        let mut packs = Vec::with_capacity(counts.len() * self.features);
        for pack in 0..counts.len() {
            for column in columns.chunks_exact(room) {
                packs.push(column[pack]);
            }
        }
        (packs, counts)
    }

    /// [`Members::add_up`] with the first two features as terms, which are sufficient for a [`linear_log_density`].
    #[inline(always)]
    pub fn add_features<S: Simd>(self, simd: S, sums: &mut [Lanes]) {
        self.add_up(
            simd,
            sums,
            #[inline(always)]
            |row| [row.at(simd, 0), row.at(simd, 1)],
        );
    }

    /// Adds the number of members to `sums[0]`, and their `terms` to the sums after it.
    #[inline(always)]
    pub fn add_up<S: Simd, const N: usize>(
        self,
        simd: S,
        sums: &mut [Lanes],
        terms: impl Fn(&[Lanes]) -> [Vector<S>; N],
    ) {
        let (mut members, mut totals) = (splat(simd, 0.0), [splat(simd, 0.0); N]);
        for (row, count) in self.packs() {
            let (count, terms) = (count.load(simd), terms(row));
            members += count;
            for index in 0..N {
                totals[index] = count.fma(terms[index], totals[index]);
            }
        }
        sums[0] = (sums[0].load(simd) + members).lanes();
        for index in 0..N {
            sums[1 + index] = (sums[1 + index].load(simd) + totals[index]).lanes();
        }
    }
}

/// A level, plus a coefficient times each of two features.
#[inline(always)]
pub(crate) fn linear_log_density<S: Simd>(
    simd: S,
    coefficients: impl Operands<S>,
    row: impl Operands<S>,
) -> Vector<S> {
    let level = row.at(simd, 1).fma(coefficients.at(simd, 2), coefficients.at(simd, 0));
    row.at(simd, 0).fma(coefficients.at(simd, 1), level)
}

/// A family's formulas, written once for every vector level.
pub(crate) trait Formula {
    fn layout(&self) -> Layout;

    /// Fills in one component's coefficients.
    fn prepare<S: Simd>(&self, simd: S, theta: &[Lanes], coefficients: &mut [Lanes]);

    /// A row's log density, less what [`Family::encode`](super::Family::encode) returned.
    fn log_density<S: Simd>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        row: impl Operands<S>,
    ) -> Vector<S>;

    /// The same for several packs of rows, which a long formula can interleave.
    #[inline(always)]
    fn log_densities<S: Simd, const N: usize>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        rows: [impl Operands<S>; N],
    ) -> [Vector<S>; N] {
        let mut scores = [splat(simd, 0.0); N];
        for (score, row) in scores.iter_mut().zip(rows) {
            *score = self.log_density(simd, coefficients, row);
        }
        scores
    }

    /// Adds one component's members in a tile to its statistics. Without a conjugate update, their number is all.
    #[inline(always)]
    fn tally<S: Simd>(&self, simd: S, _coefficients: OneLane, members: Members, sums: &mut [Lanes]) {
        members.add_up(
            simd,
            sums,
            #[inline(always)]
            |_| [],
        );
    }
}
