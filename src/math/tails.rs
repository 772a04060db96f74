//! The logs of distribution functions, accurate where the probabilities themselves underflow or round to 1.
//!
//! Each works out the smaller tail as a factor in logs times a series or continued fraction (DLMF 8.7.1, 8.9.2
//! and 8.17.22), and the larger tail as its complement. Arguments out of range give NaN.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::logs::{LOG_ROOT_TAU, softplus};

/// The most terms of a sum. Near the centre a series needs a few times √shape of them.
const MOST_TERMS: u32 = 1_000_000;
/// From here on, three terms of Stirling's series give ln Γ to the last digit.
const LARGE: f64 = 100.0;
/// Below this, Φ is close to underflow.
const FAR_NORMAL_TAIL: f64 = -30.0;

/// The logs of the probabilities at or below a value, and above it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tails {
    pub lower: f64,
    pub upper: f64,
}

impl Tails {
    fn from_lower(lower: f64) -> Self {
        let lower = if lower > 0.0 { 0.0 } else { lower };
        Self { lower, upper: log1m_exp(lower) }
    }

    fn flipped(self) -> Self {
        Self { lower: self.upper, upper: self.lower }
    }
}

/// ln(1 − eˣ), for x ≤ 0 (Mächler 2012).
pub(crate) fn log1m_exp(x: f64) -> f64 {
    if x > -LN_2 { libm::log(-libm::expm1(x)) } else { libm::log1p(-libm::exp(x)) }
}

/// Φ(z), the standard normal's distribution function.
pub(crate) fn phi(z: f64) -> f64 {
    0.5 * libm::erfc(-z * FRAC_1_SQRT_2)
}

/// ln Φ(z).
pub(crate) fn log_phi(z: f64) -> f64 {
    if z > 0.0 {
        libm::log1p(-phi(-z))
    } else if z > FAR_NORMAL_TAIL {
        libm::log(phi(z))
    } else {
        // Laplace's continued fraction: φ(z) / Φ(z) = x + 1 / (x + 2 / (x + ⋯)) with x = −z.
        let ratio = (1..=8).rev().fold(-z, |rest, k| f64::from(k) / rest - z);
        -0.5 * z * z - LOG_ROOT_TAU - libm::log(ratio)
    }
}

/// What ln Γ(x) has beyond (x − ½) ln x − x + ln √(2π).
fn stirling_error(x: f64) -> f64 {
    if x < LARGE {
        return libm::lgamma(x) - (x - 0.5) * libm::log(x) + x - LOG_ROOT_TAU;
    }
    let square = 1.0 / (x * x);
    (1.0 / 12.0 - square * (1.0 / 360.0 - square / 1260.0)) / x
}

/// a ln(a / m) + m − a, given ln m as well, in case m underflows (after Loader 2000).
fn deviance(a: f64, m: f64, log_m: f64) -> f64 {
    let excess = (m - a) / a;
    if excess.abs() < 0.5 { a * (excess - libm::log1p(excess)) } else { a * (libm::log(a) - log_m) + m - a }
}

/// 1 / (b + a₁ / (b₁ + a₂ / (b₂ + ⋯))) by Lentz's method, where `term` gives each aₖ and bₖ.
fn continued_fraction(b: f64, term: impl Fn(u32) -> (f64, f64)) -> f64 {
    let nonzero = |x: f64| if x == 0.0 { 1e-300 } else { x };
    let (mut value, mut c, mut d) = (nonzero(b), nonzero(b), 0.0);
    for k in 1..MOST_TERMS {
        let (a, b) = term(k);
        (c, d) = (nonzero(b + a / c), 1.0 / nonzero(b + a * d));
        value *= c * d;
        if (c * d - 1.0).abs() <= f64::EPSILON || value.is_nan() {
            return 1.0 / value;
        }
    }
    f64::NAN
}

/// The tails of Gamma(shape, 1) at x.
pub(crate) fn gamma(shape: f64, x: f64) -> Tails {
    if !(shape > 0.0 && shape.is_finite()) || x.is_nan() {
        return Tails::from_lower(f64::NAN);
    }
    if x <= 0.0 || x.is_infinite() {
        return Tails::from_lower(if x > 0.0 { 0.0 } else { f64::NEG_INFINITY });
    }
    // ln(xᵃ e⁻ˣ / Γ(a)).
    let factor =
        0.5 * libm::log(shape) - LOG_ROOT_TAU - stirling_error(shape) - deviance(shape, x, libm::log(x));
    if x >= shape + 1.0 {
        let term = |k: u32| (f64::from(k) * (shape - f64::from(k)), x - shape + f64::from(2 * k + 1));
        return Tails::from_lower(factor + libm::log(continued_fraction(x - shape + 1.0, term))).flipped();
    }
    let (mut term, mut sum) = (1.0, 1.0);
    for k in 1..MOST_TERMS {
        term *= x / (shape + f64::from(k));
        sum += term;
        if term < f64::EPSILON * sum {
            return Tails::from_lower(factor + libm::log(sum / shape));
        }
    }
    Tails::from_lower(f64::NAN)
}

/// The tails of Beta(a, b) at the value with this logit, which keeps the digits of both x and 1 − x.
pub(crate) fn beta(a: f64, b: f64, logit: f64) -> Tails {
    if !(a > 0.0 && b > 0.0 && (a + b).is_finite()) || logit.is_nan() {
        return Tails::from_lower(f64::NAN);
    }
    if logit > libm::log((a + 1.0) / (b + 1.0)) {
        Tails::from_lower(beta_lower(b, a, -logit)).flipped()
    } else {
        Tails::from_lower(beta_lower(a, b, logit))
    }
}

/// ln Iₓ(a, b), for x below about the mean.
fn beta_lower(a: f64, b: f64, logit: f64) -> f64 {
    let (total, log_x) = (a + b, -softplus(-logit));
    let gap = |count: f64, log_share: f64| {
        deviance(count, total * libm::exp(log_share), libm::log(total) + log_share)
    };
    // ln(xᵃ (1 − x)ᵇ / B(a, b)).
    let factor = 0.5 * libm::log(a / total * b) - LOG_ROOT_TAU + stirling_error(total)
        - stirling_error(a)
        - stirling_error(b)
        - gap(a, log_x)
        - gap(b, -softplus(logit));
    let x = libm::exp(log_x);
    let term = |k: u32| {
        let (m, next) = (f64::from(k / 2), a + f64::from(k));
        let (first, second) = if k.is_multiple_of(2) { (m, b - m) } else { (-(a + m), total + m) };
        (first / (next - 1.0) * (second / next) * x, 1.0)
    };
    factor + libm::log(continued_fraction(1.0, term) / a)
}

/// ln P(X ≤ n) for a beta-binomial count. It has no closed form, and more than a million terms give NaN.
pub(crate) fn beta_binomial_lower(n: f64, trials: f64, a: f64, b: f64) -> f64 {
    if n < 0.0 || n >= trials {
        return if n < 0.0 { f64::NEG_INFINITY } else { 0.0 };
    }
    if !(a > 0.0 && b > 0.0 && n < f64::from(MOST_TERMS)) {
        return f64::NAN;
    }
    // ln Γ(x + trials) − ln Γ(x), with Stirling's terms subtracted before they can cancel.
    let rising = |x: f64| {
        (x - 0.5) * libm::log1p(trials / x)
            + trials * (libm::log(x + trials) - 1.0)
            + stirling_error(x + trials)
            - stirling_error(x)
    };
    // From P(0) upward by the ratio of neighbours. The sum so far is kept in logs, and the term as a share of it.
    let (mut log_sum, mut share) = (rising(b) - rising(a + b), 1.0);
    for k in (0..n as u32).map(f64::from) {
        share *= (trials - k) / (k + 1.0) * (a + k) / (b + trials - k - 1.0);
        log_sum += libm::log1p(share);
        share /= 1.0 + share;
    }
    log_sum.min(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The exact values are from mpmath, at 60 digits or more.
    #[test]
    fn tails_match_high_precision_arithmetic() {
        let both = |tails: Tails| [tails.lower, tails.upper];
        let cases = [
            ([log_phi(-0.3), log_phi(0.3)], [-9.62102818169e-1, -4.81410161588e-1]),
            ([log_phi(-9.0), log_phi(9.0)], [-4.36281491133e1, -1.12858840595e-19]),
            ([log_phi(-29.9), log_phi(29.9)], [-4.51322912459e2, -9.83896833239e-197]),
            ([log_phi(-30.1), log_phi(30.1)], [-4.57329564416e2, -2.42266721799e-199]),
            ([log_phi(-10000.0), log_phi(10000.0)], [-5.00000101293e7, 0.0]),
            (both(gamma(2.5, 1.0)), [-1.89143640762e0, -1.63525275595e-1]),
            (both(gamma(2.5, 2000.0)), [0.0, -1.98888257927e3]),
            (both(gamma(0.001, 0.5)), [-5.60223552385e-4, -7.48745475191e0]),
            (both(gamma(300.0, 0.01)), [-2.79646687252e3, 0.0]),
            (both(gamma(10000.0, 10150.0)), [-6.97152267913e-2, -2.69799163595e0]),
            (both(gamma(10000.0, 9900.0)), [-1.84104724637e0, -1.72748951361e-1]),
            (both(gamma(7.0, 1e-200)), [-3.23214429155e3, 0.0]),
            (both(beta(2.0, 3.5, 0.2)), [-1.97227646744e-1, -1.72039021758e0]),
            (both(beta(0.01, 0.02, -1.0)), [-4.15243474200e-1, -1.07933781392e0]),
            (both(beta(1.5, 0.5, -900.0)), [-1.35085704781e3, 0.0]),
            (both(beta(400.0, 900.0, 3.0)), [0.0, -1.96558807666e3]),
            (both(beta(400.0, 900.0, -0.8)), [-5.52999623937e-1, -8.56188060247e-1]),
            (both(beta(5000.0, 0.5, 6.0)), [-1.42450791926e1, -6.50789974121e-7]),
            (
                [3.0, 4.0].map(|n| beta_binomial_lower(n, 10.0, 0.5, 0.7)),
                [-7.03589858269e-1, -5.72595989626e-1],
            ),
            (
                [20.0, 21.0].map(|n| beta_binomial_lower(n, 2000.0, 900.0, 100.0)),
                [-1.41550944221e3, -1.41177723866e3],
            ),
        ];
        for (place, (found, exact)) in cases.into_iter().enumerate() {
            for (found, exact) in found.into_iter().zip::<[f64; 2]>(exact) {
                assert!((found - exact).abs() <= 1e-9 * exact.abs(), "case {place}: {found:e} for {exact:e}");
            }
        }
    }
}
