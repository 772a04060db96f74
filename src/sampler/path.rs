//! States that a chain passed through, kept in the form that a target reports from.

use super::kernel::Draws;
use super::target::{Conditionals, Target};
use crate::math::packed::{LANES, Lanes, Packed, flat_mut};
use crate::math::random::Rng;

#[derive(Default)]
pub(crate) struct Path {
    pub points: Packed,
    pub log_density: Vec<Lanes>,
}

impl Path {
    /// Sweeps `sweeps` times and records every `thin`th point. A sweep scores the point that it
    /// leaves, so that is the one recorded.
    pub fn sweep(
        &mut self,
        target: &dyn Conditionals,
        point: &mut [f64],
        (sweeps, thin): (usize, usize),
        rng: &mut Rng,
    ) {
        self.points.reshape(0, point.len());
        self.log_density.resize((sweeps / thin).div_ceil(LANES), Lanes::ZERO);
        for sweep in 1..=sweeps {
            if sweep % thin == 0 {
                self.points.push(point);
                flat_mut(&mut self.log_density)[sweep / thin - 1] = target.sweep(point, rng);
            } else {
                target.sweep(point, rng);
            }
        }
    }

    /// The mean squared change in one coordinate between neighbours, from point `first` on.
    pub fn mean_squared_move(&self, coordinate: usize, first: usize) -> f64 {
        let moves = (first + 1..self.points.rows())
            .map(|row| self.points.get(row, coordinate) - self.points.get(row - 1, coordinate));
        moves.map(|step| step * step).sum::<f64>() / (self.points.rows() - first - 1) as f64
    }

    pub fn report(&self, target: &dyn Target, draws: &mut Draws) {
        if self.points.rows() > 0 {
            target.report(&self.points, &self.log_density, draws);
        }
    }
}
