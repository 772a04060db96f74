//! Whether a much larger k might win. With many like clusters, evidence can fall for several k before it soars.

use super::trial::Trial;
use super::tuning::{AHEAD_STARTS, AHEAD_SWEEPS, MANY_COMPONENTS, ROWS_AHEAD, SHARE_OF_BIC};
use crate::analysis::mean_log_likelihood;
use crate::engine::Driver;
use crate::fit::problem::Problem;
use crate::math::packed::Packed;
use crate::math::random;

/// Chains take their streams from 0 upward, and bridges the last.
const STREAM: u64 = u64::MAX - 1;

/// How well many components fit. Spare ones neither raise nor lower a posterior's typical log likelihood by much.
#[derive(Default)]
pub(super) struct LookAhead {
    components: usize,
    log_likelihood: Option<f64>,
}

fn best_log_likelihood(problem: &Problem) -> Option<f64> {
    let (model, rng) = (problem.model().ok()?, &mut random::stream(problem.plan.key, STREAM));
    let (exact, moves) = (model.posterior().normalised()?, model.posterior().conditionals()?);
    let moves = moves.coarse().unwrap_or(moves);
    let starts = moves.good_starts().iter().take(AHEAD_STARTS).cloned().chain([moves.start(rng)]);
    let run = |mut point: Vec<f64>| {
        (0..AHEAD_SWEEPS).for_each(|_| _ = moves.sweep(&mut point, rng));
        mean_log_likelihood(exact, &Packed::from_rows(point.len(), [&point]))
    };
    starts.map(run).reduce(f64::max)
}

impl LookAhead {
    /// Whether many components fit so much better than the `leader` that `next` or more might pay for themselves.
    pub fn might_beat(&mut self, leader: &Trial, next: usize, problem: &Problem, driver: &Driver) -> bool {
        // No mixture fits better than one with a component for each distinct row (Lindsay 1983).
        if next > problem.group.rows.len().min(leader.components + MANY_COMPONENTS) {
            return false;
        }
        let n = problem.group.rows.observations();
        if 3 * next > 2 * self.components {
            self.components = MANY_COMPONENTS.max(2 * next).min(n as usize).max(next);
            let fewer =
                |&many: &usize| (n < ROWS_AHEAD * many as f64 && 2 * many > 3 * next).then_some(2 * many / 3);
            let fit = |components| best_log_likelihood(&problem.with_spec(&problem.spec_at(components)));
            let tried = std::iter::successors(Some(self.components), fewer);
            self.log_likelihood = driver.install(|| tried.filter_map(fit).reduce(f64::max));
        }
        let each = (leader.dimension() + 1) as f64 / leader.components as f64;
        let cost =
            SHARE_OF_BIC * 0.5 * each * libm::log(2.0 + n / next as f64) * (next - leader.components) as f64;
        self.log_likelihood.is_some_and(|many| many - leader.log_likelihood > cost)
    }
}
