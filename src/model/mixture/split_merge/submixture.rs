//! The components of one class, in no order, as a move that adds or removes one sees them.

use crate::math::logs::log_sum_exp;

#[derive(Clone)]
pub(super) struct Submixture {
    pub log_weights: Vec<f64>,
    pub theta: Vec<f64>,
    pub width: usize,
}

impl Submixture {
    pub fn len(&self) -> usize {
        self.log_weights.len()
    }

    pub fn theta(&self, member: usize) -> &[f64] {
        &self.theta[member * self.width..][..self.width]
    }

    pub fn remove(&mut self, member: usize) {
        self.log_weights.remove(member);
        self.theta.drain(member * self.width..(member + 1) * self.width);
    }

    pub fn log_total(&self) -> f64 {
        log_sum_exp(self.log_weights.iter().copied())
    }
}
