//! The values that a prior's argument or a fixed parameter may take.

#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub(super) lowest: f64,
    pub(super) highest: f64,
    pub(super) words: &'static str,
}

impl Range {
    pub const REAL: Self = Self { lowest: -1e300, highest: 1e300, words: "that is finite" };
    /// Its square must be a double too.
    pub const SCALE: Self = Self { lowest: 1e-140, highest: 1e140, words: "from 1e-140 to 1e140" };
    /// The log of a positive double.
    pub const LOG: Self = Self { lowest: -650.0, highest: 650.0, words: "from -650 to 650" };
    pub const POSITIVE: Self = Self { lowest: 1e-300, highest: 1e300, words: "above 0" };
    pub const NON_NEGATIVE: Self = Self { lowest: 0.0, highest: 1e300, words: "0 or more" };
    pub const PROBABILITY: Self = Self { lowest: 0.0, highest: 1.0, words: "from 0 to 1" };
    /// Log draws reach −40 / shape, and past these limits lose the digits that the data decide.
    pub const SHAPE: Self = Self { lowest: 1e-8, highest: 1e15, words: "from 1e-8 to 1e15" };
}
