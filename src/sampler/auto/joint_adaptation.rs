//! One adaptation for all of a fit's chains, which sees as many points as theirs would between them.
//!
//! It refits to every round's points, so it can tell where a chain would stick, and goes on until there is no such place.

use serde::{Deserialize, Serialize};

use super::adapt_proposal::{ImportanceSample, ProposalAdaptation};
use super::archive::Archive;
use super::local_move::LocalMove;
use super::schedule::{Efficiency, Schedule};
use crate::math::linear::Matrix;
use crate::math::random::Rng;
use crate::sampler::moves::independence::Independence;
use crate::sampler::proposal::{Part, Proposal};
use crate::sampler::shared_search::{Furthest, SharedSearch};
use crate::sampler::target::Target;
use crate::sampler::tuning::adaptation::*;
use crate::sampler::tuning::pilot::SLICE_TAU;

/// What the chains share.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Joint {
    adaptation: ProposalAdaptation,
    archive: Archive,
    /// Where its runs of sweeps have got to.
    point: Vec<f64>,
    /// How well sweeps and independence steps do, once it is over.
    efficiencies: Option<[Efficiency; 2]>,
}

/// One chain's part in it.
#[derive(Serialize, Deserialize)]
pub(super) struct JointAdaptation {
    shared: SharedSearch<Joint>,
    /// The modes that only this chain has found, each weighed against all the others.
    own_modes: Vec<Part>,
}

impl JointAdaptation {
    /// Begins from the `modes` that every chain knows, heaviest first.
    pub fn new(modes: Vec<Part>, own_modes: Vec<Part>, chain: &Rng) -> Self {
        let (point, adaptation) = (modes[0].centre.clone(), ProposalAdaptation::new(modes, SLICE_TAU));
        let joint = Joint { adaptation, archive: Archive::default(), point, efficiencies: None };
        Self { shared: SharedSearch::new([joint], chain), own_modes }
    }

    /// Makes a round, or catches up with another chain. At the end, returns the schedule and the Cholesky factor
    /// for its slice sweeps.
    pub fn advance(&mut self, local: LocalMove, furthest: &Furthest<Joint>) -> Option<(Schedule, Matrix)> {
        let round = |joint: &mut Joint, rng: &mut Rng| {
            let root = joint.adaptation.root();
            joint.efficiencies = joint.round(LocalMove { root: Some(&root), ..local }, rng);
            joint.efficiencies.is_some()
        };
        let Joint { adaptation, efficiencies, .. } = self.shared.advance(furthest, round)?.pop()?;
        let ([sweeps, independence], root) = (efficiencies?, adaptation.root());
        let proposal =
            self.own_modes.drain(..).fold(adaptation.proposal, |proposal, part| proposal.with_part(part));
        Some((Schedule::mixed(local, sweeps, independence, proposal), root))
    }
}

impl Joint {
    /// Returns how well sweeps and independence steps do, when more rounds would not pay.
    fn round(&mut self, local: LocalMove, rng: &mut Rng) -> Option<[Efficiency; 2]> {
        let Self { adaptation, archive, point, .. } = self;
        let is_cheap = local.target.cost() < COSTLY_POINT;
        let aim = if is_cheap { JOINT_CHEAP } else { JOINT_COSTLY };
        let (mut scored, is_first) = (Independence::default(), adaptation.rounds == 0);
        let mut fresh = adaptation.draw(local, &aim, &mut scored, rng);
        let mut sweeps = Efficiency { tau: SLICE_TAU, cost: local.cost() };
        if is_first && fresh.independence.tau < normal_tau(point.len()) {
            return Some([sweeps, fresh.independence]);
        }
        if is_first && is_cheap {
            scout(local.target, archive, rng);
        }

        // Costly sweeps are too few to find what a fair proposal misses.
        let runs = (is_cheap || fresh.independence.tau > UNTRUSTED_TAU)
            .then(|| adaptation.run_sweeps(local, point, &scored.batch.points, &fresh, rng));
        let review = archive.extend(&adaptation.proposal, &mut scored);
        let all = ImportanceSample::of(&scored, fresh.independence.cost);
        let mut pool = adaptation.pool(&mut scored, &all, runs);
        sweeps.tau = pool.sweep_tau;

        let is_good = review.stickiness < aim.tau && adaptation.rounds >= ASSURED_JOINT_ROUNDS;
        let is_over = is_good || adaptation.should_give_up(local, &aim, sweeps, fresh.independence);
        if !is_good {
            if review.stickiness > STICKY {
                adaptation.add_part(review.stickiest, pool.ess);
            }
            adaptation.refit(local, &aim, &mut scored, &mut pool);
        }
        // Wide tails raise τ, but leave no more for costly sweeps to do.
        if !is_cheap && review.stickiness < STICKY {
            fresh.independence.tau = fresh.independence.tau.min(review.stickiness.max(1.0));
        }
        is_over.then(|| adaptation.allowing_for_doubt(local, sweeps, &fresh))
    }
}

/// Adds to the archive points from all over the region that starts come from. With weak data, that holds
/// ledges with some mass and no top, which no climb finds and a proposal would reach only by luck.
fn scout(target: &dyn Target, archive: &mut Archive, rng: &mut Rng) {
    let starts: Vec<Vec<f64>> = (0..SCOUTED_STARTS).map(|_| target.start(rng)).collect();
    let mean = |term: &dyn Fn(&[f64]) -> f64| {
        starts.iter().map(|start| term(start)).sum::<f64>() / starts.len() as f64
    };
    let centre: Vec<f64> = (0..target.dimension()).map(|at| mean(&|start| start[at])).collect();
    let sd = |(at, centre): (usize, &f64)| mean(&|start| (start[at] - centre).powi(2)).sqrt();
    let sds: Vec<f64> = centre.iter().enumerate().map(sd).collect();
    if sds.iter().all(|sd| sd.is_normal()) {
        let part = Part { weight: 1.0, centre, root: Matrix::diagonal(&sds) };
        let (wide, mut scored) =
            (Proposal::new(vec![part], CHEAP.degrees_of_freedom), Independence::default());
        wide.draw(SCOUTS, &mut scored.batch, rng);
        scored.score(target, &wide);
        archive.extend(&wide, &mut scored);
    }
}
