//! The components of one class, in no order, as a move that adds or removes one sees them.

use crate::math::logs::log_sum_exp;

#[derive(Clone)]
pub(super) struct Peers {
    pub log_weights: Vec<f64>,
    pub own: Vec<f64>,
    pub width: usize,
}

impl Peers {
    pub fn len(&self) -> usize {
        self.log_weights.len()
    }

    pub fn own(&self, peer: usize) -> &[f64] {
        &self.own[peer * self.width..][..self.width]
    }

    pub fn remove(&mut self, peer: usize) {
        self.log_weights.remove(peer);
        self.own.drain(peer * self.width..(peer + 1) * self.width);
    }

    pub fn log_total(&self) -> f64 {
        log_sum_exp(self.log_weights.iter().copied())
    }
}
