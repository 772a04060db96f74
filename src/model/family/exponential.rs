//! Waiting times: x ~ Exponential(rate), which is one event in an exposure of x.
//!
//! A time that was rounded to a step h stands for an interval. From l to l + w, its probability is
//! exp(−rate l) (1 − exp(−rate w)), and that over h takes the place of its density.

use std::sync::Arc;

use super::shared::rates::{Process, RateScale, Rates};
use super::shared::resolution::Levels;
use crate::data::{Domain, Rows};
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::component::{
    Blocks, Conjugate, Data, Family, Formula, Layout, MeanLink, Members, Registration, linear_log_density,
};
use crate::model::prior::{Argument, GammaPrior, PriorTable, Range, Slot};
use crate::sampler::slice;
use crate::{Error, Result};

inventory::submit!(Registration::new("exponential", Domain::NonNegative, build));

/// Rounding to the nearest step is assumed, unless the zeros are this many standard errors from what it would give.
const CLEAR_SIGN: f64 = 3.0;
/// With no zeros at all, it must have given so many, which fail to appear one time in a thousand.
const FEWEST_MISSING_ZEROS: f64 = 7.0;
/// A value this share of a step from a whole number of steps is not one.
const OFF_STEP: f64 = 0.05;
/// The values, from one step up, that show how many zeros to expect.
const NEAR_ZERO: usize = 4;

fn scale(rows: &Rows, name: &str) -> Result<RateScale> {
    let scale = RateScale::of(rows, |row| [1.0, rows.columns[0][row]])
        .ok_or_else(|| Error::input(format!("every value of `{name}` is zero, so no rate is high enough")))?;
    Ok(RateScale { events_per_rate: 0.0, ..scale })
}

/// How times were rounded, if there are ties or zeros to show it. Rounding up leaves no zeros, and rounding
/// down about twice as many as rounding to the nearest. Still more are left for a fast component to explain.
fn rounding(rows: &Rows) -> Option<(&'static str, f64)> {
    let levels = Levels::of(rows, 0);
    // Only near zero can a component be narrower than the step.
    let step = levels.zones().filter(|_| levels.has_ties() || levels.0[0].0 == 0.0)?[0].step;
    let mut counts = [0.0; NEAR_ZERO + 2];
    for &(value, times) in &levels.0 {
        counts.get_mut((value / step).round() as usize).into_iter().for_each(|count| *count += times);
    }
    let [lower, upper] = [1, 2].map(|first| counts[first..][..NEAR_ZERO].iter().sum::<f64>());
    let ratio = ((upper + 0.5) / (lower + 0.5)).min(1.0);
    let whole_step = lower / (1..=NEAR_ZERO as i32).map(|power| ratio.powi(power)).sum::<f64>();
    let half_step = whole_step * ratio.sqrt() / (1.0 + ratio.sqrt());
    let excess = |expected: f64| (counts[0] - expected) / (expected * (1.0 + 2.0 * expected / lower)).sqrt();
    // Midpoints of classes, such as 5, 15 and 25, have no zeros either.
    let steps = levels.0[0].0 / step;
    let direction =
        if counts[0] == 0.0 && (steps - steps.round()).abs() < OFF_STEP && half_step > FEWEST_MISSING_ZEROS {
            "up"
        } else if excess(half_step) > CLEAR_SIGN && excess(whole_step) < CLEAR_SIGN {
            "down"
        } else {
            "nearest"
        };
    Some((direction, step))
}

/// The step of `resolution`, if it is given or has a default, and the share of it that an interval reaches below its value.
fn read_rounding(table: &mut PriorTable, default: Option<(&str, f64)>) -> Result<Option<(f64, f64)>> {
    if default.is_none() && !table.is_given("resolution") {
        return Ok(None);
    }
    let mut directions = [("nearest", 0.5), ("down", 0.0), ("up", 1.0)];
    directions.sort_by_key(|(direction, _)| default.is_none_or(|(found, _)| found != *direction));
    let path = table.one_of("resolution", &directions.map(|(direction, _)| direction))?;
    let [step] = table.prior(
        &path,
        1,
        [Argument::number("step", Range::NON_NEGATIVE, default.map(|(_, step)| step))],
    )?;
    let chosen = directions.into_iter().find(|(direction, _)| path.ends_with(direction) && step[0] > 0.0);
    Ok(chosen.map(|(_, below)| (step[0], below)))
}

fn waiting_time(rate: f64, rng: &mut Rng) -> f64 {
    (-libm::log(random::uniform(rng)) / rate).min(f64::MAX)
}

fn build(data: Data, table: &mut PriorTable) -> Result<Box<dyn Family>> {
    let scale = data.rows.map(|rows| scale(rows, &data.names[0])).transpose()?;
    let is_learnt = !table.is_given("rate") && !table.is_all_fixed("rate");
    let default = data.rows.filter(|_| is_learnt).and_then(rounding);
    if let Some((step, below)) = read_rounding(table, default)? {
        let prior = RateScale::read_prior(scale, table)?;
        return Ok(Box::new(Rounded { blocks: Blocks::new("rate", &prior), prior, step, below }));
    }
    let process = Process {
        encode: |row, features| {
            features.copy_from_slice(&[1.0, row[0]]);
            0.0
        },
        simulate: |rate, row, rng| row[0] = waiting_time(rate, rng),
        mean_link: MeanLink::NegativeLog,
    };
    Rates::<false>::build(process, scale, table)
}

/// The features are 1 for an interval of a whole step, or 0 for a half step from zero, and its lower end.
struct Rounded {
    prior: Arc<GammaPrior>,
    blocks: Blocks,
    step: f64,
    /// The share of a step that an interval reaches below its recorded value.
    below: f64,
}

/// ln(1 − e⁻ˣ), from ln x. Below 0.01 its series avoids the subtraction.
#[inline(always)]
fn log_chance<S: Simd>(log_x: Vector<S>) -> Vector<S> {
    let x = log_x.exp();
    let series = x.fma(x.fma((x * x).fma(-1.0 / 2880.0, 1.0 / 24.0), -0.5), log_x);
    x.simd_lt(0.01).select(series, (-(-x).exp() + 1.0).ln_positive())
}

impl Family for Rounded {
    fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        let lower = row[0] - self.below * self.step;
        features.copy_from_slice(&[f64::from(lower >= 0.0 || self.below == 1.0), lower.max(0.0)]);
        -libm::log(self.step)
    }

    fn simulate(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        let steps = waiting_time(libm::exp(theta[0]), rng) / self.step;
        row[0] = ((steps + self.below).floor() * self.step).min(f64::MAX);
    }

    fn move_to(&self, features: &[f64], theta: &mut [f64]) {
        theta[0] = -libm::log(features[1] + 0.5 * self.step);
    }

    fn mean_link(&self) -> MeanLink {
        MeanLink::NegativeLog
    }

    fn log_unit(&self, _: &[f64], _: usize) -> f64 {
        0.0
    }

    fn conjugate(&self) -> Option<&dyn Conjugate> {
        Some(self)
    }
}

/// The statistics are sufficient, but the conditional is not a Gamma, so it takes a slice step.
impl Conjugate for Rounded {
    fn update(&self, slots: &[Slot], statistics: &[f64], theta: &mut [f64], rng: &mut Rng) {
        let places = self.blocks.places(0, slots);
        let shared = self.prior.draw_hyperparameters(places, theta, rng);
        for place in places.free() {
            let [members, whole, exposure] = statistics.as_chunks().0[place.slot];
            let prior = self.prior.given(shared, place, theta, rng);
            let log_density = |log_rate: f64| {
                let rate = libm::exp(log_rate);
                let [of_whole, of_half] =
                    [1.0, 0.5].map(|share| libm::log(-libm::expm1(-rate * share * self.step)));
                prior.log_density_of_log(log_rate) - rate * exposure
                    + whole * of_whole
                    + (members - whole) * of_half
            };
            let sd = (prior.shape + (exposure / self.step).min(whole)).sqrt().recip();
            theta[place.at] = if members > 0.0 {
                slice::scalar(theta[place.at], sd, log_density, rng)
            } else {
                prior.log_posterior_draw(0.0, 0.0, rng)
            };
        }
    }
}

impl Formula for Rounded {
    #[inline(always)]
    fn layout(&self) -> Layout {
        Layout { features: 2, coordinates: 1, coefficients: 3, statistics: 3 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, theta: &[Lanes], coefficients: &mut [Lanes]) {
        let log_events = theta.at(simd, 0) + libm::log(self.step);
        let (of_whole, of_half) = (log_chance(log_events), log_chance(log_events - std::f64::consts::LN_2));
        coefficients.copy_from_slice(&[
            of_half.lanes(),
            (of_whole - of_half).lanes(),
            (-theta.at(simd, 0).exp()).lanes(),
        ]);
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
        members.add_features(simd, sums);
    }
}
