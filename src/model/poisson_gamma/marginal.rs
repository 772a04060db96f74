//! The posterior of β and α with the rates integrated out, which makes each count negative binomial:
//! p(y) = tʸ Γ(y + α) βᵅ / (y! Γ(α) (β + t)ʸ⁺ᵅ).

use std::sync::Arc;

use super::units::{ALPHA, BETA, Units, log_gamma_lanes};
use crate::data::Rows;
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::sampler::{Bounds, Draws, Parameter, Target};

pub(super) struct Marginal {
    units: Arc<Units>,
    /// The distinct counts, and the distinct pairs of count and exposure.
    counts: Rows,
    pairs: Rows,
    /// β and α, both always.
    parameters: Vec<Parameter>,
}

impl Marginal {
    pub fn new(units: Arc<Units>) -> Self {
        let [count, exposure, frequency] = [0, 1, 2].map(|at| {
            units.rows.iter().map(|unit| [unit.count, unit.exposure, unit.frequency][at]).collect::<Vec<_>>()
        });
        let parameter =
            |(name, fixed): (&str, Option<f64>)| Parameter { name: name.into(), fixed: fixed.is_some() };
        Self {
            counts: Rows::collapsed(vec![count.clone()], Some(frequency.clone())),
            pairs: Rows::collapsed(vec![count, exposure], Some(frequency)),
            parameters: ["beta", "alpha"].into_iter().zip(units.fixed).map(parameter).collect(),
            units,
        }
    }

    /// β and α, and their logs.
    #[inline(always)]
    fn shared<S: Simd>(&self, simd: S, point: &[Lanes]) -> ([Vector<S>; 2], [Vector<S>; 2]) {
        let (mut values, mut logs, mut coordinates) =
            ([splat(simd, 0.0); 2], [splat(simd, 0.0); 2], point.iter());
        for which in [BETA, ALPHA] {
            (values[which], logs[which]) = match self.units.fixed[which] {
                Some(value) => (splat(simd, value), splat(simd, libm::log(value))),
                None => {
                    let log = coordinates.next().unwrap_or(&Lanes::ZERO).load(simd);
                    (log.exp(), log)
                }
            };
        }
        (values, logs)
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
            let (values, logs) = self.shared(simd, points.pack(pack));
            let (alpha, inverse_beta) = (values[ALPHA], splat(simd, 1.0) / values[BETA]);
            let mut sum = self.units.log_prior(values, logs);
            for coordinate in points.pack(pack) {
                sum += coordinate.load(simd);
            }
            for ((&count, &exposure), &frequency) in self.pairs.columns[0].iter().zip(&self.pairs.columns[1]).zip(&self.pairs.frequency) {
                let log_growth = (inverse_beta * exposure).min(1e300).ln_1p();
                sum = (alpha + count).fma(log_growth, logs[BETA] * count).fma(-frequency, sum);
            }
            if self.units.fixed[ALPHA].is_none() {
                let base = log_gamma_lanes(alpha, 0.0, points.rows() == 1);
                for (&count, &frequency) in self.counts.columns[0].iter().zip(&self.counts.frequency) {
                    sum = (log_gamma_lanes(alpha, count, points.rows() == 1) - base).fma(frequency, sum);
                }
            }
            // Past these, ln Γ(y + α) − ln Γ(α) has no digits left and t / β overflows.
            let sound = sum.is_finite() & alpha.simd_lt(1e12) & logs[BETA].simd_gt(-600.0);
            *out = sound.select(sum, splat(simd, f64::NEG_INFINITY)).lanes();
        });
    }

    fn report(&self, points: &Packed, _: &[Lanes], draws: &mut Draws) {
        let mut values = Packed::new(points.rows(), 2);
        vectorised!(simd => for pack in 0..points.packs() {
            let [beta, alpha] = self.shared(simd, points.pack(pack)).0;
            values.pack_mut(pack).copy_from_slice(&[beta.lanes(), alpha.lanes()]);
        });
        draws.append(&values, [BETA, ALPHA]);
    }

    fn cost(&self) -> f64 {
        5.0 + 0.8 * self.pairs.len() as f64
            + if self.units.fixed[ALPHA].is_none() { 15.0 * self.counts.len() as f64 } else { 0.0 }
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        self.units.start(rng)
    }
}
