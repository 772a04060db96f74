//! A real series as centred half chains, and its lagged products.

use fearless_simd::{f64x8, prelude::*};

use super::Statistic;
use super::ess::{self, Halves, LAG_BLOCK};
use super::spectrum::Spectrum;
use crate::math::level::vectorised;

/// Up to about this lag, direct products cost less than an FFT.
const DIRECT_LAGS: usize = 1024;

pub(super) struct Series<'a> {
    spectrum: &'a Spectrum,
    centred: &'a [f64],
    means: Vec<f64>,
    /// The first block of lags.
    products: Vec<f64>,
}

impl<'a> Series<'a> {
    /// Centres each half of `values` in place, once `fill(h, half)` has had the chance to write it.
    ///
    /// Working half by half keeps the passes in cache.
    pub fn new(
        spectrum: &'a Spectrum,
        values: &'a mut [f64],
        mut fill: impl FnMut(usize, &mut [f64]),
    ) -> Self {
        let (mut means, mut products) = (Vec::new(), [0.0; LAG_BLOCK]);
        let values = &mut values[..spectrum.shape.split_size()];
        for (index, half) in values.chunks_exact_mut(spectrum.shape.half_length().max(1)).enumerate() {
            fill(index, half);
            means.push(centre(half));
            add_products(half, 0, &mut products);
        }
        Self { spectrum, centred: values, means, products: products.to_vec() }
    }

    /// The sum of squares about the means of the halves.
    pub fn squares(&self) -> f64 {
        self.products[0]
    }

    pub fn ess(&self) -> Statistic {
        ess::ess(self.spectrum.shape, self, self.products.clone())
    }

    pub fn rhat(&self) -> Statistic {
        ess::rhat(self.spectrum.shape, &self.means, self.squares())
    }
}

impl Halves for Series<'_> {
    fn means(&self) -> &[f64] {
        &self.means
    }

    fn extend_products(&self, products: &mut Vec<f64>) {
        let length = self.spectrum.shape.half_length();
        if products.len() >= DIRECT_LAGS {
            let centred =
                |half, out: &mut [f64]| out.copy_from_slice(&self.centred[half * length..][..length]);
            return self.spectrum.complete(products, centred);
        }
        let mut block = [0.0; LAG_BLOCK];
        for half in self.centred.chunks_exact(length) {
            add_products(half, products.len(), &mut block);
        }
        products.extend(block);
    }
}

/// Subtracts the mean, and returns it.
fn centre(values: &mut [f64]) -> f64 {
    vectorised!(simd => {
        let (vectors, rest) = values.as_chunks::<8>();
        let mut sum = f64x8::splat(simd, 0.0);
        for vector in vectors {
            sum += f64x8::from_slice(simd, vector);
        }
        let mean = (sum.reduce_sum() + rest.iter().sum::<f64>()) / values.len() as f64;
        for value in values.iter_mut() {
            *value -= mean;
        }
        mean
    })
}

/// Adds the sum over i of `values[i] * values[i + first_lag + t]` to `totals[t]`.
fn add_products(values: &[f64], first_lag: usize, totals: &mut [f64; LAG_BLOCK]) {
    let late = &values[first_lag..];
    let early = &values[..late.len()];
    let whole = late.len().saturating_sub(8) / 8 * 8;
    let padded_end = |values: &[f64]| {
        let mut end = [0.0; 24];
        end[..values.len() - whole].copy_from_slice(&values[whole..]);
        end
    };
    let (early_end, late_end) = (padded_end(early), padded_end(late));
    vectorised!(simd => {
        let mut previous = f64x8::splat(simd, 0.0);
        let (mut near, mut far) = ([previous; 8], [previous; 8]);
        for (early, late) in [(&early[..whole], late), (&early_end[..16], &late_end[..])] {
            for (index, current) in early.as_chunks::<8>().0.iter().enumerate() {
                let current = f64x8::from_slice(simd, current);
                let window = &late[8 * index..][..16];
                // Each unaligned load serves two lags, eight apart.
                for lag in 0..8 {
                    let shifted = f64x8::from_slice(simd, &window[lag..lag + 8]);
                    near[lag] += shifted * current;
                    far[lag] += shifted * previous;
                }
                previous = current;
            }
        }
        for lag in 0..8 {
            totals[lag] += near[lag].reduce_sum();
            totals[lag + 8] += far[lag].reduce_sum();
        }
    })
}
