//! Counts: x ~ Poisson(rate × exposure), with or without extra zeros.

use rand::RngExt;

use super::rate::{Process, Rates};
use super::{Family, Registration};
use crate::data::{Domain, Role, RowFault, Rows};
use crate::math::random::Rng;
use crate::model::settings::Settings;
use crate::{Error, Result};

pub(super) const POISSON: Registration = Registration {
    extra: Some((Role::Exposure, Domain::NonNegative)),
    check: Some(needs_exposure),
    ..Registration::new("poisson", Domain::Count, build)
};

pub(super) const ZERO_INFLATED: Registration =
    Registration { name: "zero-inflated-poisson", inflated: true, ..POISSON };

fn needs_exposure(row: &[f64]) -> Option<RowFault> {
    (row[0] > 0.0 && exposure(row) == 0.0).then(|| RowFault {
        column: 1,
        message: format!("a count of {} cannot happen with no exposure", row[0]),
        help: "correct the exposure, or remove the row".into(),
    })
}

fn exposure(row: &[f64]) -> f64 {
    row.get(1).copied().unwrap_or(1.0)
}

fn encode(row: &[f64]) -> [f64; 3] {
    [row[0], exposure(row), crate::math::poisson_offset(row[0], exposure(row))]
}

fn simulate(rate: f64, row: &mut [f64], rng: &mut Rng) {
    let mean = rate * exposure(row);
    // A mean of 0 has no spread, and one past 1e19 next to none.
    row[0] = rand_distr::Poisson::new(mean).map_or(mean.round(), |poisson| rng.sample(poisson));
}

fn build(rows: &Rows, _: &[String], settings: &mut Settings) -> Result<Box<dyn Family>> {
    let (mut events, mut total_exposure, mut highest) = (0f64, 0f64, 0f64);
    for (row, (count, frequency)) in rows.columns[0].iter().zip(&rows.frequency).enumerate() {
        let exposure = rows.columns.get(1).map_or(1.0, |exposures| exposures[row]);
        events += frequency * count;
        total_exposure += frequency * exposure;
        // One event in a brief exposure is no sign of a high rate.
        highest = highest.max((count - 1.0) / exposure);
    }
    if total_exposure == 0.0 {
        return Err(Error::input("every exposure is zero, so the data say nothing about a rate"));
    }
    let overall_rate = events.max(1.0) / total_exposure;
    let process = Process { encode, simulate, events_per_rate: total_exposure / rows.observations() };
    Rates::build(process, overall_rate, highest.max(overall_rate), settings)
}
