//! Counts with an optional exposure: their columns, their scale, and the Poisson draw.

use rand::RngExt;

use crate::data::{Domain, Role, RowFault, Rows};
use crate::math::random::Rng;
use crate::model::component::Registration;
use crate::model::family::shared::rates::RateScale;
use crate::{Error, Result};

/// The same family, reading an optional column of exposures.
pub(crate) const fn with_exposure(family: Registration) -> Registration {
    Registration { size: Some((Role::Exposure, Domain::NonNegative)), check: Some(needs_exposure), ..family }
}

pub(crate) fn needs_exposure(row: &[f64]) -> Option<RowFault> {
    (row[0] > 0.0 && exposure(row) == 0.0).then(|| RowFault {
        column: 1,
        message: format!("a count of {} cannot happen with no exposure", row[0]),
        help: "correct the exposure, or remove the row".into(),
    })
}

pub(crate) fn exposure(row: &[f64]) -> f64 {
    row.get(1).copied().unwrap_or(1.0)
}

/// Makes the features the count and its exposure, and returns ln(exposureᶜᵒᵘⁿᵗ / count!).
pub(crate) fn encode(row: &[f64], features: &mut [f64]) -> f64 {
    features.copy_from_slice(&[row[0], exposure(row)]);
    crate::math::poisson_offset(row[0], exposure(row))
}

/// Overwrites a row's count with a Poisson draw at this rate.
pub(crate) fn simulate(rate: f64, row: &mut [f64], rng: &mut Rng) {
    let mean = rate * exposure(row);
    // A mean of 0 has no spread, and one past 1e19 next to none.
    row[0] = rand_distr::Poisson::new(mean).map_or(mean.round(), |poisson| rng.sample(poisson));
}

pub(crate) fn scale(rows: &Rows) -> Result<RateScale> {
    let of_row =
        |row: usize| [rows.columns[0][row], rows.columns.get(1).map_or(1.0, |exposures| exposures[row])];
    RateScale::of(rows, of_row)
        .ok_or_else(|| Error::input("every exposure is zero, so the data say nothing about a rate"))
}
