//! Maps from the unconstrained coordinates that samplers move to the parameters that users see.

use std::f64::consts::LN_2;

use super::cholesky;
use crate::math::linear::{Matrix, entry};
use crate::math::logs::LOG_ZERO;
use crate::math::packed::Lanes;
use crate::math::vector::*;

/// An empty component under a very vague prior can be too large for a double. It is reported as this log.
pub(crate) const LARGEST_LOG: f64 = 690.0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Link {
    /// A number of any sign, or so many of them.
    Identity(Option<usize>),
    /// The log of a positive number.
    Log,
    /// The log odds of a probability.
    Logit,
    /// The log of an sd, whose prior is on the precision, 1 / sd².
    LogSd,
    /// A covariance of so many columns, whose prior is on its inverse; see [`cholesky`].
    Cholesky(usize),
}

/// ln p and ln (1 − p), from logit p.
#[inline(always)]
pub(crate) fn log_probabilities<S: Simd>(logit: Vector<S>) -> (Vector<S>, Vector<S>) {
    let shared = (-logit.abs()).exp().ln_1p();
    (logit.min(0.0) - shared, -logit.max(0.0) - shared)
}

impl Link {
    /// The parameter's dimensions: none for a number.
    pub fn shape(self) -> Vec<usize> {
        match self {
            Self::Identity(Some(d)) => vec![d],
            Self::Cholesky(d) => vec![d, d],
            _ => Vec::new(),
        }
    }

    /// The number of coordinates.
    pub fn dimension(self) -> usize {
        match self {
            Self::Identity(Some(d)) => d,
            Self::Cholesky(d) => entry(d, 0),
            _ => 1,
        }
    }

    /// Writes the coordinates of a parameter's values, or says what those must be.
    pub fn unconstrain(self, values: &[f64], out: &mut [f64]) -> Result<(), &'static str> {
        match self {
            Self::Identity(_) => out.copy_from_slice(values),
            Self::Log => out[0] = libm::log(values[0]).max(LOG_ZERO),
            Self::LogSd => out[0] = libm::log(values[0]),
            Self::Logit => out[0] = libm::log(values[0] / (1.0 - values[0])).clamp(LOG_ZERO, -LOG_ZERO),
            Self::Cholesky(d) => {
                let cov = Matrix::from_fn(d, |row, column| values[row * d + column]);
                let root = cov.cholesky().filter(|_| cov == cov.transposed());
                cholesky::store(&root.ok_or("symmetric and positive definite")?.inverse_lower(), out);
            }
        }
        Ok(())
    }

    /// Writes the parameter's values at the start of `out`, from the coordinates that `theta` begins with.
    #[inline(always)]
    pub fn constrain<S: Simd>(self, simd: S, theta: &[Lanes], out: &mut [Lanes]) {
        match self {
            Self::Identity(None) => out[0] = theta[0],
            Self::Identity(Some(d)) => out[..d].copy_from_slice(&theta[..d]),
            Self::Log | Self::LogSd => out[0] = theta.at(simd, 0).min(LARGEST_LOG).exp().lanes(),
            Self::Logit => out[0] = log_probabilities(theta.at(simd, 0)).0.exp().lanes(),
            Self::Cholesky(d) => cholesky::covariance(simd, d, theta, out),
        }
    }

    /// The log Jacobian from the coordinates that `theta` begins with to what the prior is on.
    #[inline(always)]
    pub fn log_jacobian<S: Simd>(self, simd: S, theta: &[Lanes]) -> Vector<S> {
        match self {
            Self::Identity(_) => splat(simd, 0.0),
            Self::Log => theta.at(simd, 0),
            Self::LogSd => theta.at(simd, 0).fma(-2.0, LN_2),
            Self::Logit => {
                let (success, failure) = log_probabilities(theta.at(simd, 0));
                success + failure
            }
            // From U to UᵀU it is 2ᵈ Π Uᵢᵢⁱ, for i from 1. The logs add one more power.
            Self::Cholesky(d) => {
                let mut sum = splat(simd, 0.0);
                for row in 0..d {
                    sum += theta.at(simd, entry(row, row)).fma(row as f64 + 2.0, LN_2);
                }
                sum
            }
        }
    }
}
