//! The ESS of a quantile, from one bit a draw: a lagged product of bits is an AND and a population count.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::Statistic;
use super::ess::{self, Halves, LAG_BLOCK};
use super::spectrum::Spectrum;
use crate::math::level::vectorised;

/// Up to about this lag, counting bits costs less than an FFT.
const DIRECT_LAGS: usize = 8192;

/// The ESS of the series that says whether each draw is above `threshold`.
pub(super) fn ess_above(spectrum: &Spectrum, draws: &[f64], threshold: f64) -> Statistic {
    let shape = spectrum.shape;
    let stride = shape.half_length().div_ceil(64) + 1;
    let mut words = vec![0; stride * shape.half_count()];
    let means = (shape.halves(draws).zip(words.chunks_exact_mut(stride)))
        .map(|(half, words)| f64::from(pack(half, threshold, words)) / half.len() as f64)
        .collect();
    ess::ess(shape, &Indicator { spectrum, words, stride, means }, Vec::new())
}

/// Sets a bit for each value above `threshold`, and counts them.
fn pack(values: &[f64], threshold: f64, words: &mut [u64]) -> u32 {
    vectorised!(simd => {
        let (blocks, rest) = values.as_chunks::<64>();
        for (word, block) in words.iter_mut().zip(blocks) {
            for (byte, vector) in block.as_chunks::<8>().0.iter().enumerate() {
                *word |= f64x8::from_slice(simd, vector).simd_gt(threshold).to_bitmask() << (8 * byte);
            }
        }
        words[blocks.len()] = rest.iter().rfold(0, |word, &value| word << 1 | u64::from(value > threshold));
        words.iter().map(|word| word.count_ones()).sum()
    })
}

struct Indicator<'a> {
    spectrum: &'a Spectrum,
    /// `stride` words for each half, of which the last is zero.
    words: Vec<u64>,
    stride: usize,
    means: Vec<f64>,
}

fn bit(words: &[u64], position: usize) -> f64 {
    f64::from((words[position / 64] >> (position % 64)) as u8 & 1)
}

/// The number of bits set at `position` and after.
#[inline(always)]
fn ones_from(words: &[u64], position: usize) -> f64 {
    let later: u32 = words[position / 64 + 1..].iter().map(|word| word.count_ones()).sum();
    f64::from(later + (words[position / 64] >> (position % 64)).count_ones())
}

/// For each lag of a block, the number of pairs of set bits that far apart.
#[inline(always)]
fn coincidences<S: Simd>(simd: S, words: &[u64], first_lag: usize) -> [u64; LAG_BLOCK] {
    let mut counts = [0; LAG_BLOCK];
    for (part, counts) in counts.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let shifts = u64x8::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7]) + (first_lag % 64 + 8 * part) as u64;
        let complements = u64x8::splat(simd, 63) - shifts;
        let mut sum = u64x8::splat(simd, 0);
        for (&early, late) in words.iter().zip(words[first_lag / 64..].windows(2)) {
            let shifted =
                (u64x8::splat(simd, late[0]) >> shifts) | (u64x8::splat(simd, late[1] << 1) << complements);
            sum += (shifted & early).count_ones();
        }
        sum.store_slice(counts);
    }
    counts
}

impl Halves for Indicator<'_> {
    fn means(&self) -> &[f64] {
        &self.means
    }

    fn extend_products(&self, products: &mut Vec<f64>) {
        let (length, first_lag) = (self.spectrum.shape.half_length(), products.len());
        if first_lag >= DIRECT_LAGS {
            return self.spectrum.complete(products, |half, out| {
                for (position, out) in out.iter_mut().enumerate() {
                    *out = bit(&self.words[half * self.stride..], position) - self.means[half];
                }
            });
        }
        let mut block = [0.0; LAG_BLOCK];
        vectorised!(simd => {
            for (words, mean) in self.words.chunks_exact(self.stride).zip(&self.means) {
                let pairs = coincidences(simd, words, first_lag);
                // Centring takes off the mean times the ones among the early and the late members of pairs.
                let early = ones_from(words, 0) - ones_from(words, length - first_lag);
                let mut ones = early + ones_from(words, first_lag);
                for ((total, pairs), lag) in block.iter_mut().zip(pairs).zip(first_lag..length) {
                    *total += pairs as f64 - mean * (ones - mean * (length - lag) as f64);
                    ones -= bit(words, lag) + bit(words, length - 1 - lag);
                }
            }
        });
        products.extend(block);
    }
}
