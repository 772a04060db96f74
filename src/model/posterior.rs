//! What every kind of model offers once it has data.

use std::any::Any;

use super::predictive::Predictive;
use crate::Result;
use crate::math::packed::Packed;
use crate::math::random::Rng;
use crate::sampler::{Conditionals, Draws, Kernel, Moves, Target};

/// A kind of model, joined to its priors and data.
pub trait Posterior: Predictive {
    /// The model in a few words.
    fn title(&self) -> String;

    /// Refuses a posterior that cannot be sampled. It runs once the config's keys are known to be sound.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The sampler for these moves.
    fn kernel(&self, moves: &Moves) -> Result<Box<dyn Kernel + '_>>;

    /// Its Gibbs sweep, on the coordinates of [`Posterior::normalised`].
    fn conditionals(&self) -> Option<&dyn Conditionals> {
        None
    }

    /// The posterior of [`Conditionals::coarse`].
    fn coarse(&self) -> Option<&dyn Posterior> {
        None
    }

    /// The evidence comes from this.
    fn normalised(&self) -> Option<&dyn Normalised> {
        None
    }
}

/// A log density with every constant of its prior and likelihood, whose integral is the evidence.
pub trait Normalised: Target + Any {
    /// The log of the number of labellings that one canonical point stands for.
    fn log_symmetries(&self) -> f64;

    /// The points that reported draws came from, with their labels as they are.
    fn points(&self, draws: &Draws) -> Packed;

    /// Given the same model with one component fewer, and draws of both: the log ratio of this posterior to a proposal
    /// that adds a component to that one, at each of its own draws and then at a proposal from each of the other's.
    fn growth_weights(
        &self,
        _draws: &Packed,
        _smaller: (&dyn Normalised, &Packed),
        _rng: &mut Rng,
    ) -> Option<[Vec<f64>; 2]> {
        None
    }
}
