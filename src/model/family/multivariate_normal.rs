//! Vectors: x ~ Normal(mean, cov), with independent priors on the mean and on the precision Λ = cov⁻¹.
//!
//! Λ = UᵀU for a lower triangular U. The coordinates are the mean, then U by rows with its diagonal in logs,
//! then ln spread if the prior on Λ has one. The log density is Σ ln Uᵢᵢ − |U(x − mean)|² / 2 − d ln √(2π).

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use super::shared::measurements::{Measurements, precision_default};
use crate::data::Domain;
use crate::math::linear::{Matrix, dot, entry, row_and_column};
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::component::{
    Blocks, Conjugate, Data, Family, Formula, Layout, LocationScale, Members, NormalWishart, Pairing,
    Registration,
};
use crate::model::lattice::Lattice;
use crate::model::prior::{
    Factored, GammaPrior, HierarchicalWishart, Link, MeanPrior, PrecisionMatrixPrior, PriorTable, Scatter,
    Slot, WishartPrior, cholesky,
};
use crate::sampler::accepts;
use crate::{Error, Result};

inventory::submit!(Registration {
    multivariate: true,
    ..Registration::new("multivariate-normal", Domain::Real, build)
});

/// The most entries of all covariance matrices together, each of which is a column of draws.
const MOST_ENTRIES: usize = 1_000_000;

struct Multivariate {
    d: usize,
    mean: Arc<MeanPrior>,
    precision: Arc<dyn PrecisionMatrixPrior>,
    blocks: Blocks,
    /// The coordinates of a component.
    width: usize,
    lattices: Vec<Lattice>,
    starting_sds: Vec<f64>,
}

fn build(data: Data, table: &mut PriorTable) -> Result<Box<dyn Family>> {
    let (d, k) = (data.names.len(), table.components);
    if k * d * d > MOST_ENTRIES {
        let message = format!("{k} covariance matrices of {d} columns have more than {MOST_ENTRIES} entries");
        return Err(Error::input(message).for_key("data.value").with_help("use fewer columns or components"));
    }
    let measured = Measurements::of(data, table, "cov")?;
    let mean = MeanPrior::read(table, "mean", Some(d), measured.centre())?;
    let mean = table.varied(mean);
    let (precision, blocks) = read_precision(&measured, Blocks::new("mean", &mean), table)?;
    let (lattices, starting_sds) = (measured.lattices(table, Some(d))?, measured.starting_sds);
    Ok(Box::new(Multivariate { d, mean, precision, width: blocks.width(), blocks, lattices, starting_sds }))
}

/// The prior on the precision, and `blocks` with its parameters. Spreads come with a prior of their own, or with
/// the default once there are data to scale it.
fn read_precision(
    measured: &Measurements,
    blocks: Blocks,
    table: &mut PriorTable,
) -> Result<(Arc<dyn PrecisionMatrixPrior>, Blocks)> {
    let d = blocks.width();
    if table.one_of("precision", &["hierarchical_wishart", "wishart"])? == "precision.wishart" {
        let prior = WishartPrior::read(table, "precision", d)?;
        let prior = table.varied(prior);
        return Ok((prior.clone(), blocks.and("cov", &prior)));
    }
    let covariance = measured.centre().map(|(_, covariance)| covariance);
    let prior = HierarchicalWishart::read(table, "precision", d, covariance)?;
    let is_default = covariance.is_some() && !table.is_given("precision") && !table.is_all_fixed("cov");
    let spread = (is_default || table.is_given("spread_precision") || table.has_fixed("spread"))
        .then(|| GammaPrior::read(table, "spread_precision", Link::LogSd, precision_default(Some(1.0))))
        .transpose()?
        .map(Arc::new);
    // A change in the spreads' scale is the same as one in the precisions', so it is not varied twice.
    let prior = table.varied(prior.with_spread(spread.clone()));
    let blocks = spread.iter().fold(blocks.and("cov", &prior), |blocks, spread| blocks.and("spread", spread));
    Ok((prior, blocks))
}

impl Multivariate {
    fn factor(&self, coordinates: &[f64]) -> Matrix {
        cholesky::factor(self.d, coordinates)
    }

    /// The mean's move: normal with precision P = nΛ + prior, around P⁻¹(Λ Σ(x − mean) + prior pull).
    /// A move to a zone of another resolution must pass a Metropolis-Hastings test.
    fn draw_step(
        &self,
        component: usize,
        members: f64,
        sum: &[f64],
        theta: &[f64],
        rng: &mut Rng,
    ) -> Option<Vec<f64>> {
        let (prior, factor) = self.mean.given(component, theta, rng);
        let precision = cholesky::precision(self.d, &theta[self.d..]);
        let total =
            Matrix::from_fn(self.d, |i, j| members * precision[(i, j)] + factor * prior.precision[(i, j)]);
        let offset: Vec<f64> = prior.centre.iter().zip(theta).map(|(centre, mean)| centre - mean).collect();
        let pull: Vec<f64> = (0..self.d)
            .map(|i| dot(precision.row(i), sum) + factor * dot(prior.precision.row(i), &offset))
            .collect();
        let whiten = total.cholesky()?.inverse_lower();
        let noisy: Vec<f64> =
            whiten.apply(&pull).into_iter().map(|value| value + random::normal(rng)).collect();
        let step = whiten.transposed().apply(&noisy);
        let log_change = |(i, lattice): (usize, &Lattice)| {
            members * lattice.log_change([theta[i], theta[i] + step[i]], -theta[self.d + entry(i, i)])
        };
        let log_change: f64 = self.lattices.iter().enumerate().map(log_change).sum();
        (log_change >= 0.0 || accepts(log_change, random::uniform(rng))).then_some(step)
    }

    /// Where ln spread is, if there is one.
    fn spread_at(&self) -> Option<usize> {
        Some(self.d + entry(self.d, 0)).filter(|&at| at < self.width)
    }

    /// The log of a component's geometric mean sd. A spread goes up and down with it.
    fn log_size(&self, theta: &[f64]) -> f64 {
        -(0..self.d).map(|i| theta[self.d + entry(i, i)]).sum::<f64>() / self.d as f64
    }

    /// Stores U, and keeps the spread in proportion to it.
    fn set_factor(&self, factor: &Matrix, theta: &mut [f64]) {
        let before = self.log_size(theta);
        cholesky::store(factor, &mut theta[self.d..]);
        if let Some(at) = self.spread_at() {
            theta[at] += self.log_size(theta) - before;
        }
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
        if column == row || row == self.d { 0.0 } else { theta[self.d + entry(column, column)] }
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

    fn normal_wishart(&self) -> Option<&dyn NormalWishart> {
        Some(self)
    }

    fn simulate(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        self.draw_exact(theta, row, rng);
    }
}

impl LocationScale for Multivariate {
    /// Solves U(x − mean) = z by forward substitution.
    fn draw_exact(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        for i in 0..self.d {
            let factor = &theta[self.d + entry(i, 0)..][..=i];
            row[i] = (random::normal(rng) - dot(&factor[..i], row)) / libm::exp(factor[i]);
        }
        row.iter_mut().zip(&theta[..self.d]).for_each(|(value, mean)| *value += mean);
    }

    fn log_total(&self, theta: &[f64]) -> f64 {
        let each = self.lattices.iter().enumerate();
        each.map(|(i, lattice)| lattice.step_at(theta[i]).log_total(-theta[self.d + entry(i, i)])).sum()
    }

    fn narrow(&self, theta: &mut [f64], log_factor: f64) {
        self.set_factor(&self.factor(&theta[self.d..]).scaled(libm::exp(log_factor)), theta);
    }

    fn set_spread(&self, theta: &mut [f64], root: &Matrix) {
        self.set_factor(&root.inverse_lower(), theta);
    }
}

impl NormalWishart for Multivariate {
    fn wisharts(&self, slots: &[Slot], theta: &[f64], rng: &mut Rng) -> Option<Vec<Factored>> {
        self.precision.given(self.blocks.places(1, slots), theta, rng)
    }

    fn set_precision(&self, theta: &mut [f64], factor: &Matrix) {
        cholesky::store(factor, &mut theta[self.d..]);
    }
}

impl Conjugate for Multivariate {
    fn update(&self, slots: &[Slot], statistics: &[f64], theta: &mut [f64], rng: &mut Rng) {
        let d = self.d;
        let each =
            slots.iter().zip(statistics.chunks(self.layout().statistics)).zip(theta.chunks_mut(self.width));
        let scatters = each.map(|((slot, statistics), theta)| {
            let (members, sum, products) = (statistics[0], &statistics[1..=d], &statistics[1 + d..]);
            // Where rounding leaves a matrix indefinite, the mean stays as it is.
            let step =
                slot.free[0].then(|| self.draw_step(slot.component, members, sum, theta, rng)).flatten();
            let step = step.unwrap_or_else(|| vec![0.0; d]);
            theta.iter_mut().zip(&step).for_each(|(mean, step)| *mean += step);
            let about_mean = |i: usize, j: usize| {
                products[entry(i.max(j), i.min(j))] + step[i] * (members * step[j] - sum[j])
                    - sum[i] * step[j]
            };
            let steps =
                self.lattices.iter().zip(&*theta).map(|(lattice, &mean)| lattice.step_at(mean)).collect();
            Scatter { members, products: Matrix::from_fn(d, about_mean), steps }
        });
        let scatters: Vec<_> = scatters.collect();
        self.precision.update(self.blocks.places(1, slots), &scatters, theta, rng);
    }
}

/// The parent has the pair's mean and covariance.
///
/// The contrast describes the lighter one where the heavier is standard: its mean a = U₁(μ₂ − μ₁), and
/// its factor V = U₂U₁⁻¹. With share u, the pair there has mean u a and covariance
/// RRᵀ = (1 − u) I + u V⁻¹V⁻ᵀ + u (1 − u) aaᵀ, so the parent's factor is R⁻¹U₁.
/// Spreads are taken relative to their covariances' sizes: the parent has the heavier's, and the contrast their ratio.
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
        if let Some(at) = self.spread_at() {
            let [heavy, light] = [heavy, light].map(|theta| theta[at] - self.log_size(theta));
            (parent[at], contrast[at]) = (heavy + self.log_size(parent), light - heavy);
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
        if let Some(at) = self.spread_at() {
            let relative = parent[at] - self.log_size(parent);
            (heavy[at], light[at]) =
                (relative + self.log_size(heavy), relative + contrast[at] + self.log_size(light));
        }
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
        let (d, moments) = (self.d, self.d + entry(self.d, 0));
        Layout {
            features: d,
            coordinates: self.width,
            coefficients: 1 + d + moments,
            statistics: 1 + moments,
        }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, theta: &[Lanes], coefficients: &mut [Lanes]) {
        let (d, mut level) = (self.d, splat(simd, 0.0));
        coefficients[1..=d].copy_from_slice(&theta[..d]);
        for row in 0..d {
            let log_inverse = theta.at(simd, d + entry(row, row));
            // Each column's lattice meets its sd given the earlier columns.
            level += log_inverse - self.lattices[row].log_totals(theta.at(simd, row), -log_inverse);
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
        for count in &counts {
            first[0] = (first[0].load(simd) + count.load(simd)).lanes();
        }
        // Four products at a time stay in registers.
        for i in 0..d {
            for start in (0..=i).step_by(4) {
                let columns = [0, 1, 2, 3].map(|step| (start + step).min(i));
                let (mut total, mut totals) = (splat(simd, 0.0), [splat(simd, 0.0); 4]);
                for (offsets, count) in offsets.chunks_exact(d).zip(&counts) {
                    let weighted = offsets[i].load(simd) * count.load(simd);
                    total += weighted;
                    for at in 0..4 {
                        totals[at] = weighted.fma(offsets[columns[at]].load(simd), totals[at]);
                    }
                }
                for (product, total) in products[entry(i, start)..=entry(i, i)].iter_mut().zip(totals) {
                    *product = (product.load(simd) + total).lanes();
                }
                if start == 0 {
                    first[1 + i] = (first[1 + i].load(simd) + total).lanes();
                }
            }
        }
    }
}
