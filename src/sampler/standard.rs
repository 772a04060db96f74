//! Picks the kernel for the methods that need no conditionals.

use super::auto::Auto;
use super::kernel::Kernel;
use super::method::{Method, Moves};
use super::moves::blockwise::{Block, Blockwise, Update};
use super::target::{Factors, Target};
use super::tuning::laplace::MOST_DIMENSIONS;
use crate::{Error, Result};

/// The kernel for any method that needs only a log density, or for the product slice its factors.
pub fn standard_kernel<'a>(
    target: &'a dyn Target,
    factors: Option<&'a dyn Factors>,
    moves: &Moves,
) -> Result<Box<dyn Kernel + 'a>> {
    let size = target.dimension();
    if !moves.blocks.is_empty() {
        return Err(Error::input("this kind of model takes no blocks").for_key("sampler.block"));
    }
    if size == 0 {
        return Err(
            Error::input("every parameter is fixed, so there is nothing to sample").for_key("model.fixed")
        );
    }
    if moves.plain() == Some(Method::Auto) && size <= MOST_DIMENSIONS {
        return Ok(Box::new(Auto::without_conditionals(target)));
    }
    let update = Update::new(moves.method, moves.proposal.as_ref(), size, factors, "sampler")?;
    Ok(Box::new(Blockwise::new(
        target,
        vec![Block { name: String::new(), coordinates: (0..size).collect(), update }],
    )))
}
