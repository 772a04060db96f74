//! Eight clusters' predictive densities, one to a lane, as rows join and leave them.
//!
//! With n rows and Ψ = R + their sums of products, another row is Student's t. If δ is its offset from their
//! mean, its log density is a function of n, less ½ ln |Ψ| + ½ (ν + n) ln(1 + δᵀΨ⁻¹δ n / (n + 1)).

use crate::math::linear::Matrix;
use crate::math::packed::Lanes;
use crate::math::vector::*;

/// Keeps a row's weight positive where rounding says that its cluster would have no volume without it.
const LEAST_FACTOR: f64 = 1e-12;

pub(super) struct Predictives<'a> {
    df: f64,
    /// That function of n, with the weights' prior: ln(n + α) is added.
    levels: &'a [f64],
    pub count: Lanes,
    pub mean: Vec<Lanes>,
    /// A square matrix W, by rows, with WᵀW = Ψ⁻¹.
    whiten: Vec<Lanes>,
    /// ½ ln |Ψ|.
    log_root: Lanes,
    /// For the last row scored: δ, Wδ, the factor by which |Ψ| would change, and its log.
    offset: Vec<Lanes>,
    whitened: Vec<Lanes>,
    factor: Lanes,
    log_factor: Lanes,
}

impl<'a> Predictives<'a> {
    /// With every lane empty. No row is ever scored well by an empty lane.
    pub fn new(d: usize, df: f64, levels: &'a [f64]) -> Self {
        let (zero, zeros) = (Lanes::ZERO, |length| vec![Lanes::ZERO; length]);
        Self {
            df,
            levels,
            count: zero,
            mean: zeros(d),
            whiten: zeros(d * d),
            log_root: zero,
            offset: zeros(d),
            whitened: zeros(d),
            factor: zero,
            log_factor: zero,
        }
    }

    /// Gives a lane `count` rows with this mean, W and ½ ln |Ψ|.
    pub fn set(&mut self, lane: usize, count: f64, mean: &[f64], (whiten, log_root): &(Matrix, f64)) {
        (self.count.0[lane], self.log_root.0[lane]) = (count, *log_root);
        for (i, row) in self.whiten.chunks_exact_mut(mean.len()).enumerate() {
            self.mean[i].0[lane] = mean[i];
            row.iter_mut().zip(whiten.row(i)).for_each(|(to, value)| to.0[lane] = *value);
        }
    }

    /// Each lane's log weight for its row, given its other rows. `sign` is 1 where the row is outside the
    /// cluster, and −1 where it is one of two or more inside.
    #[inline(always)]
    pub fn score<S: Simd>(
        &mut self,
        simd: S,
        row: impl Fn(usize) -> Vector<S>,
        sign: Vector<S>,
    ) -> Vector<S> {
        let (d, before) = (self.mean.len(), self.count.load(simd));
        let (after, mut squares) = (before + sign, splat(simd, 0.0));
        for (i, (offset, mean)) in self.offset.iter_mut().zip(&self.mean).enumerate() {
            *offset = (row(i) - mean.load(simd)).lanes();
        }
        for (whitened, row) in self.whitened.iter_mut().zip(self.whiten.chunks_exact(d)) {
            let mut sum = splat(simd, 0.0);
            for (entry, offset) in row.iter().zip(&self.offset) {
                sum = entry.load(simd).fma(offset.load(simd), sum);
            }
            (*whitened, squares) = (sum.lanes(), sum.fma(sum, squares));
        }
        let factor = squares.fma(sign * before / after, 1.0).max(LEAST_FACTOR).min(f64::MAX);
        let (log_factor, mut level) = (factor.ln_positive(), before.min(after).lanes());
        for others in &mut level.0 {
            *others = self.levels[*others as u32 as usize];
        }
        (self.factor, self.log_factor) = (factor.lanes(), log_factor.lanes());
        log_factor.fma((after + (self.df - 1.0)) * sign * -0.5, level.load(simd) - self.log_root.load(simd))
    }

    /// Adds the last row scored where `change` is 1, and removes it where that is −1.
    ///
    /// Ψ gains c δδᵀ, so with v = Wδ and f = 1 + c vᵀv, W loses vvᵀW c / (f + √f).
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, change: Vector<S>) {
        let (d, before, factor) = (self.mean.len(), self.count.load(simd), self.factor.load(simd));
        let share = change / (before + change).max(1.0);
        let pull = -share * before / (factor + factor.sqrt());
        self.count = (before + change).lanes();
        self.log_root = self.log_factor.load(simd).fma(change.abs() * 0.5, self.log_root.load(simd)).lanes();
        for (column, (mean, offset)) in self.mean.iter_mut().zip(&self.offset).enumerate() {
            *mean = offset.load(simd).fma(share, mean.load(simd)).lanes();
            let mut sum = splat(simd, 0.0);
            for (row, whitened) in self.whiten.chunks_exact(d).zip(&self.whitened) {
                sum = row[column].load(simd).fma(whitened.load(simd), sum);
            }
            sum *= pull;
            for (row, whitened) in self.whiten.chunks_exact_mut(d).zip(&self.whitened) {
                row[column] = sum.fma(whitened.load(simd), row[column].load(simd)).lanes();
            }
        }
    }
}
