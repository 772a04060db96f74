//! Effective sample size and R-hat, from the means and lagged products of half chains.

use super::shape::Shape;
use super::{Statistic, Undefined};

/// Lagged products are computed this many lags at a time.
pub(super) const LAG_BLOCK: usize = 16;

const SHORTEST_HALF_FOR_ESS: usize = 5;

/// A series whose sd is below this fraction of its mean varies by rounding alone.
const ROUNDING: f64 = 1e-11;

/// A series cut into half chains.
pub(super) trait Halves {
    /// The mean of each half.
    fn means(&self) -> &[f64];

    /// Appends one or more further lags t of the sum, over all halves, of (x[i] - mean)(x[i + t] - mean).
    fn extend_products(&self, products: &mut Vec<f64>);
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / (values.len() - 1) as f64
}

/// The ESS by Geyer's initial monotone sequence, which asks only for the lags that it needs.
///
/// `products` holds the lags already known, if any.
pub(super) fn ess(shape: Shape, halves: &impl Halves, mut products: Vec<f64>) -> Statistic {
    let length = shape.half_length();
    if length < SHORTEST_HALF_FOR_ESS {
        return Err(Undefined::TooFewDraws);
    }
    let size = shape.split_size() as f64;
    let mut autocovariance = |lag: usize| {
        while products.len() <= lag {
            halves.extend_products(&mut products);
        }
        products[lag] / size
    };
    let within = autocovariance(0) * length as f64 / (length - 1) as f64;
    let pooled = autocovariance(0) + variance(halves.means());
    if pooled.sqrt() <= ROUNDING * mean(halves.means()).abs() {
        return Err(Undefined::TooManyTies);
    }
    let mut correlation = |lag| 1.0 - (within - autocovariance(lag)) / pooled;

    let (mut lag, mut even, mut pair) = (0, 1.0, 1.0 + correlation(1));
    let (mut sum, mut smallest_pair) = (0.0, f64::INFINITY);
    while lag + 5 < length && pair > 0.0 {
        smallest_pair = smallest_pair.min(pair);
        sum += smallest_pair;
        lag += 2;
        even = correlation(lag);
        pair = even + correlation(lag + 1);
    }
    // The last even lag steadies the estimate for antithetic chains. With no pair, `posterior` gives 2.
    let last = if pair >= 0.0 { even } else { even.max(0.0) };
    let autocorrelation_time = if lag == 0 { 2.0 } else { 2.0 * sum - 1.0 + last };
    Ok(size / autocorrelation_time.max(1.0 / libm::log10(size)))
}

/// Split R-hat of normal scores, from the mean of each half and the sum of squares about those means.
pub(super) fn rhat(shape: Shape, means: &[f64], squares: f64) -> Statistic {
    if shape.half_length() < 2 {
        return Err(Undefined::TooFewDraws);
    }
    let length = shape.half_length() as f64;
    let within = squares / (means.len() as f64 * (length - 1.0));
    let between = variance(means);
    if within <= ROUNDING * between {
        return Err(if between > 0.0 { Undefined::StuckChains } else { Undefined::TooManyTies });
    }
    Ok((between / within + (length - 1.0) / length).sqrt())
}
