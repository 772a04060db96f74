//! Elementary functions on vectors of eight doubles.
//!
//! Multiply-add is always fused, in software where the processor lacks it, so every level gives the
//! same bits. The polynomials are Chebyshev interpolants.

use std::f64::consts::{LN_2, LOG2_E};

pub use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};

pub use super::level::Simd;
use super::logs::LOG_ROOT_TAU;
use super::packed::{LANES, Lanes};

/// Eight doubles in the registers of level `S`.
pub type Vector<S> = f64x8<S>;

/// Adding 1.5 · 2⁵² rounds to a whole number and leaves it in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
/// ln 2 minus its nearest double.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;

/// (eʳ − 1) / r for |r| ≤ ln(2) / 2, to 2e-17.
const EXP: [f64; 11] = [
    1.0,
    0.5000000000000006,
    0.1666666666666667,
    0.04166666666657314,
    0.008333333333326141,
    0.0013888888932488599,
    0.00019841269874800493,
    2.4801504346997686e-05,
    2.7557255425746435e-06,
    2.7626357241447223e-07,
    2.510520637395701e-08,
];
/// 2ʳ for |r| ≤ 1/2, to 3e-14.
const EXP2: [f64; 10] = [
    1.0,
    LN_2,
    0.2402265069581299,
    0.055504108664760424,
    0.009618129159402558,
    0.0013333558179043112,
    0.00015403455852453838,
    1.525268684626772e-05,
    1.3255224878668817e-06,
    1.0203121063391729e-07,
];
/// 2 atanh(s) / s as a polynomial in s², for |s| ≤ 0.1716, to 1e-17.
const ATANH: [f64; 8] = [
    2.0,
    0.666666666666667,
    0.39999999999899505,
    0.28571428625975487,
    0.2222221113479508,
    0.18182889125261723,
    0.15331721600556042,
    0.14616449685043406,
];
/// sin(πt / 2) / t as a polynomial in t², for |t| ≤ 1, to 8e-14.
const SINE: [f64; 7] = [
    1.5707963267948175,
    -0.6459640974984949,
    0.07969262612208577,
    -0.00468175339012288,
    0.00016043905209111044,
    -3.595705796931505e-06,
    5.462549864596071e-08,
];

impl Lanes {
    /// The lanes in registers.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Vector<S> {
        Vector::load_array_ref(simd, &self.0)
    }
}

/// The same value in every lane.
#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Vector<S> {
    Vector::splat(simd, value)
}

/// Functions that the vector type lacks.
pub trait Maths<S: Simd>: Copy {
    /// The lanes in memory.
    fn lanes(self) -> Lanes;
    /// `self * factor + addend`, rounded once.
    fn fma(self, factor: impl SimdInto<Self, S>, addend: impl SimdInto<Self, S>) -> Self;
    /// eˣ for any x, within two units in the last place.
    fn exp(self) -> Self;
    /// eˣ for x ≤ 0, to 4e-14 relative and never below 1e-304: for terms that are added to 1.
    fn exp_negative(self) -> Self;
    /// ln x for any x.
    fn ln(self) -> Self;
    /// ln x for a finite x of at least 2.3e-308.
    fn ln_positive(self) -> Self;
    /// ln |Γ(x)|.
    fn lgamma(self) -> Self;
    /// ln(1 + x) for a finite x of 0 or more.
    fn ln_1p(self) -> Self;
    /// ln(1 + eˣ).
    fn softplus(self) -> Self;
    /// sin(πx / 2) for |x| ≤ 1.
    fn sin_quarter_turns(self) -> Self;
    /// xⁿ.
    fn powi(self, n: u32) -> Self;
}

/// Sums even and odd powers apart, which halves the chain of dependent operations.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Vector<S>, coefficients: [f64; N]) -> Vector<S> {
    let square = x * x;
    let mut sums = [splat(x.simd, coefficients[N - 1]), splat(x.simd, coefficients[N - 2])];
    for from_top in 2..N {
        sums[from_top % 2] = sums[from_top % 2].fma(square, coefficients[N - 1 - from_top]);
    }
    sums[N % 2].fma(x, sums[(N - 1) % 2])
}

/// x · 2ⁿ, where `rounded` is n + [`ROUNDER`] and the result is a normal number.
#[inline(always)]
fn scale<S: Simd>(x: Vector<S>, rounded: Vector<S>) -> Vector<S> {
    (x.bitcast::<u64x8<S>>() + (rounded.bitcast::<u64x8<S>>() << 52)).bitcast()
}

#[inline(always)]
fn exp<S: Simd>(value: Vector<S>) -> Vector<S> {
    let x = value.max(-746.0).min(710.0);
    let n = x.fma(LOG2_E, ROUNDER) - ROUNDER;
    let r = n.fma(-LN_2_REST, n.fma(-LN_2, x));
    let near_one = polynomial(r, EXP).fma(r, 1.0);
    // 2ⁿ in two factors, so that the product can overflow or fade to zero by itvalue.
    let half = n.fma(0.5, ROUNDER);
    let rest = n - (half - ROUNDER) + ROUNDER;
    value.is_nan().select(value, scale(near_one, half) * scale(splat(value.simd, 1.0), rest))
}

#[inline(always)]
fn exp_negative<S: Simd>(value: Vector<S>) -> Vector<S> {
    let x = value.max(-700.0);
    let rounded = x.fma(LOG2_E, ROUNDER);
    scale(polynomial(x.fma(LOG2_E, splat(value.simd, ROUNDER) - rounded), EXP2), rounded)
}

#[inline(always)]
fn ln<S: Simd>(value: Vector<S>) -> Vector<S> {
    let simd = value.simd;
    let subnormal = value.simd_lt(f64::MIN_POSITIVE);
    let lifted = subnormal.select(value * 2f64.powi(54), value).ln_positive();
    let regular = subnormal.select(lifted - 54.0 * LN_2, lifted);
    let not_positive = value.simd_eq(0.0).select(splat(simd, f64::NEG_INFINITY), splat(simd, f64::NAN));
    value.simd_gt(0.0).select(value.simd_lt(f64::INFINITY).select(regular, value), not_positive)
}

#[inline(always)]
fn ln_positive<S: Simd>(value: Vector<S>) -> Vector<S> {
    // x = 2ⁿ m with √½ ≤ m < √2, and ln m = 2 atanh((m − 1) / (m + 1)).
    const ROOT_HALF: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    let shifted = value.bitcast::<u64x8<S>>() + (1f64.to_bits() - ROOT_HALF);
    let n = ((shifted >> 52) + ROUNDER.to_bits()).bitcast::<Vector<S>>() - (ROUNDER + 1023.0);
    let m: Vector<S> = ((shifted & ((1 << 52) - 1)) + ROOT_HALF).bitcast();
    let s = (m - 1.0) / (m + 1.0);
    polynomial(s * s, ATANH).fma(s, n * LN_2)
}

/// z times what ln Γ(z) has beyond (z − ½) ln z − z + ln √(2π), given 1 / z. It is exact in doubles from z = 8.
#[inline(always)]
pub fn stirling_series<S: Simd>(inverse: Vector<S>) -> Vector<S> {
    /// B₂ₖ / (2k (2k − 1)), last term first.
    const SERIES: [f64; 7] = [
        1.0 / 156.0,
        -691.0 / 360_360.0,
        1.0 / 1188.0,
        -1.0 / 1680.0,
        1.0 / 1260.0,
        -1.0 / 360.0,
        1.0 / 12.0,
    ];
    let mut series = splat(inverse.simd, 0.0);
    for coefficient in SERIES {
        series = series.fma(inverse * inverse, coefficient);
    }
    series
}

/// ln |Γ(x)| by Stirling's series, after Γ(x) = Γ(x + 8) / (x (x + 1) ⋯ (x + 7)) below 8.
#[inline(always)]
fn lgamma<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (small, one) = (x.simd_lt(8.0), splat(x.simd, 1.0));
    let mut rising = x;
    for step in 1..8 {
        rising *= x + f64::from(step);
    }
    let z = small.select(x + 8.0, x);
    let inverse = one / z;
    let stirling = (z - 0.5).fma(z.ln_positive(), stirling_series(inverse).fma(inverse, LOG_ROOT_TAU) - z);
    let value = stirling - small.select(rising, one).ln_positive();
    let regular = x.simd_gt(1e-300) & x.simd_lt(1e300);
    if regular.all_true() {
        return value;
    }
    regular.select(value, Lanes(x.to_array().map(libm::lgamma)).load(x.simd))
}

/// The portable level gains nothing from inlining, and its copies would take long to compile.
#[inline(never)]
fn not_inlined<T>(function: impl Fn(T) -> T, argument: T) -> T {
    function(argument)
}

impl<S: Simd> Maths<S> for Vector<S> {
    #[inline(always)]
    fn lanes(self) -> Lanes {
        Lanes(self.to_array())
    }

    #[inline(always)]
    fn fma(self, factor: impl SimdInto<Self, S>, addend: impl SimdInto<Self, S>) -> Self {
        let (factor, addend): (Self, Self) = (factor.simd_into(self.simd), addend.simd_into(self.simd));
        if S::PORTABLE {
            fma_by_lane(self.to_array(), factor.to_array(), addend.to_array()).simd_into(self.simd)
        } else {
            self.mul_add_precise(factor, addend)
        }
    }

    #[inline(always)]
    fn exp(self) -> Self {
        if S::PORTABLE { not_inlined(exp, self) } else { exp(self) }
    }

    #[inline(always)]
    fn exp_negative(self) -> Self {
        if S::PORTABLE { not_inlined(exp_negative, self) } else { exp_negative(self) }
    }

    #[inline(always)]
    fn ln(self) -> Self {
        if S::PORTABLE { not_inlined(ln, self) } else { ln(self) }
    }

    #[inline(always)]
    fn ln_positive(self) -> Self {
        if S::PORTABLE { not_inlined(ln_positive, self) } else { ln_positive(self) }
    }

    #[inline(always)]
    fn lgamma(self) -> Self {
        if S::PORTABLE { not_inlined(lgamma, self) } else { lgamma(self) }
    }

    #[inline(always)]
    fn ln_1p(self) -> Self {
        let sum = self + 1.0;
        // The last term restores what rounding took from the sum.
        sum.ln_positive() + (self - (sum - 1.0)) / sum
    }

    #[inline(always)]
    fn softplus(self) -> Self {
        self.max(0.0) + (-self.abs()).exp().ln_1p()
    }

    #[inline(always)]
    fn sin_quarter_turns(self) -> Self {
        polynomial(self * self, SINE) * self
    }

    #[inline(always)]
    fn powi(self, n: u32) -> Self {
        let mut power = splat(self.simd, 1.0);
        for bit in (0..u32::BITS - n.leading_zeros()).rev() {
            power *= power;
            if n >> bit & 1 == 1 {
                power *= self;
            }
        }
        power
    }
}

#[inline(never)]
fn fma_by_lane(a: [f64; LANES], b: [f64; LANES], c: [f64; LANES]) -> [f64; LANES] {
    std::array::from_fn(|lane| a[lane].mul_add(b[lane], c[lane]))
}

/// Numbered vectors: the columns of a pack, or one row of it repeated in every lane.
///
/// A formula written on these serves for eight data rows under one set of parameters, and for one
/// data row under eight sets.
pub trait Operands<S: Simd>: Copy {
    /// The vector for one column.
    fn at(self, simd: S, column: usize) -> Vector<S>;
}

impl<S: Simd> Operands<S> for &[Lanes] {
    #[inline(always)]
    fn at(self, simd: S, column: usize) -> Vector<S> {
        self[column].load(simd)
    }
}

impl<S: Simd, const N: usize> Operands<S> for [Vector<S>; N] {
    #[inline(always)]
    fn at(self, _: S, column: usize) -> Vector<S> {
        self[column]
    }
}

/// One lane of a pack, repeated.
#[derive(Clone, Copy)]
pub struct OneLane<'a>(pub &'a [Lanes], pub usize);

impl<S: Simd> Operands<S> for OneLane<'_> {
    #[inline(always)]
    fn at(self, simd: S, column: usize) -> Vector<S> {
        splat(simd, self.0[column].0[self.1 % LANES])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::level;

    /// exp, exp_negative, ln, softplus and the sine of `x`, the same at every level.
    fn evaluate(x: f64) -> [f64; 5] {
        let results: Vec<[f64; 5]> = level::available()
            .into_iter()
            .map(|(_, level)| {
                level::vectorised!(at level, simd => {
                    let x = splat(simd, x);
                    [x.exp(), (-x.abs()).exp_negative(), x.ln(), x.softplus(), x.sin_quarter_turns()].map(|y| y[3])
                })
            })
            .collect();
        if x.is_finite() {
            assert!(results.iter().all(|result| format!("{result:?}") == format!("{:?}", results[0])), "{x}");
        }
        results[0]
    }

    fn assert_close(found: f64, exact: f64, tolerance: f64) {
        assert!((found - exact).abs() <= tolerance * exact.abs(), "{found} against {exact}");
    }

    #[test]
    fn functions_match_libm_at_every_level() {
        for step in -7000..7000 {
            let x = f64::from(step) * 0.099_991;
            let [exp, exp_negative, _, softplus, _] = evaluate(x);
            assert_close(exp, libm::exp(x), 5e-16);
            assert_close(exp_negative, libm::exp(-x.abs()), 1e-13);
            assert_close(softplus, libm::log1p(libm::exp(x)), 1e-15);
            assert_close(evaluate(exp)[2], libm::log(exp), 7e-16);
            let turn = x / 700.0;
            assert_close(evaluate(turn)[4], libm::sin(turn * std::f64::consts::FRAC_PI_2), 2e-13);
        }
    }

    #[test]
    fn extremes_follow_ieee() {
        assert_eq!(evaluate(-1e9)[0], 0.0);
        assert_eq!(evaluate(-740.0)[0], libm::exp(-740.0));
        assert_eq!(evaluate(710.0)[0], f64::INFINITY);
        assert_eq!(evaluate(0.0)[2], f64::NEG_INFINITY);
        assert_eq!(evaluate(f64::INFINITY)[2], f64::INFINITY);
        assert_close(evaluate(1e-320)[2], libm::log(1e-320), 1e-15);
        assert!(
            evaluate(-1.0)[2].is_nan() && evaluate(f64::NAN)[0].is_nan() && evaluate(f64::NAN)[2].is_nan()
        );
    }
}
