//! The tuning that follows the search, from a pilot run to a schedule. All of a fit's chains share it.

use serde::{Deserialize, Serialize};

use super::adapt_proposal::ProposalAdaptation;
use super::local_move::{Choices, LocalMove};
use super::modes::ModeFinder;
use super::pilot::{self, Decision};
use super::schedule::Schedule;
use super::search::Candidate;
use crate::math::random::Rng;
use crate::sampler::moves::independence::Independence;
use crate::sampler::tuning::pilot::{REGROUPED_TAU, REGROUPING_TAU};
use crate::sampler::tuning::split_merge::SPARE_REGROUPING_STEPS;

#[derive(Clone, Serialize, Deserialize)]
enum Stage {
    Piloting(Vec<Candidate>),
    Climbing(ModeFinder),
    Adapting(ProposalAdaptation),
    Finished(Schedule),
    /// The search was on an approximation that has proved too far off.
    Misled,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tuner {
    point: Vec<f64>,
    stage: Stage,
    pub choices: Choices,
}

impl Tuner {
    /// The candidates come best first.
    pub fn after_search(candidates: Vec<Candidate>, choices: Choices) -> Self {
        Self { point: candidates[0].point.clone(), stage: Stage::Piloting(candidates), choices }
    }

    /// One bounded step, with `scored` as scratch space. Says whether tuning is over.
    pub fn step(&mut self, plain: LocalMove, scored: &mut Independence, rng: &mut Rng) -> bool {
        let Self { point, stage, choices } = self;
        let exact = plain.choosing(*choices);
        let local = exact.on_coarse();
        let next = match stage {
            Stage::Piloting(_) if pilot::is_coarse_far_off(exact, point, rng) => {
                choices.without_coarse = true;
                Some(Stage::Misled)
            }
            Stage::Piloting(candidates) => {
                Some(match pilot::run(exact, choices, std::mem::take(candidates), point, rng) {
                    Decision::FitProposal(finder) => Stage::Climbing(finder),
                    Decision::SweepsOnly(schedule) => Stage::Finished(schedule),
                })
            }
            Stage::Climbing(finder) => finder.step(local.target).map(Stage::Adapting),
            Stage::Adapting(adaptation) => adaptation.step(local, point, scored, rng).map(|schedule| {
                let is_poor = schedule.tau() > REGROUPING_TAU && local.regrouping_cost().is_some();
                if !is_poor {
                    return Stage::Finished(schedule);
                }
                (choices.with_split_merge, choices.regrouping) = (false, Some(SPARE_REGROUPING_STEPS));
                Stage::Finished(Schedule::sweeps_only(local.choosing(*choices), REGROUPED_TAU))
            }),
            Stage::Finished(_) | Stage::Misled => None,
        };
        if let Some(next) = next {
            *stage = next;
        }
        matches!(stage, Stage::Finished(_) | Stage::Misled)
    }

    /// The schedule for the exact moves, once tuning is over. There is none if the search must be made again.
    pub fn schedule(&self, exact: LocalMove) -> Option<Schedule> {
        let Stage::Finished(schedule) = &self.stage else { return None };
        Some(schedule.at_costs_of(exact))
    }
}
