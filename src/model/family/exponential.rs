//! Waiting times: x ~ Exponential(rate), which is one event in an exposure of x.

use super::shared::rates::{Process, RateScale, Rates};
use crate::data::{Domain, Rows};
use crate::math::linear::dot;
use crate::math::random;
use crate::model::component::{Data, Family, Registration};
use crate::model::prior::PriorTable;
use crate::{Error, Result};

inventory::submit!(Registration::new("exponential", Domain::NonNegative, build));

fn scale(rows: &Rows, name: &str) -> Result<RateScale> {
    let shortest = rows.columns[0].iter().copied().filter(|&time| time > 0.0).reduce(f64::min);
    let Some(shortest) = shortest else {
        return Err(Error::input(format!("every value of `{name}` is zero, so no rate is high enough")));
    };
    let overall = rows.observations() / dot(&rows.columns[0], &rows.frequency);
    Ok(RateScale { overall, highest: 1.0 / shortest, events_per_rate: 0.0 })
}

fn build(data: Data, table: &mut PriorTable) -> Result<Box<dyn Family>> {
    let process = Process {
        encode: |row, features| {
            features.copy_from_slice(&[1.0, row[0]]);
            0.0
        },
        simulate: |rate, row, rng| row[0] = (-libm::log(random::uniform(rng)) / rate).min(f64::MAX),
    };
    Rates::build(process, data.rows.map(|rows| scale(rows, &data.names[0])).transpose()?, table)
}
