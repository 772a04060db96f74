//! The moves that a config asks for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a posterior, or a block of its parameters, is sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// The best mix of moves for the model, tuned in warm-up.
    #[default]
    Auto,
    /// Draws from the full conditionals alone.
    Gibbs,
    /// Random-walk Metropolis.
    Metropolis,
    /// Metropolis-Hastings with proposals that ignore the current state.
    Independence,
    /// Slice sampling, one parameter at a time.
    Slice,
    /// Slice sampling with a height for each factor of the density.
    ProductSlice,
}

/// One number for all parameters, or one for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or a list of numbers")]
pub enum Numbers {
    /// For all.
    One(f64),
    /// For each, in order.
    Each(Vec<f64>),
}

/// A proposal that is used as given, on the parameters' own scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { sd = 1 }")]
#[non_exhaustive]
pub struct ProposalSpec {
    /// The centre of an independence proposal.
    pub mean: Option<Numbers>,
    /// The scale of a step, or of an independence proposal.
    pub sd: Numbers,
    /// Degrees of freedom for a t distribution. Left out, the proposal is normal.
    pub df: Option<f64>,
}

impl ProposalSpec {
    /// A normal random walk with this scale. Assign to the fields for any other proposal.
    pub fn new(sd: Numbers) -> Self {
        Self { mean: None, sd, df: None }
    }
}

/// Parameters that are updated together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct BlockSpec {
    /// Their names.
    pub parameters: Vec<String>,
    /// How they are updated.
    #[serde(default)]
    pub method: Method,
    /// For `gibbs`, their full conditional.
    pub draw: Option<String>,
    /// For `metropolis` or `independence`, a proposal in place of the adapted one.
    pub proposal: Option<ProposalSpec>,
}

/// The part of `[sampler]` that chooses the moves. Make one from a [`Method`], and assign to its fields.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Moves {
    /// The method for the whole model.
    pub method: Method,
    /// A proposal in place of the adapted one.
    pub proposal: Option<ProposalSpec>,
    /// Blocks that are updated in turn instead.
    #[doc(hidden)]
    pub blocks: Vec<BlockSpec>,
}

impl From<Method> for Moves {
    fn from(method: Method) -> Self {
        Self { method, ..Self::default() }
    }
}

impl Moves {
    /// The method, if nothing else is asked for.
    pub(crate) fn plain(&self) -> Option<Method> {
        (self.proposal.is_none() && self.blocks.is_empty()).then_some(self.method)
    }
}
