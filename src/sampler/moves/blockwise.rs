//! Updates blocks of coordinates in turn, each by its own method (Abu Hamdah 2015, section 4.4).
//! A single method for the whole model is one block.

use serde::{Deserialize, Serialize};

use super::metropolis::{Adaptation, BlockProposal, accepts};
use super::slice;
use crate::math::random::{self, Rng};
use crate::sampler::bounds::Bounds;
use crate::sampler::kernel::{Acceptance, Chain, Draws, Interchangeable, Kernel, Parameter, decode, encode};
use crate::sampler::method::{Method, ProposalSpec};
use crate::sampler::path::Path;
use crate::sampler::point_evaluator::PointEvaluator;
use crate::sampler::shared_search::{Furthest, SharedSearch};
use crate::sampler::survey::Survey;
use crate::sampler::target::{Factors, Target};
use crate::sampler::tuning::blockwise::*;
use crate::sampler::tuning::cost;
use crate::sampler::tuning::laplace::MOST_DIMENSIONS;
use crate::sampler::{rounding, scales};
use crate::{Error, Result};

/// Overwrites a block's coordinates of a point with a draw from their full conditional.
pub type Conditional<'a> = Box<dyn Fn(&mut [f64], &mut Rng) -> Result<()> + Sync + 'a>;

/// How one block moves.
pub enum Update<'a> {
    /// Metropolis-Hastings with the user's proposal.
    Given(BlockProposal),
    /// Metropolis-Hastings with a proposal learned in warm-up.
    Adapted {
        /// Whether it ends as an independence proposal instead of a random block_state.
        independent: bool,
    },
    /// Slice sampling of each coordinate.
    Slice,
    /// The same with a height for each factor.
    ProductSlice(&'a dyn Factors),
    /// A Gibbs draw.
    Draw(Conditional<'a>),
}

impl<'a> Update<'a> {
    /// The update for any method but Gibbs, on `size` coordinates, as set under the config key `key`.
    pub fn new(
        method: Method,
        proposal: Option<&ProposalSpec>,
        size: usize,
        factors: Option<&'a dyn Factors>,
        key: &str,
    ) -> Result<Self> {
        let refuse = |message: &str| {
            Error::input(message)
                .for_key(format!("{key}.method"))
                .with_help("`auto` and `slice` work for every model")
        };
        let independent = method == Method::Independence;
        match (method, proposal) {
            (Method::Metropolis | Method::Independence, _) if size > LARGEST_METROPOLIS => Err(refuse(
                &format!("Metropolis-Hastings moves at most {LARGEST_METROPOLIS} parameters at once"),
            )),
            (Method::Metropolis | Method::Independence, Some(spec)) => {
                BlockProposal::given(spec, size, independent, key).map(Self::Given)
            }
            (Method::Metropolis | Method::Independence, None) => Ok(Self::Adapted { independent }),
            (_, Some(_)) => Err(Error::input("only `metropolis` and `independence` take a proposal")
                .for_key(format!("{key}.proposal"))),
            (Method::Auto | Method::Slice, None) => Ok(Self::Slice),
            (Method::ProductSlice, None) => factors
                .map(Self::ProductSlice)
                .ok_or_else(|| refuse("`product-slice` needs a density in factors, and this model has none")),
            (Method::Gibbs, None) => Err(refuse("`gibbs` needs full conditionals, and this model has none")),
        }
    }
}

/// Coordinates that move together.
pub struct Block<'a> {
    /// What its acceptance rate is reported under; empty for the whole model.
    pub name: String,
    /// Its places in a point.
    pub coordinates: Vec<usize>,
    /// How it moves.
    pub update: Update<'a>,
}

/// A kernel whose draw is one pass through its blocks.
pub struct Blockwise<'a> {
    target: &'a dyn Target,
    blocks: Vec<Block<'a>>,
    survey: Furthest<Survey>,
}

#[derive(Serialize, Deserialize)]
struct State {
    point: Vec<f64>,
    log_density: f64,
    /// Slice widths, by coordinate.
    widths: Vec<f64>,
    /// One for each block, and empty for those that move in another way.
    metropolis: Vec<MetropolisState>,
    /// Passes since the start while tuning, and since its end afterwards.
    passes: usize,
    /// The search for modes that comes before the first pass, if the target offers lines to search along.
    survey: Option<SharedSearch<Survey>>,
}

/// What a Metropolis-Hastings block has learned and counted.
#[derive(Default, Serialize, Deserialize)]
struct MetropolisState {
    proposal: Option<BlockProposal>,
    adaptation: Option<Adaptation>,
    accepted: u64,
}

struct BlockwiseChain<'a> {
    kernel: &'a Blockwise<'a>,
    state: State,
    evaluator: PointEvaluator<'a>,
    path: Path,
}

impl<'a> Blockwise<'a> {
    /// Every coordinate should be in some block.
    pub fn new(target: &'a dyn Target, blocks: Vec<Block<'a>>) -> Self {
        Self { target, blocks, survey: Furthest::default() }
    }

    fn chain(&self, state: State) -> Box<dyn Chain + '_> {
        Box::new(BlockwiseChain {
            kernel: self,
            state,
            evaluator: PointEvaluator::new(self.target),
            path: Path::default(),
        })
    }

    /// An untuned chain that starts from `point`.
    fn state_at(&self, mut point: Vec<f64>, rng: &mut Rng) -> State {
        let adapts =
            |block: &Block| matches!(block.update, Update::Adapted { .. } | Update::Slice | Update::Given(_));
        let widths = if self.blocks.iter().any(adapts) {
            scales::slice_widths(self.target, &mut point, rng)
        } else {
            vec![1.0; point.len()]
        };
        let block_state = |block: &Block| match &block.update {
            Update::Given(proposal) => {
                MetropolisState { proposal: Some(proposal.clone()), ..MetropolisState::default() }
            }
            Update::Adapted { .. } => {
                let (adaptation, proposal) = Adaptation::new(
                    &block.coordinates.iter().map(|&at| scales::sd(widths[at])).collect::<Vec<_>>(),
                );
                MetropolisState { proposal: Some(proposal), adaptation: Some(adaptation), accepted: 0 }
            }
            _ => MetropolisState::default(),
        };
        let (metropolis, log_density) =
            (self.blocks.iter().map(block_state).collect(), self.target.log_density_at(&point));
        State { point, log_density, widths, metropolis, passes: 0, survey: None }
    }

    /// Whether the target says where else to look, as one that may have several modes or a wall does.
    fn is_searched(&self, point: &[f64]) -> bool {
        !self.target.lines(point, &vec![1.0; point.len()]).is_empty()
    }

    fn tuning_passes(&self) -> usize {
        let passes = self.blocks.iter().map(|block| match block.update {
            Update::Adapted { .. } => Adaptation::length(block.coordinates.len()),
            _ => SLICE_TUNING_PASSES,
        });
        passes.max().unwrap_or(0)
    }

    fn passes_per_batch(&self) -> usize {
        let pass_cost = self.target.dimension() as f64 * cost::single_point(self.target.cost());
        (BATCH_COST / pass_cost).clamp(1.0, LONGEST_BATCH) as usize
    }
}

impl Kernel for Blockwise<'_> {
    fn parameters(&self) -> &[Parameter] {
        self.target.parameters()
    }

    fn interchangeable(&self) -> &[Interchangeable] {
        self.target.interchangeable()
    }

    fn start(&self, rng: &mut Rng) -> Result<Box<dyn Chain + '_>> {
        let state = self.state_at(self.target.start(rng), rng);
        let is_surveyed = state.point.len() <= MOST_DIMENSIONS && self.is_searched(&state.point);
        Ok(self.chain(State { survey: is_surveyed.then(|| Survey::shared(rng)), ..state }))
    }

    fn restore(&self, state: &[u8]) -> Result<Box<dyn Chain + '_>> {
        Ok(self.chain(decode(state)?))
    }
}

impl BlockwiseChain<'_> {
    fn pass(&mut self, tuning: bool, rng: &mut Rng) -> Result<()> {
        let State { point, log_density, widths, metropolis, passes, .. } = &mut self.state;
        let evaluator = &mut self.evaluator;
        // Gibbs and product-slice steps leave the log density to be found when it is next needed.
        let mut stale = false;
        for (Block { coordinates, update, .. }, block_state) in self.kernel.blocks.iter().zip(metropolis) {
            let uses_density = !matches!(update, Update::Draw(_) | Update::ProductSlice(_));
            if stale && uses_density {
                *log_density = evaluator.at(point);
            }
            stale = !uses_density;
            match update {
                Update::Draw(conditional) => conditional(point, rng)?,
                Update::Given(_) | Update::Adapted { .. } => {
                    block_state.step(evaluator, coordinates, point, log_density, rng)
                }
                Update::Slice | Update::ProductSlice(_) => {
                    for &at in coordinates {
                        let interval = match update {
                            Update::ProductSlice(factors) => {
                                slice::product_step(*factors, point, at, widths[at], rng)
                            }
                            _ => slice::step(evaluator, point, log_density, at, widths[at], rng),
                        };
                        if tuning {
                            slice::adapt(&mut widths[at], interval, *passes);
                        }
                    }
                }
            }
        }
        if stale {
            *log_density = evaluator.at(point);
        }
        *passes += 1;
        Ok(())
    }
}

impl MetropolisState {
    fn step(
        &mut self,
        evaluator: &mut PointEvaluator,
        coordinates: &[usize],
        point: &mut [f64],
        log_density: &mut f64,
        rng: &mut Rng,
    ) {
        let Some(proposal) = &mut self.proposal else { return };
        let bounds: Vec<Bounds> =
            coordinates.iter().filter_map(|&at| evaluator.target.bounds().get(at).copied()).collect();
        let (current, mut proposed): (Vec<f64>, _) =
            (coordinates.iter().map(|&at| point[at]).collect(), Vec::new());
        let hastings = proposal.propose(&current, &bounds, &mut proposed, rng);
        coordinates.iter().zip(&proposed).for_each(|(&at, &value)| point[at] = value);
        let candidate = evaluator.at(point);
        let accepted = accepts(candidate - *log_density + hastings, random::uniform(rng));
        if accepted {
            (*log_density, self.accepted) = (candidate, self.accepted + 1);
        } else {
            coordinates.iter().zip(&current).for_each(|(&at, &value)| point[at] = value);
        }
        if let Some(adaptation) = &mut self.adaptation {
            adaptation.observe(if accepted { &proposed } else { &current }, accepted, proposal);
        }
    }
}

impl Chain for BlockwiseChain<'_> {
    fn tune(&mut self, rng: &mut Rng) -> Result<bool> {
        let Blockwise { target, survey: furthest, .. } = self.kernel;
        if let Some(survey) = &mut self.state.survey {
            if let Some(atlas) = Survey::advance(survey, *target, furthest) {
                self.state.survey = None;
                if let Some(point) = atlas.elsewhere(*target, &self.state.point, rng) {
                    self.state = self.kernel.state_at(point, rng);
                }
            }
            return Ok(false);
        }
        if self.state.passes < self.kernel.tuning_passes() {
            return self.pass(true, rng).map(|()| false);
        }
        if self.kernel.is_searched(&self.state.point) {
            rounding::check_walls(*target, &self.state.point, &self.state.widths)?;
        }
        for (block, block_state) in self.kernel.blocks.iter().zip(&mut self.state.metropolis) {
            let adaptation = block_state
                .adaptation
                .take()
                .filter(|_| matches!(block.update, Update::Adapted { independent: true }));
            if let Some((adaptation, proposal)) = adaptation.zip(block_state.proposal.as_mut()) {
                *proposal = adaptation.independence(proposal);
            }
            block_state.accepted = 0;
        }
        self.state.passes = 0;
        Ok(true)
    }

    fn sample(&mut self, rng: &mut Rng, draws: &mut Draws) -> Result<()> {
        self.path.clear(self.state.point.len());
        for _ in 0..self.kernel.passes_per_batch() {
            self.pass(false, rng)?;
            self.path.push(&self.state.point, self.state.log_density);
        }
        self.path.report(self.kernel.target, draws);
        Ok(())
    }

    fn acceptance(&self) -> Vec<Acceptance> {
        let blocks = self.kernel.blocks.iter().zip(&self.state.metropolis);
        blocks
            .filter(|(_, block_state)| block_state.proposal.is_some())
            .map(|(block, block_state)| Acceptance {
                name: block.name.clone(),
                rate: block_state.accepted as f64 / self.state.passes.max(1) as f64,
            })
            .collect()
    }

    fn position(&self) -> Option<&[f64]> {
        Some(&self.state.point)
    }

    fn set_position(&mut self, point: &[f64]) -> Result<()> {
        self.state.point.copy_from_slice(point);
        self.state.log_density = self.evaluator.at(point);
        Ok(())
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.state)
    }
}
