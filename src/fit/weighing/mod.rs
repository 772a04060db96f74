//! The evidence for each k, with no range given and no converged fit.
//!
//! Each k gets a short run. Its evidence comes from a bridge to the run with one component fewer, which is precise
//! where the extra one is spare, or else from a bridge of its own. Runs that could change the choice are then
//! lengthened.

mod look_ahead;
mod trial;
mod tuning;

use serde::{Deserialize, Serialize};

use self::look_ahead::LookAhead;
use self::trial::Trial;
use self::tuning::*;
use super::assessment::VariedPrior;
use super::parsimony::choose_k;
use super::problem::Problem;
use crate::analysis::Evidence;
use crate::engine::{Activity, Driver};
use crate::{ErrorKind, Result};

/// What is known of one k.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Weighed {
    pub components: usize,
    pub evidence: Option<Evidence>,
    /// The evidence under each changed prior, the location's first.
    pub varied: Vec<VariedPrior>,
}

fn log_evidences(trials: &[Trial], errors: f64) -> Vec<f64> {
    let value = |evidence: Evidence| evidence.log_marginal_likelihood + errors * evidence.se;
    trials.iter().map(|trial| trial.evidence().map_or(f64::NEG_INFINITY, value)).collect()
}

fn highest(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

/// The first trial that is as good as any is sure to be.
fn leader(trials: &[Trial]) -> usize {
    let sure = log_evidences(trials, -1.0);
    sure.iter().position(|value| *value >= highest(&sure) - TIE).unwrap_or(0)
}

/// Whether the error of one trial's own bridge could change the choice of k.
fn is_decisive(trials: &[Trial], at: usize) -> bool {
    let resting = trials[at + 1..].iter().take_while(|trial| trial.rests_on_smaller()).count();
    let chosen = |errors: f64| {
        let mut values = log_evidences(trials, 0.0);
        values[at..=at + resting].iter_mut().for_each(|value| *value += errors * trials[at].own_error());
        choose_k((1..).zip(values))
    };
    chosen(-REACH) != chosen(REACH)
}

/// Which runs to lengthen: those whose bridge the evidence of a contender rests on, if it is too rough.
fn too_short(trials: &[Trial]) -> Vec<bool> {
    let (least, reaches) = (highest(&log_evidences(trials, -1.0)) - CONTENTION, log_evidences(trials, REACH));
    let (mut rough, mut is_relied_on) = (Vec::new(), false);
    for (at, trial) in trials.iter().enumerate().rev() {
        let matters = is_relied_on || reaches[at] > least || trial.evidence().is_none();
        is_relied_on = matters && trial.rests_on_smaller();
        let error = trial.own_error();
        let is_rough = error > USUAL_ERROR || error > DECISIVE_ERROR && is_decisive(trials, at);
        rough.extend((matters && is_rough && trial.can_grow()).then_some((at, error)));
    }
    let roughest = rough.iter().map(|(_, error)| *error).fold(0.0, f64::max);
    let mut too_short = vec![false; trials.len()];
    for (at, _) in rough.into_iter().filter(|(_, error)| ROUGHEST_FIRST * error >= roughest) {
        too_short[at] = true;
        if trials[at].rests_on_smaller() {
            too_short[at - 1] |= trials[at - 1].length() <= trials[at].length() && trials[at - 1].can_grow();
        }
    }
    too_short
}

/// Brings every estimate up to date. Bridges pass upward, and then bounds pass downward.
fn estimate(trials: &mut [Trial], problem: &Problem) {
    let count = trials.len();
    trials.iter_mut().for_each(|trial| trial.least = None);
    for (turn, at) in (0..count).chain((0..count).rev()).chain(0..count).enumerate() {
        if (count..2 * count).contains(&turn) {
            trials[at].least = trials.get(at + 1).and_then(Trial::least_for_smaller);
        }
        let (smaller, rest) = trials.split_at_mut(at);
        rest[0].estimate(smaller.last(), problem);
    }
}

/// Lengthens runs until none is too short.
fn refine(trials: &mut [Trial], problem: &Problem, driver: &Driver) -> Result<()> {
    loop {
        let too_short = too_short(trials);
        if !too_short.contains(&true) {
            return Ok(());
        }
        for (trial, _) in trials.iter_mut().zip(too_short).filter(|(_, is_too_short)| *is_too_short) {
            let _doing = driver.doing(Activity::Weighing(trial.components));
            trial.lengthen(problem, driver)?;
        }
        estimate(trials, problem);
    }
}

/// Weighs k = 1, 2, ... in order, whatever k the problem has.
pub(crate) fn weigh(problem: &Problem, driver: &Driver) -> Result<Vec<Weighed>> {
    let (mut trials, mut ahead): (Vec<Trial>, _) = (Vec::new(), LookAhead::default());
    while trials.len() < MOST_COMPONENTS {
        let _doing = driver.doing(Activity::Weighing(trials.len() + 1));
        if trials.len() > leader(&trials) + PAST_THE_BEST {
            refine(&mut trials, problem, driver)?;
            let leader = leader(&trials);
            if trials.len() > leader + PAST_THE_BEST
                && !ahead.might_beat(&trials[leader], trials.len() + 1, problem, driver)
            {
                break;
            }
        }
        match Trial::new(trials.len() + 1, problem, driver) {
            Ok(trial) => {
                trials.push(trial);
                estimate(&mut trials, problem);
            }
            // The model cannot be so large.
            Err(error) if error.kind() == ErrorKind::Input && trials.len() > 1 => break,
            Err(error) => return Err(error),
        }
    }
    refine(&mut trials, problem, driver)?;
    Ok(trials.iter().map(|trial| trial.weighed(problem)).collect())
}
