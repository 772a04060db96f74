//! Metropolis-Hastings on a block of coordinates (Hastings 1970; Abu Hamdah 2015, equation 4.3).
//!
//! With target density g, a proposal y drawn from q(x, ·) replaces x with probability
//! min(1, g(y) q(y, x) / (g(x) q(x, y))).

use serde::{Deserialize, Serialize};

use crate::math::linear::{Matrix, dot};
use crate::math::random::{self, Rng};
use crate::sampler::bounds::Bounds;
use crate::sampler::method::{Numbers, ProposalSpec};
use crate::sampler::tuning::metropolis::*;
use crate::{Error, Result};

/// Whether a uniform `u` accepts a move with this log ratio. A NaN ratio rejects.
pub(crate) fn accepts(log_ratio: f64, u: f64) -> bool {
    libm::log(u) < log_ratio
}

/// A normal or t distribution, around a fixed centre or else around the current state.
///
/// It draws one point at a time with any degrees of freedom, as a user's proposal needs. The mixture in
/// `sampler::proposal` draws batches, and takes only whole degrees of freedom.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BlockProposal {
    centre: Option<Vec<f64>>,
    /// The lower Cholesky factor of its scale matrix.
    root: Matrix,
    /// The inverse of `root`.
    whiten: Matrix,
    /// What a random walk's steps are multiplied by.
    stretch: f64,
    /// The degrees of freedom; none for a normal.
    freedom: Option<f64>,
    /// Whether it proposes the bounded parameters instead of the unconstrained coordinates.
    constrained: bool,
}

impl BlockProposal {
    fn new(centre: Option<Vec<f64>>, root: Matrix, freedom: Option<f64>, constrained: bool) -> Self {
        Self { centre, whiten: root.inverse_lower(), root, stretch: 1.0, freedom, constrained }
    }

    /// The best normal random walk for a normal target whose covariance has this Cholesky factor.
    fn random_walk(root: Matrix, size: usize) -> Self {
        Self { stretch: best_stretch(size), ..Self::new(None, root, None, false) }
    }

    /// The user's proposal, under the config key `key`.
    pub(crate) fn given(spec: &ProposalSpec, size: usize, independent: bool, key: &str) -> Result<Self> {
        let fault = |name: &str, rule: &str| {
            Error::input(format!("the proposal's `{name}` {rule}")).for_key(format!("{key}.proposal.{name}"))
        };
        let read = |name: &str, numbers: &Numbers, least: f64| {
            let values = match numbers {
                Numbers::One(value) => vec![*value; size],
                Numbers::Each(values) if values.len() == size => values.clone(),
                Numbers::Each(_) => {
                    return Err(fault(name, &format!("must be one number, or a list of {size}")));
                }
            };
            let sound = values.iter().all(|value| value.is_finite() && *value > least);
            if sound {
                Ok(values)
            } else {
                Err(fault(name, if least == 0.0 { "must be above 0" } else { "must be finite" }))
            }
        };
        let centre = match (&spec.mean, independent) {
            (Some(mean), true) => Some(read("mean", mean, f64::MIN)?),
            (None, false) => None,
            (Some(_), false) => return Err(fault("mean", "has no use in a random walk")),
            (None, true) => return Err(fault("mean", "is needed for independence steps")),
        };
        let freedom = spec.df.map(|df| read("df", &Numbers::One(df), 0.0)).transpose()?.map(|df| df[0]);
        Ok(Self::new(centre, Matrix::diagonal(&read("sd", &spec.sd, 0.0)?), freedom, true))
    }

    /// Appends a candidate's coordinates to `out`. Returns the log of q(y, x) / q(x, y), in coordinates.
    pub(crate) fn propose(
        &self,
        current: &[f64],
        bounds: &[Bounds],
        out: &mut Vec<f64>,
        rng: &mut Rng,
    ) -> f64 {
        let bounds = |at: usize| bounds.get(at).copied().filter(|_| self.constrained).unwrap_or(Bounds::NONE);
        let mut log_ratio = 0.0;
        let values = current.iter().enumerate().map(|(at, &u)| {
            let (value, log_jacobian) = bounds(at).constrain(u);
            log_ratio += log_jacobian;
            value
        });
        let values: Vec<f64> = values.collect();
        let tail =
            self.freedom.map_or(1.0, |df| (df / 2.0 / libm::exp(random::log_gamma(df / 2.0, rng))).sqrt());
        let noise: Vec<f64> = current.iter().map(|_| self.stretch * tail * random::normal(rng)).collect();
        if let Some(centre) = &self.centre {
            let offsets: Vec<f64> = values.iter().zip(centre).map(|(value, centre)| value - centre).collect();
            log_ratio += self.log_kernel(&self.whiten.apply(&offsets)) - self.log_kernel(&noise);
        }
        for (at, from) in self.centre.as_ref().unwrap_or(&values).iter().enumerate() {
            let u = bounds(at).unconstrain(from + dot(self.root.row(at), &noise));
            log_ratio -= bounds(at).constrain(u).1;
            out.push(u);
        }
        log_ratio
    }

    fn log_kernel(&self, whitened: &[f64]) -> f64 {
        let square = dot(whitened, whitened);
        self.freedom
            .map_or(-square / 2.0, |df| -(df + whitened.len() as f64) / 2.0 * libm::log1p(square / df))
    }
}

/// Learns a random walk's shape from the chain's states (Haario, Saksman and Tamminen 2001), in
/// doubling windows, and its size from how often it is accepted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Adaptation {
    count: f64,
    window: f64,
    mean: Vec<f64>,
    scatter: Matrix,
    /// The mean of the last full window.
    centre: Vec<f64>,
}

impl Adaptation {
    /// The steps that a block of this size adapts for.
    pub fn length(size: usize) -> usize {
        WINDOW_UNITS * first_window(size)
    }

    pub fn new(scales: &[f64]) -> (Self, BlockProposal) {
        let (size, mean) = (scales.len(), vec![0.0; scales.len()]);
        let adaptation = Self {
            count: 0.0,
            window: first_window(size) as f64,
            centre: mean.clone(),
            scatter: Matrix::diagonal(&mean),
            mean,
        };
        (adaptation, BlockProposal::random_walk(Matrix::diagonal(scales), size))
    }

    pub fn observe(&mut self, state: &[f64], accepted: bool, walk: &mut BlockProposal) {
        let size = state.len();
        self.count += 1.0;
        walk.stretch *=
            libm::exp(log_stretch_change(f64::from(accepted) - best_acceptance(size), self.count));
        let before: Vec<f64> = state.iter().zip(&self.mean).map(|(value, mean)| value - mean).collect();
        for row in 0..size {
            self.mean[row] += before[row] / self.count;
            (0..=row).for_each(|column| {
                self.scatter[(row, column)] += before[row] * before[column] * (1.0 - 1.0 / self.count)
            });
        }
        if self.count < self.window {
            return;
        }
        // Blends the window's covariance with the one for which the present steps would be best.
        let (present, weight) = (walk.root.gram(), PRIOR_STATES * size as f64);
        let implied = (walk.stretch / best_stretch(size)).powi(2);
        let blend = |row, column| {
            (self.scatter[(row, column)] + weight * implied * present[(row, column)]) / (self.count + weight)
        };
        if let Some(root) = Matrix::from_fn(size, blend).cholesky() {
            *walk = BlockProposal::random_walk(root, size);
        }
        self.centre = std::mem::replace(&mut self.mean, vec![0.0; size]);
        (self.count, self.window, self.scatter) = (0.0, 2.0 * self.window, Matrix::diagonal(&self.mean));
    }

    /// A t distribution with the moments of the last window.
    pub fn independence(&self, walk: &BlockProposal) -> BlockProposal {
        BlockProposal::new(Some(self.centre.clone()), walk.root.clone(), Some(DEGREES_OF_FREEDOM), false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Abu Hamdah (2015), table 4.1. Its first ratio is misprinted as 1.5470.
    #[test]
    fn the_thesis_s_six_steps_replay() {
        let log_density =
            |x: f64| (0.8 * (-x * x / 2.0).exp() + 0.1 * (-(x - 3.0) * (x - 3.0) / 8.0).exp()).ln();
        let steps = [
            (1.767, 0.773, 1.275250, 1.767),
            (1.975, 0.933, 0.803947, 1.767),
            (0.547, 0.720, 2.936736, 0.547),
            (1.134, 0.240, 0.659385, 1.134),
            (1.704, 0.633, 0.553029, 1.134),
            (-0.836, 0.748, 1.195066, -0.836),
        ];
        let mut state = 2.0;
        for (candidate, u, ratio, next) in steps {
            let log_ratio = log_density(candidate) - log_density(state);
            assert!((log_ratio.exp() - ratio).abs() < 1e-6);
            state = if accepts(log_ratio, u) { candidate } else { state };
            assert_eq!(state, next);
        }
    }
}
