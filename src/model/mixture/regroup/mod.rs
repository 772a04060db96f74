//! Moves the rows of a normal mixture among its components, with those integrated out.
//!
//! Gibbs sweeps are slow in few rows and many columns, since each row holds its component to it, and slow between
//! components that overlap. Here the labels are drawn, moved by reversible steps under a [`Partition`]'s simpler
//! model, and the components that changed are drawn afresh. One Metropolis-Hastings test then allows for what that
//! model leaves out: the means' prior, and rounding (Liu 2001, section 9.4.3).

mod partition;
mod predictives;
mod reallocation;
#[cfg(test)]
mod tests;

use self::partition::Partition;
use self::reallocation::reallocate;
use super::model::Mixture;
use super::space::Components;
use super::tuning::{MOST_REGROUPED, reallocations, scans};
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, Packed, flat};
use crate::math::random::{self, Rng};
use crate::math::softmax::to_odds;
use crate::math::vector::*;
use crate::model::component::{NormalWishart, Observations};
use crate::sampler::{Transition, accepts};

/// What regrouping needs of the data.
pub(super) struct Regrouping {
    /// Each observation's values, one after another.
    rows: Vec<f64>,
    concentration: f64,
    /// The mean over the rows of the log density that a mean's prior has there.
    log_height: f64,
}

/// The log density of a mean's prior at each row of a table.
fn log_mean_priors(mixture: &Mixture, means: &Packed) -> Vec<Lanes> {
    let (blocks, mut out) = (mixture.family.blocks(), vec![Lanes::ZERO; means.packs()]);
    blocks.location().prior.add_log_density(blocks.places(0, &mixture.space.slots[..1]), means, &mut out);
    out
}

impl Regrouping {
    /// There is none unless the components are free and interchangeable, and the observations few.
    pub fn new(mixture: &Mixture, data: &Observations) -> Option<Self> {
        let (space, frequency) = (&mixture.space, &flat(&data.frequency)[..data.features.rows()]);
        let concentration = mixture.family.normal_wishart().and(space.assignment.concentration())?;
        let is_free = space.classes.len() == 1 && !space.slots[0].free.contains(&false);
        if !is_free || frequency.iter().sum::<f64>() > MOST_REGROUPED {
            return None;
        }
        let repeated =
            frequency.iter().enumerate().flat_map(|(row, &times)| std::iter::repeat_n(row, times as usize));
        let heights = log_mean_priors(mixture, &data.features);
        Some(Self {
            rows: repeated.flat_map(|row| data.features.row(row)).collect(),
            concentration,
            log_height: flat(&heights)[..frequency.len()].iter().sum::<f64>() / frequency.len() as f64,
        })
    }

    /// Draws each observation's label.
    fn labels(mixture: &Mixture, data: &Observations, components: &Components, rng: &mut Rng) -> Vec<usize> {
        let k = mixture.space.components;
        let mut odds =
            mixture.family.scores_of(&components.theta, data.features.span(0..data.features.packs()));
        vectorised!(simd => for scores in odds.chunks_exact_mut(k) {
            for (score, &log_weight) in scores.iter_mut().zip(&components.log_weights) {
                *score = (score.load(simd) + log_weight).lanes();
            }
            to_odds(simd, scores);
        });
        let (mut labels, mut own) = (Vec::with_capacity(data.features.rows()), vec![0.0; k]);
        for (row, &times) in flat(&data.frequency)[..data.features.rows()].iter().enumerate() {
            own.iter_mut().zip(&odds[row / LANES * k..]).for_each(|(own, odds)| *own = odds.0[row % LANES]);
            labels.extend((0..times as usize).map(|_| random::categorical(&own, rng)));
        }
        labels
    }

    /// The log of the posterior over the partition's model, for components with so many rows.
    fn log_correction(
        &self,
        mixture: &Mixture,
        family: &dyn NormalWishart,
        theta: &[f64],
        counts: &[f64],
    ) -> f64 {
        let (each, d) = (theta.chunks(mixture.space.width), mixture.family.sizes().features);
        let priors = log_mean_priors(mixture, &Packed::from_rows(d, each.clone().map(|theta| &theta[..d])));
        let filled = each.zip(counts).zip(flat(&priors)).filter(|((_, count), _)| **count > 0.0);
        filled.map(|((theta, count), prior)| prior - self.log_height - count * family.log_total(theta)).sum()
    }

    /// One move. It gives nothing, and leaves the point alone, if rounding prevents it.
    pub fn take(
        &self,
        mixture: &Mixture,
        data: &Observations,
        point: &mut [f64],
        steps: usize,
        rng: &mut Rng,
    ) -> Option<Transition> {
        let (family, space, blocks) =
            (mixture.family.normal_wishart()?, &mixture.space, mixture.family.blocks());
        let mut components = Components::default();
        space.unpack(point, &mut components);
        let before = Self::labels(mixture, data, &components, rng);
        let priors = family.wisharts(&space.slots, &components.theta, rng)?;
        let mut partition =
            Partition::new(&self.rows, before.clone(), &priors, self.concentration, self.log_height);
        let counts = |partition: &Partition| {
            partition.clusters.iter().map(|cluster| cluster.count).collect::<Vec<_>>()
        };
        let old_counts = counts(&partition);
        let steps = reallocations(partition.d, steps);
        // A sequence of reversible steps is reversible if it reads the same backward.
        (0..steps).try_for_each(|_| reallocate(&mut partition, rng))?;
        partition.scan(scans(partition.d), rng)?;
        (0..steps).try_for_each(|_| reallocate(&mut partition, rng))?;

        let mut changed = vec![false; space.components];
        for (&old, &new) in before.iter().zip(&partition.labels).filter(|(old, new)| old != new) {
            (changed[old], changed[new]) = (true, true);
        }
        if !changed.contains(&true) {
            return Some(Transition::Idle);
        }
        let mut moved = components.theta.clone();
        for (at, theta) in moved.chunks_mut(space.width).enumerate().filter(|(at, _)| changed[*at]) {
            let cluster = &partition.clusters[at];
            family.set_precision(theta, &partition.posterior(at, cluster)?.draw(rng));
            if cluster.count == 0.0 {
                let (earlier, place) = blocks.places(0, &space.slots[..1]).split_last()?;
                blocks.location().prior.draw(earlier, place, theta, rng);
                continue;
            }
            // A row from the component, shrunk toward the cluster's mean by √n.
            let mut row = vec![0.0; partition.d];
            theta[..partition.d].fill(0.0);
            family.draw_exact(theta, &mut row, rng);
            (0..partition.d).for_each(|i| theta[i] = cluster.mean[i] + row[i] / cluster.count.sqrt());
        }
        let new_counts = counts(&partition);
        let log_ratio = self.log_correction(mixture, family, &moved, &new_counts)
            - self.log_correction(mixture, family, &components.theta, &old_counts);
        if !accepts(log_ratio, random::uniform(rng)) || !moved.iter().all(|value| value.is_finite()) {
            return Some(Transition::Stayed);
        }
        components.theta = moved;
        space.assignment.update(&|at| new_counts[at], &mut components.log_weights, rng);
        space.sort(&mut components);
        space.pack(&components, point);
        let is_far = |(old, new): (&f64, &f64)| old.max(*new) > 2.0 * old.min(*new) + 2.0;
        Some(if old_counts.iter().zip(&new_counts).any(is_far) {
            Transition::Moved
        } else {
            Transition::Slid
        })
    }
}
