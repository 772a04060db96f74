//! The evidence for each k, with no range given and no converged fit.

use serde::{Deserialize, Serialize};

use super::assessment::{VariedPrior, short_run};
use super::problem::Problem;
use crate::Result;
use crate::analysis::Evidence;
use crate::engine::{Activity, Driver};

/// The values of k that are weighed beyond the one with the most evidence.
const PAST_THE_BEST: usize = 2;

/// What is known of one k.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Weighed {
    pub components: usize,
    pub evidence: Option<Evidence>,
    /// The evidence under each changed prior, the location's first.
    pub varied: Vec<VariedPrior>,
}

/// Weighs k = 1, 2, ... in order, whatever k the problem has.
pub(crate) fn weigh(problem: &Problem, driver: &Driver) -> Result<Vec<Weighed>> {
    let (mut rows, mut best) = (Vec::new(), (0, f64::NEG_INFINITY));
    while rows.len() < best.0 + PAST_THE_BEST {
        let components = rows.len() + 1;
        let _doing = driver.doing(Activity::Weighing(components));
        let (evidence, varied) = short_run(&problem.with_spec(&problem.spec_at(components)), driver)?;
        if let Some(found) = evidence.filter(|found| found.log_marginal_likelihood > best.1) {
            best = (components, found.log_marginal_likelihood);
        }
        rows.push(Weighed { components, evidence, varied });
    }
    Ok(rows)
}
