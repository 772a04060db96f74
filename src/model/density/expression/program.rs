//! A graph's nodes as a list of steps, each of which works on a tile of vectors.

use std::collections::{BTreeMap, HashMap};

use super::graph::{Graph, Id};
use super::op::{Op, Strip};
use crate::math::packed::Lanes;

/// The most vectors in a tile: enough to hide a step's overhead, and few enough for the first cache.
pub const TILE: usize = 32;

#[derive(Clone, Copy)]
enum Operand {
    Column(usize),
    Uniform(usize),
    Register(usize),
}

struct Step {
    op: Op,
    operands: [Operand; 4],
    register: usize,
}

/// Steps that make outputs from two kinds of input.
#[derive(Default)]
pub struct Program {
    /// The inputs that vary along a tile.
    pub columns: Vec<Id>,
    /// The inputs that do not.
    pub uniforms: Vec<Id>,
    steps: Vec<Step>,
    outputs: Vec<Operand>,
    registers: usize,
}

/// The inputs for one tile.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    /// The number of vectors, at most [`TILE`].
    pub length: usize,
    /// `length` vectors for each of [`Program::columns`].
    pub columns: &'a [Lanes],
    /// A vector for each of [`Program::uniforms`].
    pub uniforms: &'a [Lanes],
}

impl Program {
    /// The steps to `outputs`. Nodes for which `varies` is false become uniform inputs, and other
    /// nodes without operands become columns.
    pub fn new(graph: &Graph, outputs: &[Id], varies: impl Fn(Id) -> bool) -> Self {
        let step_for =
            |id: Id| graph.parts(id).filter(|_| varies(id)).map(|parts| fuse(graph, parts, &varies));
        // Each needed node, with the last node that reads it.
        let mut last_reader: BTreeMap<Id, Id> = outputs.iter().map(|&id| (id, Id::MAX)).collect();
        for id in (0..=outputs.iter().copied().max().unwrap_or(0)).rev() {
            if last_reader.contains_key(&id) {
                for operand in step_for(id).into_iter().flat_map(|(_, operands)| operands) {
                    last_reader.entry(operand).or_insert(id);
                }
            }
        }
        let (mut program, mut places, mut free) = (Self::default(), HashMap::new(), Vec::new());
        for &id in last_reader.keys() {
            let place = if let Some((op, operands)) = step_for(id) {
                let register = free.pop().unwrap_or(program.registers);
                program.registers = program.registers.max(register + 1);
                program.steps.push(Step { op, operands: operands.map(|id| places[&id]), register });
                for operand in operands.iter().filter(|operand| last_reader[operand] == id) {
                    if let Some(Operand::Register(register)) = places.remove(operand) {
                        free.push(register);
                    }
                }
                Operand::Register(register)
            } else if varies(id) {
                program.columns.push(id);
                Operand::Column(program.columns.len() - 1)
            } else {
                program.uniforms.push(id);
                Operand::Uniform(program.uniforms.len() - 1)
            };
            places.insert(id, place);
        }
        program.outputs = outputs.iter().map(|id| places[id]).collect();
        program
    }

    /// The number of values that [`Program::run`] needs room for.
    pub fn registers(&self) -> usize {
        self.registers
    }

    /// The operations, in order.
    pub fn ops(&self) -> impl Iterator<Item = Op> {
        self.steps.iter().map(|step| step.op)
    }

    /// Works through a tile, and returns the outputs by number.
    pub fn run<'a>(&'a self, frame: Frame<'a>, registers: &'a mut [Lanes]) -> impl Fn(usize) -> Strip<'a> {
        let length = frame.length;
        for step in &self.steps {
            let (before, rest) = registers.split_at_mut(step.register * length);
            let (out, after) = rest.split_at_mut(length);
            let operands = step.operands.map(|operand| match operand {
                Operand::Register(index) if index > step.register => {
                    Strip::run(&after[(index - step.register - 1) * length..])
                }
                _ => frame.read(operand, before),
            });
            step.op.apply(operands, out);
        }
        let registers = &*registers;
        move |output| frame.read(self.outputs[output], registers)
    }
}

impl<'a> Frame<'a> {
    #[inline]
    fn read(self, operand: Operand, registers: &'a [Lanes]) -> Strip<'a> {
        match operand {
            Operand::Column(index) => Strip::run(&self.columns[index * self.length..]),
            Operand::Uniform(index) => Strip::repeat(&self.uniforms[index]),
            Operand::Register(index) => Strip::run(&registers[index * self.length..]),
        }
    }
}

/// Makes one step of a sum and a product that it adds.
fn fuse(graph: &Graph, parts: (Op, [Id; 4]), varies: impl Fn(Id) -> bool) -> (Op, [Id; 4]) {
    let (Op::Add, [a, b, ..]) = parts else { return parts };
    let fused = |(product, addend): (Id, Id)| match graph.parts(product)? {
        (Op::Mul, [x, y, ..]) if varies(product) => Some((Op::Fma, [x, y, addend, x])),
        _ => None,
    };
    [(b, a), (a, b)].into_iter().find_map(fused).unwrap_or(parts)
}
