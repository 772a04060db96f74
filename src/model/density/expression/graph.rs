//! Expressions as a graph in which equal subexpressions are one node, and whatever depends on no
//! parameter has been worked out.

use std::collections::HashMap;

use super::logarithm::Form;
use super::op::{Op, Strip};
use crate::math::packed::{LANES, Lanes, flat, flat_mut};

/// A node's place in its graph. Operands come before their results.
pub type Id = usize;

/// The least and greatest values that a node can have.
pub type Range = (f64, f64);
/// Any value, NaN too.
pub const ANY: Range = (f64::NEG_INFINITY, f64::INFINITY);

/// A value in an expression.
#[derive(Clone, Debug)]
pub enum Node {
    Constant(f64),
    /// A value for each row, padded with copies of the last.
    Data(Vec<Lanes>),
    Parameter(usize),
    /// Operands beyond the arity repeat the first.
    Apply(Op, [Id; 4]),
}

struct Entry {
    node: Node,
    range: Range,
    form: Form,
    by_row: bool,
    by_point: bool,
}

/// The nodes of some expressions over one table.
#[derive(Default)]
pub struct Graph {
    entries: Vec<Entry>,
    constants: HashMap<u64, Id>,
    results: HashMap<(Op, [Id; 4]), Id>,
    /// How many times each row occurred, padded with zeros.
    pub frequency: Vec<Lanes>,
    /// Whether operations stay as they were written, as a reference for the simplified ones.
    pub is_literal: bool,
}

impl Graph {
    /// No nodes yet, over rows with these frequencies.
    pub fn new(frequency: &[f64]) -> Self {
        Self { frequency: padded(frequency, 0.0), ..Self::default() }
    }

    pub fn node(&self, id: Id) -> &Node {
        &self.entries[id].node
    }

    pub fn range(&self, id: Id) -> Range {
        self.entries[id].range
    }

    /// Every node so far.
    pub fn ids(&self) -> std::ops::Range<Id> {
        0..self.entries.len()
    }

    /// A node and all that it is made from, operands first.
    pub fn needed_for(&self, root: Id) -> impl Iterator<Item = Id> {
        let mut is_needed = vec![false; root + 1];
        is_needed[root] = true;
        for id in (0..=root).rev() {
            if let Some((_, operands)) = self.parts(id).filter(|_| is_needed[id]) {
                operands.iter().for_each(|&operand| is_needed[operand] = true);
            }
        }
        (0..=root).filter(move |&id| is_needed[id])
    }

    pub(super) fn form(&self, id: Id) -> Form {
        self.entries[id].form
    }

    /// Whether the node is always a finite number, overflow apart.
    pub fn is_finite(&self, id: Id) -> bool {
        self.range(id).0.is_finite() && self.range(id).1.is_finite()
    }

    /// Whether the node is always positive, or always negative.
    pub fn is_never_zero(&self, id: Id) -> bool {
        self.range(id).0 > 0.0 || self.range(id).1 < 0.0
    }

    /// Whether the node differs between rows.
    pub fn by_row(&self, id: Id) -> bool {
        self.entries[id].by_row
    }

    /// Whether the node depends on a parameter.
    pub fn by_point(&self, id: Id) -> bool {
        self.entries[id].by_point
    }

    /// The node's value, if it is a constant.
    pub fn value(&self, id: Id) -> Option<f64> {
        if let Node::Constant(value) = self.node(id) { Some(*value) } else { None }
    }

    /// The node's operation and operands, if it has them.
    pub fn parts(&self, id: Id) -> Option<(Op, [Id; 4])> {
        if let Node::Apply(op, operands) = self.node(id) { Some((*op, *operands)) } else { None }
    }

    pub fn constant(&mut self, value: f64) -> Id {
        if let Some(&id) = self.constants.get(&value.to_bits()) {
            return id;
        }
        let range = if value.is_nan() { ANY } else { (value, value) };
        self.constants.insert(value.to_bits(), self.entries.len());
        self.push(Node::Constant(value), range)
    }

    /// A parameter that lies strictly between two bounds.
    pub fn parameter(&mut self, index: usize, (lower, upper): Range) -> Id {
        let range = (lower.next_up(), upper.next_down());
        self.push(Node::Parameter(index), range)
    }

    /// A column of the table.
    pub fn column(&mut self, values: &[f64]) -> Id {
        self.data(padded(values, values.last().copied().unwrap_or_default()))
    }

    /// Each row's frequency times `weight`. Unlike other data, it is padded with zeros.
    pub fn weights(&mut self, weight: Id) -> Id {
        let (mut out, mut spare) = (self.frequency.clone(), Lanes::ZERO);
        let weight = self.known(weight, &mut spare);
        Op::Weigh.apply([Strip::run(&self.frequency), weight, weight, weight], &mut out);
        self.data(out)
    }

    /// An operation's result, folded or simplified where it can be.
    pub fn apply(&mut self, op: Op, given: &[Id]) -> Id {
        let operands = [0, 1, 2, 3].map(|at| *given.get(at).unwrap_or(&given[0]));
        if let Some(&id) = self.results.get(&(op, operands)) {
            return id;
        }
        let id = if !operands.iter().any(|&id| self.by_point(id)) {
            self.fold(op, operands)
        } else if !self.is_literal
            && let Some(simpler) = self.rewrite(op, operands)
        {
            simpler
        } else {
            self.push(Node::Apply(op, operands), self.bound(op, operands))
        };
        self.results.insert((op, operands), id);
        id
    }

    /// The values of a node that depends on no parameter. `spare` holds a constant's.
    pub fn known<'a>(&'a self, id: Id, spare: &'a mut Lanes) -> Strip<'a> {
        if let Node::Data(vectors) = self.node(id) {
            return Strip::run(vectors);
        }
        *spare = Lanes::splat(self.value(id).expect("the node depends on no parameter"));
        Strip::repeat(spare)
    }

    fn fold(&mut self, op: Op, operands: [Id; 4]) -> Id {
        let packs = if operands.iter().any(|&id| self.by_row(id)) { self.frequency.len() } else { 1 };
        let (mut out, [mut a, mut b, mut c, mut d]) = (vec![Lanes::ZERO; packs], [Lanes::ZERO; 4]);
        let strips = [(0, &mut a), (1, &mut b), (2, &mut c), (3, &mut d)];
        op.apply(strips.map(|(at, spare)| self.known(operands[at], spare)), &mut out);
        self.data(out)
    }

    fn data(&mut self, vectors: Vec<Lanes>) -> Id {
        let values = flat(&vectors);
        let first = values.first().copied().unwrap_or_default();
        if values.iter().all(|value| value.to_bits() == first.to_bits()) {
            return self.constant(first);
        }
        let widen = |(low, high): Range, &x: &f64| if x.is_nan() { ANY } else { (low.min(x), high.max(x)) };
        let range = values.iter().fold((first, first), widen);
        self.push(Node::Data(vectors), range)
    }

    fn push(&mut self, node: Node, range: Range) -> Id {
        let (mut form, by_row, by_point) = match node {
            Node::Apply(op, operands) => {
                (self.form_of(op, operands), operands.iter().any(|&id| self.by_row(id)), true)
            }
            _ => (Form::default(), matches!(node, Node::Data(_)), matches!(node, Node::Parameter(_))),
        };
        form.is_never_negative |= range.0 >= 0.0;
        self.entries.push(Entry { node, range, form, by_row, by_point });
        self.entries.len() - 1
    }
}

fn padded(values: &[f64], padding: f64) -> Vec<Lanes> {
    let mut vectors = vec![Lanes::splat(padding); values.len().div_ceil(LANES)];
    flat_mut(&mut vectors)[..values.len()].copy_from_slice(values);
    vectors
}
