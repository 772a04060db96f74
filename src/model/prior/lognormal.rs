//! A prior on a positive number whose log is Normal(meanlog, sdlog).

use super::contract::{Density, Place, Places, Prior};
use super::link::Link;
use super::range::Range;
use super::table::{Argument, PriorTable};
use crate::Result;
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;

#[derive(Clone, Copy, PartialEq)]
struct Normal {
    mean: f64,
    sd: f64,
    log_constant: f64,
}

impl Normal {
    fn new(mean: f64, sd: f64) -> Self {
        Self { mean, sd, log_constant: -libm::log(sd) - LOG_ROOT_TAU }
    }
}

pub(crate) struct LogNormalPrior {
    name: &'static str,
    /// The distribution of each component's log.
    each: Vec<Normal>,
}

impl LogNormalPrior {
    /// Reads `NAME.lognormal`, with a default meanlog and sdlog.
    pub fn read(
        table: &mut PriorTable,
        name: &'static str,
        (meanlog, sdlog): (Option<f64>, f64),
    ) -> Result<Self> {
        let arguments = [
            Argument::number("meanlog", Range::LOG, meanlog),
            Argument::number("sdlog", Range::SCALE, sdlog),
        ];
        let [means, sds] = table.prior(&format!("{name}.lognormal"), table.components, arguments)?;
        Ok(Self { name, each: means.into_iter().zip(sds).map(|(mean, sd)| Normal::new(mean, sd)).collect() })
    }
}

impl Prior for LogNormalPrior {
    fn name(&self) -> &'static str {
        self.name
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn range(&self) -> Range {
        Range::POSITIVE
    }

    fn is_same(&self, a: usize, b: usize) -> bool {
        self.each[a] == self.each[b]
    }

    fn draw(&self, _: Places, place: Place, theta: &mut [f64], rng: &mut Rng) {
        let Normal { mean, sd, .. } = self.each[place.component];
        theta[place.at] = mean + sd * random::normal(rng);
    }

    /// The median stays, and the variance of the log is multiplied.
    fn widened(self, factor: f64) -> Self {
        Self {
            each: self.each.iter().map(|old| Normal::new(old.mean, old.sd * factor.sqrt())).collect(),
            ..self
        }
    }
}

impl Density for LogNormalPrior {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, component: usize, theta: &[Lanes], sum: Vector<S>) -> Vector<S> {
        let (Normal { mean, sd, log_constant }, log) = (self.each[component], theta.at(simd, 0));
        let scaled = (log - mean) * (1.0 / sd);
        sum + (scaled.fma(scaled * -0.5, log_constant) - log)
    }
}
