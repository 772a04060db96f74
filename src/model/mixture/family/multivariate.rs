//! Vectors: x ~ Normal(mean, cov), with a Normal prior on each entry of the mean and, independently,
//! a Wishart prior on the precision Λ = cov⁻¹.
//!
//! Λ = UᵀU for a lower triangular U. The coordinates are the mean, then U by rows with its diagonal
//! in logs. The log density is Σ ln Uᵢᵢ − |U(x − mean)|² / 2 − d ln √(2π).

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, PI};

use super::spread::Spread;
use super::{Block, Family, Formula, Layout, Members, Pairing, Registration, Slot, free_components};
use crate::data::{Domain, Rows};
use crate::math::linear::{Matrix, dot, entry, row_and_column};
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::prior::{self, LOG_ROOT_TAU};
use crate::model::settings::{Argument, Range, Settings};
use crate::{Error, Result};

pub(super) const MULTIVARIATE: Registration =
    Registration { multivariate: true, ..Registration::new("multivariate-normal", Domain::Real, build) };

/// The most entries of all covariance matrices together, each of which is a column of draws.
const MOST_ENTRIES: usize = 1_000_000;

/// Wishart, with density proportional to |Λ|^((df − d − 1) / 2) exp(−Σ rateᵢ Λᵢᵢ / 2).
#[derive(PartialEq)]
struct Wishart {
    df: f64,
    rates: Vec<f64>,
    log_constant: f64,
}

pub(super) struct Multivariate {
    pub d: usize,
    /// `d` for each component.
    means: Vec<prior::Normal>,
    precisions: Vec<Wishart>,
    starting_sds: Vec<f64>,
}

fn build(rows: &Rows, names: &[String], settings: &mut Settings) -> Result<Box<dyn Family>> {
    let (d, k) = (rows.columns.len(), settings.components);
    if k * d * d > MOST_ENTRIES {
        let message = format!("{k} covariance matrices of {d} columns have more than {MOST_ENTRIES} entries");
        return Err(Error::input(message).for_key("data.value").with_help("use fewer columns or components"));
    }
    let spread = |column: usize| {
        Spread::of(rows, column, &names[column], settings, ["mean.normal", "precision.wishart"])
    };
    let spreads = (0..d).map(spread).collect::<Result<Vec<_>>>()?;
    let each = |value: fn(&Spread) -> f64| spreads.iter().map(value).collect::<Vec<_>>();
    let means = prior::Normal::read(
        settings,
        "mean.normal",
        &[d],
        [each(|spread| spread.midpoint), each(|spread| spread.range)],
    )?;
    // Above d + 3, an empty component's covariances have finite means and variances.
    let df = Argument::number("df", Range::SHAPE, d as f64 + 4.0);
    let rate = Argument::array(
        "rate",
        Range::POSITIVE,
        &[d],
        spreads.iter().map(|spread| 4.0 * (d + 4) as f64 * spread.fine * spread.fine).collect(),
    );
    let [dfs, rates] = settings.prior("precision.wishart", k, [df, rate])?;
    if dfs.iter().any(|&df| df < d as f64) {
        let message = format!("a Wishart prior on {d} columns needs a `df` of at least {d}");
        return Err(Error::input(message).for_key("model.prior.precision.wishart.df"));
    }
    let precisions = dfs.into_iter().zip(rates.chunks(d)).map(|(df, rates)| {
        let term = |(i, rate): (usize, &f64)| {
            df / 2.0 * libm::log(rate / 2.0)
                - libm::lgamma((df - i as f64) / 2.0)
                - i as f64 / 2.0 * libm::log(PI)
        };
        Wishart { df, rates: rates.to_vec(), log_constant: rates.iter().enumerate().map(term).sum() }
    });
    Ok(Box::new(Multivariate {
        d,
        means,
        precisions: precisions.collect(),
        starting_sds: each(Spread::starting_sd),
    }))
}

impl Multivariate {
    pub fn factor(&self, coordinates: &[f64]) -> Matrix {
        Matrix::from_fn(self.d, |row, column| match column.cmp(&row) {
            std::cmp::Ordering::Less => coordinates[entry(row, column)],
            std::cmp::Ordering::Equal => libm::exp(coordinates[entry(row, row)]),
            std::cmp::Ordering::Greater => 0.0,
        })
    }

    pub fn store(&self, factor: &Matrix, coordinates: &mut [f64]) {
        for row in 0..self.d {
            coordinates[entry(row, 0)..][..row].copy_from_slice(&factor.row(row)[..row]);
            coordinates[entry(row, row)] = libm::log(factor[(row, row)]);
        }
    }

    /// The mean's move: normal with precision P = nΛ + prior, around P⁻¹(Λ Σ(x − mean) + prior pull).
    fn draw_step(
        &self,
        index: usize,
        members: f64,
        sum: &[f64],
        own: &[f64],
        rng: &mut Rng,
    ) -> Option<Vec<f64>> {
        let (priors, precision) =
            (&self.means[index * self.d..][..self.d], self.factor(&own[self.d..]).transposed().gram());
        let total = Matrix::from_fn(self.d, |i, j| {
            members * precision[(i, j)] + if i == j { priors[i].precision() } else { 0.0 }
        });
        let pull: Vec<f64> = (0..self.d)
            .map(|i| dot(precision.row(i), sum) + priors[i].precision() * (priors[i].mean - own[i]))
            .collect();
        let whiten = total.cholesky()?.inverse_lower();
        let noisy: Vec<f64> =
            whiten.apply(&pull).into_iter().map(|value| value + random::normal(rng)).collect();
        Some(whiten.transposed().apply(&noisy))
    }

    /// U for Λ ~ Wishart(df, `rate`⁻¹). With rate = CCᵀ it is BC⁻¹, for Bartlett's triangular B.
    fn draw_factor(&self, df: f64, rate: &Matrix, rng: &mut Rng) -> Option<Matrix> {
        let bartlett = Matrix::from_fn(self.d, |row, column| match column.cmp(&row) {
            std::cmp::Ordering::Less => random::normal(rng),
            std::cmp::Ordering::Equal => {
                libm::exp((LN_2 + random::log_gamma((df - (self.d - 1 - row) as f64) / 2.0, rng)) / 2.0)
            }
            std::cmp::Ordering::Greater => 0.0,
        });
        let inverse = rate.cholesky()?.inverse_lower().transposed();
        Some(Matrix::from_fn(self.d, |row, column| {
            if column > row {
                0.0
            } else {
                dot(&bartlett.row(row)[column..=row], &inverse.row(column)[column..])
            }
        }))
    }
}

impl Family for Multivariate {
    fn blocks(&self) -> Vec<Block> {
        let (d, range) = (self.d, Range::REAL);
        vec![
            Block { name: "mean", prior: "mean", shape: vec![d], coordinates: d, range },
            Block { name: "cov", prior: "precision", shape: vec![d, d], coordinates: entry(d, 0), range },
        ]
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        features.copy_from_slice(row);
        -(self.d as f64) * LOG_ROOT_TAU
    }

    fn coordinates(&self, block: usize, reported: &[f64], out: &mut [f64]) -> bool {
        if block == 0 {
            out.copy_from_slice(reported);
            return true;
        }
        let cov = Matrix::from_fn(self.d, |row, column| reported[row * self.d + column]);
        let root = cov.cholesky().filter(|_| cov == cov.transposed());
        root.map(|root| self.store(&root.inverse_lower(), out)).is_some()
    }

    fn same_prior(&self, block: usize, a: usize, b: usize) -> bool {
        let means = |index: usize| &self.means[index * self.d..][..self.d];
        if block == 0 { means(a) == means(b) } else { self.precisions[a] == self.precisions[b] }
    }

    fn initial(&self) -> Vec<f64> {
        let mut own = vec![0.0; self.layout().coordinates];
        self.starting_sds.iter().enumerate().for_each(|(i, sd)| own[self.d + entry(i, i)] = -libm::log(*sd));
        own
    }

    fn move_to(&self, features: &[f64], own: &mut [f64]) {
        own[..self.d].copy_from_slice(features);
    }

    fn narrow(&self, own: &mut [f64], log_factor: f64) -> bool {
        let factor = self.factor(&own[self.d..]);
        let factor = Matrix::from_fn(self.d, |row, column| factor[(row, column)] * libm::exp(log_factor));
        self.store(&factor, &mut own[self.d..]);
        true
    }

    fn log_unit(&self, own: &[f64], coordinate: usize) -> f64 {
        let Some(at) = coordinate.checked_sub(self.d) else {
            return -own[self.d + entry(coordinate, coordinate)];
        };
        let (row, column) = row_and_column(at);
        if column == row { 0.0 } else { own[self.d + entry(column, column)] }
    }

    fn moment_matching(&self) -> Option<&dyn Pairing> {
        Some(self)
    }

    fn update(&self, slots: &[Slot], statistics: &[f64], own: &mut [f64], rng: &mut Rng) {
        let d = self.d;
        for (slot, statistics, own) in free_components(self.layout(), slots, statistics, own) {
            let (members, sum, products) = (statistics[0], &statistics[1..=d], &statistics[1 + d..]);
            // Where rounding leaves a matrix indefinite, the block stays as it is.
            let step = slot.free[0].then(|| self.draw_step(slot.index, members, sum, own, rng)).flatten();
            let step = step.unwrap_or_else(|| vec![0.0; d]);
            own.iter_mut().zip(&step).for_each(|(mean, step)| *mean += step);
            let Wishart { df, rates, .. } = &self.precisions[slot.index];
            let rate = Matrix::from_fn(d, |i, j| {
                let scatter = products[entry(i.max(j), i.min(j))] + step[i] * (members * step[j] - sum[j])
                    - sum[i] * step[j];
                scatter + if i == j { rates[i] } else { 0.0 }
            });
            if let Some(factor) = slot.free[1].then(|| self.draw_factor(df + members, &rate, rng)).flatten() {
                self.store(&factor, &mut own[d..]);
            }
        }
    }

    /// Solves U(x − mean) = z by forward substitution.
    fn simulate(&self, own: &[f64], row: &mut [f64], rng: &mut Rng) {
        for i in 0..self.d {
            let factor = &own[self.d + entry(i, 0)..][..=i];
            row[i] = (random::normal(rng) - dot(&factor[..i], row)) / libm::exp(factor[i]);
        }
        row.iter_mut().zip(&own[..self.d]).for_each(|(value, mean)| *value += mean);
    }
}

/// The coefficients are the level, the mean, −U mean / √2, and U / √2.
impl Formula for Multivariate {
    #[inline(always)]
    fn layout(&self) -> Layout {
        let (d, coordinates) = (self.d, self.d + entry(self.d, 0));
        Layout {
            features: d,
            coordinates,
            locations: d,
            coefficients: 1 + d + coordinates,
            statistics: 1 + coordinates,
            reported: d + d * d,
        }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, slot: Slot, own: &[Lanes], coefficients: &mut [Lanes]) -> Vector<S> {
        let (d, wishart, zero) = (self.d, &self.precisions[slot.index], splat(simd, 0.0));
        let (mut level, mut trace, mut log_prior) = (zero, zero, zero);
        coefficients[1..=d].copy_from_slice(&own[..d]);
        for row in 0..d {
            level += own.at(simd, d + entry(row, row));
            let mut shift = zero;
            for (column, &rate) in wishart.rates[..=row].iter().enumerate() {
                let coordinate = own.at(simd, d + entry(row, column));
                let factor = if column == row { coordinate.exp() } else { coordinate } * FRAC_1_SQRT_2;
                coefficients[1 + 2 * d + entry(row, column)] = factor.lanes();
                shift = factor.fma(-own.at(simd, column), shift);
                trace = (factor * rate).fma(factor, trace);
            }
            coefficients[1 + d + row] = shift.lanes();
            if slot.free[0] {
                log_prior += self.means[slot.index * d + row].log_density(own.at(simd, row));
            }
        }
        coefficients[0] = level.lanes();
        if slot.free[1] {
            log_prior += level.fma(wishart.df - d as f64 - 1.0, wishart.log_constant) - trace;
        }
        log_prior
    }

    /// From U to Λ it is 2ᵈ Π Uᵢᵢⁱ, for i from 1; the logs add one more power.
    #[inline(always)]
    fn log_jacobian<S: Simd>(&self, simd: S, slot: Slot, own: &[Lanes]) -> Vector<S> {
        let mut sum = splat(simd, 0.0);
        for row in (0..self.d).filter(|_| slot.free[1]) {
            sum += own.at(simd, self.d + entry(row, row)).fma(row as f64 + 2.0, LN_2);
        }
        sum
    }

    /// cov = LLᵀ, where L = U⁻¹.
    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, own: &[Lanes], out: &mut [Lanes]) {
        let d = self.d;
        out[..d].copy_from_slice(&own[..d]);
        let mut root = vec![Lanes::ZERO; entry(d, 0)];
        for row in 0..d {
            let (above, current) = root.split_at_mut(entry(row, 0));
            let inverse = (-own.at(simd, d + entry(row, row))).exp();
            current[row] = inverse.lanes();
            for between in 0..row {
                let factor = -own.at(simd, d + entry(row, between)) * inverse;
                for (sum, above) in current.iter_mut().zip(&above[entry(between, 0)..][..=between]) {
                    *sum = factor.fma(above.load(simd), sum.load(simd)).lanes();
                }
            }
            for column in 0..=row {
                let mut sum = splat(simd, 0.0);
                for (a, b) in root[entry(row, 0)..].iter().zip(&root[entry(column, 0)..][..=column]) {
                    sum = a.load(simd).fma(b.load(simd), sum);
                }
                (out[d + row * d + column], out[d + column * d + row]) = (sum.lanes(), sum.lanes());
            }
        }
    }

    #[inline(always)]
    fn log_density<S: Simd>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        row: impl Operands<S>,
    ) -> Vector<S> {
        self.log_densities(simd, coefficients, [row])[0]
    }

    #[inline(always)]
    fn log_densities<S: Simd, const N: usize>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        rows: [impl Operands<S>; N],
    ) -> [Vector<S>; N] {
        let (mut sums, mut at) = ([coefficients.at(simd, 0); N], 1 + 2 * self.d);
        for i in 0..self.d {
            let mut scaled = [coefficients.at(simd, 1 + self.d + i); N];
            for j in 0..=i {
                let factor = coefficients.at(simd, at + j);
                for pack in 0..N {
                    scaled[pack] = rows[pack].at(simd, j).fma(factor, scaled[pack]);
                }
            }
            at += i + 1;
            for pack in 0..N {
                sums[pack] = scaled[pack].fma(-scaled[pack], sums[pack]);
            }
        }
        sums
    }

    #[inline(always)]
    fn tally<S: Simd>(&self, simd: S, coefficients: OneLane, members: Members, sums: &mut [Lanes]) {
        let d = self.d;
        let (offsets, counts) = members.gather(simd, OneLane(&coefficients.0[1..], coefficients.1));
        let (first, products) = sums.split_at_mut(1 + d);
        for (offsets, count) in offsets.chunks_exact(d).zip(&counts) {
            first[0] = (first[0].load(simd) + count.load(simd)).lanes();
            for (i, offset) in offsets.iter().enumerate() {
                let weighted = offset.load(simd) * count.load(simd);
                first[1 + i] = (first[1 + i].load(simd) + weighted).lanes();
                for (product, other) in products[entry(i, 0)..].iter_mut().zip(&offsets[..=i]) {
                    *product = weighted.fma(other.load(simd), product.load(simd)).lanes();
                }
            }
        }
    }
}
