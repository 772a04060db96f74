//! The numbers in a user's expressions and data, at which a parameter may have a mode.

use super::expression::{Graph, Id, Node, Op};
use crate::math::packed::flat;
use crate::math::spacing::evenly_spaced;
use crate::sampler::{Bounds, Landmarks};

/// The values that are taken from a column that a parameter is compared with: one in each 3% of the rows.
const OWN_QUANTILES: usize = 32;
/// The values that are taken from any column,
const QUANTILES: usize = 8;
/// and the most that are kept of those and the constants together. Each is tried for every parameter.
const MOST_NUMBERS: usize = 48;
/// The most components of a mixture that are looked for: as many as the search keeps modes.
const MOST_CENTRES: usize = 64;
/// Quantiles come from this many rows at most, which saves sorting a large table.
const SAMPLED_ROWS: usize = 1024;

/// About `count` evenly spaced order statistics, with the least and the greatest.
fn quantiles(values: &[f64], count: usize) -> Vec<f64> {
    let mut sorted: Vec<f64> = evenly_spaced(values.len(), SAMPLED_ROWS).map(|row| values[row]).collect();
    sorted.sort_by(f64::total_cmp);
    sorted.dedup();
    let ends = sorted.first().into_iter().chain(sorted.last()).copied();
    evenly_spaced(sorted.len(), count).map(|rank| sorted[rank]).chain(ends).collect()
}

/// The parameter that a node subtracts from a known number or compares with it, and that number's node.
fn comparison(graph: &Graph, id: Id) -> Option<(usize, Id)> {
    let (Op::Sub | Op::Less | Op::LessOrEqual, [a, b, ..]) = graph.parts(id)? else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(parameter, known)| match *graph.node(parameter) {
        Node::Parameter(index) if !graph.by_point(known) => Some((index, known)),
        _ => None,
    })
}

/// The terms of each log of a sum of exponentials that is the same for all rows.
fn components(graph: &Graph) -> impl Iterator<Item = Id> {
    let terms = |id: Id| match graph.parts(id) {
        Some((Op::LogAddExp, [a, b, ..])) if !graph.by_row(id) => Some([a, b]),
        _ => None,
    };
    graph.ids().filter_map(terms).flatten().filter(move |&id| terms(id).is_none())
}

/// A guess at where a component is highest: each of its parameters at the constant that is taken from it, or
/// else at 0. The others are NaN.
fn centre(graph: &Graph, component: Id, parameters: usize) -> Vec<f64> {
    let mut centre = vec![f64::NAN; parameters];
    for id in graph.needed_for(component) {
        let (op, a, b) = match *graph.node(id) {
            Node::Apply(op @ (Op::Add | Op::Sub), [a, b, ..]) => (op, a, b),
            Node::Parameter(index) => {
                centre[index] = 0.0;
                continue;
            }
            _ => continue,
        };
        for (unknown, known) in [(a, b), (b, a)] {
            if let (&Node::Parameter(index), Some(value)) = (graph.node(unknown), graph.value(known)) {
                centre[index] = if op == Op::Add { -value } else { value };
            }
        }
    }
    centre
}

/// The landmarks of a graph of expressions over these data `columns`, whose points have this nominal `cost`.
pub(super) fn landmarks(graph: &Graph, columns: &[Vec<f64>], bounds: &[Bounds], cost: f64) -> Landmarks {
    let mut own = vec![Vec::new(); bounds.len()];
    for (index, known) in graph.ids().filter_map(|id| comparison(graph, id)) {
        match graph.node(known) {
            Node::Data(values) => own[index].extend(quantiles(flat(values), OWN_QUANTILES)),
            _ => own[index].extend(graph.value(known)),
        }
    }
    // A constant may be added where it could have been subtracted.
    let constants = graph.ids().filter_map(|id| graph.value(id)).flat_map(|value| [value, -value]);
    let numbers: Vec<f64> =
        constants.chain(columns.iter().flat_map(|column| quantiles(column, QUANTILES))).collect();
    let centres: Vec<_> =
        components(graph).take(MOST_CENTRES).map(|id| centre(graph, id, bounds.len())).collect();
    Landmarks::new(bounds, &quantiles(&numbers, MOST_NUMBERS), &own, cost).with_centres(bounds, &centres)
}
