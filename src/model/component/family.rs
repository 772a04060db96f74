//! A family: a density, typed priors and a simulator. Its other abilities are declared, and only add speed.

use std::sync::Arc;

use super::blocks::Blocks;
use super::mean_link::MeanLink;
use super::pairing::Pairing;
use super::tiles::Tiles;
use crate::math::linear::Matrix;
use crate::math::random::Rng;
use crate::model::lattice::Zone;
use crate::model::prior::{Factored, Slot};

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

    /// Without this, a merge averages the mean and each other coordinate.
    fn moment_matching(&self) -> Option<&dyn Pairing> {
        None
    }

    /// With this, such a merge keeps the mixture's mean, which the data know best.
    fn mean_link(&self) -> MeanLink {
        MeanLink::Identity
    }

    /// With this, a few thousand rows or fewer are also regrouped with the components integrated out.
    fn normal_wishart(&self) -> Option<&dyn NormalWishart> {
        None
    }
}

/// A family whose [`Formula::tally`](super::Formula::tally) gives sufficient statistics.
pub(crate) trait Conjugate {
    /// Updates each free parameter under its full conditional, given each slot's statistics.
    fn update(&self, slots: &[Slot], statistics: &[f64], theta: &mut [f64], rng: &mut Rng);
}

/// A family of continuous values whose location is itself a data row, and whose spread is apart from it.
pub(crate) trait LocationScale {
    /// Draws a row that is not rounded.
    fn draw_exact(&self, theta: &[f64], row: &mut [f64], rng: &mut Rng);

    /// The log of what the density of that draw is divided by, to allow for rounding.
    fn log_total(&self, _theta: &[f64]) -> f64 {
        0.0
    }

    /// The family for coarse rows: its components cannot be so narrow as to fit the points that stand for a bin.
    /// Each floor is a step, and the end of the zone where it holds. Without this, rows are never made coarse.
    fn with_floors(&self, _floors: &[(Zone, f64)]) -> Option<Arc<dyn Family>> {
        None
    }

    /// Divides a component's spread by a factor.
    fn narrow(&self, theta: &mut [f64], log_factor: f64);

    /// Gives a component a spread that suits rows whose covariance has this lower Cholesky factor.
    fn set_spread(&self, theta: &mut [f64], root: &Matrix);
}

/// A family of normals whose precisions are Wishart, given the hyperparameters. The location is the mean.
pub(crate) trait NormalWishart: LocationScale {
    /// Each slot's prior, given a draw of the hyperparameters. Nothing comes if rounding prevents it.
    fn wisharts(&self, slots: &[Slot], theta: &[f64], rng: &mut Rng) -> Option<Vec<Factored>>;

    /// Sets a component's precision to UᵀU, and changes nothing else.
    fn set_precision(&self, theta: &mut [f64], factor: &Matrix);
}
