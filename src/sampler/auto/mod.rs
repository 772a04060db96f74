//! The default sampler: sweeps, interleaved with independence steps and the model's other moves.
//!
//! Chains tune together, in stages: `search` makes short runs from many starts, `pilot` measures
//! the sweeps, `modes` climbs to the modes that were found, `adapt_proposal` fits a proposal to them, and
//! `schedule` fixes the mix of moves. Every choice comes from counts and nominal costs, never from the clock.
//! For a target without conditionals, the [`Survey`] takes the place of the first three, and
//! `joint_adaptation` fits the proposal.

mod adapt_proposal;
mod archive;
mod joint_adaptation;
mod local_move;
mod modes;
mod pilot;
mod schedule;
mod search;
mod tails;
#[cfg(test)]
mod tests;
mod tuner;

use serde::{Deserialize, Serialize};

use self::joint_adaptation::{Joint, JointAdaptation};
use self::local_move::{Choices, LocalMove};
use self::schedule::{IndependenceSteps, Schedule};
use self::search::Search;
use self::tuner::Tuner;
use super::kernel::{Acceptance, Chain, Draws, Interchangeable, Kernel, Parameter, decode, encode};
use super::moves::independence::Independence;
use super::path::Path;
use super::rounding;
use super::shared_search::{Furthest, SharedSearch};
use super::survey::Survey;
use super::target::{Conditionals, Target};
use super::tuning::rounding::{SINKING, SUSPECT_RISE};
use super::tuning::slice::WIDTH_IN_SDS;
use crate::Result;
use crate::math::linear::Matrix;
use crate::math::packed::flat;
use crate::math::random::Rng;

/// A kernel whose chains choose and tune their moves.
pub struct Auto<'a> {
    target: &'a dyn Target,
    conditionals: Option<&'a dyn Conditionals>,
    survey: Furthest<Survey>,
    joint: Furthest<Joint>,
    /// For the first search and its tuning, and for a second without the coarse approximation.
    searches: [(Furthest<Search>, Furthest<Tuner>); 2],
}

#[derive(Serialize, Deserialize)]
enum Stage {
    Searching(SharedSearch<Search>),
    Surveying(SharedSearch<Survey>),
    Tuning(SharedSearch<Tuner>),
    AdaptingJointly(JointAdaptation),
    Frozen(Schedule),
}

#[derive(Serialize, Deserialize)]
struct State {
    point: Vec<f64>,
    stage: Stage,
    /// For slice sweeps: the Cholesky factor of the proposal's overall scale.
    root: Option<Matrix>,
    /// For slice sweeps too: the log density above which the point is next tested for being a false peak.
    ceiling: f64,
    choices: Choices,
    /// Independence steps since tuning that were accepted,
    accepted: u64,
    /// and that were proposed.
    proposed: u64,
}

struct AutoChain<'a> {
    kernel: &'a Auto<'a>,
    state: State,
    independence: Independence,
    path: Path,
}

impl<'a> Auto<'a> {
    /// For a model with a Gibbs sweep.
    pub fn new(model: &'a dyn Conditionals) -> Self {
        Self { conditionals: Some(model), ..Self::without_conditionals(model) }
    }

    /// For a log density alone, of at most 64 coordinates.
    pub fn without_conditionals(target: &'a dyn Target) -> Self {
        let (survey, joint, searches) = Default::default();
        Self { target, conditionals: None, survey, joint, searches }
    }

    fn chain(&self, state: State) -> Box<dyn Chain + '_> {
        Box::new(AutoChain {
            kernel: self,
            state,
            independence: Independence::default(),
            path: Path::default(),
        })
    }

    fn search(&self, choices: Choices, rng: &Rng) -> Stage {
        Stage::Searching(SharedSearch::new(Search::parts(self.local(&None, choices).on_coarse()), rng))
    }

    fn local<'b>(&'b self, root: &'b Option<Matrix>, choices: Choices) -> LocalMove<'b> {
        let Self { target, conditionals, .. } = *self;
        let root = root.as_ref();
        LocalMove { target, conditionals, root, with_split_merge: false, regrouping: None, coarse: None }
            .choosing(choices)
    }
}

impl Kernel for Auto<'_> {
    fn parameters(&self) -> &[Parameter] {
        self.target.parameters()
    }

    fn interchangeable(&self) -> &[Interchangeable] {
        self.target.interchangeable()
    }

    fn start(&self, rng: &mut Rng) -> Result<Box<dyn Chain + '_>> {
        let stage = match self.conditionals {
            Some(_) => self.search(Choices::default(), rng),
            None => Stage::Surveying(Survey::shared(rng)),
        };
        Ok(self.chain(State {
            point: Vec::new(),
            stage,
            root: None,
            ceiling: f64::NEG_INFINITY,
            choices: Choices::default(),
            accepted: 0,
            proposed: 0,
        }))
    }

    fn restore(&self, state: &[u8]) -> Result<Box<dyn Chain + '_>> {
        Ok(self.chain(decode(state)?))
    }
}

impl Chain for AutoChain<'_> {
    fn tune(&mut self, rng: &mut Rng) -> Result<bool> {
        let (State { point, stage, root, choices, .. }, kernel) = (&mut self.state, self.kernel);
        let (plain, furthest) =
            (kernel.local(&None, *choices), &kernel.searches[usize::from(choices.without_coarse)]);
        let next = match stage {
            Stage::Searching(search) => {
                search.advance(&furthest.0, |part, rng| part.step(plain.on_coarse(), rng)).map(|parts| {
                    let candidates;
                    (candidates, *point) = Search::finish(parts, rng);
                    Stage::Tuning(SharedSearch::afterwards(Tuner::after_search(candidates, *choices), rng))
                })
            }
            Stage::Tuning(tuning) => {
                let step = |tuner: &mut Tuner, rng: &mut Rng| tuner.step(plain, &mut self.independence, rng);
                tuning.advance(&furthest.1, step).map(|tuners| {
                    *choices = tuners[0].choices;
                    let schedule = tuners[0].schedule(kernel.local(&None, *choices));
                    schedule.map_or_else(|| kernel.search(*choices, rng), Stage::Frozen)
                })
            }
            Stage::Surveying(survey) => {
                Survey::advance(survey, plain.target, &kernel.survey).map(|mut atlas| {
                    let (modes, own_modes);
                    (modes, (*point, own_modes)) = (atlas.parts(), atlas.own_start(plain.target, rng));
                    Stage::AdaptingJointly(JointAdaptation::new(modes, own_modes, rng))
                })
            }
            Stage::AdaptingJointly(adaptation) => {
                adaptation.advance(plain, &kernel.joint).map(|(schedule, scale)| {
                    *root = Some(scale);
                    Stage::Frozen(schedule)
                })
            }
            Stage::Frozen(_) => {
                if let Some(root) = root {
                    let widths: Vec<f64> = (0..point.len()).map(|at| WIDTH_IN_SDS * root[(at, at)]).collect();
                    rounding::check_walls(self.kernel.target, point, &widths)?;
                }
                return Ok(true);
            }
        };
        if let Some(next) = next {
            *stage = next;
        }
        Ok(false)
    }

    fn sample(&mut self, rng: &mut Rng, draws: &mut Draws) -> Result<()> {
        let State { point, stage: Stage::Frozen(schedule), root, ceiling, choices, accepted, proposed } =
            &mut self.state
        else {
            unreachable!("the driver samples only after tuning")
        };
        let (local, path) = (self.kernel.local(root, *choices), &mut self.path);
        let round = schedule.next_round();
        for _ in 0..round.split_merges {
            local.split_merge(point, rng);
            local.regroup(point, rng);
        }
        if let Some(sweeps) = round.sweeps {
            path.sweep(&local, point, sweeps, rng);
            path.report(local.target, draws);
        }
        if let Some(IndependenceSteps { proposal, steps, .. }) = round.independence {
            *accepted += self.independence.run(local.target, proposal, point, *steps, path, rng) as u64;
            *proposed += steps.count as u64;
            path.report(local.target, draws);
        }
        if root.is_some() {
            let kept = flat(&path.log_density)[..path.points.rows()].last().copied();
            let height = kept.unwrap_or_else(|| local.target.log_density_at(point));
            *ceiling -= SINKING;
            if height > *ceiling {
                rounding::check_noise(local.target, point)?;
                *ceiling = height + SUSPECT_RISE;
            }
        }
        Ok(())
    }

    fn is_searching(&self) -> bool {
        matches!(self.state.stage, Stage::Searching(_) | Stage::Surveying(_))
    }

    fn acceptance(&self) -> Vec<Acceptance> {
        let State { accepted, proposed, .. } = self.state;
        let rate = Acceptance { name: "independence steps".into(), rate: accepted as f64 / proposed as f64 };
        (proposed > 0).then_some(rate).into_iter().collect()
    }

    fn position(&self) -> Option<&[f64]> {
        // The search for modes has no one point.
        (!self.state.point.is_empty()).then_some(&self.state.point)
    }

    fn set_position(&mut self, point: &[f64]) -> Result<()> {
        point.clone_into(&mut self.state.point);
        Ok(())
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.state)
    }
}
