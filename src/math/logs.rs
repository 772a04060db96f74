//! Scalar arithmetic on logarithms.

/// ln √(2π).
pub(crate) const LOG_ROOT_TAU: f64 = 0.918_938_533_204_672_8;

/// Stands for ln 0, and stays finite when multiplied by a count.
pub(crate) const LOG_ZERO: f64 = -1e200;

/// ln B(a, b).
pub(crate) fn log_beta(a: f64, b: f64) -> f64 {
    libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b)
}

/// ln(1 + eˣ).
pub(crate) fn softplus(x: f64) -> f64 {
    x.max(0.0) + libm::log1p(libm::exp(-x.abs()))
}

/// ln Σ exp(term).
pub(crate) fn log_sum_exp(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = terms.clone().fold(f64::MIN, f64::max);
    top + libm::log(terms.map(|term| libm::exp(term - top)).sum())
}

/// The log density of [`random::logistic`](super::random::logistic).
pub(crate) fn logistic_log_density(x: f64) -> f64 {
    x - 2.0 * softplus(x)
}
