//! Maps a bounded parameter to the whole line: by a log for one bound, and a logit for two.

use crate::math::vector::*;

/// A parameter's open range. An absent bound is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The lower bound.
    pub lower: f64,
    /// The upper bound.
    pub upper: f64,
}

impl Bounds {
    /// Any number.
    pub const NONE: Self = Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY };
    /// Above zero.
    pub const POSITIVE: Self = Self { lower: 0.0, ..Self::NONE };

    /// The parameter at coordinate `u`, and ln |dx/du|.
    #[inline(always)]
    pub(crate) fn constrain_lanes<S: Simd>(self, simd: S, u: Vector<S>) -> (Vector<S>, Vector<S>) {
        match (self.lower.is_finite(), self.upper.is_finite()) {
            (false, false) => (u, splat(simd, 0.0)),
            (true, false) => (u.exp() + self.lower, u),
            (false, true) => (splat(simd, self.upper) - u.exp(), u),
            (true, true) => {
                // Measured from the nearer bound, which keeps its digits.
                let (width, odds) = (self.upper - self.lower, (-u.abs()).exp());
                let gap = odds / (odds + 1.0) * width;
                let value = u.simd_lt(0.0).select(gap + self.lower, splat(simd, self.upper) - gap);
                (value, odds.ln_1p().fma(-2.0, -u.abs()) + libm::log(width))
            }
        }
    }

    /// The parameter at coordinate `u`, and ln |dx/du|.
    pub(crate) fn constrain(self, u: f64) -> (f64, f64) {
        crate::math::level::vectorised!(simd => {
            let (value, log_jacobian) = self.constrain_lanes(simd, splat(simd, u));
            (value[0], log_jacobian[0])
        })
    }

    /// The coordinate of `x`, which is not finite unless `x` is inside the bounds.
    pub(crate) fn unconstrain(self, x: f64) -> f64 {
        match (self.lower.is_finite(), self.upper.is_finite()) {
            (false, false) => x,
            (true, false) => libm::log(x - self.lower),
            (false, true) => libm::log(self.upper - x),
            (true, true) => libm::log(x - self.lower) - libm::log(self.upper - x),
        }
    }
}
