//! A family: a density, typed priors and a simulator. Its other abilities are declared, and only add speed.

use super::blocks::Blocks;
use super::formula::Layout;
use super::pairing::Pairing;
use super::tiles::Tiles;
use crate::math::random::Rng;
use crate::model::prior::Slot;

/// Nominal nanoseconds to score a row and add it to the likelihood, and for each coefficient on top.
const ROW_COST: [f64; 2] = [0.14, 0.015];

/// A distribution for components. Its density is a [`Formula`](super::Formula).
pub(crate) trait Family: Tiles + Send + Sync {
    /// Its parameters and their priors.
    fn blocks(&self) -> &Blocks;

    /// Turns a data row into features. Returns the part of its log density that no parameter affects.
    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64;

    /// Overwrites a data row's values with a draw from one component.
    fn simulate(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng);

    /// The coordinates that a start begins from.
    fn initial(&self) -> Vec<f64> {
        vec![0.0; self.sizes().coordinates]
    }

    /// Moves a component's location onto an encoded row, for a start.
    fn move_to(&self, features: &[f64], theta: &mut [f64]);

    /// The log of a change in one coordinate that makes a plainly different component. It sizes proposals.
    fn log_unit(&self, theta: &[f64], coordinate: usize) -> f64;

    /// Nominal nanoseconds for each row and component. The default suits a formula without logs or divisions.
    fn row_cost(&self) -> f64 {
        ROW_COST[0] + ROW_COST[1] * self.sizes().coefficients as f64
    }

    /// Without this, each free coordinate takes a slice step.
    fn conjugate(&self) -> Option<&dyn Conjugate> {
        None
    }

    /// With this, starts and births also try narrow components on the data's rows.
    fn location_scale(&self) -> Option<&dyn LocationScale> {
        None
    }

    /// Without this, a merge averages each coordinate.
    fn moment_matching(&self) -> Option<&dyn Pairing> {
        None
    }

    /// Draws the free parameters from the prior.
    fn draw_prior(&self, slots: &[Slot], theta: &mut [f64], rng: &mut Rng) {
        // With no members and independent priors, the full conditionals are those priors.
        let independent = self.blocks().all().iter().all(|block| !block.prior.is_joint());
        match self.conjugate().filter(|_| independent) {
            Some(family) => {
                family.update(slots, &vec![0.0; slots.len() * self.sizes().statistics], theta, rng)
            }
            None => self.blocks().draw_prior(slots, theta, rng),
        }
    }
}

/// A family whose [`Formula::tally`](super::Formula::tally) gives sufficient statistics.
pub(crate) trait Conjugate {
    /// Draws each free parameter exactly from its full conditional, given each slot's statistics.
    fn update(&self, slots: &[Slot], statistics: &[f64], theta: &mut [f64], rng: &mut Rng);
}

/// A family of continuous values whose location is itself a data row, and whose spread is apart from it.
pub(crate) trait LocationScale {
    /// Divides a component's spread by a factor.
    fn narrow(&self, theta: &mut [f64], log_factor: f64);
}

/// The slots that have a free parameter, each with its statistics and coordinates.
pub(crate) fn free_components<'a>(
    layout: Layout,
    slots: &'a [Slot],
    statistics: &'a [f64],
    theta: &'a mut [f64],
) -> impl Iterator<Item = (&'a Slot, &'a [f64], &'a mut [f64])> {
    let all =
        slots.iter().zip(statistics.chunks(layout.statistics)).zip(theta.chunks_mut(layout.coordinates));
    all.map(|((slot, statistics), theta)| (slot, statistics, theta))
        .filter(|(slot, ..)| slot.free.contains(&true))
}
