//! The posterior of β and α with the rates integrated out, which makes each count negative binomial:
//! p(y) = tʸ Γ(y + α) βᵅ / (y! Γ(α) (β + t)ʸ⁺ᵅ).
//!
//! With the expected count μ = t α / β and u = (y − μ) / (α + μ), its log is a constant plus
//! peak(α) − peak(y + α) − α deviance(u) − y deviance(−α u / y), in the terms of `saddle`.

use std::sync::Arc;

use super::saddle::{deviance, log_peak};
use super::units::{ALPHA, BETA, Shared, Unit, Units};
use crate::data::Rows;
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::sampler::{Bounds, Draws, Parameter, Target};

/// The rates then differ by 1e-13 of their mean, which is near the resolution of their logs, and five orders of
/// magnitude below what any count could show.
const LARGEST_ALPHA: f64 = 1e26;
/// β and its inverse stay finite.
const LARGEST_LOG_BETA: f64 = 700.0;
/// Nominal nanoseconds for a point, for each distinct pair, and for each distinct count if α is free.
const COSTS: [f64; 3] = [5.0, 1.2, 2.0];

pub(super) struct Marginal {
    units: Arc<Units>,
    /// The distinct counts, and the distinct pairs of count and exposure.
    counts: Rows,
    pairs: Vec<Unit>,
    /// β and α, both always.
    parameters: Vec<Parameter>,
    /// Whether the first coordinate is ln(β / α). Large counts fix that ratio far better than either part, and
    /// leave a ridge that is too thin to follow in ln β and ln α.
    moves_ratio: bool,
}

impl Marginal {
    pub fn new(units: Arc<Units>) -> Self {
        let [count, exposure, frequency] = [0, 1, 2].map(|at| {
            units.rows.iter().map(|unit| [unit.count, unit.exposure, unit.frequency][at]).collect::<Vec<_>>()
        });
        let parameter =
            |(name, fixed): (&str, Option<f64>)| Parameter { name: name.into(), fixed: fixed.is_some() };
        let counts = Rows::collapsed(vec![count.clone()], Some(frequency.clone()));
        let Rows { columns, frequency } = Rows::collapsed(vec![count, exposure], Some(frequency));
        let pair = |at: usize| Unit::new(columns[0][at], columns[1][at], frequency[at]);
        Self {
            counts,
            pairs: (0..frequency.len()).map(pair).collect(),
            moves_ratio: units.free().count() == 2,
            parameters: ["beta", "alpha"].into_iter().zip(units.priors.fixed).map(parameter).collect(),
            units,
        }
    }

    #[inline(always)]
    fn shared<S: Simd>(&self, simd: S, point: &[Lanes]) -> Shared<S> {
        let mut shared = self.units.shared(simd, point);
        if self.moves_ratio {
            shared.values[BETA] *= shared.values[ALPHA];
            shared.logs[BETA] += shared.logs[ALPHA];
        }
        shared
    }

    #[inline(always)]
    fn log_likelihood<S: Simd>(&self, Shared { values, logs }: Shared<S>) -> Vector<S> {
        let (alpha, mean, log_mean) = (values[ALPHA], values[ALPHA] / values[BETA], logs[ALPHA] - logs[BETA]);
        let mut sum = splat(alpha.simd, 0.0);
        for &Unit { count, exposure, frequency, log_ratio, .. } in &self.pairs {
            let expected = mean * exposure;
            let inverse = splat(alpha.simd, 1.0) / (alpha + expected);
            let (u, log) = ((-expected + count) * inverse, ((alpha + count) * inverse).ln());
            let shift = -alpha * u;
            // 1 − α u / y = (1 + u) μ / y. At y = 0 the term is its limit.
            let of_count = if count > 0.0 {
                deviance(shift * count.recip(), log + log_mean + log_ratio) * count
            } else {
                shift
            };
            sum = alpha.fma(deviance(u, log), of_count).fma(-frequency, sum);
        }
        if self.units.priors.fixed[ALPHA].is_none() {
            let base = log_peak(alpha);
            for (&count, &frequency) in self.counts.columns[0].iter().zip(&self.counts.frequency) {
                sum = (base - log_peak(alpha + count)).fma(frequency, sum);
            }
        }
        sum
    }
}

impl Target for Marginal {
    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn dimension(&self) -> usize {
        self.units.free().count()
    }

    fn bounds(&self) -> &[Bounds] {
        &[Bounds::POSITIVE; 2][..self.dimension()]
    }

    /// Up to a constant.
    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        out.resize(points.packs(), Lanes::ZERO);
        vectorised!(simd => for (pack, out) in out.iter_mut().enumerate() {
            let shared @ Shared { values, logs } = self.shared(simd, points.pack(pack));
            let mut sum = self.units.priors.log_density(values, logs) + self.log_likelihood(shared);
            for which in self.units.free() {
                sum += logs[which];
            }
            let sound = sum.is_finite() & values[ALPHA].simd_lt(LARGEST_ALPHA) & logs[BETA].abs().simd_lt(LARGEST_LOG_BETA);
            *out = sound.select(sum, splat(simd, f64::NEG_INFINITY)).lanes();
        });
    }

    fn report(&self, points: &Packed, _: &[Lanes], draws: &mut Draws) {
        let mut values = Packed::new(points.rows(), 2);
        vectorised!(simd => for pack in 0..points.packs() {
            let [beta, alpha] = self.shared(simd, points.pack(pack)).values;
            values.pack_mut(pack).copy_from_slice(&[beta.lanes(), alpha.lanes()]);
        });
        draws.append(&values, [BETA, ALPHA]);
    }

    fn cost(&self) -> f64 {
        let counts = if self.units.priors.fixed[ALPHA].is_none() { self.counts.len() } else { 0 };
        COSTS[0] + COSTS[1] * self.pairs.len() as f64 + COSTS[2] * counts as f64
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        let mut point = self.units.start(rng);
        if self.moves_ratio {
            point[BETA] -= point[ALPHA];
        }
        point
    }
}
