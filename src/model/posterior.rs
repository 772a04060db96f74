//! What every kind of model offers.

use std::any::Any;

use crate::Result;
use crate::sampler::{Kernel, Moves};

/// A kind of model, joined to its priors and data.
pub(crate) trait Posterior: Any + Send + Sync {
    /// The model in a few words.
    fn title(&self) -> String;

    /// Refuses a posterior that cannot be sampled. It runs once the config's keys are known to be sound.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn kernel(&self, moves: &Moves) -> Result<Box<dyn Kernel + '_>>;
}
