//! A prior on a mean, which is a number or a vector: Normal, or Student's t.
//!
//! A t is a Normal whose precision is multiplied by w ~ Gamma(df / 2, df / 2). So each component learns its
//! own scale, and one that lies far out costs the others nothing.

use std::f64::consts::PI;

use super::contract::{Density, Place, Places, Prior};
use super::link::Link;
use super::range::Range;
use super::table::{Argument, PriorTable};
use crate::Result;
use crate::math::linear::{Matrix, dot};
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;

/// The heaviest tail in which an empty component's mean has a variance. A far row is still explained by a far mean
/// more cheaply than by a huge spread.
const DEFAULT_DF: f64 = 3.0;
/// The default scale matrix over the data's covariance, in many columns. There a t's scale adapts, and any more
/// would be charged in each column for each component.
const DEFAULT_WIDTH: f64 = 4.0 / 3.0;
/// The prior's volume is then multiplied by this. Otherwise a second component on top of a first would cost so
/// little that chance would often favour it.
const DEFAULT_VOLUME: f64 = 7.0;

/// One component's prior.
#[derive(Clone, PartialEq)]
pub(crate) struct Ellipse {
    pub centre: Vec<f64>,
    /// The inverse of the scale matrix.
    pub precision: Matrix,
    /// The lower Cholesky factor of the scale matrix, and its inverse.
    root: Matrix,
    whiten: Matrix,
    log_constant: f64,
}

impl Ellipse {
    fn new(centre: Vec<f64>, root: Matrix, df: Option<f64>) -> Self {
        let (d, whiten) = (centre.len() as f64, root.inverse_lower());
        let standard = df.map_or(-d * LOG_ROOT_TAU, |df| {
            libm::lgamma((df + d) / 2.0) - libm::lgamma(df / 2.0) - d / 2.0 * libm::log(df * PI)
        });
        let log_constant = standard - root.log_diagonal();
        Self { centre, precision: whiten.transposed().gram(), root, whiten, log_constant }
    }
}

pub(crate) struct MeanPrior {
    name: &'static str,
    length: Option<usize>,
    each: Vec<Ellipse>,
    /// None for a Normal.
    df: Option<f64>,
}

impl MeanPrior {
    /// Reads `NAME.normal` or `NAME.student_t`, for a number or a vector of some `length`. The default is
    /// a t, scaled to the data's mean and covariance.
    pub fn read(
        table: &mut PriorTable,
        name: &'static str,
        length: Option<usize>,
        moments: Option<(&[f64], &Matrix)>,
    ) -> Result<Self> {
        let (k, d, path) =
            (table.components, length.unwrap_or(1), table.one_of(name, &["student_t", "normal"])?);
        let mean =
            Argument::array("mean", Range::REAL, length.as_slice(), moments.map(|(mean, _)| mean.to_vec()));
        if path.ends_with("normal") {
            let sd = Argument::array("sd", Range::SCALE, length.as_slice(), None);
            let [means, sds] = table.prior(&path, k, [mean, sd])?;
            let each = means.chunks(d).zip(sds.chunks(d));
            let each = each.map(|(mean, sd)| Ellipse::new(mean.to_vec(), Matrix::diagonal(sd), None));
            return Ok(Self { name, length, each: each.collect(), df: None });
        }
        let scale = moments.map(|(_, covariance)| {
            covariance.scaled(DEFAULT_WIDTH * libm::pow(DEFAULT_VOLUME, 2.0 / d as f64))
        });
        let scale = match length {
            None => Argument::number("scale", Range::SCALE, scale.map(|scale| scale[(0, 0)].sqrt())),
            Some(d) => Argument::matrix("scale_matrix", d, scale),
        };
        let [df, mean, scale] =
            table.prior(&path, 1, [Argument::number("df", Range::SHAPE, DEFAULT_DF), mean, scale])?;
        let root = match length {
            None => Matrix::diagonal(&scale),
            Some(d) => table.root(&format!("{path}.scale_matrix"), d, &scale)?,
        };
        Ok(Self { name, length, each: vec![Ellipse::new(mean, root, Some(df[0])); k], df: Some(df[0]) })
    }

    /// The Normal prior that a Gibbs update of a component's `mean` uses: its shape, and a draw of the
    /// factor on its precision.
    #[inline]
    pub fn given(&self, component: usize, mean: &[f64], rng: &mut Rng) -> (&Ellipse, f64) {
        let ellipse @ Ellipse { centre, whiten, .. } = &self.each[component];
        let Some(df) = self.df else { return (ellipse, 1.0) };
        let whitened =
            |row: usize| (0..=row).map(|at| whiten[(row, at)] * (mean[at] - centre[at])).sum::<f64>();
        let squares: f64 = (0..centre.len()).map(|row| whitened(row).powi(2)).sum();
        (ellipse, 2.0 * libm::exp(random::log_gamma((df + centre.len() as f64) / 2.0, rng)) / (df + squares))
    }
}

impl Prior for MeanPrior {
    fn name(&self) -> &'static str {
        self.name
    }

    fn link(&self) -> Link {
        Link::Identity(self.length)
    }

    fn range(&self) -> Range {
        Range::REAL
    }

    fn is_same(&self, a: usize, b: usize) -> bool {
        self.each[a] == self.each[b]
    }

    fn draw(&self, _: Places, place: Place, theta: &mut [f64], rng: &mut Rng) {
        let Ellipse { centre, root, .. } = &self.each[place.component];
        let stretch = self
            .df
            .map_or(1.0, |df| libm::exp(0.5 * (libm::log(df / 2.0) - random::log_gamma(df / 2.0, rng))));
        let noise: Vec<f64> = centre.iter().map(|_| stretch * random::normal(rng)).collect();
        for (row, centre) in centre.iter().enumerate() {
            theta[place.at + row] = centre + dot(root.row(row), &noise);
        }
    }

    fn widened(self, factor: f64) -> Self {
        let wider = |old: &Ellipse| Ellipse::new(old.centre.clone(), old.root.scaled(factor), self.df);
        Self { each: self.each.iter().map(wider).collect(), ..self }
    }
}

impl Density for MeanPrior {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, component: usize, theta: &[Lanes], sum: Vector<S>) -> Vector<S> {
        let Ellipse { centre, whiten, log_constant, .. } = &self.each[component];
        let mut squares = splat(simd, 0.0);
        for row in 0..centre.len() {
            // A Normal's entries are independent.
            let (first, mut whitened) = (if self.df.is_some() { 0 } else { row }, splat(simd, 0.0));
            for at in first..=row {
                whitened = (theta.at(simd, at) - centre[at]).fma(whiten[(row, at)], whitened);
            }
            squares = whitened.fma(whitened, squares);
        }
        sum + match self.df {
            None => squares.fma(-0.5, *log_constant),
            Some(df) => squares.fma(1.0 / df, 1.0).ln().fma(-(df + centre.len() as f64) / 2.0, *log_constant),
        }
    }
}
