//! A fit's answers for rows, and its fit check.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::problem::{Problem, Sampled};
use crate::analysis::{Budget, Curve, FitCheck, FittedCounts, Memberships, Replication};
use crate::data::Rows;
use crate::model::{Predictive, Regression, RowModel, Spec};
use crate::sampler::Draws;
use crate::store::Versioned;
use crate::{Error, Result};

/// The share of the sampling's nominal cost that memberships may take, and replicates too.
const SHARE: f64 = 0.03;
/// The nanoseconds that each may take however cheap the sampling: for a lone fit, and for one of several groups.
const LEAST_BUDGET: [f64; 2] = [5e6, 2e5];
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
    /// The fitted columns and their frequencies, which only a regression needs.
    rows: (Vec<Vec<f64>>, Vec<f64>),
    /// Evenly spaced draws, by column.
    sample: Vec<Vec<f64>>,
    pub counts: Option<FittedCounts>,
    /// The fit's priors as JSON, if the case's spec leaves some to each group's data. They decide the model's
    /// columns and resolution.
    priors: Option<String>,
}

type AnswersV1 = (
    Vec<String>,
    Option<PathBuf>,
    Vec<String>,
    (Vec<Vec<f64>>, Vec<f64>),
    Vec<Vec<f64>>,
    Option<FittedCounts>,
);

impl Versioned for Answers {
    const NAME: &str = "a fit's answers";
    const VERSION: u8 = 2;

    fn upgrade(_version: u8, body: &[u8]) -> Option<Self> {
        let ((labels, source, names, rows, sample, counts), rest) =
            postcard::take_from_bytes::<AnswersV1>(body).ok()?;
        rest.is_empty().then_some(Self { labels, source, names, rows, sample, counts, priors: None })
    }
}

impl Answers {
    fn new(sampled: &Sampled, source: Option<PathBuf>, rows: Rows, sample: Draws) -> Self {
        let (problem, priors) = (sampled.problem, &sampled.model.resolved().prior);
        Self {
            labels: problem.group.labels.clone(),
            source,
            names: problem.names.to_vec(),
            rows: (rows.columns, rows.frequency),
            sample: sample.columns,
            counts: None,
            priors: (*priors != problem.spec.prior).then(|| serde_json::json!(priors).to_string()),
        }
    }

    /// Lends the fit's memberships to `work`.
    pub fn with_memberships<T>(&self, spec: &Spec, work: impl FnOnce(&Memberships) -> T) -> Result<T> {
        let model = self.model(spec)?;
        Ok(work(&Memberships::new(model.row_model().ok_or_else(|| lacking("memberships"))?, &self.sample())))
    }

    /// Lends the fit's curve to `work`.
    pub fn with_curve<T>(&self, spec: &Spec, work: impl FnOnce(&Curve) -> T) -> Result<T> {
        let model = self.model(spec)?;
        Ok(work(&Curve::new(model.regression().ok_or_else(|| lacking("curve"))?, &self.sample())))
    }

    pub fn sample(&self) -> Draws {
        Draws { columns: self.sample.clone() }
    }

    pub fn model(&self, spec: &Spec) -> Result<Box<dyn Predictive>> {
        let (columns, frequency) = self.rows.clone();
        let own = self.priors.as_ref().and_then(|priors| serde_json::from_str(priors).ok());
        let own = own.map(|prior| Spec { prior, ..spec.clone() });
        own.as_ref().unwrap_or(spec).predictive(&Rows { columns, frequency }, &self.names)
    }
}

fn lacking(what: &str) -> Error {
    Error::input(format!("this model has no {what}"))
}

/// The fit check, and the answers if the model has any. `source` is the data file.
pub(crate) fn answer(sampled: &Sampled, source: Option<PathBuf>) -> Result<(FitCheck, Option<Answers>)> {
    let posterior = sampled.model.posterior();
    let (check, answers) = if let Some(model) = posterior.regression() {
        answer_curve(sampled, model, source)?
    } else if let Some((model, target)) = posterior.row_model().zip(posterior.normalised()) {
        answer_rows(sampled, model, target.cost(), source)?
    } else {
        return Ok((FitCheck::default(), None));
    };
    Ok((check, Some(answers)))
}

/// Keeps as many draws as memberships can afford, where the likelihood has this nominal `cost`.
fn answer_rows(
    sampled: &Sampled,
    model: &dyn RowModel,
    cost: f64,
    source: Option<PathBuf>,
) -> Result<(FitCheck, Answers)> {
    let Problem { group, groups, plan, .. } = sampled.problem;
    let (rows, columns) = (&group.rows, model.parameters().len());
    let steps = plan.chains as f64 * sampled.outcome.draws as f64 * plan.thin as f64;
    let budget = Budget((SHARE * steps * cost).max(LEAST_BUDGET[usize::from(!group.labels.is_empty())]));
    let room = MOST_NUMBERS[0].min(MOST_NUMBERS[1] / groups) / columns;
    let wanted = budget.repeats(Memberships::cost(cost), FEWEST_DRAWS, room.clamp(FEWEST_DRAWS, MOST_DRAWS));
    let sample = sampled.draws(columns, wanted)?;

    let (check, counts) = Replication { model, rows, draws: &sample, key: plan.key }.compare(budget);
    Ok((check, Answers { counts, ..Answers::new(sampled, source, Rows::default(), sample) }))
}

/// Keeps what a curve needs: all its rows, and some draws.
fn answer_curve(
    sampled: &Sampled,
    model: &dyn Regression,
    source: Option<PathBuf>,
) -> Result<(FitCheck, Answers)> {
    let sample = sampled.draws(model.parameters().len(), Curve::draws_wanted(model))?;
    let check = FitCheck { jittered: Curve::new(model, &sample).jittered_share(), ..FitCheck::default() };
    Ok((check, Answers::new(sampled, source, sampled.problem.group.rows.clone(), sample)))
}
