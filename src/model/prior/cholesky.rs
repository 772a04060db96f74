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

/// Multiplies U by the exponential of `log_factor`.
pub(super) fn scale(d: usize, log_factor: f64, coordinates: &mut [f64]) {
    let factor = libm::exp(log_factor);
    for row in 0..d {
        coordinates[entry(row, 0)..][..row].iter_mut().for_each(|value| *value *= factor);
        coordinates[entry(row, row)] += log_factor;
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

/// UᵀU.
pub(crate) fn precision(d: usize, coordinates: &[f64]) -> Matrix {
    let (factor, mut precision) = (factor(d, coordinates), Matrix::from_fn(d, |_, _| 0.0));
    for r in 0..d {
        let row = &factor.row(r)[..=r];
        for (i, entry) in row.iter().enumerate() {
            precision.row_mut(i).iter_mut().zip(row).for_each(|(sum, other)| *sum += entry * other);
        }
    }
    precision
}

/// Sets `out` to the lower triangle of `weight` UᵀU, with `row` as scratch space for d vectors.
#[inline(always)]
pub(super) fn weighted_precision<S: Simd>(
    simd: S,
    coordinates: &[Lanes],
    weight: Vector<S>,
    row: &mut [Lanes],
    out: &mut [Lanes],
) {
    out.fill(Lanes::ZERO);
    for r in 0..row.len() {
        row[..r].copy_from_slice(&coordinates[entry(r, 0)..][..r]);
        row[r] = coordinates.at(simd, entry(r, r)).exp().lanes();
        for i in 0..=r {
            let weighted = row[i].load(simd) * weight;
            for (sum, other) in out[entry(i, 0)..].iter_mut().zip(&row[..=i]) {
                *sum = weighted.fma(other.load(simd), sum.load(simd)).lanes();
            }
        }
    }
}

/// The log determinant of a symmetric matrix of `d` columns, whose lower triangle its LDLᵀ factors overwrite.
/// It is +∞ where rounding leaves the matrix indefinite. `row` is scratch space for d vectors.
#[inline(always)]
pub(super) fn log_determinant<S: Simd>(simd: S, lower: &mut [Lanes], row: &mut [Lanes]) -> Vector<S> {
    let mut sum = splat(simd, 0.0);
    for i in 0..row.len() {
        // `row` holds this row of LD. A finished row holds that of L, and then 1 / D.
        let (above, current) = lower.split_at_mut(entry(i, 0));
        let mut pivot = current[i].load(simd);
        for j in 0..i {
            let (mut rest, finished) = (current[j].load(simd), &above[entry(j, 0)..][..=j]);
            for (scaled, other) in row[..j].iter().zip(finished) {
                rest = (-scaled.load(simd)).fma(other.load(simd), rest);
            }
            let unit = rest * finished[j].load(simd);
            (row[j], current[j], pivot) = (rest.lanes(), unit.lanes(), (-rest).fma(unit, pivot));
        }
        current[i] = (splat(simd, 1.0) / pivot).lanes();
        sum += pivot.simd_gt(0.0).select(pivot, splat(simd, f64::INFINITY)).ln();
    }
    sum
}
