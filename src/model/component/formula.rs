//! What a family's vector code looks like, and the rows that it is given.

use crate::math::packed::{LANES, Lanes, flat, flat_mut};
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
        let (mut places, mut filled) = (vec![0; self.rows.len() / self.features * LANES + 1], 0);
        for (pack, (_, count)) in self.packs().enumerate() {
            for (lane, &count) in count.0.iter().enumerate() {
                places[filled] = pack * LANES + lane;
                filled += usize::from(count > 0.0);
            }
        }
        let mut counts = vec![Lanes::ZERO; filled.div_ceil(LANES)];
        for (count, place) in flat_mut(&mut counts).iter_mut().zip(&places[..filled]) {
            *count = self.counts[place / LANES * self.slots + self.slot].0[place % LANES];
        }
        // The padding repeats a member, with a count of zero.
        let (mut packs, rows) = (Vec::with_capacity(counts.len() * self.features), flat(self.rows));
        for places in places[..filled].chunks(LANES) {
            let start = |lane: usize| places[lane.min(places.len() - 1)];
            let starts: [usize; LANES] =
                std::array::from_fn(|lane| start(lane) / LANES * LANES * self.features + start(lane) % LANES);
            for feature in 0..self.features {
                let mut values = Lanes::ZERO;
                for (value, start) in values.0.iter_mut().zip(starts) {
                    *value = rows[start + feature * LANES];
                }
                packs.push((values.load(simd) - centre.at(simd, feature)).lanes());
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
