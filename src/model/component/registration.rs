//! A family's name, the data that it reads, and how to make it.

use super::family::Family;
use crate::data::{Column, Domain, Request, Role, RowCheck, Rows};
use crate::model::prior::PriorTable;
use crate::model::roles::Roles;
use crate::{Error, Result};

/// What a family is built for.
#[derive(Clone, Copy)]
pub(crate) struct Data<'a> {
    /// The names of the columns.
    pub names: &'a [String],
    /// What default priors and starts take their scale from. A model that is not to be fitted has none.
    pub rows: Option<&'a Rows>,
}

/// Which numbers of a row are which.
#[derive(Clone, Copy, Debug)]
pub struct RowShape {
    /// How many columns, from the first, are observed values.
    pub values: usize,
    /// The column of exposures or trials.
    pub size: Option<usize>,
    /// Whether the values are whole numbers.
    pub counts: bool,
    /// Whether a value is at most its row's size.
    pub bounded: bool,
}

impl RowShape {
    /// A row's exposure or trials, which is 1 without that column.
    #[inline]
    pub fn size_of(&self, row: &[f64]) -> f64 {
        self.size.map_or(1.0, |column| row[column])
    }
}

type Build = fn(Data, &mut PriorTable) -> Result<Box<dyn Family>>;

/// A family's file gives one of these to `inventory::submit!`.
pub(crate) struct Registration {
    /// Its name in a config.
    pub name: &'static str,
    pub value: Domain,
    /// Whether it takes several value columns.
    pub multivariate: bool,
    /// If a point mass at zero joins the components: the coordinates of a component that gives only zeros.
    pub zero: Option<&'static [f64]>,
    /// The role and domain of an optional second column.
    pub size: Option<(Role, Domain)>,
    pub check: Option<RowCheck>,
    pub build: Build,
}

inventory::collect!(Registration);

impl Registration {
    pub const fn new(name: &'static str, value: Domain, build: Build) -> Self {
        Self { name, value, multivariate: false, zero: None, size: None, check: None, build }
    }

    /// The shape of rows that have so many of [`Registration::request`]'s columns.
    pub fn shape(&self, columns: usize) -> RowShape {
        let values = if self.multivariate { columns } else { 1 };
        RowShape {
            values,
            size: (columns > values).then_some(values),
            counts: self.value == Domain::Count,
            bounded: self.size.is_some_and(|(role, _)| role == Role::Trials),
        }
    }

    /// The value columns, then the exposures or trials if they are named.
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
            match self.size {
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
