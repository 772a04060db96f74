//! What is kept of a replicated data set, the rows that it covers, and how replicates vary.

use crate::data::Rows;
use crate::math::systematic::systematic_sample;

/// One replicated data set.
pub(super) struct Replicate {
    pub statistics: Vec<f64>,
    /// The frequency in each bin.
    pub frequencies: Vec<f64>,
    /// The mean of those frequencies under this draw, where that is known.
    pub expected: Option<Vec<f64>>,
}

/// Visits a systematic `share` of the observations, as rows with their frequencies.
pub(super) fn for_each_row(rows: &Rows, share: f64, mut visit: impl FnMut(&mut [f64], f64)) {
    let mut row = vec![0.0; rows.columns.len()];
    for (index, picks) in systematic_sample(&rows.frequency, 1.0 / share).enumerate() {
        if picks > 0.0 {
            row.iter_mut().zip(&rows.columns).for_each(|(value, column)| *value = column[index]);
            visit(&mut row, picks);
        }
    }
}

/// How a quantity varies over the replicates.
pub(super) struct Spread {
    pub mean: f64,
    pub sd: f64,
    pub least: f64,
    pub most: f64,
    /// Where 95% of replicates fall.
    pub band: [f64; 2],
    count: f64,
}

impl Spread {
    /// With fewer replicates than this, a band comes from their mean and sd instead of their quantiles.
    const QUANTILES_FROM: usize = 100;

    pub fn new(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.collect();
        let (count, first) = (values.len() as f64, values[0]);
        let mean = first + values.iter().map(|value| value - first).sum::<f64>() / count;
        let sd =
            (values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / (count - 1.0)).sqrt();
        let [least, most] = [f64::min, f64::max].map(|pick| values.iter().copied().fold(first, pick));
        let mut spread = Self { mean, sd, least, most, band: [mean; 2], count };
        spread.band = if values.len() < Self::QUANTILES_FROM {
            [-1.0, 1.0].map(|side| mean + side * spread.widened(1.96) * sd)
        } else {
            let outside = values.len() / 40;
            [outside, values.len() - 1 - outside]
                .map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
        };
        spread
    }

    /// ln P(0) for a count that is negative binomial with this mean and sd, or Poisson if it varies less.
    pub fn log_chance_of_none(&self) -> f64 {
        let excess = self.sd * self.sd / self.mean - 1.0;
        if excess > 0.0 { -self.mean * libm::log1p(excess) / excess } else { -self.mean }
    }

    /// A normal quantile, widened to Student's for a mean and sd that are estimated.
    pub fn widened(&self, z: f64) -> f64 {
        z * (1.0 + (z * z + 1.0) / (4.0 * (self.count - 1.0))) * (1.0 + 1.0 / self.count).sqrt()
    }
}
