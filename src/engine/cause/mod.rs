//! Shapes of a posterior that explain poor mixing or several modes. They are read from the draws alone,
//! so they are found in every kind of model.

mod funnel;
mod label_switching;

use serde::{Deserialize, Serialize};

use super::outcome::Prefix;
use crate::Result;
use crate::diagnostics::Summary;
use crate::math::spacing::evenly_spaced;

/// The draws of each chain that are looked at. A quarter of them give a spread to about 7%.
const DRAWS_PER_CHAIN: usize = 1000;
/// The most parameters that are tried as the root of the trouble.
const MOST_SUSPECTS: usize = 8;
/// The most parameters that are held beside a suspect.
const MOST_COLUMNS: usize = 64;

/// Why a fit's chains mix poorly, or why its posterior has several modes. Parameters are given by index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Cause {
    /// The modes are copies of one, in which these parameters have traded values.
    LabelSwitching(Vec<usize>),
    /// Some parameters are squeezed together as another goes to one end of its range.
    Funnel {
        /// The parameter that sets the width.
        scale: usize,
        /// Whether the neck is at its low end.
        narrows_downward: bool,
        /// The parameters that are squeezed.
        squeezed: Vec<usize>,
        /// The chains, from 0, that never leave the neck.
        trapped: Vec<usize>,
    },
}

impl Cause {
    /// `failing` has the parameters that miss the thresholds, worst first.
    pub(super) fn find(prefix: &Prefix, summaries: &[Summary], failing: &[usize]) -> Result<Option<Self>> {
        match label_switching::find(prefix, summaries)? {
            None => funnel::find(prefix, summaries.len(), failing),
            found => Ok(found),
        }
    }
}

/// The same evenly spaced draws of one column from each chain.
fn thinned(prefix: &Prefix, column: usize) -> Result<Vec<Vec<f64>>> {
    let mut whole = vec![0.0; prefix.draws];
    let of_chain = |chain| {
        prefix.sink.read(chain, column, &mut whole)?;
        Ok(evenly_spaced(prefix.draws, DRAWS_PER_CHAIN).map(|draw| whole[draw]).collect())
    };
    (0..prefix.chains).map(of_chain).collect()
}
