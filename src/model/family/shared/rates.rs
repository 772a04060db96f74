//! What Poisson and exponential components share: a likelihood rateᵉᵛᵉⁿᵗˢ exp(−rate × exposure),
//! with a Gamma prior on the rate. The coordinate is ln rate.

use std::sync::Arc;

use crate::Result;
use crate::math::packed::Lanes;
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::model::component::{Blocks, Conjugate, Family, Formula, Layout, Members, linear_log_density};
use crate::model::prior::{PriorTable, RatePrior, Slot};

/// The default prior adds half an event to each component, as Jeffreys's does.
const DEFAULT_SHAPE: f64 = 0.5;
/// A start on events in no exposure has this many times the overall rate.
const INSTANT_RATE: f64 = 1000.0;

/// The rates in some data.
#[derive(Clone, Copy, Default)]
pub(crate) struct RateScale {
    /// All events over all exposure.
    pub overall: f64,
    /// The highest rate that the data point to.
    pub highest: f64,
    /// The events that an average row has for each unit of rate: none, if it always has one.
    pub events_per_rate: f64,
}

impl RateScale {
    /// The prior on `rate`. The default's mean is the highest rate.
    pub fn read_prior(scale: Option<Self>, table: &mut PriorTable) -> Result<Arc<RatePrior>> {
        let prior = RatePrior::read(table, "rate", (DEFAULT_SHAPE, scale.map(|scale| scale.highest)))?;
        Ok(table.location(prior))
    }

    /// A log rate that suits a row's events and exposure. A row without events counts as half of one.
    pub fn log_rate_of(&self, features: &[f64]) -> f64 {
        let [events, exposure] = [features[0], features[1]];
        let rate = if events > 0.0 { events / exposure } else { (0.5 / exposure).min(0.5 * self.overall) };
        libm::log(if rate.is_finite() { rate } else { INSTANT_RATE * self.overall })
    }
}

/// How a data row arises from a rate.
pub(crate) struct Process {
    /// Makes the features the row's events and exposure, and returns the rest of its log density.
    pub encode: fn(&[f64], &mut [f64]) -> f64,
    pub simulate: fn(f64, &mut [f64], &mut Rng),
}

pub(crate) struct Rates {
    process: Process,
    prior: Arc<RatePrior>,
    blocks: Blocks,
    scale: RateScale,
}

impl Rates {
    pub fn build(
        process: Process,
        scale: Option<RateScale>,
        table: &mut PriorTable,
    ) -> Result<Box<dyn Family>> {
        let prior = RateScale::read_prior(scale, table)?;
        Ok(Box::new(Self {
            process,
            blocks: Blocks::new("rate", &prior),
            prior,
            scale: scale.unwrap_or_default(),
        }))
    }
}

impl Family for Rates {
    fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        (self.process.encode)(row, features)
    }

    fn simulate(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        (self.process.simulate)(libm::exp(theta[0]), row, rng);
    }

    fn move_to(&self, features: &[f64], theta: &mut [f64]) {
        theta[0] = self.scale.log_rate_of(features);
    }

    fn log_unit(&self, theta: &[f64], _: usize) -> f64 {
        -0.5 * libm::log1p(libm::exp(theta[0]) * self.scale.events_per_rate)
    }

    fn conjugate(&self) -> Option<&dyn Conjugate> {
        Some(self)
    }
}

impl Conjugate for Rates {
    fn update(&self, slots: &[Slot], statistics: &[f64], theta: &mut [f64], rng: &mut Rng) {
        let each = self.layout().statistics;
        let data = |slot: usize| [statistics[slot * each + 1], statistics[slot * each + 2]];
        self.prior.update(self.blocks.places(0, slots), data, theta, rng);
    }
}

impl Formula for Rates {
    #[inline(always)]
    fn layout(&self) -> Layout {
        Layout { features: 2, coordinates: 1, coefficients: 3, statistics: 3 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, theta: &[Lanes], coefficients: &mut [Lanes]) {
        coefficients.copy_from_slice(&[Lanes::ZERO, theta[0], (-theta.at(simd, 0).exp()).lanes()]);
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
