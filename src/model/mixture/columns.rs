//! A mixture's reported columns: each parameter for every component, then the weights.

use super::space::Space;
use crate::model::assignment::ZeroInflation;
use crate::model::component::{Blocks, Family};
use crate::model::prior::Link;
use crate::sampler::{Interchangeable, OftenEmpty, Parameter};

/// Under a flat prior, an empty component's weight is worth fewer rows than this in 95% of draws.
const EMPTY_ROWS: f64 = 3.0;
/// The least of k ordinary weights is near 1 / k², so it takes this many rows times k² to tell an empty one from it.
const ROWS_TO_TELL: f64 = 2.0 * EMPTY_ROWS;
/// A prior that is meant to empty components makes their weights tiny, and then this many times k will do.
const SPARSE_ROWS_TO_TELL: f64 = 10.0;
/// A shape, such as a negative binomial's size, is often so vague that many labellings do about equally well, and
/// seeds would differ on which they learn. So sorting stays unless learning makes each label e times narrower.
const LEAST_GAIN: f64 = 1.0;
/// Sorting gives way to learnt labels if a component is empty in this share of draws,
const EMPTY_SHARE: f64 = 0.75;
/// or in this share under a prior that is meant to empty it. Few fits are near either, so seeds seldom differ on it.
const SPARSE_EMPTY_SHARE: f64 = 0.1;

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
    pub fn new(blocks: &Blocks, space: &Space) -> Self {
        let (weights, per_component) = (space.assignment.columns(), blocks.reported());
        let mut columns =
            Self { first_weight: space.components * per_component, per_component, ..Self::default() };
        if let Some(zero) = &space.zero {
            columns.push(ZeroInflation::NAME.into(), columns.first_weight + weights.len(), zero.fixed());
        }
        for (block, fixed) in blocks.all().iter().zip(&space.fixed) {
            let entries = subscripts(&block.link.shape());
            for (component, fixed) in fixed.iter().enumerate() {
                for (entry, subscripts) in entries.iter().enumerate() {
                    let name = format!("{}[{}{subscripts}]", block.name, component + 1);
                    let source = component * per_component + block.reported.start + entry;
                    columns.push(name, source, fixed.as_ref().map(|values| values[entry]));
                }
            }
        }
        for (at, (name, fixed)) in weights.into_iter().enumerate() {
            columns.push(name, columns.first_weight + at, fixed);
        }
        columns.sources.push(columns.parameters.len());
        columns.places = (0..columns.sources.len()).collect();
        columns.places.sort_by_key(|&column| columns.sources[column]);
        columns
    }

    /// The classes whose labels are to be learnt from draws that were fitted to so many observations.
    pub fn interchangeable(
        &self,
        family: &dyn Family,
        space: &Space,
        observations: f64,
    ) -> Vec<Interchangeable> {
        let k = space.components as f64;
        let (share, least_rows) = if space.assignment.is_sparse() {
            (SPARSE_EMPTY_SHARE, SPARSE_ROWS_TO_TELL * k)
        } else {
            (EMPTY_SHARE, ROWS_TO_TELL * k * k)
        };
        let often = OftenEmpty { below: EMPTY_ROWS / observations, share };
        let can_empty =
            |component: usize| space.assignment.has_free_weight(component) && observations >= least_rows;
        let classes = space.classes.iter().map(|class| &class.members).filter(|class| class.len() > 1);
        let set = |class: &Vec<usize>| {
            let sorted_unless = match space.free_coordinates(class[0]).len() {
                1 if can_empty(class[0]) => Some(often),
                0 | 1 => return None,
                _ => None,
            };
            let least_gain =
                (sorted_unless.is_none() && family.location_scale().is_none()).then_some(LEAST_GAIN);
            Some(Interchangeable { sorted_unless, least_gain, ..self.to_relabel(family.blocks(), class) })
        };
        classes.filter_map(set).collect()
    }

    /// The free columns of one class's components.
    fn to_relabel(&self, blocks: &Blocks, class: &[usize]) -> Interchangeable {
        let free = |&component: &usize| {
            self.of_component(component)
                .into_iter()
                .filter(|&column| !self.parameters[column].fixed)
                .collect()
        };
        let (mut set, first) =
            (Interchangeable::new(class.iter().map(free).collect()), self.of_component(class[0]));
        if let Some(covariance) = blocks.covariance() {
            let normal = |&component: &usize| {
                let all = self.of_component(component);
                [
                    &all[blocks.location().reported.clone()],
                    &all[covariance.reported.clone()],
                    &all[all.len() - 1..],
                ]
                .concat()
            };
            return Interchangeable { normals: Some(class.iter().map(normal).collect()), ..set };
        }
        let logs = blocks
            .all()
            .iter()
            .filter(|block| matches!(block.link, Link::Log | Link::LogSd))
            .map(|block| first[block.reported.start]);
        set.logarithmic =
            logs.filter_map(|log| set.members[0].iter().position(|&column| column == log)).collect();
        set
    }

    /// A component's columns: its parameters, then its weight.
    pub fn of_component(&self, index: usize) -> Vec<usize> {
        [
            &self.places[index * self.per_component..][..self.per_component],
            &[self.places[self.first_weight + index]],
        ]
        .concat()
    }

    /// The columns of the assignment, then that of any structural zero.
    pub fn of_weights(&self) -> &[usize] {
        &self.places[self.first_weight..self.parameters.len()]
    }

    fn push(&mut self, name: String, source: usize, fixed: Option<f64>) {
        self.parameters.push(Parameter { name, fixed: fixed.is_some() });
        self.sources.push(source);
        self.fixed.extend(fixed.map(|value| (source, value)));
    }
}
