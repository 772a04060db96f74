//! Histograms and kernel density estimates of weighted values.

use crate::report::figure::{Colour, Mark, Series};

const GRID_POINTS: usize = 96;
/// Whole numbers have a bar each up to this many.
const MOST_BARS: f64 = 60.0;

/// `count` evenly spaced numbers, both ends included.
pub(crate) fn grid([low, high]: [f64; 2], count: usize) -> impl Iterator<Item = f64> + Clone {
    (0..count).map(move |index| low + (high - low) * (index as f64 / (count - 1) as f64))
}

/// Finite values in rising order, each with its weight. There is at least one.
pub(crate) struct Weighted {
    pairs: Vec<[f64; 2]>,
    total: f64,
}

impl Weighted {
    pub fn new(pairs: impl IntoIterator<Item = [f64; 2]>) -> Option<Self> {
        let mut pairs: Vec<_> =
            pairs.into_iter().filter(|[x, weight]| x.is_finite() && *weight > 0.0).collect();
        pairs.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
        let total = pairs.iter().map(|[_, weight]| weight).sum();
        (!pairs.is_empty()).then_some(Self { pairs, total })
    }

    pub fn range(&self) -> [f64; 2] {
        [self.pairs[0][0], self.pairs[self.pairs.len() - 1][0]]
    }

    pub fn quantile(&self, probability: f64) -> f64 {
        let mut left = probability * self.total;
        let reached = self.pairs.iter().find(|[_, weight]| {
            left -= weight;
            left <= 0.0
        });
        reached.map_or(self.range()[1], |[x, _]| *x)
    }

    fn is_whole(&self) -> bool {
        self.pairs.iter().all(|[x, _]| x.fract() == 0.0)
    }

    /// Bars whose area is 1.
    pub fn histogram(&self) -> Series {
        let [low, high] = self.range();
        let wanted = (2.0 * self.total.sqrt()).clamp(8.0, MOST_BARS).floor();
        let (start, width) = match high - low {
            spread if self.is_whole() && spread < wanted.max(30.0) => (low - 0.5, 1.0),
            spread if self.is_whole() => (low - 0.5, ((spread + 1.0) / wanted).ceil()),
            0.0 => (low - 0.5, 1.0),
            spread => (low, spread / wanted * (1.0 + 1e-9)),
        };
        let bin = |x: f64| ((x - start) / width).floor();
        let bars = self.pairs.chunk_by(|a, b| bin(a[0]) == bin(b[0])).map(|pairs| {
            let weight: f64 = pairs.iter().map(|[_, weight]| weight).sum();
            [start + (bin(pairs[0][0]) + 0.5) * width, weight / self.total / width]
        });
        Series::new("data", Mark::Bars(width), Colour::Pale, bars)
    }

    /// A Gaussian kernel estimate over `range`, with `smoothing` times Silverman's bandwidth. Each end
    /// reflects, so that a density that is highest at a bound stays so.
    pub fn density(&self, range: [f64; 2], smoothing: f64) -> Vec<[f64; 2]> {
        // A whole number's mass reaches half a unit each way.
        let margin = if self.is_whole() { 0.5 } else { 0.0 };
        let range = [range[0] - margin, range[1] + margin];
        let step = (range[1] - range[0]) / (GRID_POINTS - 1) as f64;
        if !step.is_normal() {
            return Vec::new();
        }
        // From here on, lengths are in steps of the grid.
        let places = self.pairs.iter().map(|[x, weight]| [(x - range[0]) / step, weight / self.total]);
        let mean: f64 = places.clone().map(|[x, weight]| x * weight).sum();
        let sd = places.clone().map(|[x, weight]| weight * (x - mean) * (x - mean)).sum::<f64>().sqrt();
        let robust = (self.quantile(0.75) - self.quantile(0.25)) / step / 1.34;
        let spread = if robust > 0.0 { sd.min(robust) } else { sd };
        let least = 1.2 * margin / step;
        let bandwidth = (smoothing * 0.9 * spread * libm::pow(self.total, -0.2)).max(least).max(0.8);

        let last = GRID_POINTS - 1;
        let mut masses = [0.0; GRID_POINTS];
        for [x, weight] in places.filter(|[x, _]| (-1e-9..last as f64 + 1e-9).contains(x)) {
            let below = (x as usize).min(last - 1);
            masses[below] += weight * (1.0 - (x - below as f64));
            masses[below + 1] += weight * (x - below as f64);
        }
        let scale = 1.0 / (std::f64::consts::TAU.sqrt() * bandwidth * step);
        let kernel: Vec<_> =
            (0..=2 * last).map(|gap| scale * libm::exp(-0.5 * (gap as f64 / bandwidth).powi(2))).collect();
        let height = |at: usize| -> f64 {
            let reach =
                |from: usize| kernel[at.abs_diff(from)] + kernel[at + from] + kernel[2 * last - at - from];
            masses.iter().enumerate().map(|(from, mass)| mass * reach(from)).sum()
        };
        grid(range, GRID_POINTS).enumerate().map(|(at, x)| [x, height(at)]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equally_frequent_counts_are_level_up_to_their_ends() {
        let counts = Weighted::new((0..5).map(|count| [f64::from(count), 100.0])).unwrap();
        assert!(counts.density(counts.range(), 1.0).iter().all(|[_, height]| (height - 0.2).abs() < 0.005));
    }

    #[test]
    fn an_exponential_sample_gives_its_density_and_unit_area() {
        let quantiles = (0..4000).map(|index| [-libm::log(1.0 - (index as f64 + 0.5) / 4000.0), 1.0]);
        let sample = Weighted::new(quantiles).unwrap();
        for [x, height] in sample.density(sample.range(), 1.0) {
            // Reflection flattens the slope at 0, by about a bandwidth's worth.
            assert!((height - libm::exp(-x)).abs() < if x < 0.4 { 0.12 } else { 0.015 }, "{height} at {x}");
        }
        let Series { mark: Mark::Bars(width), points, .. } = sample.histogram() else { panic!("not bars") };
        assert!((points.iter().map(|[_, height]| height * width).sum::<f64>() - 1.0).abs() < 1e-12);
    }
}
