//! The priors on α, and on either β or the rates' mean α / β.
//!
//! By default both learn their scale: each is Gamma(½, r), and r is Gamma(½, d). That makes √(x / d) half-Cauchy.
//! With d = 1 for α, so is the rates' coefficient of variation 1 / √α (Gelman 2006), which lets counts be
//! anywhere from wildly overdispersed to Poisson. A prior on β itself would tie α to the data's units.

use super::units::{ALPHA, BETA};
use crate::math::logs::log_beta;
use crate::math::vector::*;
use crate::model::prior::{Argument, Gamma, PriorTable, Range};
use crate::{Error, Result};

/// Jeffreys's shape for a Poisson rate. As the hyperprior's too, it gives a tail as heavy as Cauchy's.
const SHAPE: f64 = 0.5;
/// The mean's prior is Jeffreys's up to about this many times the overall rate, so that it does not pull on it.
const MEAN_REACH: f64 = 10.0;

/// A Gamma prior, whose rate may have a Gamma prior of its own.
#[derive(Clone, Copy)]
enum Prior {
    Plain(Gamma),
    /// With the rate integrated out, the density is dᶜ xᵃ⁻¹ / (B(a, c) (d + x)ᵃ⁺ᶜ).
    Learnt {
        shape: f64,
        hyperprior: Gamma,
        log_constant: f64,
    },
}

impl Prior {
    /// Reads `NAME.gamma`. The default's hyperprior has this `scale` for its rate.
    fn read(table: &mut PriorTable, name: &str, scale: Option<f64>) -> Result<Self> {
        let path = format!("{name}.gamma");
        if table.is_given(&path) && !table.is_given(&format!("{path}.rate")) {
            return Ok(Self::Plain(Gamma::read(table, &path, 1, (SHAPE, None))?[0]));
        }
        let shape = table.prior(&path, 1, [Argument::number("shape", Range::SHAPE, SHAPE)])?[0][0];
        let hyperprior = Gamma::read(table, &format!("{path}.rate.gamma"), 1, (SHAPE, scale))?[0];
        let log_constant = hyperprior.shape * libm::log(hyperprior.rate) - log_beta(shape, hyperprior.shape);
        Ok(Self::Learnt { shape, hyperprior, log_constant })
    }

    #[inline(always)]
    fn log_density<S: Simd>(&self, x: Vector<S>, log_x: Vector<S>) -> Vector<S> {
        match *self {
            Self::Plain(gamma) => gamma.log_density(x, log_x),
            Self::Learnt { shape, hyperprior, log_constant } => (x + hyperprior.rate)
                .ln()
                .fma(-shape - hyperprior.shape, log_x.fma(shape - 1.0, log_constant)),
        }
    }
}

/// What is known of β and α beforehand.
pub(crate) struct Priors {
    /// None for one that is fixed.
    each: [Option<Prior>; 2],
    /// Whether β's prior is given through the mean.
    is_on_mean: bool,
    pub(super) fixed: [Option<f64>; 2],
}

impl Priors {
    /// The mean's default is scaled to the data's overall rate.
    pub fn read(overall_rate: Option<f64>, table: &mut PriorTable) -> Result<Self> {
        let is_on_mean = !table.is_given("beta") && !table.is_all_fixed("beta");
        if !is_on_mean && table.is_given("mean") {
            return Err(Error::input(
                "the mean is alpha / beta, so it takes no prior if beta has one or is fixed",
            )
            .for_key("model.prior.mean")
            .with_help("keep one of them"));
        }
        let mut read = |parameter: &'static str, name: &str, scale: Option<f64>| -> Result<_> {
            let is_read = table.is_given(name) || !table.is_all_fixed(parameter);
            let prior = is_read.then(|| Prior::read(table, name, scale)).transpose()?;
            let fixed =
                table.fixed((parameter, name), 1, &[], Range::POSITIVE)?.remove(0).map(|value| value[0]);
            Ok((prior.filter(|_| fixed.is_none()), fixed))
        };
        let beta = if is_on_mean {
            read("beta", "mean", overall_rate.map(|overall| MEAN_REACH * overall))?
        } else {
            read("beta", "beta", None)?
        };
        let alpha = read("alpha", "alpha", Some(1.0))?;
        Ok(Self { each: [beta.0, alpha.0], is_on_mean, fixed: [beta.1, alpha.1] })
    }

    /// β's prior, if it is conjugate to the rates.
    pub(super) fn conjugate(&self) -> Option<Gamma> {
        match self.each[BETA] {
            Some(Prior::Plain(gamma)) if !self.is_on_mean => Some(gamma),
            _ => None,
        }
    }

    /// The log density of those of β and α that are free.
    #[inline(always)]
    pub(super) fn log_density<S: Simd>(&self, values: [Vector<S>; 2], logs: [Vector<S>; 2]) -> Vector<S> {
        let of_beta = match &self.each[BETA] {
            // Given α, the mean changes with β at the rate mean / β.
            Some(prior) if self.is_on_mean => {
                let log_mean = logs[ALPHA] - logs[BETA];
                prior.log_density(values[ALPHA] / values[BETA], log_mean) + (log_mean - logs[BETA])
            }
            Some(prior) => prior.log_density(values[BETA], logs[BETA]),
            None => splat(values[BETA].simd, 0.0),
        };
        match &self.each[ALPHA] {
            Some(prior) => of_beta + prior.log_density(values[ALPHA], logs[ALPHA]),
            None => of_beta,
        }
    }
}
