//! What every assignment offers.

use crate::data::Rows;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::Rng;
use crate::math::vector::OneLane;
use crate::model::component::{Family, Observations};

/// A family and the rows that it scores.
#[derive(Clone, Copy)]
pub(crate) struct Scoring<'a> {
    pub family: &'a dyn Family,
    pub data: &'a Observations,
    /// The components, and any structural zero after them.
    pub slots: usize,
}

/// An assignment's parameters at a batch of points. The tables may be wider than it needs.
#[derive(Default)]
pub(crate) struct Expansion {
    /// The logs of its columns.
    pub log_values: Packed,
    /// What is added to each component's score in every row.
    pub log_shares: Packed,
    pub log_prior: Vec<Lanes>,
    pub log_jacobian: Vec<Lanes>,
}

/// Nominal nanoseconds over all the rows.
#[derive(Clone, Copy)]
pub(crate) struct Costs {
    /// The log likelihood of a point.
    pub likelihood: f64,
    /// A draw of the labels.
    pub labels: f64,
}

/// How rows get their components.
///
/// Its coordinates are the first of a point. Unpacked, they are the logs of its columns up to constants.
/// The first k columns are the components' weights.
pub(crate) trait Assignment: Send + Sync {
    /// The number of coordinates.
    fn dimension(&self) -> usize;

    /// Each column's name, and its value if that is fixed.
    fn columns(&self) -> Vec<(String, Option<f64>)>;

    fn unpack(&self, point: &[f64], logs: &mut Vec<f64>);

    fn pack(&self, logs: &[f64], point: &mut [f64]);

    /// Exchanges two components' labels.
    fn swap(&self, logs: &mut [f64], a: usize, b: usize);

    /// Whether exchanging two labels keeps every fixed value in place.
    fn is_swappable(&self, a: usize, b: usize) -> bool;

    /// Whether it keeps the prior too.
    fn is_same(&self, a: usize, b: usize) -> bool;

    /// The coordinate that rises with a component's weight. Without one, its place in that order is 0.
    fn weight_coordinate(&self, component: usize) -> Option<usize>;

    /// Whether a move may change a component's weight and nothing else, as a split-merge does.
    fn has_free_weight(&self, component: usize) -> bool;

    /// α, if rows take their components independently and the weights are Dirichlet(α, …, α).
    fn concentration(&self) -> Option<f64>;

    /// Whether its prior favours empty components.
    fn is_sparse(&self) -> bool;

    /// Works out its parameters, log prior and log Jacobian at each point.
    fn expand(&self, points: &Packed, out: &mut Expansion);

    /// The order in which it wants the rows.
    fn arrange(&self, rows: &Rows) -> Vec<usize>;

    fn costs(&self, scoring: Scoring) -> Costs;

    /// Adds each point's log likelihood to `out`, with the labels summed out. The `coefficients` include
    /// the log shares.
    fn add_log_likelihood(
        &self,
        scoring: Scoring,
        coefficients: &Packed,
        expansion: &Expansion,
        out: &mut [Lanes],
    );

    /// Draws the labels at the first point, sets `statistics` to each slot's, and returns the log likelihood.
    /// `cost` is [`Costs::labels`].
    fn draw_labels(
        &self,
        scoring: Scoring,
        coefficients: OneLane,
        cost: f64,
        statistics: &mut Vec<f64>,
        rng: &mut Rng,
    ) -> f64;

    /// Draws its parameters given each component's members. With none, that is a draw from its prior.
    fn update(&self, members: &dyn Fn(usize) -> f64, logs: &mut [f64], rng: &mut Rng);
}
