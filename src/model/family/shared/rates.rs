//! What Poisson and exponential components share: a likelihood rateᵉᵛᵉⁿᵗˢ exp(−rate × exposure),
//! with a Gamma prior on the rate. The coordinate is ln rate.

use std::sync::Arc;

use super::deviance::{self, LARGE_COUNT};
use crate::Result;
use crate::data::Rows;
use crate::math::logs::LOG_ZERO;
use crate::math::packed::Lanes;
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::model::component::{
    Blocks, Conjugate, Family, Formula, Layout, MeanLink, Members, linear_log_density,
};
use crate::model::prior::{GammaDefault, GammaPrior, Link, PriorTable, Slot};

/// The default prior adds half an event to each component, as Jeffreys's does.
const DEFAULT_SHAPES: &[f64] = &[0.5];
/// It takes at most this many events from the highest. With fewer, an empty component's rate would swamp predictions.
const DEFAULT_HYPER_SHAPE: f64 = 2.0;
/// Half the time each component has a scale of its own, so that one wild rate costs the others little.
const DEFAULT_SHARED: f64 = 0.5;
/// The default's scale is this many times the overall rate. At 1, a second component beside a first would cost so
/// little that chance would often favour it. With more, an empty component would show in predictions.
const DEFAULT_REACH: f64 = 8.0;
/// It counts this many events on top. Few events then get Jeffreys's limits, within 3%.
const EXTRA_EVENTS: f64 = 20.0;
/// Among so many rows, one with over half of the events or the exposure is left out of that scale.
const ROWS_TO_SPARE_ONE: f64 = 10.0;
/// A start on events in no exposure has this many times the overall rate.
const INSTANT_RATE: f64 = 1000.0;

/// The rates in some data.
#[derive(Clone, Copy, Default)]
pub(crate) struct RateScale {
    /// All events over all exposure.
    pub overall: f64,
    /// What the default prior is scaled to.
    pub typical: f64,
    /// The events that an average row has for each unit of rate: none, if it always has one.
    pub events_per_rate: f64,
}

impl RateScale {
    /// From each row's events and exposure. None if there is no exposure.
    pub fn of(rows: &Rows, of_row: impl Fn(usize) -> [f64; 2]) -> Option<Self> {
        let totals = |left_out: Option<usize>| {
            let kept = (0..rows.len()).filter(|&row| Some(row) != left_out);
            kept.fold([0.0; 2], |sums, row| [0, 1].map(|at| sums[at] + rows.frequency[row] * of_row(row)[at]))
        };
        let (all @ [events, exposure], n) = (totals(None), rows.observations());
        let is_wild =
            |&row: &usize| rows.frequency[row] == 1.0 && (0..2).any(|at| of_row(row)[at] > 0.5 * all[at]);
        let wild = (0..rows.len()).find(is_wild).filter(|_| n >= ROWS_TO_SPARE_ONE);
        let rest = wild.map(|row| totals(Some(row))).filter(|rest| rest[1] > 0.0).unwrap_or(all);
        (exposure > 0.0).then(|| Self {
            overall: events.max(1.0) / exposure,
            typical: (DEFAULT_REACH * rest[0] + EXTRA_EVENTS) / rest[1],
            events_per_rate: exposure / n,
        })
    }

    /// The prior on `rate`.
    pub fn read_prior(scale: Option<Self>, table: &mut PriorTable) -> Result<Arc<GammaPrior>> {
        let default = GammaDefault {
            shapes: DEFAULT_SHAPES,
            hyper_shape: DEFAULT_HYPER_SHAPE,
            hyper_mean: scale.map(|scale| 1.0 / scale.typical),
            shared: DEFAULT_SHARED,
        };
        let prior = GammaPrior::read(table, "rate", Link::Log, default)?;
        Ok(table.varied(prior))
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
    pub mean_link: MeanLink,
}

/// With `HUGE`, a third feature is ln(events / exposure), from which large counts keep their digits.
pub(crate) struct Rates<const HUGE: bool> {
    process: Process,
    prior: Arc<GammaPrior>,
    blocks: Blocks,
    scale: RateScale,
}

impl<const HUGE: bool> Rates<HUGE> {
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

impl<const HUGE: bool> Family for Rates<HUGE> {
    fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        let offset = (self.process.encode)(row, &mut features[..2]);
        let [events, exposure, log_ratio] = features else { return offset };
        *log_ratio = libm::log(events.max(1.0) / exposure.max(f64::MIN_POSITIVE)).min(-LOG_ZERO);
        if *events > LARGE_COUNT { deviance::log_peak(*events) } else { offset }
    }

    fn simulate(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        (self.process.simulate)(libm::exp(theta[0]), row, rng);
    }

    fn move_to(&self, features: &[f64], theta: &mut [f64]) {
        theta[0] = self.scale.log_rate_of(features);
    }

    fn mean_link(&self) -> MeanLink {
        self.process.mean_link
    }

    fn log_unit(&self, theta: &[f64], _: usize) -> f64 {
        -0.5 * libm::log1p(libm::exp(theta[0]) * self.scale.events_per_rate)
    }

    fn conjugate(&self) -> Option<&dyn Conjugate> {
        Some(self)
    }
}

/// rate ~ Gamma(shape + events, prior rate + exposure) (Abu Hamdah 2015, section 5.2.1).
impl<const HUGE: bool> Conjugate for Rates<HUGE> {
    fn update(&self, slots: &[Slot], statistics: &[f64], theta: &mut [f64], rng: &mut Rng) {
        let places = self.blocks.places(0, slots);
        let shared = self.prior.draw_hyperparameters(places, theta, rng);
        for place in places.free() {
            let [_, events, exposure] = statistics.as_chunks().0[place.slot];
            theta[place.at] =
                self.prior.given(shared, place, theta, rng).log_posterior_draw(events, exposure, rng);
        }
    }
}

impl<const HUGE: bool> Formula for Rates<HUGE> {
    #[inline(always)]
    fn layout(&self) -> Layout {
        Layout { features: 2 + usize::from(HUGE), coordinates: 1, coefficients: 3, statistics: 3 }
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
        let plain = linear_log_density(simd, coefficients, row);
        if !HUGE || !row.at(simd, 0).simd_gt(LARGE_COUNT).any_true() {
            return plain;
        }
        let (events, mean) = (row.at(simd, 0), -(row.at(simd, 1) * coefficients.at(simd, 2)));
        let fall = deviance::log_fall(events, mean, coefficients.at(simd, 1) - row.at(simd, 2));
        events.simd_gt(LARGE_COUNT).select(coefficients.at(simd, 0) + fall, plain)
    }

    #[inline(always)]
    fn tally<S: Simd>(&self, simd: S, _: OneLane, members: Members, sums: &mut [Lanes]) {
        members.add_features(simd, sums);
    }
}
