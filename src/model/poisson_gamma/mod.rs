//! A rate for each row: yᵢ ~ Poisson(λᵢ tᵢ), λᵢ ~ Gamma(α, β), with priors on β and α.
//!
//! Given α and β the rates are independent, λᵢ ~ Gamma(yᵢ + α, tᵢ + β), and integrate out. Most
//! methods therefore move α and β alone and then draw the rates exactly, so that α mixes however
//! many rows there are. Gibbs and the product slice sampler work on the joint posterior, as in
//! Azhdari, Jafarpanahi and Beitollahi (2014), equations 10 and 11.

mod completed;
mod joint;
mod marginal;
mod priors;
mod saddle;
mod units;

use std::sync::Arc;

use self::completed::Completed;
use self::joint::{Joint, LARGEST_COUNT};
use self::marginal::Marginal;
pub(super) use self::priors::Priors;
use self::units::Units;
use super::Roles;
use super::family;
use super::posterior::Posterior;
use super::predictive::Predictive;
use super::prior::PriorTable;
use crate::data::{Request, Rows};
use crate::sampler::{Gibbs, Kernel, Method, Moves, standard_kernel};
use crate::{Error, Result};

pub(super) struct PoissonGamma {
    marginal: Marginal,
    joint: Joint,
}

/// The columns of a Poisson mixture, in the file's order, since `rate[i]` belongs to row i.
pub(super) fn request(roles: &Roles) -> Result<Request> {
    Ok(Request { collapse: false, ..family::find("poisson")?.request(roles)? })
}

impl PoissonGamma {
    pub fn new(rows: &Rows, table: &mut PriorTable) -> Result<Self> {
        let units = Arc::new(Units::new(rows, table)?);
        Ok(Self { marginal: Marginal::new(units.clone()), joint: Joint(units) })
    }
}

impl Predictive for PoissonGamma {}

impl Posterior for PoissonGamma {
    fn title(&self) -> String {
        "Poisson-Gamma model with a rate for each row".into()
    }

    fn kernel(&self, moves: &Moves) -> Result<Box<dyn Kernel + '_>> {
        let units = &*self.joint.0;
        let joint = matches!(moves.plain(), Some(Method::Gibbs | Method::ProductSlice));
        if joint && units.rows.iter().any(|unit| unit.frequency != 1.0) {
            let message = "this method moves every unit's own rate, so it takes no frequency column";
            return Err(Error::input(message)
                .for_key("sampler.method")
                .with_help("use `auto`, or give each unit a row"));
        }
        if joint && units.rows.iter().any(|unit| unit.count > LARGEST_COUNT) {
            return Err(Error::input(format!(
                "this method loses its precision on counts above {LARGEST_COUNT:e}"
            ))
            .for_key("sampler.method")
            .with_help("use `auto`, which takes counts up to 2^53"));
        }
        match moves.plain() {
            Some(Method::Gibbs) => Ok(Box::new(Gibbs(&self.joint))),
            Some(Method::ProductSlice) => standard_kernel(&self.joint, Some(&self.joint), moves),
            // With α and β both fixed, a sweep is an exact draw.
            Some(_) if units.free().next().is_none() => Ok(Box::new(Gibbs(&self.joint))),
            _ => Ok(Box::new(Completed { units, marginal: standard_kernel(&self.marginal, None, moves)? })),
        }
    }
}
