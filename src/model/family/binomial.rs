//! Successes in trials: x ~ Binomial(trials, prob), with a Beta prior. One trial is Bernoulli.
//!
//! The coordinate is logit prob. Given its members, prob ~ Beta(α + Σsuccesses, β + Σfailures).

use std::sync::Arc;

use crate::data::{Domain, Role, RowFault, Rows};
use crate::math::linear::dot;
use crate::math::logs::{LOG_ZERO, log_beta};
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::component::{
    Blocks, Conjugate, Data, Family, Formula, Layout, Members, Registration, free_components,
    linear_log_density,
};
use crate::model::prior::{BetaPrior, PriorTable, Slot, log_probabilities};
use crate::{Error, Result};

inventory::submit!(Registration {
    size: Some((Role::Trials, Domain::Count)),
    check: Some(within_trials),
    ..Registration::new("binomial", Domain::Count, build)
});

/// Jeffreys's prior, which is weaker than a flat one for rare events.
const DEFAULT_SHAPE: f64 = 0.5;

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

struct Binomial {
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
    let prior = BetaPrior::read(table, "prob", DEFAULT_SHAPE)?;
    let prior = table.location(prior);
    Ok(Box::new(Binomial { blocks: Blocks::new("prob", &prior), prior, mean_trials }))
}

impl Family for Binomial {
    fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        let (successes, failures) = (row[0], trials(row) - row[0]);
        features.copy_from_slice(&[successes, failures]);
        if failures < 0.0 {
            LOG_ZERO
        } else {
            -libm::log(trials(row) + 1.0) - log_beta(successes + 1.0, failures + 1.0)
        }
    }

    fn move_to(&self, features: &[f64], theta: &mut [f64]) {
        theta[0] = libm::log((features[0] + 0.5) / (features[1] + 0.5));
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

impl Conjugate for Binomial {
    fn update(&self, slots: &[Slot], statistics: &[f64], theta: &mut [f64], rng: &mut Rng) {
        for (slot, statistics, theta) in free_components(self.layout(), slots, statistics, theta) {
            theta[0] = self.prior.posterior_draw(slot.component, statistics[1], statistics[2], rng);
        }
    }
}

impl Formula for Binomial {
    #[inline(always)]
    fn layout(&self) -> Layout {
        Layout { features: 2, coordinates: 1, coefficients: 3, statistics: 3 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, theta: &[Lanes], coefficients: &mut [Lanes]) {
        let (success, failure) = log_probabilities(theta.at(simd, 0));
        coefficients.copy_from_slice(&[Lanes::ZERO, success.lanes(), failure.lanes()]);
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
