//! The empirical distribution of a column: its quantiles, and a coarse outline.

use super::runs::{Run, for_each_value};

/// The outline cuts the draws into at most about this many cells of equal mass.
const CELLS: usize = 128;

/// A point of the empirical distribution function.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub value: f64,
    /// The number of draws at or below `value`.
    pub draws: usize,
    /// The sum, over the distinct values among those draws, of the square of how often each occurs.
    pub squared_ties: u64,
    /// The number of runs that they form.
    runs: usize,
}

pub(super) struct Marginal<'a> {
    sorted: &'a [Run],
    size: usize,
    /// Strictly ascending, from the smallest draw to the largest.
    pub edges: Vec<Edge>,
}

impl<'a> Marginal<'a> {
    pub fn new(sorted: &'a [Run], size: usize) -> Self {
        let mut edges = Vec::with_capacity(CELLS + 2);
        let (mut draws, mut squared_ties, mut runs, mut next_edge) = (0, 0, 0, 0);
        for_each_value(
            sorted,
            #[inline(always)]
            |ties, _| {
                let tied: usize = ties.iter().map(|run| run.draws()).sum();
                draws += tied;
                squared_ties += tied as u64 * tied as u64;
                runs += ties.len();
                if draws >= next_edge {
                    edges.push(Edge { value: ties[0].value(), draws, squared_ties, runs });
                    next_edge = ((draws * CELLS / size + 1) * size).div_ceil(CELLS);
                }
            },
        );
        Self { sorted, size, edges }
    }

    /// The draws of ranks `rank` and `rank + 1`, counted from 1 and capped at the largest.
    fn neighbours(&self, rank: usize) -> (f64, f64) {
        let passed = self.edges[..self.edges.partition_point(|edge| edge.draws < rank)].last();
        let (mut draws, mut index) = passed.map_or((0, 0), |edge| (edge.draws, edge.runs));
        while draws < rank {
            draws += self.sorted[index].draws();
            index += 1;
        }
        let next = if draws > rank || draws == self.size { index - 1 } else { index };
        (self.sorted[index - 1].value(), self.sorted[next].value())
    }

    /// R's type 7, with its order of operations: the last bit decides ties in the tail indicators.
    pub fn quantile(&self, probability: f64) -> f64 {
        let position = 1.0 + (self.size - 1) as f64 * probability;
        let (low, high) = self.neighbours(position as usize);
        let weight = position.fract();
        if low == high { low } else { (1.0 - weight) * low + weight * high }
    }
}
