//! Overdispersed counts, with mean m = rate × exposure and variance m + m² / size.
//!
//! The coordinates are ln rate and ln size. With s the size, the probability of x is
//! Γ(x + s) / (Γ(s) sˣ) × mˣ / x! × (1 + m / s)^−(s + x).

use super::shared::counts;
use super::shared::rates::RateScale;
use crate::Result;
use crate::data::{Domain, RowFault};
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::component::{Blocks, Data, Family, Formula, Layout, MeanLink, Pairing, Registration};
use crate::model::prior::{LogNormalPrior, PriorTable};

inventory::submit!(Registration {
    check: Some(within_precision),
    ..counts::with_exposure(Registration::new("negative-binomial", Domain::Count, build))
});

/// The default meanlog and sdlog put 95% of sizes from 0.15, for very clumped counts, to 370, for nearly Poisson ones.
const DEFAULT_SIZE: (f64, f64) = (2.0, 2.0);
/// A size is taken to lie between these logs, so that m / s and s⁸ are doubles. Past the second, counts are Poisson.
const LOG_SIZES: [f64; 2] = [-200.0, 85.0];
/// No count could tell a higher rate from e to this power.
const LARGEST_LOG_RATE: f64 = 200.0;
/// Stirling's series is exact from here on.
const SHIFT: u32 = 8;
/// Nominal nanoseconds for three logarithms and the series.
const ROW_COST: f64 = 2.0;
/// The log probability of a count x is off by about 1e-15 x ln x, which here is 2e-5.
const LARGEST_COUNT: f64 = 1e9;

fn within_precision(row: &[f64]) -> Option<RowFault> {
    let too_large = || RowFault {
        column: 0,
        message: format!(
            "a negative binomial keeps its precision for counts up to {LARGEST_COUNT:e}, not {}",
            row[0]
        ),
        help: "counts so large are as good as continuous: fit their logs with the normal family".into(),
    };
    (row[0] > LARGEST_COUNT).then(too_large).or_else(|| counts::needs_exposure(row))
}

struct NegativeBinomial {
    blocks: Blocks,
    scale: RateScale,
}

fn build(data: Data, table: &mut PriorTable) -> Result<Box<dyn Family>> {
    let scale = data.rows.map(counts::scale).transpose()?;
    let rate = RateScale::read_prior(scale, table)?;
    let size = LogNormalPrior::read(table, "size", (Some(DEFAULT_SIZE.0), DEFAULT_SIZE.1))?;
    let blocks = Blocks::new("rate", &rate).and("size", &table.varied(size));
    Ok(Box::new(NegativeBinomial { blocks, scale: scale.unwrap_or_default() }))
}

impl Family for NegativeBinomial {
    fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        counts::encode(row, features)
    }

    /// A Poisson count whose rate is multiplied by a Gamma(size, size) draw.
    fn simulate(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        let log_size = theta[1].clamp(LOG_SIZES[0], LOG_SIZES[1]);
        let log_factor = random::log_gamma(libm::exp(log_size), rng) - log_size;
        counts::simulate(libm::exp(theta[0].min(LARGEST_LOG_RATE) + log_factor), row, rng);
    }

    fn initial(&self) -> Vec<f64> {
        vec![libm::log(self.scale.overall), DEFAULT_SIZE.0]
    }

    fn move_to(&self, features: &[f64], theta: &mut [f64]) {
        theta[0] = self.scale.log_rate_of(features);
    }

    /// A count's squared coefficient of variation is 1 / m + 1 / s.
    fn log_unit(&self, theta: &[f64], coordinate: usize) -> f64 {
        let mean = libm::exp(theta[0]) * self.scale.events_per_rate;
        if coordinate == 0 {
            0.5 * libm::log(1.0 / (1.0 + mean) + libm::exp(-theta[1].clamp(0.0, LOG_SIZES[1])))
        } else {
            0.0
        }
    }

    fn mean_link(&self) -> MeanLink {
        MeanLink::Log
    }

    fn row_cost(&self) -> f64 {
        ROW_COST
    }

    fn moment_matching(&self) -> Option<&dyn Pairing> {
        Some(self)
    }
}

/// A count is Poisson with a rate that is Gamma, and the parent's rate has the mean and variance of the pair's.
///
/// The contrast is the gap g between the pair's rates, as a share of the parent's, and the log ratio of their sizes.
/// With share u and rates r as shares too, 1 / the parent's size is u (1 − u) g² plus the weighted mean of r² / size.
impl Pairing for NegativeBinomial {
    fn merge(&self, share: f64, [heavy, light]: [&[f64]; 2], parent: &mut [f64], contrast: &mut [f64]) {
        let step = libm::expm1(light[0] - heavy[0]);
        let (gap, log_ratio) = (step / (1.0 + share * step), light[1] - heavy[1]);
        let within = within_pair(share, gap, log_ratio) * libm::exp(-heavy[1]);
        parent[0] = heavy[0] + libm::log1p(share * step);
        parent[1] = -libm::log(within + share * (1.0 - share) * gap * gap);
        contrast.copy_from_slice(&[gap * libm::exp(-self.log_unit(parent, 0)), log_ratio]);
    }

    fn split(&self, share: f64, parent: &[f64], contrast: &[f64], [heavy, light]: [&mut [f64]; 2]) -> f64 {
        let log_unit = self.log_unit(parent, 0);
        let gap = contrast[0] * libm::exp(log_unit);
        let [down, up] = [-share, 1.0 - share].map(|part| libm::log1p(part * gap));
        let log_within = libm::log(libm::exp(-parent[1]) - share * (1.0 - share) * gap * gap);
        let log_size = libm::log(within_pair(share, gap, contrast[1])) - log_within;
        heavy.copy_from_slice(&[parent[0] + down, log_size]);
        light.copy_from_slice(&[parent[0] + up, log_size + contrast[1]]);
        log_unit - down - up - parent[1] - log_within
    }
}

/// The weighted mean of r² / size, times the heavier's size.
fn within_pair(share: f64, gap: f64, log_ratio: f64) -> f64 {
    (1.0 - share) * (1.0 - share * gap).powi(2)
        + share * (1.0 + (1.0 - share) * gap).powi(2) * libm::exp(-log_ratio)
}

/// x (x + 1) ⋯ (x + SHIFT − 1), which is Γ(x + SHIFT) / Γ(x).
#[inline(always)]
fn rising<S: Simd>(x: Vector<S>) -> Vector<S> {
    let mut product = x;
    for step in 1..SHIFT {
        product *= x + f64::from(step);
    }
    product
}

/// What ln Γ(z) has beyond Stirling's approximation.
#[inline(always)]
fn stirling_error<S: Simd>(z: Vector<S>) -> Vector<S> {
    let inverse = splat(z.simd, 1.0) / z;
    stirling_series(inverse) * inverse
}

/// A difference of ln Γ would lose every digit at large sizes. So with z = s + SHIFT and Stirling's error δ,
/// ln(Γ(x + s) / (Γ(s) sˣ)) = (x + z − ½) ln(1 + x / z) − x + x ln(z / s) + δ(x + z) − δ(z) − ln(rising(x + s) / rising(s)).
impl Formula for NegativeBinomial {
    #[inline(always)]
    fn layout(&self) -> Layout {
        Layout { features: 2, coordinates: 2, coefficients: 6, statistics: 1 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, theta: &[Lanes], coefficients: &mut [Lanes]) {
        let log_rate = theta.at(simd, 0).min(LARGEST_LOG_RATE);
        let (size, one) = (theta.at(simd, 1).max(LOG_SIZES[0]).min(LOG_SIZES[1]).exp(), splat(simd, 1.0));
        let shifted = size + f64::from(SHIFT);
        coefficients.copy_from_slice(&[
            (-stirling_error(shifted)).lanes(),
            (log_rate + (one / size * f64::from(SHIFT)).ln_1p() - 1.0).lanes(),
            size.lanes(),
            (log_rate.exp() / size).lanes(),
            (one / shifted).lanes(),
            (one / rising(size)).lanes(),
        ]);
    }

    #[inline(always)]
    fn log_density<S: Simd>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        row: impl Operands<S>,
    ) -> Vector<S> {
        let (count, exposure) = (row.at(simd, 0), row.at(simd, 1));
        let linear = count.fma(coefficients.at(simd, 1), coefficients.at(simd, 0));
        let sum = count + coefficients.at(simd, 2);
        let shifted = sum + f64::from(SHIFT);
        let (mean_per_size, count_per_shifted) =
            (exposure * coefficients.at(simd, 3), count * coefficients.at(simd, 4));
        let gammas = (shifted - 0.5).fma(count_per_shifted.ln_1p(), stirling_error(shifted))
            - (rising(sum) * coefficients.at(simd, 5)).ln_positive();
        mean_per_size.ln_1p().fma(-sum, linear + gammas)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::packed::Packed;

    /// Γ(x + s) / (Γ(s) sˣ) is the product of 1 + i / s for i below x, which loses no digits.
    #[test]
    fn the_density_is_accurate_at_every_size() {
        let (empty, names) = (toml::Table::new(), [String::new()]);
        let family =
            build(Data { names: &names, rows: None }, &mut PriorTable::new(&empty, &empty, 1, None)).unwrap();
        for size in [1e-80, 1e-3, 0.7, 7.9, 300.0, 1e9, 1e17, 1e36, 1e200] {
            for (count, mean) in [(0u32, 0.01), (1, 2.0), (7, 3.5), (40, 1e-4), (5000, 5200.0)] {
                let (x, mut features) = (f64::from(count), [0.0; 2]);
                let offset = family.encode(&[x, 4.0], &mut features);
                let theta = [libm::log(mean / 4.0), libm::log(size)];
                let found =
                    offset + family.scores_of(&theta, Packed::from_rows(2, [features]).pack(0))[0].0[0];
                let product: f64 = (0..count).map(|i| libm::log1p(f64::from(i) / size)).sum();
                let exact = product + x * libm::log(mean)
                    - libm::lgamma(x + 1.0)
                    - (size + x) * libm::log1p(mean / size);
                assert!(
                    (found - exact).abs() < 1e-11 * (1.0 + x),
                    "{count} at size {size}: {found}, not {exact}"
                );
            }
        }
    }
}
