//! Runs a family's formulas over a tile of rows or a batch of points, at the best vector level.
//!
//! This is the only code that is compiled for each family. A tile stays in the first-level cache
//! from its scores to its statistics.

use super::formula::{Formula, Layout, Members, Slot};
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, Packed};
use crate::math::vector::*;

/// A [`Formula`] behind a pointer. Tables hold one component after another in each row.
pub(super) trait Tiles {
    fn sizes(&self) -> Layout;

    /// Fills in each point's coefficients, and adds its components' log prior to `log_prior`.
    fn prepare_all(&self, slots: &[Slot], own: &Packed, coefficients: &mut Packed, log_prior: &mut [Lanes]);

    /// The coefficients of some components, without weights, in the first lane.
    fn coefficients_of(&self, own: &[f64]) -> Packed {
        let slots = vec![Slot { index: 0, free: [false; 2] }; own.len() / self.sizes().coordinates];
        let mut coefficients = Packed::default();
        self.prepare_all(&slots, &Packed::from_rows(own.len(), [own]), &mut coefficients, &mut [Lanes::ZERO]);
        coefficients
    }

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
