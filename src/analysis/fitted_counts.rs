//! How often each count was seen, and how often the model expects it.

use serde::{Deserialize, Serialize};

use super::replicates::{Replicate, Spread};
use crate::data::Rows;

/// Beyond about this many bins, neighbouring counts share one.
const MOST_BINS: f64 = 400.0;

/// The frequencies of one count, or of a range of counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FittedCount {
    /// The first count in the range.
    pub value: u64,
    /// The last one; none if the range has no end.
    pub value_to: Option<u64>,
    /// Its frequency in the data.
    pub observed: u64,
    /// Its mean frequency in new data with the same exposures or trials.
    pub expected: f64,
    /// Where that frequency falls 95% of the time.
    pub band: [u64; 2],
}

/// Observed and expected frequencies, over ranges that cover every count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FittedCounts(pub Vec<FittedCount>);

/// Ranges of counts: one for each, or a geometric series if counts are large.
pub(super) struct Bins {
    starts: Vec<f64>,
    ceiling: Option<f64>,
}

impl Bins {
    /// Bins that reach a little past `counts`, but not past a `ceiling` on what is possible.
    pub fn new(counts: &[f64], ceiling: Option<f64>) -> Self {
        let margin = |count: f64| (3.0 * count.sqrt()).ceil() + 3.0;
        let [least, most] = [f64::min, f64::max].map(|pick| counts.iter().copied().fold(counts[0], pick));
        let top = (most + margin(most)).min(ceiling.unwrap_or(f64::MAX));
        let mut start = if top <= MOST_BINS { 1.0 } else { (least - margin(least)).max(1.0) };
        let growth = if top <= MOST_BINS { 0.0 } else { libm::expm1(libm::log(top / start) / MOST_BINS) };
        let mut starts = vec![0.0];
        while start < top {
            starts.push(start);
            start = (start + (start * growth).ceil().max(1.0)).max(start.next_up());
        }
        starts.extend((top > 0.0).then_some(top));
        Self { starts, ceiling }
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// The start of the last bin, which takes every higher count.
    pub fn top(&self) -> f64 {
        self.starts[self.len() - 1]
    }

    #[inline]
    pub fn find(&self, count: f64) -> usize {
        match self.starts.get(count as usize) {
            Some(&start) if start == count => count as usize,
            _ => self.starts.partition_point(|&start| start <= count).saturating_sub(1),
        }
    }

    /// Sets the data beside replicates of a `share` of their observations.
    pub fn fit(&self, rows: &Rows, replicates: &[Replicate], share: f64) -> FittedCounts {
        let mut observed = vec![0.0; self.len()];
        for (&count, frequency) in rows.columns[0].iter().zip(&rows.frequency) {
            observed[self.find(count)] += frequency;
        }
        let (count, scale) = (replicates.len() as f64, 1.0 / share);
        // Noise grows as the root of the size, and the error of the mean as the size.
        let stretch = (scale + (scale * scale - scale) / count).sqrt();
        let bins = observed.into_iter().enumerate().map(|(bin, observed)| {
            let spread = Spread::new(replicates.iter().map(|replicate| replicate.frequencies[bin]));
            let means =
                replicates.iter().map(|each| each.expected.as_ref().unwrap_or(&each.frequencies)[bin]);
            FittedCount {
                value: self.starts[bin] as u64,
                value_to: self
                    .starts
                    .get(bin + 1)
                    .map(|&next| next as u64 - 1)
                    .or(self.ceiling.map(|most| most as u64)),
                observed: observed as u64,
                expected: scale * means.sum::<f64>() / count,
                band: spread
                    .band
                    .map(|end| (scale * spread.mean + stretch * (end - spread.mean)).round() as u64),
            }
        });
        FittedCounts(bins.collect())
    }
}
