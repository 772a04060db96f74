//! Scores one point at a time, for moves that cannot work in batches.

use super::target::Target;
use crate::math::packed::{Lanes, Packed};

pub(crate) struct PointEvaluator<'a> {
    pub target: &'a dyn Target,
    points: Packed,
    out: Vec<Lanes>,
}

impl<'a> PointEvaluator<'a> {
    pub fn new(target: &'a dyn Target) -> Self {
        Self { target, points: Packed::default(), out: Vec::new() }
    }

    /// The log density, or −∞ outside the canonical region.
    pub fn at(&mut self, point: &[f64]) -> f64 {
        if !point.iter().all(|value| value.is_finite()) {
            return f64::NEG_INFINITY;
        }
        self.points.reshape(0, point.len());
        self.points.push(point);
        self.target.log_density(&self.points, &mut self.out);
        self.target.restrict(&self.points, &mut self.out);
        self.out[0].0[0]
    }
}
