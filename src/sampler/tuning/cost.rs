//! What the samplers' work costs, and how much of it tuning may do.

/// What a stage of tuning may always spend: too little for anyone to notice.
pub const FREE_BUDGET: f64 = 1.5e6;
/// Half the effective draws that the default plan asks for. Tuning may cost about as much as they do.
pub const TYPICAL_ESS: f64 = 1000.0;

/// Scoring a point alone, which has the overhead of a whole batch.
pub fn single_point(point_cost: f64) -> f64 {
    point_cost + 100.0
}

/// Ranking and storing a draw.
pub fn draw_handling(parameters: usize) -> f64 {
    25.0 * (parameters + 2) as f64
}

/// Drawing a point from a mixture of t distributions and finding its density: a triangular product a part.
pub fn proposal(d: f64, parts: usize) -> f64 {
    6.0 + 1.5 * d + (parts + 2) as f64 * (0.6 + 0.015 * d * (d + 3.0))
}

/// A round of Newton's method: the points of the differences and the line search, and an eigensystem.
pub fn newton_round(d: f64, point_cost: f64) -> f64 {
    (d * (d + 1.0) + 9.0) * (point_cost + 2.0 * d) + 25.0 * d * d * d
}

/// One point of a round of adaptation, with its share of the sweeps and of the refitting.
pub fn adaptation_point(step_cost: f64, proposal_cost: f64) -> f64 {
    1.3 * step_cost + 4.0 * proposal_cost + 20.0
}
