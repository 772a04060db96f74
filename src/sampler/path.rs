//! States that a chain passed through, kept in the form that a target reports from.

use serde::{Deserialize, Serialize};

use super::kernel::Draws;
use super::target::{Conditionals, Target};
use crate::math::packed::{Lanes, Packed, flat_mut};
use crate::math::random::Rng;

/// A run of one move.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Steps {
    pub count: usize,
    /// One state in this many is kept.
    pub thin: usize,
}

impl Steps {
    pub fn unthinned(count: usize) -> Self {
        Self { count, thin: 1 }
    }
}

/// A move that updates every coordinate.
pub(crate) trait Sweeper {
    /// Moves the point, and returns the log density from before the move.
    fn sweep_once(&self, point: &mut [f64], rng: &mut Rng) -> f64;
}

impl Sweeper for &dyn Conditionals {
    fn sweep_once(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        self.sweep(point, rng)
    }
}

#[derive(Default)]
pub(crate) struct Path {
    pub points: Packed,
    pub log_density: Vec<Lanes>,
}

impl Path {
    pub fn clear(&mut self, dimension: usize) {
        self.points.reshape(0, dimension);
        self.log_density.clear();
    }

    pub fn push(&mut self, point: &[f64], log_density: f64) {
        self.points.push(point);
        self.set_last(log_density);
    }

    fn set_last(&mut self, log_density: f64) {
        self.log_density.resize(self.points.packs(), Lanes::ZERO);
        flat_mut(&mut self.log_density)[self.points.rows() - 1] = log_density;
    }

    /// Replaces the path with a run of sweeps. A sweep gives the log density of the point that it
    /// starts from, so that point is the one recorded.
    pub fn sweep(&mut self, sweeper: &impl Sweeper, point: &mut [f64], sweeps: Steps, rng: &mut Rng) {
        self.clear(point.len());
        for sweep in 1..=sweeps.count {
            if sweep % sweeps.thin == 0 {
                self.points.push(point);
                self.set_last(sweeper.sweep_once(point, rng));
            } else {
                sweeper.sweep_once(point, rng);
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
