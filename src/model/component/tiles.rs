//! Runs a family's formulas over a tile of rows or a batch of points, at the best vector level.
//!
//! This is the only code that is compiled for each family. A tile stays in the first-level cache
//! from its scores to its statistics.

use super::formula::{Formula, Layout, Members};
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, Packed};
use crate::math::vector::*;

/// A [`Formula`] behind a pointer. Tables hold one component after another in each row.
pub(crate) trait Tiles {
    fn sizes(&self) -> Layout;

    /// Fills in each point's coefficients, without weights.
    fn prepare_all(&self, theta: &Packed, coefficients: &mut Packed);

    /// The coefficients of one point's components, in the first lane.
    fn coefficients_of(&self, theta: &[f64]) -> Packed {
        let mut coefficients = Packed::default();
        self.prepare_all(&Packed::from_rows(theta.len(), [theta]), &mut coefficients);
        coefficients
    }

    /// The scores of packs of rows under some components, laid out as in [`Tiles::score_rows`].
    fn scores_of(&self, theta: &[f64], rows: &[Lanes]) -> Vec<Lanes> {
        let Layout { features, coordinates, .. } = self.sizes();
        let mut scores = vec![Lanes::ZERO; rows.len() / features * (theta.len() / coordinates)];
        self.score_rows(OneLane(self.coefficients_of(theta).pack(0), 0), rows, &mut scores);
        scores
    }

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

    fn prepare_all(&self, theta: &Packed, coefficients: &mut Packed) {
        let slots = theta.width() / self.layout().coordinates;
        coefficients.reshape(theta.rows(), slots * self.layout().coefficients);
        vectorised!(simd => {
            let each = theta.span(0..theta.packs()).chunks_exact(self.layout().coordinates);
            for (theta, coefficients) in each.zip(coefficients.all_mut().chunks_exact_mut(self.layout().coefficients)) {
                self.prepare(simd, theta, coefficients);
            }
        });
    }

    fn score_rows(&self, OneLane(coefficients, lane): OneLane, rows: &[Lanes], scores: &mut [Lanes]) {
        vectorised!(simd => {
            let layout = self.layout();
            let slots = coefficients.len() / layout.coefficients;
            for (slot, coefficients) in coefficients.chunks_exact(layout.coefficients).enumerate() {
                let coefficients = OneLane(coefficients, lane);
                // A few coefficients stay in registers for the whole tile.
                if layout.coefficients <= 3 {
                    let registers = [coefficients.at(simd, 0), coefficients.at(simd, 1), coefficients.at(simd, layout.coefficients - 1)];
                    score_column(self, simd, registers, rows, &mut scores[slot..], slots);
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
