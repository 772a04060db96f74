//! A family's name, the data that it reads, and how to make it.

use super::component::Family;
use crate::data::{Column, Domain, Request, Role, RowCheck, Rows};
use crate::model::Roles;
use crate::model::settings::Settings;
use crate::{Error, Result};

type Build = fn(&Rows, &[String], &mut Settings) -> Result<Box<dyn Family>>;

pub(crate) struct Registration {
    pub(in crate::model::mixture) name: &'static str,
    pub(in crate::model::mixture) value: Domain,
    /// Whether it takes several value columns.
    pub(super) multivariate: bool,
    /// Whether a point mass at zero joins the components.
    pub(in crate::model::mixture) inflated: bool,
    /// Whether a value is at most its row's extra column, or at most 1 without that column.
    pub bounded: bool,
    /// The role and domain of an optional second column.
    pub(super) extra: Option<(Role, Domain)>,
    pub(super) check: Option<RowCheck>,
    pub(in crate::model::mixture) build: Build,
}

impl Registration {
    pub(super) const fn new(name: &'static str, value: Domain, build: Build) -> Self {
        Self {
            name,
            value,
            multivariate: false,
            inflated: false,
            bounded: false,
            extra: None,
            check: None,
            build,
        }
    }

    /// The value columns, then the extra one if it is named.
    pub fn request(&self, roles: &Roles) -> Result<Request> {
        if roles.value.len() > 1 && !self.multivariate {
            return Err(Error::input(format!("the {} family takes one value column", self.name))
                .for_key("data.value")
                .with_help("name one column, or use the multivariate-normal family"));
        }
        if !roles.inputs.is_empty() {
            return Err(Error::input("only a `gp` model takes input columns").for_key("data.inputs"));
        }
        let names = roles.value.iter().cloned().map(Some).chain(roles.value.is_empty().then_some(None));
        let mut columns: Vec<_> =
            names.map(|name| Column { name, role: Role::Value, domain: self.value }).collect();
        for (role, name) in [(Role::Exposure, &roles.exposure), (Role::Trials, &roles.trials)] {
            match self.extra {
                _ if name.is_none() => {}
                Some((taken, domain)) if taken == role => {
                    columns.push(Column { name: name.clone(), role, domain })
                }
                _ => {
                    return Err(Error::input(format!("the {} family takes no {role} column", self.name))
                        .for_key(format!("data.{role}"))
                        .with_help(format!("leave out `{role}`, or choose a family that has it")));
                }
            }
        }
        Ok(Request { columns, frequency: None, by: Vec::new(), check: self.check, collapse: true })
    }
}
