//! Adds exact draws of the rates to a chain that moves β and α alone.

use super::units::{ALPHA, BETA, Shared, Units};
use crate::Result;
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, flat, flat_mut};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::sampler::{Acceptance, Chain, Draws, Kernel, Parameter};

pub(super) struct Completed<'a> {
    pub units: &'a Units,
    /// Its draws are β and α.
    pub marginal: Box<dyn Kernel + 'a>,
}

struct CompletedChain<'a> {
    units: &'a Units,
    marginal: Box<dyn Chain + 'a>,
}

impl Kernel for Completed<'_> {
    fn parameters(&self) -> &[Parameter] {
        &self.units.parameters
    }

    fn start(&self, rng: &mut Rng) -> Result<Box<dyn Chain + '_>> {
        Ok(Box::new(CompletedChain { units: self.units, marginal: self.marginal.start(rng)? }))
    }

    fn restore(&self, state: &[u8]) -> Result<Box<dyn Chain + '_>> {
        Ok(Box::new(CompletedChain { units: self.units, marginal: self.marginal.restore(state)? }))
    }
}

impl Chain for CompletedChain<'_> {
    fn tune(&mut self, rng: &mut Rng) -> Result<bool> {
        self.marginal.tune(rng)
    }

    fn sample(&mut self, rng: &mut Rng, draws: &mut Draws) -> Result<()> {
        let (units, mut shared) = (self.units, Draws::new(2, 0));
        self.marginal.sample(rng, &mut shared)?;
        let (length, packs) = (shared.len(), shared.len().div_ceil(LANES));
        let [beta, alpha] = [BETA, ALPHA].map(|which| {
            let mut lanes = vec![Lanes::splat(shared.columns[which][0]); packs];
            flat_mut(&mut lanes)[..length].copy_from_slice(&shared.columns[which]);
            lanes
        });
        let [mut shapes, mut rates, mut log_posterior] = [(); 3].map(|()| vec![Lanes::ZERO; packs]);
        let mut inverse_means = vec![[Lanes::ZERO; 2]; packs];
        vectorised!(simd => for pack in 0..packs {
            let values = [beta[pack].load(simd), alpha[pack].load(simd)];
            let shared = Shared { values, logs: [values[BETA].ln(), values[ALPHA].ln()] };
            let [inverse_mean, log] = shared.inverse_mean();
            inverse_means[pack] = [inverse_mean.lanes(), log.lanes()];
            log_posterior[pack] = units.log_shared(shared).lanes();
        });
        let mut scratch = Vec::new();
        for (unit, column) in units.rows.iter().zip(&mut draws.columns) {
            shapes
                .iter_mut()
                .zip(&alpha)
                .for_each(|(shape, alpha)| shape.0 = alpha.0.map(|alpha| alpha + unit.count));
            random::fill_log_gamma(&shapes, &mut rates, &mut scratch, rng);
            vectorised!(simd => for pack in 0..packs {
                let total = beta[pack].load(simd) + unit.exposure;
                let log_rate = rates[pack].load(simd) - total.ln_positive();
                let rate = log_rate.exp();
                let inverse_mean = [inverse_means[pack][0].load(simd), inverse_means[pack][1].load(simd)];
                let term = unit.log_joint(alpha[pack].load(simd), inverse_mean, [rate, log_rate]);
                (rates[pack], log_posterior[pack]) = (rate.lanes(), (log_posterior[pack].load(simd) + term).lanes());
            });
            column.extend_from_slice(&flat(&rates)[..length]);
        }
        let last = [Some(beta), units.priors.fixed[ALPHA].is_none().then_some(alpha), Some(log_posterior)];
        for (column, values) in draws.columns[units.rows.len()..].iter_mut().zip(last.iter().flatten()) {
            column.extend_from_slice(&flat(values)[..length]);
        }
        Ok(())
    }

    fn acceptance(&self) -> Vec<Acceptance> {
        self.marginal.acceptance()
    }

    fn save(&self) -> Vec<u8> {
        self.marginal.save()
    }
}
