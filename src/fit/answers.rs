//! A fit's answers for rows, and its fit check.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::problem::{Problem, Sampled};
use crate::Result;
use crate::analysis::{Budget, Curve, FitCheck, FittedCounts, Memberships, Replication};
use crate::data::Rows;
use crate::math::spacing::evenly_spaced;
use crate::model::gp::GaussianProcess;
use crate::model::mixture::{Mixture, family};
use crate::model::{Model, Spec};
use crate::sampler::{Draws, Target};
use crate::store::Versioned;

/// The share of the sampling's nominal cost that memberships may take, and replicates too.
const SHARE: f64 = 0.03;
/// The nanoseconds that each may take however cheap the sampling: for a lone fit, and for one of several groups.
const ALLOWANCE: [f64; 2] = [5e6, 4e5];
const FEWEST_DRAWS: usize = 64;
const MOST_DRAWS: usize = 4096;
/// The samples of one fit, and of all a case's groups, hold about this many numbers at most.
const MOST_NUMBERS: [usize; 2] = [1 << 17, 1 << 23];

/// All that is needed to answer for any row, without the data or the other draws.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answers {
    pub labels: Vec<String>,
    /// Where the data were, unless they came from a pipe.
    pub source: Option<PathBuf>,
    /// The model's data columns.
    pub names: Vec<String>,
    /// A few of the fitted rows and their frequencies: enough to build a model in the data's units.
    /// A Gaussian process has them all.
    anchors: (Vec<Vec<f64>>, Vec<f64>),
    /// Evenly spaced draws, by column.
    sample: Vec<Vec<f64>>,
    pub counts: Option<FittedCounts>,
}

impl Versioned for Answers {
    const NAME: &str = "a fit's answers";
    const VERSION: u8 = 1;
}

impl Answers {
    fn new(problem: &Problem, source: Option<PathBuf>, anchors: Rows, sample: Draws) -> Self {
        Self {
            labels: problem.group.labels.clone(),
            source,
            names: problem.names.to_vec(),
            anchors: (anchors.columns, anchors.frequency),
            sample: sample.columns,
            counts: None,
        }
    }

    /// Lends the fit's memberships to `work`.
    pub fn with_memberships<T>(&self, spec: &Spec, work: impl FnOnce(&Memberships) -> T) -> Result<T> {
        Ok(work(&Memberships::new(self.model(spec)?.mixture()?, &Draws { columns: self.sample.clone() })))
    }

    /// Lends a Gaussian process's curve to `work`.
    pub fn with_curve<T>(&self, spec: &Spec, work: impl FnOnce(&Curve) -> T) -> Result<T> {
        Ok(work(&Curve::new(self.model(spec)?.gp()?, &Draws { columns: self.sample.clone() })))
    }

    /// At most `most` evenly spaced draws of its sample.
    pub fn thinned_sample(&self, most: usize) -> Draws {
        let thin = |column: &Vec<f64>| evenly_spaced(column.len(), most).map(|draw| column[draw]).collect();
        Draws { columns: self.sample.iter().map(thin).collect() }
    }

    pub fn model(&self, spec: &Spec) -> Result<Model> {
        let (columns, frequency) = self.anchors.clone();
        spec.build(&Rows { columns, frequency }, &self.names)
    }
}

/// The fit check, and the answers if the model has any. `source` is the data file.
pub(crate) fn answer(sampled: &Sampled, source: Option<PathBuf>) -> Result<(FitCheck, Option<Answers>)> {
    let (check, answers) = if let Ok(process) = sampled.model.gp() {
        answer_curve(sampled, process, source)?
    } else if let Ok(mixture) = sampled.model.mixture() {
        answer_mixture(sampled, mixture, source)?
    } else {
        return Ok((FitCheck::default(), None));
    };
    Ok((check, Some(answers)))
}

fn answer_mixture(
    sampled: &Sampled,
    mixture: &Mixture,
    source: Option<PathBuf>,
) -> Result<(FitCheck, Answers)> {
    let problem @ Problem { spec, group, groups, plan, .. } = sampled.problem;
    let (rows, columns) = (&group.rows, mixture.parameters().len());
    let steps = plan.chains as f64 * sampled.outcome.draws as f64 * plan.thin as f64;
    let budget =
        Budget((SHARE * steps * mixture.cost()).max(ALLOWANCE[usize::from(!group.labels.is_empty())]));
    let room = MOST_NUMBERS[0].min(MOST_NUMBERS[1] / groups) / columns;
    let wanted =
        budget.repeats(Memberships::cost(mixture), FEWEST_DRAWS, room.clamp(FEWEST_DRAWS, MOST_DRAWS));
    let sample = sampled.draws(columns, wanted)?;

    let bounded = family::find(&spec.family)?.bounded;
    let (check, counts) =
        Replication { mixture, rows, bounded, draws: &sample, key: plan.key }.compare(budget);
    Ok((check, Answers { counts, ..Answers::new(problem, source, anchors(problem), sample) }))
}

/// Keeps what a Gaussian process's curve needs: all its rows, and some draws.
fn answer_curve(
    sampled: &Sampled,
    process: &GaussianProcess,
    source: Option<PathBuf>,
) -> Result<(FitCheck, Answers)> {
    let sample = sampled.draws(process.parameters().len(), Curve::draws_wanted(process))?;
    let check = FitCheck { jittered: Curve::new(process, &sample).jittered_share(), ..FitCheck::default() };
    Ok((check, Answers::new(sampled.problem, source, sampled.problem.group.rows.clone(), sample)))
}

/// Evenly spaced rows, as few as the model can be built from.
fn anchors(problem: &Problem) -> Rows {
    let rows = &problem.group.rows;
    let mut wanted = 16 * rows.columns.len();
    loop {
        let pick = |column: &Vec<f64>| evenly_spaced(rows.len(), wanted).map(|row| column[row]).collect();
        let few = Rows { columns: rows.columns.iter().map(pick).collect(), frequency: pick(&rows.frequency) };
        if wanted >= rows.len() || problem.spec.build(&few, problem.names).is_ok() {
            return few;
        }
        wanted *= 4;
    }
}
