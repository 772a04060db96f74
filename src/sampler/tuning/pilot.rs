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
/// The τ of slice sweeps, which get no pilot run and are taken to mix fairly well.
pub const SLICE_TAU: f64 = 3.0;
/// The most coordinates in which a proposal can follow a spare component about.
pub const MOST_SPARE_COORDINATES: usize = 8;
/// With more coordinates than this, a model that can regroup does so, and fits no proposal.
pub const MOST_COORDINATES_BESIDE_REGROUPING: usize = 24;
/// One coordinate in so many has an ESS far too low by chance in a short run, so those are passed over.
pub const UNLUCKY_ONE_IN: usize = 8;
/// The coarse approximation is checked at the ends of so many short runs,
pub const COARSE_CHECKS: usize = 8;
/// and is dropped if its error varies by more than this, which would reject most moves.
pub const LARGEST_COARSE_ERROR: f64 = 3.0;
/// It is also dropped if it hides a mode whose log mass, from one point, is within this of the best one's.
pub const HIDDEN_MARGIN: f64 = 10.0;
/// Regrouping takes over if neither sweeps nor the fitted proposal have a τ under this, about its cost in their steps.
pub const REGROUPING_TAU: f64 = 25.0;
/// Its own τ is then taken to be this.
pub const REGROUPED_TAU: f64 = 5.0;
