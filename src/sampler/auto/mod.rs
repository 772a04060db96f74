//! The default sampler: Gibbs sweeps interleaved with independence steps and the model's own leaps.
//!
//! Each chain tunes itself alone, in stages: it searches from many starts, tries plain Gibbs, climbs
//! the modes that it found, fits a proposal to them, and freezes a schedule. Every choice comes from
//! counts and nominal costs, never from the clock.

mod learning;
mod schedule;
mod search;
mod survey;

use serde::{Deserialize, Serialize};

use self::learning::Learning;
use self::schedule::{LEAP_STEPS, Schedule};
use self::search::Search;
use self::survey::Survey;
use super::independence::Independence;
use super::kernel::{Chain, Draws, Interchangeable, Kernel, Parameter, decode, encode};
use super::path::Path;
use super::target::Conditionals;
use crate::Result;
use crate::math::random::Rng;

/// Nominal nanoseconds that a stage of tuning may always spend: too few for anyone to notice.
const FREE_ALLOWANCE: f64 = 1.5e6;
/// The effective draws that a chain is expected to give. Tuning may cost about as much as they do.
const TYPICAL_YIELD: f64 = 500.0;

/// Chooses and tunes its own moves.
pub struct Auto<'a>(pub &'a dyn Conditionals);

#[derive(Serialize, Deserialize)]
enum Stage {
    Searching(Search),
    Surveying(Survey),
    Learning(Learning),
    Frozen(Schedule),
}

struct AutoChain<'a> {
    target: &'a dyn Conditionals,
    point: Vec<f64>,
    stage: Stage,
    independence: Independence,
    path: Path,
}

impl Auto<'_> {
    fn chain(&self, (point, stage): (Vec<f64>, Stage)) -> Box<dyn Chain + '_> {
        Box::new(AutoChain {
            target: self.0,
            point,
            stage,
            independence: Independence::default(),
            path: Path::default(),
        })
    }
}

impl Kernel for Auto<'_> {
    fn parameters(&self) -> &[Parameter] {
        self.0.parameters()
    }

    fn interchangeable(&self) -> &[Interchangeable] {
        self.0.interchangeable()
    }

    fn start(&self, _: &mut Rng) -> Result<Box<dyn Chain + '_>> {
        Ok(self.chain((Vec::new(), Stage::Searching(Search::default()))))
    }

    fn restore(&self, state: &[u8]) -> Result<Box<dyn Chain + '_>> {
        Ok(self.chain(decode(state)?))
    }
}

impl Chain for AutoChain<'_> {
    fn tune(&mut self, rng: &mut Rng) -> Result<bool> {
        let (target, point) = (self.target, &mut self.point);
        let next = match &mut self.stage {
            Stage::Searching(search) => {
                search.step(target, rng).map(|candidates| Survey::begin(target, candidates, point, rng))
            }
            Stage::Surveying(survey) => survey.step(target).map(Stage::Learning),
            Stage::Learning(learning) => {
                learning.step(target, point, &mut self.independence, rng).map(Stage::Frozen)
            }
            Stage::Frozen(_) => return Ok(true),
        };
        if let Some(next) = next {
            self.stage = next;
        }
        Ok(false)
    }

    fn sample(&mut self, rng: &mut Rng, draws: &mut Draws) -> Result<()> {
        let Self { target, point, stage: Stage::Frozen(schedule), independence, path } = self else {
            unreachable!("the driver samples only after tuning")
        };
        let (leaps, sweeps) = schedule.next_round();
        (0..leaps).for_each(|_| target.leap(point, LEAP_STEPS, rng));
        if let Some(sweeps) = sweeps {
            path.sweep(*target, point, sweeps, rng);
            path.report(*target, draws);
        }
        if let Some((proposal, steps)) = &schedule.jumps {
            independence.walk((*target, proposal), point, *steps, path, rng);
            path.report(*target, draws);
        }
        Ok(())
    }

    fn save(&self) -> Vec<u8> {
        encode(&(&self.point, &self.stage))
    }
}
