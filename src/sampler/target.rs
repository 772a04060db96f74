//! What samplers need from a model.

use super::bounds::Bounds;
use super::kernel::{Draws, Interchangeable, Parameter};
use super::survey::Line;
use super::tuning::cost;
use crate::Result;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::Rng;

/// A log density over unconstrained coordinates, scored in batches.
pub trait Target: Sync {
    /// The reported parameters, in column order.
    fn parameters(&self) -> &[Parameter];

    /// See [`Kernel::interchangeable`](super::Kernel::interchangeable).
    fn interchangeable(&self) -> &[Interchangeable] {
        &[]
    }

    /// The number of coordinates.
    fn dimension(&self) -> usize;

    /// The bounds of each coordinate's parameter. It is empty unless each coordinate stands for one parameter.
    fn bounds(&self) -> &[Bounds] {
        &[]
    }

    /// The log density of each point, Jacobians included, or −∞; never NaN.
    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>);

    /// Sets `out` to the prior's part of [`Target::log_density`], Jacobians included. The rest is the log
    /// likelihood. Returns false, and leaves `out` alone, if the target has no such split.
    #[must_use]
    fn log_prior(&self, _points: &Packed, _out: &mut Vec<Lanes>) -> bool {
        false
    }

    /// Appends each point as a draw, given its [`Target::log_density`].
    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws);

    /// Nominal nanoseconds to score a point. It is worked out from sizes, never timed, so that
    /// choices made from it repeat.
    fn cost(&self) -> f64;

    /// The same for a point that is scored alone, as a slice step's are.
    fn lone_cost(&self) -> f64 {
        cost::single_point(self.cost())
    }

    /// A dispersed starting point.
    fn start(&self, rng: &mut Rng) -> Vec<f64>;

    /// A start that keeps part of a good point and moves the rest far.
    fn restart(&self, _good: &[f64], rng: &mut Rng) -> Vec<f64> {
        self.start(rng)
    }

    /// Starts near the modes that random starts would miss, given a good point.
    fn targeted_starts(&self, _good: &[f64]) -> Vec<Vec<f64>> {
        Vec::new()
    }

    /// Lines that may cross other modes, given one mode and each coordinate's standard deviation in it.
    fn lines(&self, _mode: &[f64], _scales: &[f64]) -> Vec<Line> {
        Vec::new()
    }

    /// A much cheaper target with the same coordinates and roughly the same modes. It only guides the search for them.
    fn approximation(&self) -> Option<&dyn Target> {
        None
    }

    /// The coordinates that set the location or scale of others.
    fn hyperparameters(&self) -> &[Box<dyn Hyperparameter>] {
        &[]
    }

    /// Refuses a density that falls to zero between two neighbouring points only because of rounding.
    fn check_wall(&self, _inside: &[f64], _outside: &[f64]) -> Result<()> {
        Ok(())
    }

    /// Moves a point into the canonical region, which holds one of each set of symmetric points, such as the
    /// one whose components are sorted. Chains stay in that region.
    fn canonicalise(&self, _point: &mut [f64]) {}

    /// Sets the log density to −∞ at points that [`Target::canonicalise`] would move.
    fn restrict(&self, _points: &Packed, _log_density: &mut [Lanes]) {}

    /// The log density of one point.
    fn log_density_at(&self, point: &[f64]) -> f64 {
        let mut out = Vec::new();
        self.log_density(&Packed::from_rows(point.len(), [point]), &mut out);
        out[0].0[0]
    }
}

/// A coordinate that the priors of other coordinates, its members, depend on.
pub trait Hyperparameter: Send + Sync {
    /// Its place in a point.
    fn coordinate(&self) -> usize;

    /// Its members at a point, always in the same order. No location or scale may depend on a member.
    fn members(&self, point: &[f64]) -> Vec<Member>;
}

/// A coordinate with the location and scale of its prior.
pub struct Member {
    /// Its place in a point.
    pub coordinate: usize,
    /// Its prior's location.
    pub location: f64,
    /// Its prior's scale.
    pub scale: f64,
}

/// What came of [`Conditionals::split_merge`] or [`Conditionals::regroup`], from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transition {
    /// It found nothing to change.
    Idle,
    /// Every step was rejected.
    Stayed,
    /// The point has moved within its mode.
    Slid,
    /// The point has jumped, as it can when a component is spare.
    Moved,
}

/// A target that can also update a point from its full conditionals.
pub trait Conditionals: Target {
    /// One Gibbs sweep, which ends on a canonical point. Returns the log density from before it.
    fn sweep(&self, point: &mut [f64], rng: &mut Rng) -> f64;

    /// Takes `steps` steps of an exact move between distant regions, such as a mixture's split-merge and
    /// birth-death move. It is reversible, and ends on a canonical point.
    fn split_merge(&self, _point: &mut [f64], _steps: usize, _rng: &mut Rng) -> Transition {
        Transition::Idle
    }

    /// An exact move of a mixture's labels with its components integrated out, in which twice `steps` of the
    /// steps move whole clusters. It ends on a canonical point.
    fn regroup(&self, _point: &mut [f64], _steps: usize, _rng: &mut Rng) -> Transition {
        Transition::Idle
    }

    /// Its nominal nanoseconds, if it has one.
    fn regrouping_cost(&self, _steps: usize) -> Option<f64> {
        None
    }

    /// A close and much cheaper approximation, on the same coordinates. It guides moves, and never decides one.
    fn coarse(&self) -> Option<&dyn Conditionals> {
        None
    }

    /// Starts that the data point to. A search tries them before any random one.
    fn good_starts(&self) -> &[Vec<f64>] {
        &[]
    }

    /// Roughly the log of the volume of the mode that a point is in, up to a constant. With the log density there,
    /// it ranks modes by their mass.
    fn log_volume(&self, _point: &[f64]) -> f64 {
        0.0
    }

    /// Nominal nanoseconds for a step of [`Conditionals::split_merge`].
    fn split_merge_cost(&self) -> f64 {
        self.cost()
    }

    /// Nominal nanoseconds for a sweep; see [`Target::cost`].
    fn sweep_cost(&self) -> f64;
}

/// A density as a product, for the product slice sampler.
pub trait Factors: Sync {
    /// Appends the log of each factor that involves one coordinate, the Jacobian among them.
    fn log_factors(&self, point: &[f64], coordinate: usize, out: &mut Vec<f64>);
}
