//! Counts: x ~ Poisson(rate × exposure), with or without extra zeros.

use super::shared::rates::{Process, Rates};
use super::shared::{counts, deviance};
use crate::Result;
use crate::data::Domain;
use crate::math::logs::LOG_ZERO;
use crate::model::component::{Data, Family, MeanLink, Registration};
use crate::model::prior::PriorTable;

const POISSON: Registration = counts::with_exposure(Registration::new("poisson", Domain::Count, build));

inventory::submit!(POISSON);
inventory::submit!(Registration { name: "zero-inflated-poisson", zero: Some(&[LOG_ZERO]), ..POISSON });

fn build(data: Data, table: &mut PriorTable) -> Result<Box<dyn Family>> {
    let process = Process { encode: counts::encode, simulate: counts::simulate, mean_link: MeanLink::Log };
    let build = if deviance::is_needed(data.rows, 0) { Rates::<true>::build } else { Rates::<false>::build };
    build(process, data.rows.map(counts::scale).transpose()?, table)
}
