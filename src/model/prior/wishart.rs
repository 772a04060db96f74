//! A Wishart prior on a precision matrix Λ, with density proportional to |Λ|^((df − d − 1) / 2) exp(−Σ rateᵢ Λᵢᵢ / 2).

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, PI};

use super::cholesky;
use super::contract::{Density, Place, Places, Prior};
use super::link::Link;
use super::range::Range;
use super::table::{Argument, PriorTable};
use crate::math::linear::{Matrix, dot, entry};
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::lattice::Step;
use crate::{Error, Result};

/// A component's normal members, and their sums of products about its mean.
pub(crate) struct Scatter {
    pub members: f64,
    pub products: Matrix,
    /// Each column's step at that mean.
    pub steps: Vec<Step>,
}

/// A prior on each component's precision matrix, with a Gibbs update.
pub(crate) trait PrecisionMatrixPrior: Send + Sync {
    /// Updates the free places, given each slot's members.
    fn update(&self, places: Places, scatters: &[Scatter], theta: &mut [f64], rng: &mut Rng);

    /// The free places' independent priors, given a draw of the hyperparameters, unless rounding prevents it.
    fn given(&self, places: Places, theta: &[f64], rng: &mut Rng) -> Option<Vec<Factored>>;
}

/// ln Γ of a d-variate argument.
pub(super) fn multivariate_log_gamma(d: usize, x: f64) -> f64 {
    (0..d).map(|i| libm::lgamma(x - i as f64 / 2.0)).sum::<f64>() + (d * (d - 1)) as f64 / 4.0 * libm::log(PI)
}

/// Refuses degrees of freedom that are too few for a proper Wishart on `d` columns.
pub(super) fn check_freedom(dfs: &[f64], d: usize, path: &str, name: &str) -> Result<()> {
    if dfs.iter().all(|&df| df >= d as f64) {
        return Ok(());
    }
    let message = format!("a Wishart prior on {d} columns needs a `{name}` of at least {d}");
    Err(Error::input(message).for_key(format!("model.prior.{path}.{name}")))
}

/// A Wishart distribution whose rate matrix is CCᵀ. Its draws are UᵀU with U = BC⁻¹, for Bartlett's triangular B.
pub(crate) struct Factored {
    pub df: f64,
    pub root: Matrix,
}

impl Factored {
    /// The posterior from a prior's df and rate, unless rounding leaves it indefinite.
    pub fn posterior(df: f64, rate: impl Fn(usize, usize) -> f64, scatter: &Scatter) -> Option<Self> {
        let rate = Matrix::from_fn(scatter.products.size(), |i, j| rate(i, j) + scatter.products[(i, j)]);
        Some(Self { df: df + scatter.members, root: rate.cholesky()? })
    }

    /// U, whose squared diagonal is independent of the rest of B. `log_square(row, shape, rate)` draws the log of
    /// one of those squares, which is Gamma.
    fn draw_with(
        &self,
        rng: &mut Rng,
        mut log_square: impl FnMut(usize, f64, f64, &mut Rng) -> f64,
    ) -> Matrix {
        let (d, inverse) = (self.root.size(), self.root.inverse_lower().transposed());
        let (mut factor, mut bartlett) = (Matrix::from_fn(d, |_, _| 0.0), vec![0.0; d]);
        for row in 0..d {
            let (shape, pivot) = ((self.df - (d - 1 - row) as f64) / 2.0, self.root[(row, row)]);
            bartlett[..row].fill_with(|| random::normal(rng));
            bartlett[row] = pivot * libm::exp(0.5 * log_square(row, shape, 0.5 * pivot * pivot, rng));
            for column in 0..=row {
                factor[(row, column)] = dot(&bartlett[column..=row], &inverse.row(column)[column..]);
            }
        }
        factor
    }

    /// A draw of U.
    pub fn draw(&self, rng: &mut Rng) -> Matrix {
        self.draw_with(rng, |_, shape, rate, rng| random::log_gamma(shape, rng) - libm::log(rate))
    }

    /// Updates the coordinates of U, allowing for the steps that the members were recorded to.
    pub fn update(&self, scatter: &Scatter, theta: &mut [f64], rng: &mut Rng) {
        let factor = self.draw_with(rng, |row, shape, rate, rng| {
            let proposed = random::log_gamma(shape, rng) - libm::log(rate);
            scatter.steps[row].update(
                [2.0 * theta[entry(row, row)], proposed],
                scatter.members,
                (shape, rate),
                rng,
            )
        });
        cholesky::store(&factor, theta);
    }
}

#[derive(PartialEq)]
struct Wishart {
    df: f64,
    rates: Vec<f64>,
    log_constant: f64,
}

impl Wishart {
    fn factored(&self) -> Factored {
        let roots: Vec<f64> = self.rates.iter().map(|rate| rate.sqrt()).collect();
        Factored { df: self.df, root: Matrix::diagonal(&roots) }
    }

    fn new(df: f64, rates: Vec<f64>) -> Self {
        let log_determinant: f64 = rates.iter().map(|rate| libm::log(*rate) - LN_2).sum();
        Self {
            df,
            log_constant: df / 2.0 * log_determinant - multivariate_log_gamma(rates.len(), df / 2.0),
            rates,
        }
    }
}

pub(crate) struct WishartPrior {
    name: &'static str,
    d: usize,
    each: Vec<Wishart>,
}

impl WishartPrior {
    /// Reads `NAME.wishart` for `d` columns.
    pub fn read(table: &mut PriorTable, name: &'static str, d: usize) -> Result<Self> {
        let arguments = [
            Argument::number("df", Range::SHAPE, d as f64),
            Argument::array("rate", Range::POSITIVE, &[d], None),
        ];
        let path = format!("{name}.wishart");
        let [dfs, rates] = table.prior(&path, table.components, arguments)?;
        check_freedom(&dfs, d, &path, "df")?;
        let each = dfs.into_iter().zip(rates.chunks(d)).map(|(df, rates)| Wishart::new(df, rates.to_vec()));
        Ok(Self { name, d, each: each.collect() })
    }
}

impl PrecisionMatrixPrior for WishartPrior {
    fn update(&self, places: Places, scatters: &[Scatter], theta: &mut [f64], rng: &mut Rng) {
        for Place { slot, component, at } in places.free() {
            let Wishart { df, rates, .. } = &self.each[component];
            let rate = |i: usize, j: usize| if i == j { rates[i] } else { 0.0 };
            if let Some(posterior) = Factored::posterior(*df, rate, &scatters[slot]) {
                posterior.update(&scatters[slot], &mut theta[at..], rng);
            }
        }
    }

    fn given(&self, places: Places, _: &[f64], _: &mut Rng) -> Option<Vec<Factored>> {
        Some(places.free().map(|place| self.each[place.component].factored()).collect())
    }
}

impl Prior for WishartPrior {
    fn name(&self) -> &'static str {
        self.name
    }

    fn link(&self) -> Link {
        Link::Cholesky(self.d)
    }

    fn range(&self) -> Range {
        Range::REAL
    }

    fn is_same(&self, a: usize, b: usize) -> bool {
        self.each[a] == self.each[b]
    }

    fn draw(&self, _: Places, place: Place, theta: &mut [f64], rng: &mut Rng) {
        cholesky::store(&self.each[place.component].factored().draw(rng), &mut theta[place.at..]);
    }

    /// As for a Gamma: the scale is multiplied, and the mode, (df − d − 1) / rate, stays.
    fn widened(self, factor: f64) -> Self {
        let flat = self.d as f64 + 1.0;
        let wider = |Wishart { df, rates, .. }: &Wishart| {
            let df = if *df > flat { flat + (df - flat) / factor } else { *df };
            Wishart::new(df, rates.iter().map(|rate| rate / factor).collect())
        };
        Self { each: self.each.iter().map(wider).collect(), ..self }
    }
}

impl Density for WishartPrior {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, component: usize, theta: &[Lanes], sum: Vector<S>) -> Vector<S> {
        let Wishart { df, rates, log_constant } = &self.each[component];
        let (mut log_root, mut half_trace) = (splat(simd, 0.0), splat(simd, 0.0));
        for row in 0..self.d {
            log_root += theta.at(simd, entry(row, row));
            for (column, &rate) in rates[..=row].iter().enumerate() {
                let coordinate = theta.at(simd, entry(row, column));
                let factor = if column == row { coordinate.exp() } else { coordinate } * FRAC_1_SQRT_2;
                half_trace = (factor * rate).fma(factor, half_trace);
            }
        }
        sum + (log_root.fma(df - self.d as f64 - 1.0, *log_constant) - half_trace)
    }
}
