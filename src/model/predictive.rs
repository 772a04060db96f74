//! What a model can say about rows, given draws of its parameters. Callers ask for an ability, never a kind.

use std::ops::Range;

use super::component::{Observations, RowShape};
use crate::data::Rows;
use crate::math::packed::Packed;
use crate::math::random::Rng;
use crate::sampler::{Draws, Parameter, Target};

/// A model's abilities to answer for rows.
pub trait Predictive: Send + Sync {
    /// Memberships, pointwise log likelihoods and replicates come from this.
    fn row_model(&self) -> Option<&dyn RowModel> {
        None
    }

    /// Curves come from this.
    fn regression(&self) -> Option<&dyn Regression> {
        None
    }
}

/// Data rows, ready to be scored.
pub struct Encoded(pub(super) Observations);

/// A model whose rows are independent given a draw, and each come from one of several components.
/// It needs none of the fitted data.
pub trait RowModel: Sync {
    /// The reported parameters, in column order.
    fn parameters(&self) -> &[Parameter];

    /// Which numbers of a row are which.
    fn shape(&self) -> RowShape;

    /// The number of components.
    fn components(&self) -> usize;

    /// The components, and after them the structural zero of a zero-inflated model.
    fn slots(&self) -> usize;

    /// The number that users know a slot by: from 1 for a component, and 0 for a structural zero.
    fn label(&self, slot: usize) -> usize {
        if slot < self.components() { slot + 1 } else { 0 }
    }

    /// The draws' columns that hold a component's rate, probability or mean.
    fn location_columns(&self, component: usize) -> Vec<usize>;

    /// The columns that hold its covariance matrix by rows, if it has one.
    fn covariance_columns(&self, component: usize) -> Option<Vec<usize>>;

    /// Encodes some rows that have the model's data columns.
    fn encode(&self, rows: &Rows, range: Range<usize>) -> Encoded;

    /// The model at each of some draws.
    fn at_draws(&self, draws: &Draws) -> Box<dyn Scorer + '_>;

    /// One draw from the prior, and the model at it.
    fn at_prior_draw(&self, rng: &mut Rng) -> (Vec<f64>, Box<dyn Scorer + '_>);
}

/// A [`RowModel`] at numbered draws.
pub trait Scorer: Sync {
    /// Sets `out` to ln wⱼ p(x | θⱼ) at one draw, with a row per data row and a column per slot.
    fn score(&self, draw: usize, rows: &Encoded, out: &mut Packed);

    /// Each slot's share of the rows.
    fn weights(&self, draw: usize) -> Vec<f64>;

    /// Overwrites a data row's values with new ones, given its exposure or trials. Returns their slot.
    fn simulate(&self, draw: usize, row: &mut [f64], rng: &mut Rng) -> usize;
}

/// A model whose value is a curve of some inputs, plus normal noise. It needs all the fitted rows.
///
/// Each `values` has one for each parameter, in column order.
pub trait Regression: Target {
    /// The number of input columns.
    fn inputs(&self) -> usize;

    /// The log likelihood with the curve integrated out, or −∞.
    fn log_likelihood(&self, values: &[f64]) -> f64;

    /// The curve's mean and variance at each row of `inputs`.
    fn moments(&self, values: &[f64], inputs: &Packed) -> Vec<[f64; 2]>;

    /// The variance of an observation about the curve.
    fn noise_variance(&self, values: &[f64]) -> f64;

    /// Whether there is so little noise at some input that the jitter matters.
    fn needs_jitter(&self, values: &[f64]) -> bool;
}
