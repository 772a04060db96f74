//! The primitive operations, on runs of vectors. Folding and sampling both go through them.

use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes};
use crate::math::tails;
use crate::math::vector::*;

/// An operation on one to four values. Comparisons give 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Sub,
    Mul,
    /// a · b, but 0 where a is 0, whatever b is: the product in 0 · log 0.
    Weigh,
    Div,
    /// a · b + c.
    Fma,
    Pow,
    Min,
    Max,
    Less,
    LessOrEqual,
    Equal,
    /// b where a is not 0, and c where it is.
    Select,
    Neg,
    Abs,
    Floor,
    Square,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Softplus,
    InvLogit,
    Lgamma,
    Erf,
    Erfc,
    Sin,
    Cos,
    Tan,
    Atan,
    Tanh,
    /// ln(eᵃ + eᵇ).
    LogAddExp,
    /// ln(1 − eᵃ).
    Log1mExp,
    /// The standard normal's distribution function, and its log.
    Phi,
    LogPhi,
    /// The logs of the tails of Gamma(a, 1) at b.
    LogGammaLower,
    LogGammaUpper,
    /// The log of the lower tail of Beta(a, b), at the value whose logit is c.
    LogBetaLower,
    /// The log of the probability of at most a successes in b trials, whose probability is Beta(c, d).
    LogBetaBinomialLower,
}

/// A function of one value of each operand.
type Scalar = fn([f64; 4]) -> f64;

/// An operand: a run of vectors, or one vector that stands for them all.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    vectors: &'a [Lanes],
    mask: usize,
}

impl<'a> Strip<'a> {
    /// A run of vectors.
    pub fn run(vectors: &'a [Lanes]) -> Self {
        Self { vectors, mask: usize::MAX }
    }

    /// One vector, repeated.
    pub fn repeat(vector: &'a Lanes) -> Self {
        Self { vectors: std::slice::from_ref(vector), mask: 0 }
    }

    /// The vector at `index`.
    #[inline(always)]
    pub fn at(self, index: usize) -> &'a Lanes {
        &self.vectors[index & self.mask]
    }

    /// Adds the first `length` vectors to `total`, each weighed as in [`Op::Weigh`].
    pub fn add_weighed(self, weights: Self, length: usize, total: &mut Lanes) {
        vectorised!(simd => {
            let mut sum = total.load(simd);
            for index in 0..length {
                sum += weigh(weights.at(index).load(simd), self.at(index).load(simd));
            }
            *total = sum.lanes();
        });
    }
}

impl Op {
    /// The number of operands.
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            LogBetaBinomialLower => 4,
            Fma | Select | LogBetaLower => 3,
            LogAddExp | LogGammaLower | LogGammaUpper => 2,
            Add | Sub | Mul | Weigh | Div | Pow | Min | Max | Less | LessOrEqual | Equal => 2,
            _ => 1,
        }
    }

    /// Nominal nanoseconds for one value.
    pub fn cost(self) -> f64 {
        use Op::*;
        match self {
            LogGammaLower | LogGammaUpper | LogBetaLower | LogBetaBinomialLower => 250.0,
            Log1mExp | LogPhi => 30.0,
            Pow | Expm1 | Phi | Erf | Erfc | Sin | Cos | Tan | Atan | Tanh => 15.0,
            Lgamma | Softplus | LogAddExp | InvLogit => 1.5,
            Exp | Log | Log1p | Div | Sqrt => 0.5,
            _ => 0.1,
        }
    }

    /// The function of an operation that has no vector form.
    fn scalar(self) -> Option<Scalar> {
        Some(match self {
            Op::Pow => |[a, b, ..]| libm::pow(a, b),
            Op::Expm1 => |[a, ..]| libm::expm1(a),
            Op::Erf => |[a, ..]| libm::erf(a),
            Op::Erfc => |[a, ..]| libm::erfc(a),
            Op::Sin => |[a, ..]| libm::sin(a),
            Op::Cos => |[a, ..]| libm::cos(a),
            Op::Tan => |[a, ..]| libm::tan(a),
            Op::Atan => |[a, ..]| libm::atan(a),
            Op::Tanh => |[a, ..]| libm::tanh(a),
            Op::Log1mExp => |[a, ..]| tails::log1m_exp(a),
            Op::Phi => |[a, ..]| tails::phi(a),
            Op::LogPhi => |[a, ..]| tails::log_phi(a),
            Op::LogGammaLower => |[a, b, ..]| tails::gamma(a, b).lower,
            Op::LogGammaUpper => |[a, b, ..]| tails::gamma(a, b).upper,
            Op::LogBetaLower => |[a, b, c, _]| tails::beta(a, b, c).lower,
            Op::LogBetaBinomialLower => |[a, b, c, d]| tails::beta_binomial_lower(a, b, c, d),
            _ => return None,
        })
    }

    /// Fills `out`. Operands beyond the arity are ignored.
    pub fn apply(self, operands: [Strip; 4], out: &mut [Lanes]) {
        if let Some(function) = self.scalar() {
            for (index, out) in out.iter_mut().enumerate() {
                *out = each_lane(function, operands.map(|strip| strip.at(index)));
            }
            return;
        }
        let [first, second, third, _] = operands;
        vectorised!(simd => {
            macro_rules! each {
                ($($name:ident = $strip:ident),+ => $value:expr) => {
                    for (index, out) in out.iter_mut().enumerate() {
                        $(let $name = $strip.at(index).load(simd);)+
                        *out = $value.lanes();
                    }
                };
            }
            let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
            match self {
                Op::Add => each!(a = first, b = second => a + b),
                Op::Sub => each!(a = first, b = second => a - b),
                Op::Mul => each!(a = first, b = second => a * b),
                Op::Weigh => each!(a = first, b = second => weigh(a, b)),
                Op::Div => each!(a = first, b = second => a / b),
                Op::Fma => each!(a = first, b = second, c = third => a.fma(b, c)),
                Op::Min => each!(a = first, b = second => (a.simd_lt(b) | a.is_nan()).select(a, b)),
                Op::Max => each!(a = first, b = second => (a.simd_gt(b) | a.is_nan()).select(a, b)),
                Op::Less => each!(a = first, b = second => a.simd_lt(b).select(one, zero)),
                Op::LessOrEqual => each!(a = first, b = second => a.simd_le(b).select(one, zero)),
                Op::Equal => each!(a = first, b = second => a.simd_eq(b).select(one, zero)),
                Op::Select => each!(a = first, b = second, c = third => a.simd_eq(0.0).select(c, b)),
                Op::Neg => each!(a = first => -a),
                Op::Abs => each!(a = first => a.abs()),
                Op::Floor => each!(a = first => a.floor()),
                Op::Square => each!(a = first => a * a),
                Op::Sqrt => each!(a = first => a.sqrt()),
                Op::Exp => each!(a = first => a.exp()),
                Op::Log => each!(a = first => a.ln()),
                Op::Log1p => each!(a = first => {
                    let regular = a.simd_gt(-1.0) & a.simd_lt(f64::INFINITY);
                    regular.select(a.ln_1p(), (a + 1.0).ln())
                }),
                Op::Softplus => each!(a = first => a.is_nan().select(a, a.softplus())),
                Op::InvLogit => each!(a = first => one / ((-a).exp() + 1.0)),
                Op::Lgamma => each!(a = first => a.lgamma()),
                Op::LogAddExp => each!(a = first, b = second => {
                    // Equal infinities have no difference.
                    let gap = a.simd_eq(b).select(zero, -(a - b).abs());
                    gap.is_nan().select(gap, a.max(b) + gap.exp().ln_1p())
                }),
                _ => unreachable!("it is scalar"),
            }
        });
    }
}

#[inline(always)]
fn weigh<S: Simd>(weight: Vector<S>, value: Vector<S>) -> Vector<S> {
    weight.simd_eq(0.0).select(splat(weight.simd, 0.0), weight * value)
}

/// A scalar function in each lane. Lanes that repeat the first, as padding does, cost nothing.
fn each_lane(function: Scalar, operands: [&Lanes; 4]) -> Lanes {
    let values = |lane: usize| operands.map(|operand| operand.0[lane]);
    let mut out = Lanes::splat(function(values(0)));
    for lane in (1..LANES).filter(|&lane| values(lane).map(f64::to_bits) != values(0).map(f64::to_bits)) {
        out.0[lane] = function(values(lane));
    }
    out
}
