//! Tells a wall that the user meant from one that rounding made.

use super::expression::{Graph, Id, Node, Op, Strip};
use super::target::Density;
use crate::Result;
use crate::math::packed::{LANES, Lanes};

const CAUSE: &str = "the draws press against a wall that rounding makes";
const HELP: &str = "a probability has rounded to 0 or 1, or a power has overflowed. Write that part in logs: \
    with an _lcdf or _lccdf function, log_sum_exp, log_diff_exp, log1m_exp or log1p_exp";

/// Every node up to `last`, for one pack of rows at these parameter values.
fn trace(graph: &Graph, last: Id, values: &[f64], pack: usize) -> Vec<Lanes> {
    let mut nodes: Vec<Lanes> = Vec::with_capacity(last + 1);
    for id in 0..=last {
        let mut out = [Lanes::ZERO];
        match graph.node(id) {
            Node::Constant(value) => out[0] = Lanes::splat(*value),
            Node::Parameter(index) => out[0] = Lanes::splat(values[*index]),
            Node::Data(packs) => out[0] = packs[pack],
            Node::Apply(op, operands) => op.apply(operands.map(|id| Strip::repeat(&nodes[id])), &mut out),
        }
        nodes.push(out[0]);
    }
    nodes
}

/// Whether a node that `term` needs takes a real step between two neighbouring points: a comparison changes
/// its answer, or a value its sign, as when it leaves a log's domain.
fn takes_a_step(graph: &Graph, term: Id, pair: impl Fn(Id) -> [f64; 2]) -> bool {
    graph.needed_for(term).any(|id| {
        let [inside, outside] = pair(id);
        match graph.parts(id) {
            Some((Op::Less | Op::LessOrEqual | Op::Equal | Op::Floor, _)) => inside != outside,
            Some((Op::Log1p, [operand, ..])) => pair(operand)[1] < -1.0,
            _ => outside.is_finite() && inside.min(outside) < 0.0 && inside.max(outside) > 0.0,
        }
    })
}

impl Density {
    /// Refuses a wall between two neighbouring sets of parameter values, unless the expressions put it there.
    pub(super) fn check_rounding(&self, inside: &[f64], outside: &[f64]) -> Result<()> {
        let mut graph = Graph::new(&self.rows.frequency);
        let mut scope = self.definition.scope(&mut graph, None);
        let terms = self.terms(&mut graph, &mut scope)?;
        let last = terms.iter().copied().max().unwrap_or(0);
        let mut sides = [Vec::new(), Vec::new()];
        for row in 0..self.rows.len().max(1) {
            if row % LANES == 0 {
                sides = [inside, outside].map(|values| trace(&graph, last, values, row / LANES));
            }
            let pair = |id: Id| sides.each_ref().map(|nodes| nodes[id].0[row % LANES]);
            let Some(index) = terms.iter().position(|&term| !pair(term)[1].is_finite()) else { continue };
            if takes_a_step(&graph, terms[index], pair) {
                return Ok(());
            }
            let culprit = self.culprit_in(index, row, outside, pair(terms[index])[1]);
            return Err(self.blame(&culprit, outside, CAUSE).with_help(HELP));
        }
        Ok(())
    }
}
