//! A family for tests alone, with what the shipped ones lack: three parameters, and a location and scale
//! without a conjugate update.

use std::f64::consts::PI;

use crate::Result;
use crate::data::Domain;
use crate::math::linear::Matrix;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::component::{Blocks, Data, Family, Formula, Layout, LocationScale, Registration};
use crate::model::prior::{GammaDefault, GammaPrior, Link, LogNormalPrior, MeanPrior, PriorTable};

inventory::submit!(Registration::new("test-student-t", Domain::Real, build));

/// The coordinates are the mean, ln scale and ln df.
struct StudentT(Blocks);

fn build(_: Data, table: &mut PriorTable) -> Result<Box<dyn Family>> {
    let mean = MeanPrior::read(table, "mean", None, Some((&[2.0], &Matrix::diagonal(&[2.0]))))?;
    let default = GammaDefault { shapes: &[2.0], hyper_shape: 4.0, hyper_mean: Some(1.0), shared: 1.0 };
    let precision = GammaPrior::read(table, "precision", Link::LogSd, default)?;
    let df = LogNormalPrior::read(table, "df", (Some(1.5), 0.5))?;
    let blocks = Blocks::new("mean", &table.varied(mean))
        .and("scale", &table.varied(precision))
        .and("df", &table.varied(df));
    Ok(Box::new(StudentT(blocks)))
}

impl Family for StudentT {
    fn blocks(&self) -> &Blocks {
        &self.0
    }

    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64 {
        features[0] = row[0];
        -0.5 * libm::log(PI)
    }

    fn simulate(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        let half_df = libm::exp(theta[2]) / 2.0;
        let log_precision = random::log_gamma(half_df, rng) - libm::log(half_df);
        row[0] = theta[0] + libm::exp(theta[1] - log_precision / 2.0) * random::normal(rng);
    }

    fn move_to(&self, features: &[f64], theta: &mut [f64]) {
        theta[0] = features[0];
    }

    fn log_unit(&self, theta: &[f64], coordinate: usize) -> f64 {
        if coordinate == 0 { theta[1] } else { 0.0 }
    }

    fn location_scale(&self) -> Option<&dyn LocationScale> {
        Some(self)
    }
}

impl LocationScale for StudentT {
    fn draw_exact(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng) {
        self.simulate(theta, row, rng);
    }

    fn narrow(&self, theta: &mut [f64], log_factor: f64) {
        theta[1] -= log_factor;
    }

    fn set_spread(&self, theta: &mut [f64], root: &Matrix) {
        theta[1] = root.log_diagonal();
    }
}

impl Formula for StudentT {
    fn layout(&self) -> Layout {
        Layout { features: 1, coordinates: 3, coefficients: 4, statistics: 1 }
    }

    #[inline(always)]
    fn prepare<S: Simd>(&self, simd: S, theta: &[Lanes], coefficients: &mut [Lanes]) {
        let (half_df, log_width) =
            (theta.at(simd, 2).exp() * 0.5, theta.at(simd, 2).fma(0.5, theta.at(simd, 1)));
        let level = (half_df + 0.5).lgamma() - half_df.lgamma() - log_width;
        coefficients.copy_from_slice(&[
            level.lanes(),
            theta[0],
            (-log_width).exp().lanes(),
            (-half_df - 0.5).lanes(),
        ]);
    }

    #[inline(always)]
    fn log_density<S: Simd>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        row: impl Operands<S>,
    ) -> Vector<S> {
        let scaled = (row.at(simd, 0) - coefficients.at(simd, 1)) * coefficients.at(simd, 2);
        (scaled * scaled).ln_1p().fma(coefficients.at(simd, 3), coefficients.at(simd, 0))
    }
}
