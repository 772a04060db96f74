//! Successes in trials: x ~ Binomial(trials, prob), with a Beta prior. One trial is Bernoulli.
//!
//! The coordinate is logit prob. Given its members, prob ~ Beta(α + Σsuccesses, β + Σfailures).

use std::sync::Arc;

use super::shared::deviance::{self, LARGE_COUNT};
use crate::data::{Domain, Role, RowFault, Rows};
use crate::math::linear::dot;
use crate::math::logs::{LOG_ZERO, log_beta};
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::component::{
    Blocks, Conjugate, Data, Family, Formula, Layout, MeanLink, Members, Registration, linear_log_density,
};
use crate::model::prior::{BetaPrior, PriorTable, Slot, log_probabilities};
use crate::{Error, Result};

inventory::submit!(Registration {
    size: Some((Role::Trials, Domain::Count)),
    check: Some(within_trials),
    ..Registration::new("binomial", Domain::Count, build)
});

/// The default's scale counts this many more successes and failures than were seen, so that a few events
/// get Jeffreys's limits, within 3%.
const EXTRA_EVENTS: f64 = 20.0;

fn trials(row: &[f64]) -> f64 {
    row.get(1).copied().unwrap_or(1.0)
}

fn within_trials(row: &[f64]) -> Option<RowFault> {
    let help = match row.len() {
        1 => {
            "without a trials column every value must be 0 or 1; name that column with --trials or data.trials"
        }
        _ => "correct the row, or check that the two columns are not swapped",
    };
    (row[0] > trials(row)).then(|| RowFault {
        column: 0,
        message: format!("{} successes are more than the row's trials ({})", row[0], trials(row)),
        help: help.into(),
    })
}

/// With `HUGE`, two more features are the logs of the row's own shares of successes and failures. A binomial is
/// two Poisson counts given their sum, so many trials keep their digits as those do.
struct Binomial<const HUGE: bool> {
    prior: Arc<BetaPrior>,
    blocks: Blocks,
    mean_trials: f64,
}

fn build(data: Data, table: &mut PriorTable) -> Result<Box<dyn Family>> {
    let mean = |rows: &Rows| Some(dot(rows.columns.get(1)?, &rows.frequency) / rows.observations());
    let mean_trials = data.rows.and_then(mean).unwrap_or(1.0);
    if mean_trials == 0.0 {
        return Err(Error::input("every row has zero trials, so the data say nothing about a probability"));
    }
    let typical = |rows: &Rows| {
        (dot(&rows.columns[0], &rows.frequency) + EXTRA_EVENTS)
            / (mean_trials * rows.observations() + 2.0 * EXTRA_EVENTS)
    };
    let prior = BetaPrior::read(table, "prob", data.rows.map(typical))?;
    let prior = table.varied(prior);
    let blocks = Blocks::new("prob", &prior);
    Ok(if deviance::is_needed(data.rows, 1) {
        Box::new(Binomial::<true> { blocks, prior, mean_trials })
    } else {
        Box::new(Binomial::<false> { blocks, prior, mean_trials })
    })
}

impl<const HUGE: bool> Family for Binomial<HUGE> {
    fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        let (successes, failures) = (row[0], trials(row) - row[0]);
        features[..2].copy_from_slice(&[successes, failures]);
        if HUGE {
            let log_share = |own: f64, other: f64| -libm::log1p(other.max(0.0) / own.max(1.0));
            features[2..].copy_from_slice(&[log_share(successes, failures), log_share(failures, successes)]);
        }
        if failures < 0.0 {
            LOG_ZERO
        } else if HUGE && trials(row) > LARGE_COUNT {
            deviance::log_peak(successes) + deviance::log_peak(failures) - deviance::log_peak(trials(row))
        } else {
            -libm::log(trials(row) + 1.0) - log_beta(successes + 1.0, failures + 1.0)
        }
    }

    fn move_to(&self, features: &[f64], theta: &mut [f64]) {
        theta[0] = libm::log((features[0] + 0.5) / (features[1] + 0.5));
    }

    fn mean_link(&self) -> MeanLink {
        MeanLink::Logit
    }

    fn log_unit(&self, theta: &[f64], _: usize) -> f64 {
        let odds = libm::exp(-theta[0].abs());
        -0.5 * libm::log1p(self.mean_trials * odds / (1.0 + odds).powi(2))
    }

    fn conjugate(&self) -> Option<&dyn Conjugate> {
        Some(self)
    }

    fn simulate(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        row[0] = random::binomial(trials(row), 1.0 / (1.0 + libm::exp(-theta[0])), rng);
    }
}

impl<const HUGE: bool> Conjugate for Binomial<HUGE> {
    fn update(&self, slots: &[Slot], statistics: &[f64], theta: &mut [f64], rng: &mut Rng) {
        let places = self.blocks.places(0, slots);
        let with_counts = places.free().map(|place| {
            let [_, successes, failures] = statistics.as_chunks().0[place.slot];
            (place, [successes, failures])
        });
        self.prior.update(places, with_counts, theta, rng);
    }
}

impl<const HUGE: bool> Formula for Binomial<HUGE> {
    #[inline(always)]
    fn layout(&self) -> Layout {
        let extra = 2 * usize::from(HUGE);
        Layout { features: 2 + extra, coordinates: 1, coefficients: 3 + extra, statistics: 3 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, theta: &[Lanes], coefficients: &mut [Lanes]) {
        let (success, failure) = log_probabilities(theta.at(simd, 0));
        coefficients[..3].copy_from_slice(&[Lanes::ZERO, success.lanes(), failure.lanes()]);
        if HUGE {
            coefficients[3..].copy_from_slice(&[success.exp().lanes(), failure.exp().lanes()]);
        }
    }

    #[inline(always)]
    fn log_density<S: Simd>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        row: impl Operands<S>,
    ) -> Vector<S> {
        let plain = linear_log_density(simd, coefficients, row);
        if !HUGE {
            return plain;
        }
        let (trials, mut sum) = (row.at(simd, 0) + row.at(simd, 1), coefficients.at(simd, 0));
        for side in 0..2 {
            let delta = coefficients.at(simd, 1 + side) - row.at(simd, 2 + side);
            sum += deviance::log_fall(row.at(simd, side), trials * coefficients.at(simd, 3 + side), delta);
        }
        trials.simd_gt(LARGE_COUNT).select(sum, plain)
    }

    #[inline(always)]
    fn tally<S: Simd>(&self, simd: S, _: OneLane, members: Members, sums: &mut [Lanes]) {
        members.add_features(simd, sums);
    }
}
