//! Compiled expressions at work: one program across points, and one down the rows for each point.

use std::cell::Cell;
use std::ops::Range;

use super::expression::{Frame, Graph, Id, Node, Op, Program, Residual, Strip, TILE};
use crate::math::blocks::{PACKS_PER_BLOCK, sum_blocks};
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::scratch::{first, with_scratch};

/// Nominal nanoseconds to begin a step of a program.
const STEP_DISPATCH: f64 = 12.0;

/// Functions of the parameters alone, with a point in each lane.
pub(super) struct Formulas {
    program: Program,
    /// The parameter in each of the program's columns.
    parameters: Vec<usize>,
    constants: Vec<Lanes>,
    outputs: usize,
}

impl Formulas {
    pub fn new(graph: &Graph, outputs: &[Id]) -> Self {
        let program = Program::new(graph, outputs, |id| graph.by_point(id));
        let index = |&id: &Id| if let Node::Parameter(index) = graph.node(id) { Some(*index) } else { None };
        let parameters = program.columns.iter().filter_map(index).collect();
        let constants = program.uniforms.iter().filter_map(|&id| graph.value(id)).map(Lanes::splat).collect();
        Self { program, parameters, constants, outputs: outputs.len() }
    }

    /// Whether any output depends on a parameter.
    pub fn uses(&self, parameter: usize) -> bool {
        self.parameters.contains(&parameter)
    }

    /// Makes `out` a table of the outputs, with a row for each row of parameter values.
    pub fn evaluate(&self, values: &Packed, out: &mut Packed) {
        out.reshape(values.rows(), self.outputs);
        with_scratch(|scratch| {
            for packs in tiles(0..values.packs()) {
                let (length, inputs) = (packs.len(), self.parameters.len());
                let room = first(scratch, (inputs + self.program.registers()) * length);
                let (columns, registers) = room.split_at_mut(inputs * length);
                for (column, &parameter) in columns.chunks_mut(length).zip(&self.parameters) {
                    column
                        .iter_mut()
                        .zip(packs.clone())
                        .for_each(|(to, pack)| *to = values.pack(pack)[parameter]);
                }
                let results =
                    self.program.run(Frame { length, columns, uniforms: &self.constants }, registers);
                for output in 0..self.outputs {
                    let strip = results(output);
                    packs
                        .clone()
                        .enumerate()
                        .for_each(|(at, pack)| out.pack_mut(pack)[output] = *strip.at(at));
                }
            }
        });
    }

    /// The outputs for one set of parameter values.
    pub fn at(&self, values: &[f64]) -> Vec<f64> {
        let mut out = Packed::default();
        self.evaluate(&Packed::from_rows(values.len(), [values]), &mut out);
        out.row(0).collect()
    }
}

/// A function of the parameters, plus sums over the rows.
pub(super) struct Evaluator {
    /// Gives the function, each sum's factor, and the uniform inputs of `rows`.
    formulas: Formulas,
    /// Gives each sum's weight and term.
    rows: Program,
    sums: usize,
    /// Tile after tile of the columns of `rows`.
    data: Vec<Lanes>,
    packs: usize,
}

impl Evaluator {
    pub fn new(graph: &mut Graph, closed: Id, residuals: &[Residual]) -> Self {
        let (mut outputs, packs) = (Vec::new(), if residuals.is_empty() { 0 } else { graph.frequency.len() });
        for residual in residuals {
            outputs.extend([graph.weights(residual.weight), residual.term]);
        }
        let rows = Program::new(graph, &outputs, |id| graph.by_row(id));
        let mut data = Vec::with_capacity(packs * rows.columns.len());
        for tile in tiles(0..packs) {
            for &id in &rows.columns {
                let Node::Data(column) = graph.node(id) else { unreachable!("only data vary by row") };
                data.extend_from_slice(&column[tile.clone()]);
            }
        }
        let factors = residuals.iter().map(|residual| residual.factor);
        let shared: Vec<Id> =
            [closed].into_iter().chain(factors).chain(rows.uniforms.iter().copied()).collect();
        Self { formulas: Formulas::new(graph, &shared), rows, sums: residuals.len(), data, packs }
    }

    /// Whether the value depends on a parameter.
    pub fn uses(&self, parameter: usize) -> bool {
        self.formulas.uses(parameter)
    }

    /// The operations that each row costs.
    pub fn row_ops(&self) -> impl Iterator<Item = Op> {
        self.rows.ops()
    }

    /// Nominal nanoseconds for one point among many.
    pub fn cost(&self) -> f64 {
        let for_row = self.row_ops().map(|op| op.cost()).sum::<f64>() + 0.1 * self.sums as f64;
        let overhead = 4.0 * (self.row_ops().count() + self.sums) as f64;
        self.formulas.program.ops().map(Op::cost).sum::<f64>()
            + overhead
            + for_row * (self.packs * LANES) as f64
    }

    /// What one point costs beyond that when it is alone, and so pays for a whole pack and each step's dispatch.
    pub fn lone_surcharge(&self) -> f64 {
        self.formulas.program.ops().map(|op| STEP_DISPATCH + op.cost()).sum()
    }

    /// Makes `out` the value for each row of parameter values. It may be NaN.
    pub fn evaluate(&self, values: &Packed, out: &mut Vec<Lanes>) {
        thread_local!(static SHARED: Cell<Packed> = Cell::default());
        let mut shared = SHARED.take();
        self.formulas.evaluate(values, &mut shared);
        out.clear();
        out.extend((0..values.packs()).map(|pack| shared.pack(pack)[0]));
        if self.sums > 0 && values.rows() > 0 {
            let mut totals = vec![0.0; values.rows()];
            let (blocks, cost) = (self.packs.div_ceil(PACKS_PER_BLOCK), self.cost() * totals.len() as f64);
            sum_blocks(blocks, cost, &mut totals, |block, totals| self.add_block(block, &shared, totals));
            flat_mut(out).iter_mut().zip(totals).for_each(|(value, total)| *value += total);
        }
        SHARED.set(shared);
    }

    /// The value for one set of parameter values.
    pub fn at(&self, values: &[f64]) -> f64 {
        let mut out = Vec::new();
        self.evaluate(&Packed::from_rows(values.len(), [values]), &mut out);
        flat(&out)[0]
    }

    /// Adds one block's sums to each point's total. A tile serves eight points while it is in the cache.
    fn add_block(&self, block: usize, shared: &Packed, totals: &mut [f64]) {
        let packs = block * PACKS_PER_BLOCK..self.packs.min((block + 1) * PACKS_PER_BLOCK);
        let (width, columns) = (shared.width() - 1, self.rows.columns.len());
        with_scratch(|scratch| {
            let room = first(scratch, LANES * width + self.rows.registers() * TILE);
            let (states, registers) = room.split_at_mut(LANES * width);
            for (pack, totals) in totals.chunks_mut(LANES).enumerate() {
                // A point's state is its running sums and then its uniform inputs.
                let (states, inputs) = (&mut states[..totals.len() * width], &shared.pack(pack)[1..]);
                for (lane, state) in states.chunks_mut(width).enumerate() {
                    state.iter_mut().zip(inputs).for_each(|(to, from)| *to = Lanes::splat(from.0[lane]));
                    state[..self.sums].fill(Lanes::ZERO);
                }
                for tile in tiles(packs.clone()) {
                    let (length, columns) = (tile.len(), &self.data[tile.start * columns..]);
                    for state in states.chunks_mut(width) {
                        let (sums, uniforms) = state.split_at_mut(self.sums);
                        let results = self.rows.run(Frame { length, columns, uniforms }, registers);
                        for (index, sum) in sums.iter_mut().enumerate() {
                            Strip::add_weighed(results(2 * index + 1), results(2 * index), length, sum);
                        }
                    }
                }
                for (lane, (total, state)) in totals.iter_mut().zip(states.chunks(width)).enumerate() {
                    let terms =
                        state[..self.sums].iter().zip(inputs).map(|(sum, factor)| factor.0[lane] * sum.sum());
                    *total += terms.sum::<f64>();
                }
            }
        });
    }
}

fn tiles(packs: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    packs.clone().step_by(TILE).map(move |start| start..packs.end.min(start + TILE))
}
