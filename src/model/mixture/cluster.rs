//! The sufficient statistics of rows under a normal.

use crate::math::linear::{Matrix, dot};

/// Some rows' number, mean, and sums of products about it.
#[derive(Clone)]
pub(super) struct Cluster {
    pub count: f64,
    pub mean: Vec<f64>,
    pub products: Matrix,
}

impl Cluster {
    pub fn empty(d: usize) -> Self {
        Self { count: 0.0, mean: vec![0.0; d], products: Matrix::from_fn(d, |_, _| 0.0) }
    }

    /// The cluster of some rows, each seen once.
    pub fn of<'a>(d: usize, rows: impl ExactSizeIterator<Item = &'a [f64]> + Clone) -> Self {
        let (mut cluster, count) = (Self::empty(d), rows.len());
        let mut offsets = Vec::with_capacity(d * count);
        for (i, mean) in cluster.mean.iter_mut().enumerate() {
            *mean = rows.clone().map(|row| row[i]).sum::<f64>() / count.max(1) as f64;
            offsets.extend(rows.clone().map(|row| row[i] - *mean));
            let column = |j: usize| &offsets[j * count..][..count];
            (0..=i).for_each(|j| cluster.products[(i, j)] = dot(column(i), column(j)));
        }
        Self { count: count as f64, ..cluster }
    }

    /// Takes in `count` rows that are all at one place (Chan, Golub and LeVeque 1983). Only the lower triangle is kept.
    pub fn add(&mut self, place: &[f64], count: f64) {
        let share = count / (self.count + count);
        for i in 0..place.len() {
            let weighted = self.count * share * (place[i] - self.mean[i]);
            (0..=i).for_each(|j| self.products[(i, j)] += weighted * (place[j] - self.mean[j]));
        }
        self.mean.iter_mut().zip(place).for_each(|(mean, value)| *mean += share * (value - *mean));
        self.count += count;
    }

    pub fn absorb(&mut self, other: &Self) {
        self.add(&other.mean, other.count);
        self.products.add_scaled(1.0, &other.products);
    }
}
