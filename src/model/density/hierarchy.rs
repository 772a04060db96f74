//! Finds the parameters whose priors have other parameters for their location or scale.
//!
//! The move that uses them is exact for any locations and scales, so a wrong guess here only wastes steps.

use super::evaluator::Formulas;
use super::expression::{Graph, Id, Node, Op};
use crate::sampler::{Bounds, Hyperparameter, Member};

/// A coordinate that is standardised, as (coordinate − location) / scale.
#[derive(Clone, Copy)]
struct Standardised {
    coordinate: usize,
    location: Id,
    scale: Id,
}

/// A hyperparameter of a user's model.
struct Parent {
    coordinate: usize,
    members: Vec<usize>,
    /// Each member's location and scale.
    formulas: Formulas,
    bounds: Vec<Bounds>,
}

impl Hyperparameter for Parent {
    fn coordinate(&self) -> usize {
        self.coordinate
    }

    fn members(&self, point: &[f64]) -> Vec<Member> {
        let values: Vec<f64> =
            self.bounds.iter().zip(point).map(|(bounds, &free)| bounds.constrain(free).0).collect();
        let frames = self.formulas.at(&values);
        let member =
            |(&coordinate, &[location, scale]): (&usize, &[f64; 2])| Member { coordinate, location, scale };
        self.members.iter().zip(frames.as_chunks().0).map(member).collect()
    }
}

/// The coordinate that a node equals: an unbounded parameter, or the log of a positive one.
fn coordinate(graph: &Graph, id: Id, bounds: &[Bounds]) -> Option<usize> {
    let (inner, wanted) = match graph.parts(id) {
        Some((Op::Log, [inner, ..])) => (inner, Bounds::POSITIVE),
        _ => (id, Bounds::NONE),
    };
    let Node::Parameter(index) = *graph.node(inner) else { return None };
    (bounds[index] == wanted).then_some(index)
}

/// What a node standardises, if it has the form that every distribution with a location and a scale has.
fn standardised(graph: &Graph, id: Id, zero: Id, bounds: &[Bounds]) -> Option<Standardised> {
    let (Op::Div, [mut gap, scale, ..]) = graph.parts(id).filter(|_| !graph.by_row(id))? else { return None };
    while let Some((Op::Neg | Op::Abs, [inner, ..])) = graph.parts(gap) {
        gap = inner;
    }
    let (value, location) = match graph.parts(gap) {
        Some((Op::Sub, [value, location, ..])) => (value, location),
        _ => (gap, zero),
    };
    let coordinate = coordinate(graph, value, bounds).filter(|_| graph.by_point(scale))?;
    Some(Standardised { coordinate, location, scale })
}

/// The hyperparameters in a graph of expressions.
pub(super) fn hyperparameters(graph: &mut Graph, bounds: &[Bounds]) -> Vec<Box<dyn Hyperparameter>> {
    let zero = graph.constant(0.0);
    let found: Vec<_> = graph.ids().filter_map(|id| standardised(graph, id, zero, bounds)).collect();
    let frames: Vec<_> =
        found.iter().map(|each| Formulas::new(graph, &[each.location, each.scale])).collect();
    let parent = |coordinate: usize| {
        let mut kept: Vec<usize> = Vec::new();
        for (new, frame) in frames.iter().enumerate().filter(|(_, frame)| frame.uses(coordinate)) {
            let member = found[new].coordinate;
            let clashes = |&old: &usize| {
                found[old].coordinate == member
                    || frame.uses(found[old].coordinate)
                    || frames[old].uses(member)
            };
            if !frame.uses(member) && !kept.iter().any(clashes) {
                kept.push(new);
            }
        }
        let outputs: Vec<Id> = kept.iter().flat_map(|&at| [found[at].location, found[at].scale]).collect();
        let members: Vec<usize> = kept.iter().map(|&at| found[at].coordinate).collect();
        (!members.is_empty()).then(|| {
            let formulas = Formulas::new(graph, &outputs);
            Box::new(Parent { coordinate, members, formulas, bounds: bounds.to_vec() }) as _
        })
    };
    (0..bounds.len()).filter_map(parent).collect()
}
