//! Split-merge and birth-death moves (Richardson and Green 1997), with the labels summed out.
//!
//! With more components than the data need, the spare one shares a real one's rows or has almost no
//! weight. Gibbs takes ever longer to carry it elsewhere as the data grow; these moves do it at once.
//!
//! A *reduction* r is a merge or a death. One is picked with a probability P(r | x) that favours those
//! which change the likelihood least, and gives a mixture of k − 1. A way back to k, proposed with density q(y)
//! in the posterior's coordinates, has weight w(y) = π(y) P(its reduction | y) / q(y). `steps` uses these weights
//! to move with k fixed, and `sizes` to compare the evidence for k and k − 1.

mod averaging;
mod birth;
mod candidates;
mod reduction;
mod sizes;
mod splitting;
mod steps;
mod submixture;
#[cfg(test)]
mod tests;

pub(super) use sizes::growth_weights;
pub(super) use steps::take;
