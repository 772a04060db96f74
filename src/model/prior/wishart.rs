//! A Wishart prior on a precision matrix Λ, with density proportional to |Λ|^((df − d − 1) / 2) exp(−Σ rateᵢ Λᵢᵢ / 2).

use std::cmp::Ordering;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, PI};

use super::cholesky;
use super::contract::{Density, Places, Prior};
use super::link::Link;
use super::range::Range;
use super::table::{Argument, PriorTable};
use crate::math::linear::{Matrix, dot, entry};
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::{Error, Result};

#[derive(PartialEq)]
struct Wishart {
    df: f64,
    rates: Vec<f64>,
    log_constant: f64,
}

impl Wishart {
    fn new(df: f64, rates: Vec<f64>) -> Self {
        let term = |(i, rate): (usize, &f64)| {
            df / 2.0 * libm::log(rate / 2.0)
                - libm::lgamma((df - i as f64) / 2.0)
                - i as f64 / 2.0 * libm::log(PI)
        };
        Self { df, log_constant: rates.iter().enumerate().map(term).sum(), rates }
    }
}

pub(crate) struct WishartPrior {
    name: &'static str,
    d: usize,
    each: Vec<Wishart>,
}

impl WishartPrior {
    /// Reads `NAME.wishart` for `d` columns, with a default df and a default rate for each column.
    pub fn read(
        table: &mut PriorTable,
        name: &'static str,
        d: usize,
        (df, rates): (f64, Option<Vec<f64>>),
    ) -> Result<Self> {
        let arguments =
            [Argument::number("df", Range::SHAPE, df), Argument::array("rate", Range::POSITIVE, &[d], rates)];
        let [dfs, rates] = table.prior(&format!("{name}.wishart"), table.components, arguments)?;
        if dfs.iter().any(|&df| df < d as f64) {
            let message = format!("a Wishart prior on {d} columns needs a `df` of at least {d}");
            return Err(Error::input(message).for_key(format!("model.prior.{name}.wishart.df")));
        }
        let each = dfs.into_iter().zip(rates.chunks(d)).map(|(df, rates)| Wishart::new(df, rates.to_vec()));
        Ok(Self { name, d, each: each.collect() })
    }

    /// Draws U, given normal members and their scatter about the mean. With CCᵀ = rate + scatter it is BC⁻¹,
    /// for Bartlett's triangular B. Where rounding leaves that sum indefinite, `theta` stays as it is.
    pub fn update(
        &self,
        component: usize,
        members: f64,
        scatter: impl Fn(usize, usize) -> f64,
        theta: &mut [f64],
        rng: &mut Rng,
    ) {
        let (d, Wishart { df, rates, .. }) = (self.d, &self.each[component]);
        let rate = Matrix::from_fn(d, |i, j| scatter(i, j) + if i == j { rates[i] } else { 0.0 });
        let bartlett = Matrix::from_fn(d, |row, column| match column.cmp(&row) {
            Ordering::Less => random::normal(rng),
            Ordering::Equal => {
                libm::exp((LN_2 + random::log_gamma((df + members - (d - 1 - row) as f64) / 2.0, rng)) / 2.0)
            }
            Ordering::Greater => 0.0,
        });
        let Some(root) = rate.cholesky() else { return };
        let inverse = root.inverse_lower().transposed();
        let factor = Matrix::from_fn(d, |row, column| {
            if column > row {
                0.0
            } else {
                dot(&bartlett.row(row)[column..=row], &inverse.row(column)[column..])
            }
        });
        cholesky::store(&factor, theta);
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

    fn draw(&self, places: Places, theta: &mut [f64], rng: &mut Rng) {
        places
            .free()
            .for_each(|place| self.update(place.component, 0.0, |_, _| 0.0, &mut theta[place.at..], rng));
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
