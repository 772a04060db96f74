//! The plain Gibbs sampler (Geman and Geman 1984): one draw per sweep, from one dispersed start.
//!
//! Each update is a draw from a full conditional, so it is always accepted.

use crate::Result;
use crate::math::random::Rng;
use crate::sampler::kernel::{Chain, Draws, Interchangeable, Kernel, Parameter, decode, encode};
use crate::sampler::path::{Path, Steps};
use crate::sampler::target::Conditionals;
use crate::sampler::tuning::gibbs::{BATCH_COST, LONGEST_BATCH};

/// Draws from a model's full conditionals in turn.
pub struct Gibbs<'a>(pub &'a dyn Conditionals);

struct GibbsChain<'a> {
    target: &'a dyn Conditionals,
    point: Vec<f64>,
    path: Path,
}

impl Kernel for Gibbs<'_> {
    fn parameters(&self) -> &[Parameter] {
        self.0.parameters()
    }

    fn interchangeable(&self) -> &[Interchangeable] {
        self.0.interchangeable()
    }

    fn start(&self, rng: &mut Rng) -> Result<Box<dyn Chain + '_>> {
        Ok(Box::new(GibbsChain { target: self.0, point: self.0.start(rng), path: Path::default() }))
    }

    fn restore(&self, state: &[u8]) -> Result<Box<dyn Chain + '_>> {
        Ok(Box::new(GibbsChain { target: self.0, point: decode(state)?, path: Path::default() }))
    }
}

impl Chain for GibbsChain<'_> {
    fn tune(&mut self, rng: &mut Rng) -> Result<bool> {
        // The start is a guess, not a draw.
        self.target.sweep(&mut self.point, rng);
        Ok(true)
    }

    fn sample(&mut self, rng: &mut Rng, draws: &mut Draws) -> Result<()> {
        let count = (BATCH_COST / self.target.sweep_cost()).clamp(1.0, LONGEST_BATCH) as usize;
        self.path.sweep(&self.target, &mut self.point, Steps::unthinned(count), rng);
        self.path.report(self.target, draws);
        Ok(())
    }

    fn position(&self) -> Option<&[f64]> {
        Some(&self.point)
    }

    fn set_position(&mut self, point: &[f64]) -> Result<()> {
        self.point.copy_from_slice(point);
        Ok(())
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.point)
    }
}
