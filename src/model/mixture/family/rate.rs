//! What Poisson and exponential components share: a likelihood rateᵉᵛᵉⁿᵗˢ exp(−rate × exposure),
//! with a Gamma prior on the rate.
//!
//! The coordinate is ln rate. Given its members, rate ~ Gamma(shape + Σevents, prior rate + Σexposure)
//! (Abu Hamdah 2015, section 5.2.1). Under a hyperprior the prior's rate β is itself Gamma(c, d). A
//! sweep draws β and forgets it, and the log density has it integrated out.

use super::{Block, Family, Formula, LOG_ZERO, Layout, Members, Slot, free_components, linear_log_density};
use crate::Result;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::prior::Gamma;
use crate::model::settings::{Argument, Range, Settings};

const DEFAULT_SHAPE: f64 = 0.5;

/// How a data row arises from a rate.
pub(super) struct Process {
    /// The row's events and exposure, and the rest of its log density.
    pub encode: fn(&[f64]) -> [f64; 3],
    pub simulate: fn(f64, &mut [f64], &mut Rng),
    /// The events that a row has for each unit of rate: none, if it always has one.
    pub events_per_rate: f64,
}

pub(super) struct Rates {
    process: Process,
    /// Under a hyperprior only their shapes count.
    priors: Vec<Gamma>,
    hyperprior: Option<Gamma>,
    overall_rate: f64,
}

impl Rates {
    /// The default prior's mean is `highest`, the highest rate that the data point to.
    pub fn build(
        process: Process,
        overall_rate: f64,
        highest: f64,
        settings: &mut Settings,
    ) -> Result<Box<dyn Family>> {
        let k = settings.components;
        let (priors, hyperprior) = if settings.is_given("rate.gamma.rate") {
            let [shapes] =
                settings.prior("rate.gamma", k, [Argument::number("shape", Range::SHAPE, DEFAULT_SHAPE)])?;
            let hyperprior = Gamma::read(settings, "rate.gamma.rate.gamma", 1, [1.0, highest])?[0];
            (shapes.into_iter().map(|shape| Gamma::new(shape, 1.0)).collect(), Some(hyperprior))
        } else {
            (Gamma::read(settings, "rate.gamma", k, [DEFAULT_SHAPE, DEFAULT_SHAPE / highest])?, None)
        };
        Ok(Box::new(Self { process, priors, hyperprior, overall_rate }))
    }

    /// Draws the free rates given ln β, which may be far below what a double can hold.
    fn update_given(
        &self,
        log_beta: f64,
        slots: &[Slot],
        statistics: &[f64],
        own: &mut [f64],
        rng: &mut Rng,
    ) {
        for (slot, statistics, own) in free_components(self.layout(), slots, statistics, own) {
            let log_rate =
                if statistics[2] > 0.0 { libm::log(libm::exp(log_beta) + statistics[2]) } else { log_beta };
            // A rate past 1e150 explains no row either way, and its square stays finite.
            own[0] =
                (random::log_gamma(self.priors[slot.index].shape + statistics[1], rng) - log_rate).min(345.0);
        }
    }
}

impl Family for Rates {
    fn blocks(&self) -> Vec<Block> {
        vec![Block::number("rate", Range::NON_NEGATIVE)]
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        let [events, exposure, rest] = (self.process.encode)(row);
        features.copy_from_slice(&[events, exposure]);
        rest
    }

    fn coordinates(&self, _: usize, reported: &[f64], out: &mut [f64]) -> bool {
        out[0] = libm::log(reported[0]).max(LOG_ZERO);
        true
    }

    fn same_prior(&self, _: usize, a: usize, b: usize) -> bool {
        self.priors[a] == self.priors[b]
    }

    fn move_to(&self, features: &[f64], own: &mut [f64]) {
        let [events, exposure] = [features[0], features[1]];
        let rate =
            if events > 0.0 { events / exposure } else { (0.5 / exposure).min(0.5 * self.overall_rate) };
        own[0] = libm::log(if rate.is_finite() { rate } else { 1000.0 * self.overall_rate });
    }

    fn log_unit(&self, own: &[f64], _: usize) -> f64 {
        -0.5 * libm::log1p(libm::exp(own[0]) * self.process.events_per_rate)
    }

    fn update(&self, slots: &[Slot], statistics: &[f64], own: &mut [f64], rng: &mut Rng) {
        let free = free_components(self.layout(), slots, statistics, own);
        let Some(hyperprior) = self.hyperprior else {
            for (slot, statistics, own) in free {
                own[0] = self.priors[slot.index].log_posterior_draw(statistics[1], statistics[2], rng);
            }
            return;
        };
        let (shapes, rates) = free.fold((0.0, 0.0), |(shapes, rates), (slot, _, own)| {
            (shapes + self.priors[slot.index].shape, rates + libm::exp(own[0]))
        });
        self.update_given(hyperprior.log_posterior_draw(shapes, rates, rng), slots, statistics, own, rng);
    }

    fn draw_prior(&self, slots: &[Slot], no_members: &[f64], own: &mut [f64], rng: &mut Rng) {
        match self.hyperprior {
            Some(hyperprior) => {
                self.update_given(hyperprior.log_posterior_draw(0.0, 0.0, rng), slots, no_members, own, rng)
            }
            None => self.update(slots, no_members, own, rng),
        }
    }

    fn simulate(&self, own: &[f64], row: &mut [f64], rng: &mut Rng) {
        (self.process.simulate)(libm::exp(own[0]), row, rng);
    }
}

impl Formula for Rates {
    #[inline(always)]
    fn layout(&self) -> Layout {
        Layout { features: 2, coordinates: 1, locations: 1, coefficients: 3, statistics: 3, reported: 1 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, slot: Slot, own: &[Lanes], coefficients: &mut [Lanes]) -> Vector<S> {
        let (log_rate, zero) = (own.at(simd, 0), splat(simd, 0.0));
        let rate = log_rate.exp();
        coefficients.copy_from_slice(&[Lanes::ZERO, own[0], (-rate).lanes()]);
        if !slot.free[0] {
            return zero;
        }
        self.priors[slot.index].log_density(if self.hyperprior.is_some() { zero } else { rate }, log_rate)
    }

    /// ∫ βᴬ exp(−β Σrate) Gamma(β | c, d) dβ = dᶜ Γ(c + A) / (Γ(c) (d + Σrate)ᶜ⁺ᴬ), with A = Σshape.
    #[inline(always)]
    fn log_joint_prior<S: Simd>(&self, simd: S, slots: &[Slot], coefficients: &[Lanes]) -> Vector<S> {
        let Some(hyperprior) = self.hyperprior else { return splat(simd, 0.0) };
        let (mut shape, mut rate) = (hyperprior.shape, splat(simd, hyperprior.rate));
        for (slot, coefficients) in
            slots.iter().zip(coefficients.chunks_exact(3)).filter(|(slot, _)| slot.free[0])
        {
            shape += self.priors[slot.index].shape;
            rate -= coefficients.at(simd, 2);
        }
        rate.ln().fma(-shape, hyperprior.log_constant + libm::lgamma(shape))
    }

    #[inline(always)]
    fn log_jacobian<S: Simd>(&self, simd: S, _: Slot, own: &[Lanes]) -> Vector<S> {
        own.at(simd, 0)
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, own: &[Lanes], out: &mut [Lanes]) {
        out[0] = own.at(simd, 0).exp().lanes();
    }

    #[inline(always)]
    fn log_density<S: Simd>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        row: impl Operands<S>,
    ) -> Vector<S> {
        linear_log_density(simd, coefficients, row)
    }

    #[inline(always)]
    fn tally<S: Simd>(&self, simd: S, _: OneLane, members: Members, sums: &mut [Lanes]) {
        members.add_up(
            simd,
            sums,
            #[inline(always)]
            |row| [row.at(simd, 0), row.at(simd, 1)],
        );
    }
}
