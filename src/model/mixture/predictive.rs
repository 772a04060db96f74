//! A mixture at given parameter values: each component's density of any rows, and new rows.

use std::ops::Range;

use super::model::{Mixture, Prepared};
use crate::data::Rows;
use crate::math::packed::{LANES, Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::math::vector::OneLane;
use crate::model::component::{Observations, RowShape};
use crate::model::predictive::{Encoded, Predictive, RowModel, Scorer};
use crate::sampler::{Draws, Parameter};

/// A mixture at a batch of points.
pub(super) struct Points<'a> {
    mixture: &'a Mixture,
    prepared: Prepared,
    /// The slots' coordinates, point after point.
    theta: Vec<f64>,
}

impl<'a> Points<'a> {
    pub fn new(mixture: &'a Mixture, points: &Packed) -> Self {
        let mut prepared = Prepared::default();
        mixture.prepare(points, &mut prepared, &mut Vec::new());
        let theta = (0..points.rows()).flat_map(|point| prepared.expanded.theta.row(point)).collect();
        Self { mixture, prepared, theta }
    }
}

impl Predictive for Mixture {
    fn row_model(&self) -> Option<&dyn RowModel> {
        Some(self)
    }
}

impl RowModel for Mixture {
    fn parameters(&self) -> &[Parameter] {
        &self.columns.parameters
    }

    fn shape(&self) -> RowShape {
        self.shape
    }

    fn components(&self) -> usize {
        self.space.components
    }

    fn slots(&self) -> usize {
        self.space.slots.len()
    }

    fn location_columns(&self, component: usize) -> Vec<usize> {
        self.columns.of_component(component)[self.family.blocks().location().reported.clone()].to_vec()
    }

    fn covariance_columns(&self, component: usize) -> Option<Vec<usize>> {
        let block = self.family.blocks().covariance()?;
        Some(self.columns.of_component(component)[block.reported.clone()].to_vec())
    }

    fn encode(&self, rows: &Rows, range: Range<usize>) -> Encoded {
        Encoded(Observations::new(&*self.family, rows, range.map(|row| (row, 1.0)), self.slots()))
    }

    fn at_draws(&self, draws: &Draws) -> Box<dyn Scorer + '_> {
        Box::new(Points::new(self, &self.points(draws)))
    }

    fn at_prior_draw(&self, rng: &mut Rng) -> (Vec<f64>, Box<dyn Scorer + '_>) {
        let point = Packed::from_rows(self.space.dimension, [self.prior_point(rng)]);
        let mut draw = Draws::new(self.columns.parameters.len(), 1);
        self.report(&point, &[Lanes::ZERO], &mut Prepared::default(), &mut draw);
        (draw.columns.concat(), Box::new(Points::new(self, &point)))
    }
}

impl Scorer for Points<'_> {
    fn score(&self, draw: usize, Encoded(rows): &Encoded, out: &mut Packed) {
        let slots = self.mixture.slots();
        out.reshape(rows.features.rows(), slots);
        let coefficients = OneLane(self.prepared.coefficients.pack(draw / LANES), draw);
        self.mixture.family.score_rows(
            coefficients,
            rows.features.span(0..rows.features.packs()),
            out.all_mut(),
        );
        for (scores, offset) in out.all_mut().chunks_exact_mut(slots).zip(&rows.offsets) {
            for score in scores {
                score.0 = std::array::from_fn(|lane| score.0[lane] + offset.0[lane]);
            }
        }
    }

    fn weights(&self, draw: usize) -> Vec<f64> {
        self.prepared.expanded.assignment.log_shares.row(draw).map(libm::exp).collect()
    }

    fn simulate(&self, draw: usize, row: &mut [f64], rng: &mut Rng) -> usize {
        let (space, mut left) = (&self.mixture.space, random::uniform(rng));
        let reached = |log_share: f64| {
            left -= libm::exp(log_share);
            left < 0.0
        };
        let slot = self
            .prepared
            .expanded
            .assignment
            .log_shares
            .row(draw)
            .position(reached)
            .unwrap_or(space.components - 1);
        self.mixture.family.simulate(
            &self.theta[(draw * space.slots.len() + slot) * space.width..][..space.width],
            row,
            rng,
        );
        slot
    }
}
