//! The families of components. Each is one file, which registers itself, and one line here.

mod binomial;
mod exponential;
mod multivariate_normal;
mod negative_binomial;
mod normal;
mod poisson;

mod shared;

use super::component::Registration;
use crate::error::did_you_mistype;
use crate::{Error, Result};

/// Every family, by name.
pub(super) fn all() -> Vec<&'static Registration> {
    let mut families: Vec<_> = inventory::iter::<Registration>.into_iter().collect();
    families.sort_by_key(|family| family.name);
    families
}

pub(super) fn find(name: &str) -> Result<&'static Registration> {
    inventory::iter::<Registration>.into_iter().find(|family| family.name == name).ok_or_else(|| {
        let names: Vec<_> = all().iter().map(|family| family.name).collect();
        let guess = did_you_mistype(name, names.clone()).map_or(String::new(), |guess| guess + " ");
        Error::input(format!("unknown family `{name}`"))
            .for_key("model.family")
            .with_help(format!("{guess}The families are: {}", names.join(", ")))
    })
}
