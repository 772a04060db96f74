//! The default sampler: Gibbs sweeps interleaved with independence steps and the model's own leaps.
//!
//! Each chain tunes itself alone, in stages: it searches from many starts, tries plain Gibbs, climbs
//! the modes that it found, fits a proposal to them, and freezes a schedule. Every choice comes from
//! counts and nominal costs, never from the clock.

mod allowance;
mod learning;
mod local;
mod schedule;
mod search;
mod slices;
mod survey;
mod tails;

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use self::learning::Learning;
use self::local::Local;
use self::schedule::Schedule;
use self::search::Search;
use self::survey::Survey;
use super::independence::Independence;
use super::kernel::{Acceptance, Chain, Draws, Interchangeable, Kernel, Parameter, decode, encode};
use super::path::Path;
use super::target::{Conditionals, Target};
use crate::Result;
use crate::math::linear::Matrix;
use crate::math::random::Rng;

/// Chooses and tunes its own moves.
pub struct Auto<'a> {
    target: &'a dyn Target,
    conditionals: Option<&'a dyn Conditionals>,
}

#[derive(Serialize, Deserialize)]
enum Stage {
    Searching(Search),
    Surveying(Survey),
    Learning(Learning),
    Frozen(Schedule),
}

#[derive(Serialize, Deserialize)]
struct State {
    point: Vec<f64>,
    stage: Stage,
    /// The proposal's overall shape, which steers the steps that stand in for sweeps.
    root: Option<Matrix>,
    /// Whether a leap follows every sweep.
    leaping: bool,
    /// Independence steps accepted, and taken.
    jumps: (u64, u64),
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
        Self { target: model, conditionals: Some(model) }
    }

    /// For a log density alone, of at most 64 coordinates.
    pub fn without_conditionals(target: &'a dyn Target) -> Self {
        Self { target, conditionals: None }
    }

    fn chain(&self, state: State) -> Box<dyn Chain + '_> {
        Box::new(AutoChain {
            kernel: self,
            state,
            independence: Independence::default(),
            path: Path::default(),
        })
    }

    fn local<'b>(&'b self, root: &'b Option<Matrix>, leaping: bool) -> Local<'b> {
        Local { target: self.target, conditionals: self.conditionals, root: root.as_ref(), leaping }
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
            Some(_) => Stage::Searching(Search::default()),
            None => Stage::Surveying(Survey::of_starts(search::candidates(self.target, rng))),
        };
        Ok(self.chain(State { point: Vec::new(), stage, root: None, leaping: false, jumps: (0, 0) }))
    }

    fn restore(&self, state: &[u8]) -> Result<Box<dyn Chain + '_>> {
        Ok(self.chain(decode(state)?))
    }
}

impl Chain for AutoChain<'_> {
    fn tune(&mut self, rng: &mut Rng) -> Result<bool> {
        let State { point, stage, root, leaping, .. } = &mut self.state;
        if let (Stage::Learning(learning), None) = (&*stage, self.kernel.conditionals) {
            *root = Some(learning.root());
        }
        let local = self.kernel.local(root, *leaping);
        let next = match stage {
            Stage::Searching(search) => search.step(local, rng).map(|candidates| {
                point.clone_from(&candidates[0].point);
                *leaping = survey::leaps_pay(local, point, rng);
                match Survey::begin(Local { leaping: *leaping, ..local }, candidates, point, rng) {
                    ControlFlow::Continue(survey) => Stage::Surveying(survey),
                    ControlFlow::Break(schedule) => Stage::Frozen(schedule),
                }
            }),
            Stage::Surveying(survey) => survey.step(self.kernel.target).map(|learning| {
                if self.kernel.conditionals.is_none() {
                    point.clone_from(&learning.main_mode().centre);
                }
                Stage::Learning(learning)
            }),
            Stage::Learning(learning) => {
                learning.step(local, point, &mut self.independence, rng).map(Stage::Frozen)
            }
            Stage::Frozen(_) => return Ok(true),
        };
        if let Some(next) = next {
            *stage = next;
        }
        Ok(false)
    }

    fn sample(&mut self, rng: &mut Rng, draws: &mut Draws) -> Result<()> {
        let State { point, stage: Stage::Frozen(schedule), root, leaping, jumps } = &mut self.state else {
            unreachable!("the driver samples only after tuning")
        };
        let (local, path) = (self.kernel.local(root, *leaping), &mut self.path);
        let (leaps, sweeps) = schedule.next_round();
        (0..leaps).for_each(|_| _ = local.split_merge(point, rng));
        if let Some(sweeps) = sweeps {
            path.sweep(&local, point, sweeps, rng);
            path.report(local.target, draws);
        }
        if let Some((proposal, steps)) = &schedule.jumps {
            let accepted = self.independence.walk((local.target, proposal), point, *steps, path, rng);
            *jumps = (jumps.0 + accepted as u64, jumps.1 + steps.0 as u64);
            path.report(local.target, draws);
        }
        Ok(())
    }

    fn acceptance(&self) -> Vec<Acceptance> {
        let (accepted, taken) = self.state.jumps;
        let rate = Acceptance { name: "independence steps".into(), rate: accepted as f64 / taken as f64 };
        (taken > 0).then_some(rate).into_iter().collect()
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.state)
    }
}
