//! Plain Gibbs sampling.

/// The cost of a batch of sweeps. Longer batches spread the driver's overhead, and delay a stop.
pub const BATCH_COST: f64 = 50_000.0;
/// The most sweeps in a batch, so that a short run makes few draws that it does not keep.
pub const LONGEST_BATCH: f64 = 64.0;
