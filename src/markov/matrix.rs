//! Dense matrices whose rows are distributions, and their powers.

use fearless_simd::{f64x8, prelude::*};
use rayon::prelude::*;

use crate::math::level::vectorised;
use crate::{Error, Result};

/// A product is made in tiles of this many rows and columns, which stay in registers.
const TILE_ROWS: usize = 6;
const TILE_COLUMNS: usize = 32;
/// One task's rows, and the terms that it sums at a time: together they fit the second-level cache.
const BAND: usize = 28 * TILE_ROWS;
const DEPTH: usize = 256;
/// A power has reached its limit once squaring moves no entry by more than this share of itself.
const SETTLED: f64 = 1e-13;

/// Numbers, row after row.
#[derive(Clone)]
pub(super) struct Matrix {
    pub values: Vec<f64>,
    pub width: usize,
}

impl Matrix {
    /// Scales each row to sum to 1.
    pub fn stochastic(values: Vec<f64>, width: usize) -> Result<Self> {
        let matrix = Self { values, width };
        let usable = |row: &[f64]| row.iter().all(|&p| p >= 0.0) && row.iter().sum::<f64>().is_normal();
        if let Some(index) = matrix.rows().position(|row| !usable(row)) {
            return Err(Error::input(format!("row {} is not a distribution", index + 1))
                .with_help("give finite probabilities that are not negative and not all zero"));
        }
        Ok(matrix.normalised())
    }

    /// Without this after each product, an error ε in a row's sum would grow to nε in n steps.
    fn normalised(mut self) -> Self {
        self.values.par_chunks_mut(self.width).for_each(|row| {
            let sum: f64 = row.iter().sum();
            row.iter_mut().for_each(|p| *p /= sum);
        });
        self
    }

    pub fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.width..][..self.width]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks(self.width)
    }

    /// `start` (one row, or the identity if there is none) times this matrix to the power `steps`.
    pub fn advance(&self, mut start: Option<Self>, mut steps: u64) -> Self {
        // A squaring costs about as much as width / 16 products with one row, and saves half of the steps.
        let few = if start.is_some() { (self.width as u64 / 8).max(1) } else { 1 };
        let apply = |start: Option<Self>, power: &Self| {
            Some(start.map_or_else(|| power.clone(), |start| start.times(power)))
        };
        let mut power = self.clone();
        while steps > few {
            if steps % 2 == 1 {
                start = apply(start, &power);
            }
            let square = power.times(&power);
            // Entry by entry, since a slow leak between groups of states shows as a tiny entry that doubles.
            let settled = square.values.iter().zip(&power.values).all(|(a, b)| (a - b).abs() <= SETTLED * a);
            steps = if settled { 1 } else { steps / 2 };
            power = square;
        }
        (0..steps).fold(start, |start, _| apply(start, &power)).unwrap_or_else(|| {
            let diagonal = |index| f64::from(index % (self.width + 1) == 0);
            Self { values: (0..self.values.len()).map(diagonal).collect(), width: self.width }
        })
    }

    /// The product with a square matrix. Sums run in a fixed order, whatever the threads and vector width.
    fn times(&self, other: &Self) -> Self {
        let width = self.width;
        let mut values = vec![0.0; self.values.len()];
        if values.len() == width {
            self.values.iter().zip(other.rows()).for_each(|(&p, row)| add_scaled(&mut values, p, row));
        } else {
            let panels: Vec<_> =
                (0..width).into_par_iter().step_by(TILE_COLUMNS).map(|first| other.panel(first)).collect();
            let bands = values.par_chunks_mut(BAND * width).zip(self.values.par_chunks(BAND * width));
            bands.for_each(|(out, left)| multiply_band(out, left, &panels, width));
        }
        Self { values, width }.normalised()
    }

    /// A tile's width of columns from `first` on, padded with zeros.
    fn panel(&self, first: usize) -> Vec<[f64; TILE_COLUMNS]> {
        self.rows().map(|row| std::array::from_fn(|j| row.get(first + j).copied().unwrap_or(0.0))).collect()
    }
}

fn multiply_band(out: &mut [f64], left: &[f64], panels: &[Vec<[f64; TILE_COLUMNS]>], width: usize) {
    for first in (0..width).step_by(DEPTH) {
        let terms = first..width.min(first + DEPTH);
        // Blocks of zeros, of which a sparse or periodic chain has many, are passed over.
        let strip = |rows: &[f64]| {
            let column = |k| std::array::from_fn(|i| rows.get(i * width + k).copied().unwrap_or(0.0));
            let strip: Vec<[f64; TILE_ROWS]> = terms.clone().map(column).collect();
            strip.as_flattened().iter().any(|&p| p > 0.0).then_some(strip)
        };
        let strips: Vec<_> = left.chunks(TILE_ROWS * width).map(strip).collect();
        for (index, panel) in panels.iter().enumerate() {
            let panel = &panel[terms.clone()];
            if panel.as_flattened().iter().all(|&p| p == 0.0) {
                continue;
            }
            for (strip, out) in strips.iter().zip(out.chunks_mut(TILE_ROWS * width)) {
                if let Some(strip) = strip {
                    add_tile(
                        &mut out[index * TILE_COLUMNS..],
                        width,
                        width - index * TILE_COLUMNS,
                        strip,
                        panel,
                    );
                }
            }
        }
    }
}

/// Adds `strip` × `panel` to at most `columns` columns of `out`, whose rows are `stride` apart.
fn add_tile(
    out: &mut [f64],
    stride: usize,
    columns: usize,
    strip: &[[f64; TILE_ROWS]],
    panel: &[[f64; TILE_COLUMNS]],
) {
    vectorised!(simd => {
        let mut sums = [[f64x8::splat(simd, 0.0); TILE_COLUMNS / 8]; TILE_ROWS];
        for (left, right) in strip.iter().zip(panel) {
            for (sums, &p) in sums.iter_mut().zip(left) {
                for (sum, right) in sums.iter_mut().zip(right.as_chunks::<8>().0) {
                    *sum = f64x8::splat(simd, p).mul_add_precise(f64x8::from_slice(simd, right), *sum);
                }
            }
        }
        let mut tile = [[0.0; TILE_COLUMNS]; TILE_ROWS];
        for (sum, cells) in sums.as_flattened().iter().zip(tile.as_flattened_mut().as_chunks_mut::<8>().0) {
            sum.store_slice(cells);
        }
        for (row, sums) in out.chunks_mut(stride).zip(&tile) {
            for (cell, sum) in row[..columns].iter_mut().zip(sums) {
                *cell += sum;
            }
        }
    });
}

/// Adds `factor` times `terms` to `sums`. A factor of zero adds nothing, even to an infinite term.
pub(super) fn add_scaled(sums: &mut [f64], factor: f64, terms: &[f64]) {
    if factor != 0.0 {
        vectorised!(_ => for (sum, term) in sums.iter_mut().zip(terms) {
            *sum += factor * term;
        });
    }
}
