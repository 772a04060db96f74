//! A mixture apart from its data: its family, its assignment and their priors.

use std::sync::Arc;

use super::columns::Columns;
use super::space::{Components, Expanded, Space};
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::model::component::{Data, Family, Registration, RowShape};
use crate::model::prior::PriorTable;
use crate::sampler::Draws;
use crate::{Error, Result};

const MOST_COMPONENTS: usize = 1000;
/// Stands for the log of a weight that was reported as 0.
const UNDERFLOWED_LOG_WEIGHT: f64 = -1e4;

#[derive(Clone)]
pub(crate) struct Mixture {
    pub(super) name: &'static str,
    pub(super) family: Arc<dyn Family>,
    pub(super) space: Arc<Space>,
    pub(super) columns: Arc<Columns>,
    pub(super) shape: RowShape,
}

/// A batch of points, ready to score rows.
#[derive(Default)]
pub(super) struct Prepared {
    pub expanded: Expanded,
    /// With each slot's log share added to its first.
    pub coefficients: Packed,
    scratch: Packed,
}

impl Mixture {
    pub fn new(registration: &Registration, data: Data, table: &mut PriorTable) -> Result<Self> {
        if !(1..=MOST_COMPONENTS).contains(&table.components) {
            let message =
                format!("a mixture has from 1 to {MOST_COMPONENTS} components, not {}", table.components);
            return Err(Error::input(message).for_key("model.components"));
        }
        if data.rows.is_some_and(|rows| rows.is_empty()) {
            return Err(Error::input("there are no observations to fit"));
        }
        let family = (registration.build)(data, table)?;
        assert_eq!(
            family.blocks().width(),
            family.sizes().coordinates,
            "a family's layout must match its priors"
        );
        let space = Space::new(family.blocks(), registration.zero, table)?;
        let (columns, shape) = (Columns::new(family.blocks(), &space), registration.shape(data.names.len()));
        Ok(Self {
            name: registration.name,
            family: family.into(),
            space: space.into(),
            columns: columns.into(),
            shape,
        })
    }

    /// See [`Prior::cost`](crate::model::prior::Prior::cost).
    pub(super) fn prior_cost(&self) -> f64 {
        self.family.blocks().cost(self.space.components)
    }

    /// Works out each point's coefficients, and sets `log_prior` to its log prior with the Jacobian.
    pub(super) fn prepare(&self, points: &Packed, out: &mut Prepared, log_prior: &mut Vec<Lanes>) {
        let (Prepared { expanded, coefficients, .. }, blocks) = (out, self.family.blocks());
        self.space.expand(points, expanded);
        let Expanded { theta, assignment } = expanded;
        self.family.prepare_all(theta, coefficients);
        log_prior.clone_from(&assignment.log_prior);
        blocks.add_log_prior(&self.space.slots, theta, log_prior);
        blocks.add_log_jacobian(&self.space.slots, theta, &mut assignment.log_jacobian);
        let each = self.family.sizes().coefficients;
        vectorised!(simd => for (pack, log_prior) in log_prior.iter_mut().enumerate() {
            *log_prior = (log_prior.load(simd) + assignment.log_jacobian[pack].load(simd)).lanes();
            for (slot, log_share) in assignment.log_shares.pack(pack).iter().enumerate() {
                let level = &mut coefficients.pack_mut(pack)[slot * each];
                *level = (level.load(simd) + log_share.load(simd)).lanes();
            }
        });
    }

    /// Appends each point as a draw, given its log density with the Jacobian.
    pub(super) fn report(
        &self,
        points: &Packed,
        log_density: &[Lanes],
        work: &mut Prepared,
        draws: &mut Draws,
    ) {
        let Columns { sources, fixed, first_weight, .. } = &*self.columns;
        self.space.expand(points, &mut work.expanded);
        let (Expanded { theta, assignment }, reported) = (&mut work.expanded, &mut work.scratch);
        self.family.blocks().add_log_jacobian(&self.space.slots, theta, &mut assignment.log_jacobian);
        reported.reshape(points.rows(), sources.len());
        self.family.blocks().report(self.space.components, theta, reported);
        vectorised!(simd => for (pack, log_density) in log_density.iter().enumerate() {
            let row = reported.pack_mut(pack);
            for (weight, log_weight) in row[*first_weight..].iter_mut().zip(assignment.log_values.pack(pack)) {
                *weight = log_weight.load(simd).exp().lanes();
            }
            row[sources.len() - 1] = (log_density.load(simd) - assignment.log_jacobian[pack].load(simd)).lanes();
            fixed.iter().for_each(|&(at, value)| row[at] = Lanes::splat(value));
        });
        draws.append(reported, sources.iter().copied());
    }

    /// The points that reported draws came from, with their labels as they are.
    pub(super) fn points(&self, draws: &Draws) -> Packed {
        let (space, weights) = (&self.space, self.columns.of_weights());
        let columns: Vec<_> =
            (0..space.components).map(|component| self.columns.of_component(component)).collect();
        let (mut point, mut components, mut values) =
            (vec![0.0; space.dimension], Components::default(), Vec::new());
        let mut points = Packed::new(0, space.dimension);
        space.unpack(&point, &mut components);
        let log = |weight: f64| libm::log(weight).max(UNDERFLOWED_LOG_WEIGHT);
        for draw in 0..draws.len() {
            for (columns, theta) in columns.iter().zip(components.theta.chunks_mut(space.width)) {
                values.clear();
                values.extend(columns.iter().map(|&column| draws.columns[column][draw]));
                for block in self.family.blocks().all() {
                    // A covariance that rounding has left indefinite keeps the last draw's coordinates.
                    _ = block
                        .link
                        .unconstrain(&values[block.reported.clone()], &mut theta[block.coordinates.clone()]);
                }
            }
            for (log_weight, &column) in components.log_weights.iter_mut().zip(weights) {
                *log_weight = log(draws.columns[column][draw]);
            }
            space.pack(&components, &mut point);
            if let Some(zero) = &space.zero {
                let weight = draws.columns[weights[weights.len() - 1]][draw];
                zero.pack([log(weight), log(1.0 - weight)], &mut point);
            }
            points.push(&point);
        }
        points
    }

    /// A sorted draw from the prior.
    pub(super) fn prior_point(&self, rng: &mut Rng) -> Vec<f64> {
        let (space, mut point) = (&self.space, vec![0.0; self.space.dimension]);
        space.zero.iter().for_each(|zero| zero.update([0.0; 2], &mut point, rng));
        space.rearrange(&mut point, |components| {
            self.family.blocks().draw_prior(&space.slots, &mut components.theta, rng);
            space.assignment.update(&|_| 0.0, &mut components.log_weights, rng);
        });
        point
    }
}
