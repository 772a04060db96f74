//! Small dense matrices, with the same bits on every processor.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use super::packed::{LANES, Lanes};

/// A square matrix, stored by rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    size: usize,
    values: Vec<f64>,
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.values[row * self.size + column]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline(always)]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.values[row * self.size + column]
    }
}

/// The inner product, over the shorter of the two.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a_packs, a_rest), (b_packs, b_rest)) =
        (a[..length].as_chunks::<LANES>(), b[..length].as_chunks::<LANES>());
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    if a_packs.is_empty() {
        return rest;
    }
    let add = |sums: [f64; LANES], (a, b): (&[f64; LANES], &[f64; LANES])| {
        std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane])
    };
    Lanes(a_packs.iter().zip(b_packs).fold([0.0; LANES], add)).sum() + rest
}

/// Where entry (row, column) of a lower triangle is, when it is stored by rows.
#[inline(always)]
pub fn entry(row: usize, column: usize) -> usize {
    row * (row + 1) / 2 + column
}

/// The (row, column) of an [`entry`].
pub fn row_and_column(at: usize) -> (usize, usize) {
    let row = ((8 * at + 1).isqrt() - 1) / 2;
    (row, at - entry(row, 0))
}

impl Matrix {
    /// The matrix with `entry(row, column)` in each place, filled row by row.
    pub fn from_fn(size: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(size * size);
        (0..size).for_each(|row| values.extend((0..size).map(|column| entry(row, column))));
        Self { size, values }
    }

    /// A diagonal matrix.
    pub fn diagonal(values: &[f64]) -> Self {
        Self::from_fn(values.len(), |row, column| if row == column { values[row] } else { 0.0 })
    }

    /// The number of rows.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }

    /// One row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.size..][..self.size]
    }

    /// The same, to change.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.size..][..self.size]
    }

    /// Aᵀ.
    pub fn transposed(&self) -> Self {
        Self::from_fn(self.size, |row, column| self[(column, row)])
    }

    /// c A.
    pub fn scaled(&self, factor: f64) -> Self {
        Self { size: self.size, values: self.values.iter().map(|value| factor * value).collect() }
    }

    /// Adds c B.
    pub fn add_scaled(&mut self, factor: f64, other: &Self) {
        self.values.iter_mut().zip(&other.values).for_each(|(value, other)| *value += factor * other);
    }

    /// The trace of A Bᵀ.
    pub fn inner(&self, other: &Self) -> f64 {
        dot(&self.values, &other.values)
    }

    /// A v.
    pub fn apply(&self, vector: &[f64]) -> Vec<f64> {
        (0..self.size).map(|row| dot(self.row(row), vector)).collect()
    }

    /// A B.
    pub fn times(&self, other: &Self) -> Self {
        self.times_transpose(&other.transposed())
    }

    /// A Bᵀ.
    pub fn times_transpose(&self, other: &Self) -> Self {
        Self::from_fn(self.size, |row, column| dot(self.row(row), other.row(column)))
    }

    /// A Aᵀ.
    pub fn gram(&self) -> Self {
        self.times_transpose(self)
    }

    /// The lower triangular L with L Lᵀ = A, if A is positive definite. Reads the lower triangle.
    pub fn cholesky(&self) -> Option<Self> {
        let mut lower = Self::from_fn(self.size, |_, _| 0.0);
        for row in 0..self.size {
            for column in 0..=row {
                let rest = self[(row, column)] - dot(&lower.row(row)[..column], lower.row(column));
                lower[(row, column)] =
                    if column < row { rest / lower[(column, column)] } else { rest.sqrt() };
            }
            if !lower[(row, row)].is_normal() {
                return None;
            }
        }
        Some(lower)
    }

    /// The inverse of a lower triangular matrix.
    pub fn inverse_lower(&self) -> Self {
        let mut inverse_transposed = Self::from_fn(self.size, |_, _| 0.0);
        for column in 0..self.size {
            for row in column..self.size {
                let known = dot(&self.row(row)[column..row], &inverse_transposed.row(column)[column..]);
                inverse_transposed[(column, row)] = (f64::from(row == column) - known) / self[(row, row)];
            }
        }
        inverse_transposed.transposed()
    }

    /// The log determinant of a triangular matrix.
    pub fn log_diagonal(&self) -> f64 {
        (0..self.size).map(|index| libm::log(self[(index, index)])).sum()
    }

    /// The eigenvalues of a symmetric matrix, and its eigenvectors as rows, by Jacobi rotations.
    pub fn eigen(&self) -> (Vec<f64>, Self) {
        let n = self.size;
        let (mut a, mut vectors) = (self.clone(), Self::diagonal(&vec![1.0; n]));
        for _ in 0..30 {
            let mut rotated = false;
            for (p, q) in (0..n).flat_map(|q| (0..q).map(move |p| (p, q))) {
                if a[(p, q)].abs() <= 1e-9 * (a[(p, p)] * a[(q, q)]).abs().sqrt() {
                    continue;
                }
                rotated = true;
                let theta = (a[(q, q)] - a[(p, p)]) / (2.0 * a[(p, q)]);
                let tangent = theta.signum() / (theta.abs() + (theta * theta + 1.0).sqrt());
                let cosine = 1.0 / (tangent * tangent + 1.0).sqrt();
                let rotate = |x: f64, y: f64| (cosine * (x - tangent * y), cosine * (tangent * x + y));
                for i in 0..n {
                    (a[(p, i)], a[(q, i)]) = rotate(a[(p, i)], a[(q, i)]);
                    (vectors[(p, i)], vectors[(q, i)]) = rotate(vectors[(p, i)], vectors[(q, i)]);
                }
                for i in 0..n {
                    (a[(i, p)], a[(i, q)]) = rotate(a[(i, p)], a[(i, q)]);
                }
            }
            if !rotated {
                break;
            }
        }
        ((0..n).map(|index| a[(index, index)]).collect(), vectors)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_equal(a: &Matrix, b: &Matrix) {
        assert!(a.values.iter().zip(&b.values).all(|(a, b)| (a - b).abs() < 1e-8), "{a:?} against {b:?}");
    }

    #[test]
    fn factors_multiply_back() {
        let a = Matrix::from_fn(5, |i, j| 1.0 / (1 + i + j) as f64 + f64::from(i == j));
        let lower = a.cholesky().unwrap();
        assert_equal(&lower.gram(), &a);
        assert_equal(
            &lower.inverse_lower().times_transpose(&lower.transposed()),
            &Matrix::diagonal(&[1.0; 5]),
        );
        let (values, vectors) = a.eigen();
        assert_equal(&Matrix::from_fn(5, |i, j| vectors[(j, i)] * values[j].sqrt()).gram(), &a);
        assert!(Matrix::from_fn(2, |_, _| 1.0).cholesky().is_none());
    }
}
