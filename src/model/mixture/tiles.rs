//! Runs a family's formulas over a tile of rows or a batch of points, at the best vector level.
//!
//! This is the only code that is compiled for each family. A tile stays in the first-level cache
//! from its scores to its statistics.

use super::family::{Formula, Layout, Slot};
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, Packed, flat_mut};
use crate::math::vector::*;

/// A tile's rows, and how many of each belong to one component.
#[derive(Clone, Copy)]
pub(super) struct Members<'a> {
    rows: &'a [Lanes],
    features: usize,
    counts: &'a [Lanes],
    slots: usize,
    slot: usize,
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

/// A [`Formula`] behind a pointer. Tables hold one component after another in each row.
pub(super) trait Tiles {
    fn sizes(&self) -> Layout;

    /// Fills in each point's coefficients, and adds its components' log prior to `log_prior`.
    fn prepare_all(&self, slots: &[Slot], own: &Packed, coefficients: &mut Packed, log_prior: &mut [Lanes]);

    /// Adds each point's log Jacobian to `out`.
    fn add_log_jacobian(&self, slots: &[Slot], own: &Packed, out: &mut [Lanes]);

    /// Writes the first `components` components' reported values at the start of each row of `out`.
    fn report_all(&self, components: usize, own: &Packed, out: &mut Packed);

    /// Scores packs of rows under one point: for each pack, a vector per component.
    fn score_rows(&self, coefficients: OneLane, rows: &[Lanes], scores: &mut [Lanes]);

    /// Scores every row under a pack of points: for each row, a vector per component.
    fn score_points(&self, coefficients: &[Lanes], rows: &Packed, scores: &mut [Lanes]);

    /// Adds rows to the statistics, by `counts` laid out as in [`Tiles::score_rows`].
    fn tally_rows(&self, coefficients: OneLane, rows: &[Lanes], counts: &[Lanes], sums: &mut [Lanes]);
}

/// Scores packs of rows under one component, into every `stride`th vector.
#[inline(always)]
fn score_column<S: Simd>(
    formula: &impl Formula,
    simd: S,
    coefficients: impl Operands<S>,
    rows: &[Lanes],
    scores: &mut [Lanes],
    stride: usize,
) {
    let features = formula.layout().features;
    let (mut fours, mut at) = (rows.chunks_exact(4 * features), 0);
    for four in &mut fours {
        let packs = [
            &four[..features],
            &four[features..][..features],
            &four[2 * features..][..features],
            &four[3 * features..][..features],
        ];
        for score in formula.log_densities(simd, coefficients, packs) {
            scores[at] = score.lanes();
            at += stride;
        }
    }
    for row in fours.remainder().chunks_exact(features) {
        scores[at] = formula.log_density(simd, coefficients, row).lanes();
        at += stride;
    }
}

impl<F: Formula> Tiles for F {
    fn sizes(&self) -> Layout {
        self.layout()
    }

    fn prepare_all(&self, slots: &[Slot], own: &Packed, coefficients: &mut Packed, log_prior: &mut [Lanes]) {
        coefficients.reshape(own.rows(), slots.len() * self.layout().coefficients);
        vectorised!(simd => for (pack, log_prior) in log_prior.iter_mut().enumerate() {
            let own = own.pack(pack).chunks_exact(self.layout().coordinates);
            let each = coefficients.pack_mut(pack).chunks_exact_mut(self.layout().coefficients);
            let mut sum = log_prior.load(simd);
            for ((&slot, own), coefficients) in slots.iter().zip(own).zip(each) {
                sum += self.prepare(simd, slot, own, coefficients);
            }
            *log_prior = (sum + self.log_joint_prior(simd, slots, coefficients.pack(pack))).lanes();
        });
    }

    fn add_log_jacobian(&self, slots: &[Slot], own: &Packed, out: &mut [Lanes]) {
        vectorised!(simd => for (pack, out) in out.iter_mut().enumerate() {
            let mut sum = out.load(simd);
            for (&slot, own) in slots.iter().zip(own.pack(pack).chunks_exact(self.layout().coordinates)) {
                if slot.free.contains(&true) {
                    sum += self.log_jacobian(simd, slot, own);
                }
            }
            *out = sum.lanes();
        });
    }

    fn report_all(&self, components: usize, own: &Packed, out: &mut Packed) {
        vectorised!(simd => for pack in 0..own.packs() {
            let own = own.pack(pack).chunks_exact(self.layout().coordinates).take(components);
            for (own, out) in own.zip(out.pack_mut(pack).chunks_exact_mut(self.layout().reported)) {
                self.report(simd, own, out);
            }
        });
    }

    fn score_rows(&self, OneLane(coefficients, lane): OneLane, rows: &[Lanes], scores: &mut [Lanes]) {
        vectorised!(simd => {
            let layout = self.layout();
            let slots = coefficients.len() / layout.coefficients;
            for (slot, coefficients) in coefficients.chunks_exact(layout.coefficients).enumerate() {
                let coefficients = OneLane(coefficients, lane);
                if layout.coefficients <= 3 {
                    let held = [coefficients.at(simd, 0), coefficients.at(simd, 1), coefficients.at(simd, layout.coefficients - 1)];
                    score_column(self, simd, held, rows, &mut scores[slot..], slots);
                } else {
                    score_column(self, simd, coefficients, rows, &mut scores[slot..], slots);
                }
            }
        });
    }

    fn score_points(&self, coefficients: &[Lanes], rows: &Packed, scores: &mut [Lanes]) {
        vectorised!(simd => {
            let layout = self.layout();
            let slots = coefficients.len() / layout.coefficients;
            for (slot, coefficients) in coefficients.chunks_exact(layout.coefficients).enumerate() {
                for row in 0..rows.rows() {
                    let features = OneLane(rows.pack(row / LANES), row);
                    scores[row * slots + slot] = self.log_density(simd, coefficients, features).lanes();
                }
            }
        });
    }

    fn tally_rows(
        &self,
        OneLane(coefficients, lane): OneLane,
        rows: &[Lanes],
        counts: &[Lanes],
        sums: &mut [Lanes],
    ) {
        vectorised!(simd => {
            let layout = self.layout();
            let slots = coefficients.len() / layout.coefficients;
            let components = coefficients.chunks_exact(layout.coefficients).zip(sums.chunks_exact_mut(layout.statistics));
            for (slot, (coefficients, sums)) in components.enumerate() {
                let members = Members { rows, features: layout.features, counts, slots, slot };
                self.tally(simd, OneLane(coefficients, lane), members, sums);
            }
        });
    }
}
