//! Removes the noise from a large covariance matrix.
//!
//! A matrix of d columns that is estimated from n points adds about d² / 2n to the variance of the log
//! weights of importance sampling, which swamps an estimate of the evidence from a few hundred columns on.
//! Most pairs of a large posterior's coordinates are nearly independent, so their entries are noise alone.

use crate::math::linear::{Matrix, dot};

/// An entry is kept if it is this many times the median entry, which for pure noise is three standard errors.
const KEPT_FROM: f64 = 4.5;

/// A lower Cholesky factor without its small entries. Each row's diagonal takes up their variance.
pub(super) fn pruned(root: &Matrix) -> Matrix {
    let size = root.size();
    let sds: Vec<f64> = (0..size).map(|row| dot(root.row(row), root.row(row)).sqrt()).collect();
    let strength = |row: usize, column: usize| root[(row, column)].abs() / sds[row];
    let mut strengths: Vec<f64> =
        (0..size).flat_map(|row| (0..row).map(move |column| strength(row, column))).collect();
    let half = strengths.len() / 2;
    let limit = KEPT_FROM * *strengths.select_nth_unstable_by(half, f64::total_cmp).1;
    let is_kept = |row: usize, column: usize| column < row && strength(row, column) > limit;
    Matrix::from_fn(size, |row, column| {
        if column == row {
            let rest = (0..=row).filter(|&other| !is_kept(row, other));
            rest.map(|other| root[(row, other)] * root[(row, other)]).sum::<f64>().sqrt()
        } else if is_kept(row, column) {
            root[(row, column)]
        } else {
            0.0
        }
    })
}
