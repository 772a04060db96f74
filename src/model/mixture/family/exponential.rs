//! Waiting times: x ~ Exponential(rate), which is one event in an exposure of x.

use super::rate::{Process, Rates};
use super::{Family, Registration};
use crate::data::{Domain, Rows};
use crate::math::linear::dot;
use crate::math::random;
use crate::model::settings::Settings;
use crate::{Error, Result};

pub(super) const EXPONENTIAL: Registration = Registration::new("exponential", Domain::NonNegative, build);

fn build(rows: &Rows, names: &[String], settings: &mut Settings) -> Result<Box<dyn Family>> {
    let shortest = rows.columns[0].iter().copied().filter(|&time| time > 0.0).reduce(f64::min);
    let Some(shortest) = shortest else {
        return Err(Error::input(format!(
            "every value of `{}` is zero, so no rate is high enough",
            names[0]
        )));
    };
    let process = Process {
        encode: |row| [1.0, row[0], 0.0],
        simulate: |rate, row, rng| row[0] = (-libm::log(random::uniform(rng)) / rate).min(f64::MAX),
        events_per_rate: 0.0,
    };
    Rates::build(
        process,
        rows.observations() / dot(&rows.columns[0], &rows.frequency),
        1.0 / shortest,
        settings,
    )
}
