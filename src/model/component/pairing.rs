//! Two components as one parent, which is most like them together, and a contrast between them.

/// A one-to-one map between a pair and (parent, contrast), given the lighter one's share of the pair.
/// A contrast is in standard deviations, with a number for each free coordinate, locations first.
pub(crate) trait Pairing {
    /// `pair` is the heavier component, then the lighter.
    fn merge(&self, share: f64, pair: [&[f64]; 2], parent: &mut [f64], contrast: &mut [f64]);

    /// The reverse. Returns the log Jacobian, which is not finite if floats fail.
    fn split(&self, share: f64, parent: &[f64], contrast: &[f64], pair: [&mut [f64]; 2]) -> f64;
}
