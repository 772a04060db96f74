//! The pilot run, which measures the sweeps' τ and so decides whether to fit a proposal.

/// The sweeps in the first run: enough for a rough ESS when they mix well.
pub const FIRST_RUN: usize = 40;
/// Runs double until one has this ESS, which gives τ's order of magnitude,
pub const ENOUGH_ESS: f64 = 15.0;
/// or this many sweeps, which shows that they mix slowly.
pub const LONG_ENOUGH: usize = 1000;
/// A run may cost this share of the fitting that it might avoid,
pub const SHARE_OF_FITTING: f64 = 0.3;
/// or this share of the free budget.
pub const BUDGET_SHARE: f64 = 0.1;
/// The points that fitting a proposal is taken to score, besides one climb.
pub const FITTING_POINTS: f64 = 300.0;
/// The τ that independence steps are expected to have after it.
pub const EXPECTED_TAU: f64 = 1.5;
/// Split-merge moves after every sweep stand in for a proposal whose fitting costs more than this, since
/// a dozen such climbs are a wait that users notice,
pub const COSTLY_FITTING: f64 = 5e7;
/// and more than this share of what it would save.
pub const SHARE_OF_SAVING: f64 = 0.25;
/// The τ of slice sweeps, which get no pilot run and are taken to mix fairly well.
pub const SLICE_TAU: f64 = 3.0;
