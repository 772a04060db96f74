//! A mixture's reported columns: each parameter for every component, then the weights.

use super::family::Family;
use super::space::Space;
use crate::sampler::{Interchangeable, Parameter};

/// The columns, and where each is in a row that holds one component after another, then the
/// weights, then the log posterior.
#[derive(Default)]
pub(super) struct Columns {
    pub parameters: Vec<Parameter>,
    /// One for each parameter, then the log posterior's.
    pub sources: Vec<usize>,
    /// Places that hold a fixed value, which is reported exactly as it was given.
    pub fixed: Vec<(usize, f64)>,
    pub first_weight: usize,
    pub interchangeable: Vec<Interchangeable>,
    /// The column of each place in the row.
    places: Vec<usize>,
    per_component: usize,
}

/// `,1,2` and so on, for every entry of an array in row-major order.
fn subscripts(shape: &[usize]) -> Vec<String> {
    shape.iter().fold(vec![String::new()], |prefixes, &length| {
        prefixes
            .iter()
            .flat_map(|prefix| (1..=length).map(move |index| format!("{prefix},{index}")))
            .collect()
    })
}

impl Columns {
    pub fn new(family: &dyn Family, space: &Space) -> Self {
        let (k, per_component) = (space.weights.each.len(), family.sizes().reported);
        let mut columns = Self { first_weight: k * per_component, per_component, ..Self::default() };
        if let Some(zero) = &space.zero {
            columns.push("zero_weight".into(), columns.first_weight + k, zero.fixed(0));
        }
        let mut start = 0;
        for (block, fixed) in family.blocks().iter().zip(&space.fixed) {
            let entries = subscripts(&block.shape);
            for (index, fixed) in fixed.iter().enumerate() {
                for (entry, subscripts) in entries.iter().enumerate() {
                    let name = format!("{}[{}{subscripts}]", block.name, index + 1);
                    columns.push(
                        name,
                        index * per_component + start + entry,
                        fixed.as_ref().map(|values| values[entry]),
                    );
                }
            }
            start += entries.len();
        }
        for index in 0..k {
            columns.push(
                format!("weight[{}]", index + 1),
                columns.first_weight + index,
                space.weights.fixed(index),
            );
        }
        columns.sources.push(columns.parameters.len());
        columns.places = (0..columns.sources.len()).collect();
        columns.places.sort_by_key(|&column| columns.sources[column]);
        // Sorting has settled the labels of components with one free coordinate.
        for class in space.classes.iter().filter(|class| class.members.len() > 1) {
            if space.free_coordinates(class.members[0]).len() > 1 {
                let free = |&index: &usize| {
                    columns
                        .of_component(index)
                        .into_iter()
                        .filter(|&at| !columns.parameters[at].fixed)
                        .collect()
                };
                let members = class.members.iter().map(free).collect();
                columns.interchangeable.push(Interchangeable::new(members));
            }
        }
        columns
    }

    /// A component's columns: its parameters, then its weight.
    pub fn of_component(&self, index: usize) -> Vec<usize> {
        [
            &self.places[index * self.per_component..][..self.per_component],
            &[self.places[self.first_weight + index]],
        ]
        .concat()
    }

    fn push(&mut self, name: String, source: usize, fixed: Option<f64>) {
        self.parameters.push(Parameter { name, fixed: fixed.is_some() });
        self.sources.push(source);
        self.fixed.extend(fixed.map(|value| (source, value)));
    }
}
