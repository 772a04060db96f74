//! How much tuning may cost.

/// Nominal nanoseconds that a stage of tuning may always spend: too few for anyone to notice.
pub(super) const FREE_ALLOWANCE: f64 = 1.5e6;
/// The effective draws that a chain is expected to give. Tuning may cost about as much as they do.
pub(super) const TYPICAL_YIELD: f64 = 500.0;
