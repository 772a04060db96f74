//! How much work a fit's answers may take.

/// Nominal nanoseconds that one answer may take. It comes from sizes, never from a clock, so results repeat.
#[derive(Clone, Copy, Debug)]
pub struct Budget(pub f64);

impl Budget {
    /// How many repeats of a job that costs `each` it pays for, kept within the limits.
    pub fn repeats(self, each: f64, least: usize, most: usize) -> usize {
        ((self.0 / each) as usize).max(least).min(most)
    }
}
