//! The plain Gibbs sampler: one draw per sweep, from one dispersed start.

use super::kernel::{Chain, Draws, Interchangeable, Kernel, Parameter, decode, encode};
use super::path::Path;
use super::target::Conditionals;
use crate::Result;
use crate::math::random::Rng;

/// Nominal nanoseconds of sweeps in a batch.
const BATCH_COST: f64 = 50_000.0;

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
        let count = (BATCH_COST / self.target.sweep_cost()).clamp(1.0, 64.0) as usize;
        self.path.sweep(&self.target, &mut self.point, (count, 1), rng);
        self.path.report(self.target, draws);
        Ok(())
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.point)
    }
}
