//! The primitive operations, on runs of vectors. Folding and sampling both go through them.

use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes};
use crate::math::vector::*;

/// An operation on one to three values. Comparisons give 1 or 0.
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
}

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
            Fma | Select => 3,
            Add | Sub | Mul | Weigh | Div | Pow | Min | Max | Less | LessOrEqual | Equal => 2,
            _ => 1,
        }
    }

    /// Nominal nanoseconds for one value.
    pub fn cost(self) -> f64 {
        use Op::*;
        match self {
            Pow | Expm1 | Erf | Erfc | Sin | Cos | Tan | Atan | Tanh => 15.0,
            Lgamma | Softplus | InvLogit => 1.5,
            Exp | Log | Log1p | Div | Sqrt => 0.5,
            _ => 0.1,
        }
    }

    /// Fills `out`. Operands beyond the arity are ignored.
    pub fn apply(self, [first, second, third]: [Strip; 3], out: &mut [Lanes]) {
        let by_lane = |function: fn(f64, f64) -> f64, out: &mut [Lanes]| {
            for (index, out) in out.iter_mut().enumerate() {
                *out = each_lane(function, first.at(index), second.at(index));
            }
        };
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
                Op::Pow => by_lane(libm::pow, out),
                Op::Expm1 => by_lane(|a, _| libm::expm1(a), out),
                Op::Erf => by_lane(|a, _| libm::erf(a), out),
                Op::Erfc => by_lane(|a, _| libm::erfc(a), out),
                Op::Sin => by_lane(|a, _| libm::sin(a), out),
                Op::Cos => by_lane(|a, _| libm::cos(a), out),
                Op::Tan => by_lane(|a, _| libm::tan(a), out),
                Op::Atan => by_lane(|a, _| libm::atan(a), out),
                Op::Tanh => by_lane(|a, _| libm::tanh(a), out),
            }
        });
    }
}

#[inline(always)]
fn weigh<S: Simd>(weight: Vector<S>, value: Vector<S>) -> Vector<S> {
    weight.simd_eq(0.0).select(splat(weight.simd, 0.0), weight * value)
}

/// A scalar function in each lane. Lanes that repeat the first, as padding does, cost nothing.
fn each_lane(function: fn(f64, f64) -> f64, a: &Lanes, b: &Lanes) -> Lanes {
    let bits = |lane: usize| (a.0[lane].to_bits(), b.0[lane].to_bits());
    let mut out = Lanes::splat(function(a.0[0], b.0[0]));
    for lane in (1..LANES).filter(|&lane| bits(lane) != bits(0)) {
        out.0[lane] = function(a.0[lane], b.0[lane]);
    }
    out
}
