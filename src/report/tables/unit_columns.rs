//! The columns that `membership.parquet`, predictions and simulated data share.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray};

use crate::analysis::Unit;
use crate::data::Domain;
use crate::model::RowModel;
use crate::{Error, Result};

/// Which answers a unit has.
pub(crate) struct UnitColumns {
    components: usize,
    structural_zero: bool,
    dimensions: usize,
}

impl UnitColumns {
    /// Those of a model like this one, with room for so many components.
    pub fn new(model: &dyn RowModel, components: usize) -> Self {
        let structural_zero = model.slots() > model.components();
        Self { components, structural_zero, dimensions: model.location_columns(0).len() }
    }

    /// The units' answers, by column. A unit has no chance of being in a component that its fit lacks.
    pub fn of<'a>(&self, units: impl Iterator<Item = Option<&'a Unit>> + Clone) -> Vec<(String, ArrayRef)> {
        let floats = |name: String, pick: &dyn Fn(&Unit) -> f64| {
            let values = units.clone().map(|unit| unit.map(pick).filter(|value| value.is_finite()));
            (name, Arc::new(Float64Array::from_iter(values)) as ArrayRef)
        };
        let fitted = |unit: &Unit| unit.membership.len() - usize::from(self.structural_zero);
        let mut columns: Vec<_> = (0..self.components)
            .map(|j| {
                floats(format!("membership[{}]", j + 1), &|unit| {
                    if j < fitted(unit) { unit.membership[j] } else { 0.0 }
                })
            })
            .collect();
        if self.structural_zero {
            columns.push(floats("membership_zero".into(), &|unit| unit.membership[fitted(unit)]));
        }
        let components = Int32Array::from_iter(units.clone().map(|unit| Some(unit?.component as i32)));
        columns.push(("component".into(), Arc::new(components)));
        let index = |d: usize| if self.dimensions == 1 { String::new() } else { format!("[{}]", d + 1) };
        columns.extend(
            (0..self.dimensions).map(|d| floats(format!("unit_mean{}", index(d)), &|unit| unit.mean[d])),
        );
        columns
            .extend((0..self.dimensions).map(|d| floats(format!("unit_sd{}", index(d)), &|unit| unit.sd[d])));
        columns
    }
}

/// A column of integers for counts, and otherwise of floats.
pub(crate) fn numbers(domain: Domain, values: impl Iterator<Item = f64>) -> ArrayRef {
    if domain == Domain::Count {
        Arc::new(Int64Array::from(values.map(|value| value as i64).collect::<Vec<_>>()))
    } else {
        Arc::new(Float64Array::from(values.collect::<Vec<_>>()))
    }
}

pub(crate) fn labels<'a>(labels: impl Iterator<Item = &'a str>) -> ArrayRef {
    Arc::new(StringArray::from(labels.collect::<Vec<_>>()))
}

/// Named columns as one table.
pub(crate) fn batch(columns: impl IntoIterator<Item = (String, ArrayRef)>) -> Result<RecordBatch> {
    RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, column)| (name, column, true)))
        .map_err(|cause| Error::input(format!("cannot make a table of these columns: {cause}")))
}
