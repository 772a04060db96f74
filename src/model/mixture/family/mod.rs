//! Component distributions. A family is one file here and one line of [`FAMILIES`].
//!
//! A component has three forms: unconstrained *coordinates* that samplers move, *coefficients* that
//! make a row's log density cheap, and the *reported* parameters.

mod binomial;
mod component;
mod exponential;
mod multivariate;
mod multivariate_pairing;
mod normal;
mod pairing;
mod poisson;
mod rate;
mod registration;
mod spread;

use self::component::free_components;
pub(super) use self::component::{Block, Family};
pub(super) use self::pairing::Pairing;
pub(crate) use self::registration::Registration;
use super::formula::{Formula, Members, linear_log_density};
pub(super) use super::formula::{LOG_ZERO, Layout, Slot};
use crate::error::nearest;
use crate::{Error, Result};

const FAMILIES: &[Registration] = &[
    poisson::POISSON,
    poisson::ZERO_INFLATED,
    binomial::BINOMIAL,
    exponential::EXPONENTIAL,
    normal::NORMAL,
    multivariate::MULTIVARIATE,
];

pub(crate) fn find(name: &str) -> Result<&'static Registration> {
    FAMILIES.iter().find(|family| family.name == name).ok_or_else(|| {
        let names: Vec<_> = FAMILIES.iter().map(|family| family.name).collect();
        let guess =
            nearest(name, names.clone()).map_or(String::new(), |guess| format!("did you mean `{guess}`? "));
        Error::input(format!("unknown family `{name}`"))
            .for_key("model.family")
            .with_help(format!("{guess}The families are: {}", names.join(", ")))
    })
}
