//! The changes of prior that a firm choice of k survives. They are made one at a time, since joint ones cancel.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Which way a prior changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Width {
    Wider,
    Narrower,
}

impl Width {
    pub const BOTH: [Self; 2] = [Self::Wider, Self::Narrower];

    /// An order of magnitude, which is about how far reasonable people's priors differ. Each prior says
    /// what that means for it.
    pub(super) fn factor(self) -> f64 {
        match self {
            Self::Wider => 10.0,
            Self::Narrower => 0.1,
        }
    }
}

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wider => "wider",
            Self::Narrower => "narrower",
        })
    }
}

/// One prior, changed one way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Variation {
    /// Its place in [`Model::varied_priors`](crate::model::Model::varied_priors).
    pub prior: usize,
    pub width: Width,
}

impl Variation {
    /// The prior on where components lie.
    pub const LOCATION: usize = 0;
}
