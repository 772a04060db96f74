//! Stationary distributions and absorption by state reduction (Grassmann, Taksar and Heyman).
//!
//! States are removed in turn, and the moves through each are folded into the rest. The chance of
//! leaving a state is the sum of its other moves, never 1 - p(k,k). States go farthest first, so that
//! each still has one of its original moves when its turn comes, and that sum cannot underflow.

use libm::{frexp, ldexp};
use rayon::prelude::*;

use super::classes::{Class, leading_to};
use super::matrix::{Matrix, add_scaled};

/// States removed in one pass over the matrix. Their rows stay in cache.
const BLOCK: usize = 32;

/// Where a transient state leads.
#[derive(Clone, Debug, PartialEq)]
pub struct Absorption {
    /// The transient state.
    pub state: usize,
    /// The chance of ending in each closed class, in the order of the classes.
    pub probabilities: Vec<f64>,
    /// The mean number of steps to a closed class, unless it is beyond the range of `f64`.
    pub mean_steps: Option<f64>,
}

/// Removes every row's state, and returns the chance of leaving each for a later one of the first `moves` columns.
///
/// Afterwards row k holds, right of the diagonal, where the chain goes when it so leaves, and left of
/// it, the chance of a move to each earlier state at the time that state was removed.
fn reduce(work: &mut Matrix, moves: usize) -> Vec<f64> {
    let width = work.width;
    let fold = |row: &mut [f64], removed: &[f64], first: usize| {
        for (pivot, k) in removed.chunks(width).zip(first..) {
            let factor = row[k];
            add_scaled(&mut row[k + 1..], factor, &pivot[k + 1..]);
        }
    };
    let mut exits = Vec::new();
    let mut rest = work.values.as_mut_slice();
    while !rest.is_empty() {
        let first = exits.len();
        let (block, below) = rest.split_at_mut(rest.len().min(BLOCK * width));
        for k in first..first + block.len() / width {
            let (removed, later) = block.split_at_mut((k - first) * width);
            let row = &mut later[..width];
            fold(row, removed, first);
            let exit: f64 = row[k + 1..moves].iter().sum();
            row[k + 1..].iter_mut().for_each(|p| *p /= exit);
            exits.push(exit);
        }
        below.par_chunks_mut(width).for_each(|row| fold(row, block, first));
        rest = below;
    }
    exits
}

/// A fraction and a power of two, since the odds of two states can be beyond the range of `f64`.
#[derive(Clone, Copy)]
struct Wide(f64, i32);

impl Wide {
    fn times(self, factor: f64) -> Self {
        let (fraction, exponent) = frexp(factor);
        Self(self.0 * fraction, self.1 + exponent)
    }

    fn over(self, divisor: f64) -> Self {
        let (fraction, exponent) = frexp(divisor);
        let (quotient, shift) = frexp(self.0 / fraction);
        Self(quotient, self.1 - exponent + shift)
    }

    fn sum(terms: impl Iterator<Item = Self> + Clone) -> Self {
        let top = terms.clone().filter(|term| term.0 > 0.0).map(|term| term.1).max().unwrap_or(0);
        Self(terms.fold(0.0, |sum, term| sum + ldexp(term.0, term.1 - top)), top)
    }

    fn share_of(self, whole: Self) -> f64 {
        ldexp(self.0 / whole.0, self.1 - whole.1)
    }
}

/// Writes a closed class's stationary distribution at its states in `out`, and returns its gap in detailed balance.
pub(super) fn stationary(matrix: &Matrix, class: &Class, out: &mut [f64]) -> f64 {
    let mut distance = vec![Some(0); matrix.width];
    class.states.iter().for_each(|&state| distance[state] = None);
    let mut order = leading_to(matrix, vec![class.states[0]], &mut distance);
    order.reverse();
    let size = order.len();
    let values = order.iter().flat_map(|&from| order.iter().map(move |&to| matrix.row(from)[to])).collect();
    let mut work = Matrix { values, width: size };
    let exits = reduce(&mut work, size);
    // The flow into state k from the later ones equals the flow back.
    let mut weights = vec![Wide(1.0, 0); size];
    for k in (0..size - 1).rev() {
        let inflows: Vec<Wide> = (k + 1..size).map(|from| weights[from].times(work.row(from)[k])).collect();
        weights[k] = Wide::sum(inflows.iter().copied()).over(exits[k]);
    }
    let total = Wide::sum(weights.iter().copied());
    order.iter().zip(&weights).for_each(|(&state, weight)| out[state] = weight.share_of(total));

    let flow = |from: usize, to: usize| weights[from].times(matrix.row(order[from])[order[to]]);
    let gap = |i, j| match (flow(i, j), flow(j, i)) {
        (Wide(0.0, _), Wide(0.0, _)) => 0.0,
        (there, back) => 1.0 - there.share_of(back).min(back.share_of(there)),
    };
    let worst = |i| (0..i).map(|j| gap(i, j)).fold(0.0, f64::max);
    (0..size).into_par_iter().map(worst).reduce(|| 0.0, f64::max)
}

/// The fate of each transient state.
pub(super) fn absorption(matrix: &Matrix, classes: &[Class]) -> Vec<Absorption> {
    let closed: Vec<&[usize]> =
        classes.iter().filter(|class| class.closed).map(|class| class.states.as_slice()).collect();
    let recurrent = closed.concat();
    let count = recurrent.len();
    let mut order = leading_to(matrix, recurrent, &mut vec![None; matrix.width]).split_off(count);
    order.reverse();
    // The columns are the transient states, the closed classes, and the steps that a move takes.
    let (size, moves) = (order.len(), order.len() + closed.len());
    let mut work = Matrix { values: Vec::with_capacity(size * (moves + 1)), width: moves + 1 };
    for row in order.iter().map(|&from| matrix.row(from)) {
        work.values.extend(order.iter().map(|&to| row[to]));
        work.values.extend(closed.iter().map(|states| states.iter().map(|&to| row[to]).sum::<f64>()));
        work.values.push(1.0);
    }
    reduce(&mut work, moves);
    for k in (0..size).rev() {
        let (row, later) = work.values[k * work.width..].split_at_mut(work.width);
        let (onward, fate) = row.split_at_mut(size);
        for (&p, next) in onward[k + 1..].iter().zip(later.chunks(work.width)) {
            add_scaled(fate, p, &next[size..]);
        }
    }
    let fate = |(state, row): (usize, &[f64])| {
        let total: f64 = row[size..moves].iter().sum();
        let probabilities = row[size..moves].iter().map(|p| p / total).collect();
        Absorption { state, probabilities, mean_steps: Some(row[moves]).filter(|steps| steps.is_finite()) }
    };
    let mut fates: Vec<_> = order.into_iter().zip(work.rows()).map(fate).collect();
    fates.sort_by_key(|fate| fate.state);
    fates
}
