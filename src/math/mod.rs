//! Vector arithmetic, random variates and small linear algebra.

pub(crate) mod blocks;
pub mod level;
pub mod linear;
pub(crate) mod logs;
pub mod matching;
pub mod packed;
pub mod random;
pub(crate) mod scratch;
pub(crate) mod softmax;
pub(crate) mod spacing;
pub(crate) mod systematic;
pub(crate) mod tails;
pub(crate) mod threads;
pub mod vector;

/// ln(exposureᶜᵒᵘⁿᵗ / count!): the part of a Poisson log probability that the rate does not affect.
pub(crate) fn poisson_offset(count: f64, exposure: f64) -> f64 {
    if count > 0.0 { count * libm::log(exposure) - libm::lgamma(count + 1.0) } else { 0.0 }
}
