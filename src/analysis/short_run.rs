//! What a short run says of the evidence: against a model of one component fewer, under other priors, and under
//! the exact likelihood if the run's was coarse.

use super::evidence::{Evidence, differences, log_density, log_prior};
use super::mass_ratio::{MassRatio, mean, variance};
use crate::math::packed::Packed;
use crate::math::random::Rng;
use crate::math::spacing::evenly_spaced;
use crate::model::Normalised;
use crate::sampler::Draws;

/// The points at which the exact likelihood is compared with the coarse one. They differ little.
const EXACT_POINTS: usize = 24;

/// The evidence for k against that for k − 1.
#[derive(Clone, Copy, Default)]
pub(crate) struct Step {
    /// The first over the second, by a bridge (after Bartolucci, Scaccia and Mira 2006).
    pub bridged: Option<MassRatio>,
    /// The least that this can be, from the draws for k − 1 alone.
    pub least_up: Option<MassRatio>,
    /// The least that its inverse can be, from the draws for k alone.
    pub least_down: Option<MassRatio>,
}

/// A posterior and its points, chain after chain.
pub(crate) struct ShortRun<'a> {
    target: &'a dyn Normalised,
    points: Packed,
    chains: usize,
}

impl<'a> ShortRun<'a> {
    pub fn new(target: &'a dyn Normalised, draws: &Draws, chains: usize) -> Self {
        Self { target, points: target.points(draws), chains }
    }

    /// Its evidence against that of `smaller`, through splits and births.
    pub fn over(&self, smaller: &Self, rng: &mut Rng) -> Option<Step> {
        let [own, proposed] =
            self.target.growth_weights(&self.points, (smaller.target, &smaller.points), rng)?;
        Some(Step {
            bridged: MassRatio::bridged(&own, &proposed, [self.chains, smaller.chains].map(Some)),
            least_up: MassRatio::at_least(&proposed, smaller.chains),
            least_down: MassRatio::at_least(
                &own.iter().map(|weight| -weight).collect::<Vec<_>>(),
                self.chains,
            ),
        })
    }

    /// The evidence under each of some other priors, given its own.
    pub fn reweighting(&self, base: Evidence) -> impl Fn(&dyn Normalised) -> Evidence {
        let own = log_prior(self.target, &self.points);
        move |other| base.reweighted((&self.points, self.chains), &own, other)
    }

    fn few_points(&self) -> Packed {
        let points = evenly_spaced(self.points.rows(), EXACT_POINTS)
            .map(|row| self.points.row(row).collect::<Vec<_>>());
        Packed::from_rows(self.points.width(), points)
    }

    /// The evidence of `exact` over its own, if their log ratio is near normal.
    pub fn correction(&self, exact: &dyn Normalised) -> MassRatio {
        let points = self.few_points();
        let errors =
            differences(&log_density(exact, &points), &log_density(self.target, &points), points.rows());
        let (variance, count) = (variance(&errors), errors.len() as f64);
        MassRatio {
            log: mean(&errors) + variance / 2.0,
            se: ((variance + variance * variance / 2.0) / count).sqrt(),
        }
    }

    /// The last of its points.
    pub fn last_point(&self) -> Vec<f64> {
        self.points.row(self.points.rows() - 1).collect()
    }

    /// The mean log likelihood under `exact`.
    pub fn log_likelihood(&self, exact: &dyn Normalised) -> f64 {
        mean_log_likelihood(exact, &self.few_points())
    }
}

/// The mean log likelihood at some points.
pub(crate) fn mean_log_likelihood(target: &dyn Normalised, points: &Packed) -> f64 {
    mean(&differences(&log_density(target, points), &log_prior(target, points), points.rows()))
}
