//! What one fit is given, and the same with its draws.

use super::variation::Variation;
use crate::Result;
use crate::data::Group;
use crate::engine::{Outcome, Plan, Sink, sample_draws};
use crate::model::{Model, Spec};
use crate::sampler::{Draws, Moves};

/// A model, the rows to fit it to, and how to sample it.
pub(crate) struct Problem<'a> {
    pub spec: &'a Spec,
    pub group: &'a Group,
    /// The names of the model's data columns.
    pub names: &'a [String],
    /// How many groups the data have. They share one budget for the answers that are kept.
    pub groups: usize,
    pub plan: Plan,
    pub moves: Moves,
}

impl Problem<'_> {
    /// The same model and priors with another k.
    pub fn spec_at(&self, components: usize) -> Spec {
        Spec { components, ..self.spec.clone() }
    }

    /// The same rows and plan for another model.
    pub fn with_spec<'s>(&'s self, spec: &'s Spec) -> Problem<'s> {
        Problem { spec, plan: self.plan.clone(), moves: self.moves.clone(), ..*self }
    }

    pub fn model(&self) -> Result<Model> {
        self.spec.build(&self.group.rows, self.names)
    }

    /// The model with one prior changed, unless that prior is too extreme to compute with.
    pub(super) fn varied(&self, Variation { prior, width }: Variation) -> Option<Model> {
        self.spec.build_widened(&self.group.rows, self.names, prior, width.factor()).ok()
    }
}

/// A problem whose chains have finished.
pub(crate) struct Sampled<'a> {
    pub problem: &'a Problem<'a>,
    pub model: &'a Model,
    pub outcome: &'a Outcome,
    pub sink: &'a dyn Sink,
}

impl Sampled<'_> {
    /// About `most` evenly spaced draws of the first `columns`, chain after chain.
    pub(super) fn draws(&self, columns: usize, most: usize) -> Result<Draws> {
        sample_draws(self.sink, self.problem.plan.chains, self.outcome.draws as usize, columns, most)
    }
}
