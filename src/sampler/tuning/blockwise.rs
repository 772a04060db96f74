//! Updates of one block after another.

/// As for [`gibbs`](super::gibbs), counting one point for each coordinate.
pub const BATCH_COST: f64 = 1e5;
/// As for [`gibbs`](super::gibbs), in passes.
pub const LONGEST_BATCH: f64 = 64.0;
/// The passes in which slice widths adapt. A slice step tolerates a rough width, so few are needed.
pub const SLICE_TUNING_PASSES: usize = 60;
/// The largest Metropolis-Hastings block. Its covariance costs d² a step, and as many steps to learn.
pub const LARGEST_METROPOLIS: usize = 500;
