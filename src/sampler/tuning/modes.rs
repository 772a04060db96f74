//! Climbing the search's candidates, and making the first proposal from their modes.

/// Climbs beyond the assured ones may cost this share of the free budget,
pub const BUDGET_SHARE: f64 = 0.3;
/// or this share of what independence steps are expected to save.
pub const SHARE_OF_SAVING: f64 = 0.05;
/// Laplace's estimate of a skewed mode's mass is rough, so modes down to e⁻¹⁴ of the best are kept.
pub const LOG_MASS_MARGIN: f64 = 14.0;
/// A candidate gets this much more margin for each coordinate, since a low mode may be wide.
pub const MARGIN_PER_COORDINATE: f64 = 2.0;
/// Two climbs that end within this squared distance, in standard deviations, have found one mode.
pub const SAME_MODE: f64 = 1.0;
/// The most modes in the proposal. Each adds to the cost of every step.
pub const MOST_MODES: usize = 12;
/// A mode's least weight against the heaviest's, so that it gets enough proposals to measure its mass.
pub const LEAST_WEIGHT: f64 = 0.1;
/// The first proposal's degrees of freedom. Its tails are light, since the modes may well be normal.
pub const DEGREES_OF_FREEDOM: u32 = 32;

/// The climbs that are made whatever the budget, since a missed mode is a wrong answer: six, or as few as two
/// where they take over a tenth of a second. The search has ranked the candidates by mass.
pub fn assured_climbs(climb_cost: f64) -> usize {
    (1e8 / climb_cost).clamp(2.0, 6.0) as usize
}
