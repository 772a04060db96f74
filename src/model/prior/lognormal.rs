//! A prior on a positive number whose log is Normal(meanlog, sdlog).

use super::contract::{Density, Places, Prior};
use super::link::Link;
use super::normal::Normal;
use super::range::Range;
use super::table::{Argument, PriorTable};
use crate::Result;
use crate::math::packed::Lanes;
use crate::math::random::Rng;
use crate::math::vector::*;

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

    fn draw(&self, places: Places, theta: &mut [f64], rng: &mut Rng) {
        places.free().for_each(|place| theta[place.at] = self.each[place.component].draw(rng));
    }

    /// The median stays, and sdlog is multiplied.
    fn widened(self, factor: f64) -> Self {
        Self { each: self.each.iter().map(|normal| normal.widened(factor)).collect(), ..self }
    }
}

impl Density for LogNormalPrior {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, component: usize, theta: &[Lanes], sum: Vector<S>) -> Vector<S> {
        let log = theta.at(simd, 0);
        sum + (self.each[component].log_density(log) - log)
    }
}
