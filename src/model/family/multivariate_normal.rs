//! Vectors: x ~ Normal(mean, cov), with a Normal prior on each entry of the mean and, independently,
//! a Wishart prior on the precision Λ = cov⁻¹.
//!
//! Λ = UᵀU for a lower triangular U. The coordinates are the mean, then U by rows with its diagonal
//! in logs. The log density is Σ ln Uᵢᵢ − |U(x − mean)|² / 2 − d ln √(2π).

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use super::shared::spread::Spread;
use crate::data::Domain;
use crate::math::linear::{Matrix, dot, entry, row_and_column};
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::component::{
    Blocks, Conjugate, Data, Family, Formula, Layout, LocationScale, Members, Pairing, Registration,
    free_components,
};
use crate::model::prior::{NormalPrior, PriorTable, Slot, WishartPrior, cholesky};
use crate::{Error, Result};

inventory::submit!(Registration {
    multivariate: true,
    ..Registration::new("multivariate-normal", Domain::Real, build)
});

/// The most entries of all covariance matrices together, each of which is a column of draws.
const MOST_ENTRIES: usize = 1_000_000;
/// The default df less the columns. Above 3, an empty component's covariances have finite means and variances.
const DEFAULT_EXTRA_DF: f64 = 4.0;

struct Multivariate {
    d: usize,
    mean: Arc<NormalPrior>,
    precision: Arc<WishartPrior>,
    blocks: Blocks,
    starting_sds: Vec<f64>,
}

fn build(data: Data, table: &mut PriorTable) -> Result<Box<dyn Family>> {
    let (d, k) = (data.names.len(), table.components);
    if k * d * d > MOST_ENTRIES {
        let message = format!("{k} covariance matrices of {d} columns have more than {MOST_ENTRIES} entries");
        return Err(Error::input(message).for_key("data.value").with_help("use fewer columns or components"));
    }
    let spreads = |rows| {
        let spread =
            |at: usize| Spread::of(rows, at, &data.names[at], table, ["mean.normal", "precision.wishart"]);
        (0..d).map(spread).collect::<Result<Vec<_>>>()
    };
    let spreads = data.rows.map(spreads).transpose()?;
    let means =
        spreads.as_ref().map(|all| all.iter().map(|spread| (spread.midpoint, spread.range)).collect());
    let mean = NormalPrior::read(table, "mean", Some(d), means)?;
    let df = d as f64 + DEFAULT_EXTRA_DF;
    let rates =
        spreads.as_ref().map(|all| all.iter().map(|spread| 4.0 * df * spread.fine * spread.fine).collect());
    let (mean, precision) =
        (table.location(mean), Arc::new(WishartPrior::read(table, "precision", d, (df, rates))?));
    let blocks = Blocks::new("mean", &mean).and("cov", &precision);
    let starting_sds = spreads.iter().flatten().map(Spread::starting_sd).collect();
    Ok(Box::new(Multivariate { d, mean, precision, blocks, starting_sds }))
}

impl Multivariate {
    fn factor(&self, coordinates: &[f64]) -> Matrix {
        cholesky::factor(self.d, coordinates)
    }

    /// The mean's move: normal with precision P = nΛ + prior, around P⁻¹(Λ Σ(x − mean) + prior pull).
    fn draw_step(
        &self,
        component: usize,
        members: f64,
        sum: &[f64],
        theta: &[f64],
        rng: &mut Rng,
    ) -> Option<Vec<f64>> {
        let (priors, precision) =
            (self.mean.of(component), self.factor(&theta[self.d..]).transposed().gram());
        let total = Matrix::from_fn(self.d, |i, j| {
            members * precision[(i, j)] + if i == j { priors[i].precision() } else { 0.0 }
        });
        let pull: Vec<f64> = (0..self.d)
            .map(|i| dot(precision.row(i), sum) + priors[i].precision() * (priors[i].mean - theta[i]))
            .collect();
        let whiten = total.cholesky()?.inverse_lower();
        let noisy: Vec<f64> =
            whiten.apply(&pull).into_iter().map(|value| value + random::normal(rng)).collect();
        Some(whiten.transposed().apply(&noisy))
    }

    /// The R of [`Pairing`], unless rounding prevents it.
    fn pooled_root(&self, share: f64, contrast: &[f64]) -> Option<Matrix> {
        let (gap, light) = (&contrast[..self.d], self.factor(&contrast[self.d..]).inverse_lower().gram());
        let heavy = |i: usize, j: usize| f64::from(i == j) + share * gap[i] * gap[j];
        Matrix::from_fn(self.d, |i, j| (1.0 - share) * heavy(i, j) + share * light[(i, j)]).cholesky()
    }
}

impl Family for Multivariate {
    fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        features.copy_from_slice(row);
        -(self.d as f64) * LOG_ROOT_TAU
    }

    fn initial(&self) -> Vec<f64> {
        let mut theta = vec![0.0; self.layout().coordinates];
        self.starting_sds
            .iter()
            .enumerate()
            .for_each(|(i, sd)| theta[self.d + entry(i, i)] = -libm::log(*sd));
        theta
    }

    fn move_to(&self, features: &[f64], theta: &mut [f64]) {
        theta[..self.d].copy_from_slice(features);
    }

    fn log_unit(&self, theta: &[f64], coordinate: usize) -> f64 {
        let Some(at) = coordinate.checked_sub(self.d) else {
            return -theta[self.d + entry(coordinate, coordinate)];
        };
        let (row, column) = row_and_column(at);
        if column == row { 0.0 } else { theta[self.d + entry(column, column)] }
    }

    fn moment_matching(&self) -> Option<&dyn Pairing> {
        Some(self)
    }

    fn conjugate(&self) -> Option<&dyn Conjugate> {
        Some(self)
    }

    fn location_scale(&self) -> Option<&dyn LocationScale> {
        Some(self)
    }

    /// Solves U(x − mean) = z by forward substitution.
    fn simulate(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        for i in 0..self.d {
            let factor = &theta[self.d + entry(i, 0)..][..=i];
            row[i] = (random::normal(rng) - dot(&factor[..i], row)) / libm::exp(factor[i]);
        }
        row.iter_mut().zip(&theta[..self.d]).for_each(|(value, mean)| *value += mean);
    }
}

impl LocationScale for Multivariate {
    fn narrow(&self, theta: &mut [f64], log_factor: f64) {
        let factor = self.factor(&theta[self.d..]);
        let factor = Matrix::from_fn(self.d, |row, column| factor[(row, column)] * libm::exp(log_factor));
        cholesky::store(&factor, &mut theta[self.d..]);
    }
}

impl Conjugate for Multivariate {
    fn update(&self, slots: &[Slot], statistics: &[f64], theta: &mut [f64], rng: &mut Rng) {
        let d = self.d;
        for (slot, statistics, theta) in free_components(self.layout(), slots, statistics, theta) {
            let (members, sum, products) = (statistics[0], &statistics[1..=d], &statistics[1 + d..]);
            // Where rounding leaves a matrix indefinite, the mean stays as it is.
            let step =
                slot.free[0].then(|| self.draw_step(slot.component, members, sum, theta, rng)).flatten();
            let step = step.unwrap_or_else(|| vec![0.0; d]);
            theta.iter_mut().zip(&step).for_each(|(mean, step)| *mean += step);
            let scatter = |i: usize, j: usize| {
                products[entry(i.max(j), i.min(j))] + step[i] * (members * step[j] - sum[j])
                    - sum[i] * step[j]
            };
            if slot.free[1] {
                self.precision.update(slot.component, members, scatter, &mut theta[d..], rng);
            }
        }
    }
}

/// The parent has the pair's mean and covariance.
///
/// The contrast describes the lighter one where the heavier is standard: its mean a = U₁(μ₂ − μ₁), and
/// its factor V = U₂U₁⁻¹. With share u, the pair there has mean u a and covariance
/// RRᵀ = (1 − u) I + u V⁻¹V⁻ᵀ + u (1 − u) aaᵀ, so the parent's factor is R⁻¹U₁.
impl Pairing for Multivariate {
    fn merge(&self, share: f64, [heavy, light]: [&[f64]; 2], parent: &mut [f64], contrast: &mut [f64]) {
        let (d, factor) = (self.d, self.factor(&heavy[self.d..]));
        let gap: Vec<f64> = (0..d).map(|at| light[at] - heavy[at]).collect();
        contrast[..d].copy_from_slice(&factor.apply(&gap));
        cholesky::store(&self.factor(&light[d..]).times(&factor.inverse_lower()), &mut contrast[d..]);
        (0..d).for_each(|at| parent[at] = heavy[at] + share * gap[at]);
        if let Some(root) = self.pooled_root(share, contrast) {
            cholesky::store(&root.inverse_lower().times(&factor), &mut parent[d..]);
        }
    }

    fn split(&self, share: f64, parent: &[f64], contrast: &[f64], [heavy, light]: [&mut [f64]; 2]) -> f64 {
        let Some(root) = self.pooled_root(share, contrast) else { return f64::NAN };
        let (d, factor) = (self.d, root.times(&self.factor(&parent[self.d..])));
        for (at, gap) in factor.inverse_lower().apply(&contrast[..d]).into_iter().enumerate() {
            (heavy[at], light[at]) = (parent[at] - share * gap, parent[at] + (1.0 - share) * gap);
        }
        cholesky::store(&factor, &mut heavy[d..]);
        cholesky::store(&self.factor(&contrast[d..]).times(&factor), &mut light[d..]);
        // With diagonals in logs and i from 0, U ↦ RU gives Π Rᵢᵢⁱ, V ↦ VU₁ gives Π U₁ᵢᵢᵈ⁻¹⁻ⁱ, and a ↦ μ₂ gives 1 / |U₁|.
        let term = |i: usize| {
            i as f64 * libm::log(root[(i, i)]) + ((d - i) as f64 - 2.0) * libm::log(factor[(i, i)])
        };
        (0..d).map(term).sum()
    }
}

/// The coefficients are the level, the mean, −U mean / √2, and U / √2.
impl Formula for Multivariate {
    #[inline(always)]
    fn layout(&self) -> Layout {
        let (d, coordinates) = (self.d, self.d + entry(self.d, 0));
        Layout { features: d, coordinates, coefficients: 1 + d + coordinates, statistics: 1 + coordinates }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, theta: &[Lanes], coefficients: &mut [Lanes]) {
        let (d, mut level) = (self.d, splat(simd, 0.0));
        coefficients[1..=d].copy_from_slice(&theta[..d]);
        for row in 0..d {
            level += theta.at(simd, d + entry(row, row));
            let mut shift = splat(simd, 0.0);
            for column in 0..=row {
                let coordinate = theta.at(simd, d + entry(row, column));
                let factor = if column == row { coordinate.exp() } else { coordinate } * FRAC_1_SQRT_2;
                coefficients[1 + 2 * d + entry(row, column)] = factor.lanes();
                shift = factor.fma(-theta.at(simd, column), shift);
            }
            coefficients[1 + d + row] = shift.lanes();
        }
        coefficients[0] = level.lanes();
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
