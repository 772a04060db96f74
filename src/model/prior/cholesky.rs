//! A precision matrix as UᵀU, for a lower triangular U. Its coordinates are U by rows, with the diagonal in logs.

use std::cmp::Ordering;

use crate::math::linear::{Matrix, entry};
use crate::math::packed::Lanes;
use crate::math::vector::*;

/// U, for `d` columns.
pub(crate) fn factor(d: usize, coordinates: &[f64]) -> Matrix {
    Matrix::from_fn(d, |row, column| match column.cmp(&row) {
        Ordering::Less => coordinates[entry(row, column)],
        Ordering::Equal => libm::exp(coordinates[entry(row, row)]),
        Ordering::Greater => 0.0,
    })
}

/// The reverse of [`factor`].
pub(crate) fn store(factor: &Matrix, coordinates: &mut [f64]) {
    for row in 0..factor.size() {
        coordinates[entry(row, 0)..][..row].copy_from_slice(&factor.row(row)[..row]);
        coordinates[entry(row, row)] = libm::log(factor[(row, row)]);
    }
}

/// Writes the covariance LLᵀ by rows, where L = U⁻¹.
#[inline(always)]
pub(super) fn covariance<S: Simd>(simd: S, d: usize, coordinates: &[Lanes], out: &mut [Lanes]) {
    let mut root = vec![Lanes::ZERO; entry(d, 0)];
    for row in 0..d {
        let (above, current) = root.split_at_mut(entry(row, 0));
        let inverse = (-coordinates.at(simd, entry(row, row))).exp();
        current[row] = inverse.lanes();
        for between in 0..row {
            let factor = -coordinates.at(simd, entry(row, between)) * inverse;
            for (sum, above) in current.iter_mut().zip(&above[entry(between, 0)..][..=between]) {
                *sum = factor.fma(above.load(simd), sum.load(simd)).lanes();
            }
        }
        for column in 0..=row {
            let mut sum = splat(simd, 0.0);
            for (a, b) in root[entry(row, 0)..].iter().zip(&root[entry(column, 0)..][..=column]) {
                sum = a.load(simd).fma(b.load(simd), sum);
            }
            (out[row * d + column], out[column * d + row]) = (sum.lanes(), sum.lanes());
        }
    }
}
