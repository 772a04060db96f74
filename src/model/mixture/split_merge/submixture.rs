//! The components of one class, in no order, as a move that adds or removes one sees them.

use crate::math::logs::log_sum_exp;
use crate::model::mixture::space::Components;

#[derive(Clone)]
pub(super) struct Submixture {
    pub log_weights: Vec<f64>,
    pub theta: Vec<f64>,
    pub width: usize,
}

impl Submixture {
    /// These members of a point's components, which have `width` coordinates each.
    pub fn of(components: &Components, class: &[usize], width: usize) -> Self {
        let mut theta = Vec::with_capacity(class.len() * width);
        class.iter().for_each(|&index| theta.extend_from_slice(&components.theta[index * width..][..width]));
        Self { log_weights: class.iter().map(|&index| components.log_weights[index]).collect(), theta, width }
    }

    /// The reverse of [`Self::of`].
    pub fn write(&self, class: &[usize], components: &mut Components) {
        for (member, &index) in class.iter().enumerate() {
            components.log_weights[index] = self.log_weights[member];
            components.theta[index * self.width..][..self.width].copy_from_slice(self.theta(member));
        }
    }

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
