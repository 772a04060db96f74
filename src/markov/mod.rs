//! Finite Markov chains: classes, long-run behaviour and n-step probabilities.
//!
//! No probability is found by subtraction, so small ones keep their relative accuracy.

mod classes;
mod matrix;
mod probability;
mod reduction;
mod transitions;

pub use classes::Class;
use matrix::Matrix;
pub use reduction::Absorption;
pub(crate) use transitions::Transitions;

use crate::{Error, Result};

/// The most states in a chain. Memory grows as their square, and time as their cube.
pub const MOST_STATES: usize = 4000;

/// Two sums or flows are equal if they differ by at most this share.
const TOLERANCE: f64 = 1e-9;

/// A chain, by its transition matrix. States are numbered from 0.
pub struct Chain(Matrix);

/// What a chain does in the long run.
pub struct Analysis {
    /// The communicating classes, in the order of their first states.
    pub classes: Vec<Class>,
    /// For each state, its probability in the stationary distribution of its class; 0 if it is transient.
    pub stationary: Vec<f64>,
    /// Where each transient state leads, in the order of the states.
    pub absorption: Vec<Absorption>,
    /// The largest distance of a column's sum from 1.
    pub column_gap: f64,
    /// The largest difference of π(i) p(i,j) and π(j) p(j,i) in a closed class, as a share of the larger.
    pub balance_gap: f64,
}

impl Analysis {
    /// Whether the columns sum to 1, as the rows do.
    pub fn is_doubly_stochastic(&self) -> bool {
        self.column_gap <= TOLERANCE
    }

    /// Whether every stationary distribution satisfies detailed balance.
    pub fn has_detailed_balance(&self) -> bool {
        self.balance_gap <= TOLERANCE
    }
}

impl Chain {
    /// The chain with these probabilities, row after row. Each row is scaled to sum to 1.
    pub fn new(probabilities: Vec<f64>) -> Result<Self> {
        let states = probabilities.len().isqrt();
        if states * states != probabilities.len() || !(1..=MOST_STATES).contains(&states) {
            return Err(Error::input(format!(
                "a transition matrix is square, with 1 to {MOST_STATES} states"
            )));
        }
        Matrix::stochastic(probabilities, states).map(Self)
    }

    /// Classifies the states, and solves for the long run.
    pub fn analyse(&self) -> Analysis {
        let classes = classes::find(&self.0);
        let mut stationary = vec![0.0; self.0.width];
        let mut balance_gap = 0.0;
        for class in classes.iter().filter(|class| class.closed) {
            balance_gap = reduction::stationary(&self.0, class, &mut stationary).max(balance_gap);
        }
        let mut sums = vec![0.0; self.0.width];
        self.0.rows().for_each(|row| matrix::add_scaled(&mut sums, 1.0, row));
        let column_gap = sums.iter().map(|sum| (sum - 1.0).abs()).fold(0.0, f64::max);
        let absorption = reduction::absorption(&self.0, &classes);
        Analysis { classes, stationary, absorption, column_gap, balance_gap }
    }

    /// The n-step transition matrix, row after row.
    pub fn power(&self, steps: u64) -> Vec<f64> {
        self.0.advance(None, steps).values
    }

    /// The distribution after `steps` steps from the distribution `start`, which is scaled to sum to 1.
    pub fn distribution(&self, start: &[f64], steps: u64) -> Result<Vec<f64>> {
        if start.len() != self.0.width {
            return Err(Error::input(format!("the start needs {} probabilities", self.0.width)));
        }
        Ok(self.0.advance(Some(Matrix::stochastic(start.to_vec(), start.len())?), steps).values)
    }
}
