//! Algebra that makes an expression cheaper, and the ranges that show when it is allowed.

use super::graph::{ANY, Graph, Id, Range};
use super::op::Op::{self, *};

/// The least positive number. Ranges ignore underflow, so eˣ is at least this.
const TINY: f64 = 5e-324;

impl Graph {
    /// A cheaper or safer node with the same value, if there is one.
    pub(super) fn rewrite(&mut self, op: Op, [a, b, c, _]: [Id; 4]) -> Option<Id> {
        let ((a_low, a_high), (b_low, b_high)) = (self.range(a), self.range(b));
        let is = |id: Id, value: f64| self.value(id) == Some(value);
        let (never_zero, finite) = (self.is_never_zero(a), self.is_finite(b));
        Some(match op {
            Add | Sub if is(b, 0.0) => a,
            Add if is(a, 0.0) => b,
            Mul | Weigh | Div | Pow if is(b, 1.0) => a,
            Mul if is(a, 1.0) => b,
            Weigh if is(a, 0.0) => a,
            Weigh if never_zero || finite => self.apply(Mul, &[a, b]),
            Mul if a == b => self.apply(Square, &[a]),
            Div if self.by_row(a) && !self.by_row(b) => {
                let inverse = self.reciprocal(b);
                self.apply(Mul, &[a, inverse])
            }
            Pow => return self.power(a, b),
            Log => return self.log(a),
            Log1p => return self.log1p(a),
            Sub if is(a, 1.0) => return self.complement(b),
            Add => return self.as_erfc(a, b),
            Mul => return self.as_phi(op, a, b),
            Div => return self.as_phi(op, a, b).or_else(|| self.as_inverse_logit(a, b)),
            Neg if matches!(self.parts(a)?.0, Neg) => self.parts(a)?.1[0],
            LogAddExp if is(a, 0.0) => self.apply(Softplus, &[b]),
            LogAddExp if is(b, 0.0) => self.apply(Softplus, &[a]),
            Select if never_zero => b,
            Select if is(a, 0.0) => c,
            Select if is(b, 1.0) && is(c, 0.0) && matches!(self.parts(a)?.0, Less | LessOrEqual | Equal) => a,
            Min if a_low >= b_high && finite => b,
            Less if a_high < b_low => self.constant(1.0),
            LessOrEqual if a_high <= b_low && self.range(a) != ANY && self.range(b) != ANY => {
                self.constant(1.0)
            }
            _ => return None,
        })
    }

    /// 1 / x.
    pub(super) fn reciprocal(&mut self, x: Id) -> Id {
        let one = self.constant(1.0);
        self.apply(Div, &[one, x])
    }

    fn power(&mut self, base: Id, exponent: Id) -> Option<Id> {
        Some(match self.value(exponent) {
            Some(0.5) => self.apply(Sqrt, &[base]),
            Some(n) if n.fract() == 0.0 && (1.0..=64.0).contains(&n.abs()) => {
                let (whole, mut power) = (n.abs() as u32, base);
                for bit in (0..whole.ilog2()).rev() {
                    power = self.apply(Square, &[power]);
                    if whole >> bit & 1 == 1 {
                        power = self.apply(Mul, &[power, base]);
                    }
                }
                if n < 0.0 { self.reciprocal(power) } else { power }
            }
            _ if self.form(base).is_never_negative => {
                let log = self.apply(Log, &[base]);
                let mut scaled = self.apply(Weigh, &[exponent, log]);
                if !self.is_finite(exponent) {
                    // 1 to any power is 1, but ∞ · ln 1 is NaN.
                    scaled = self.apply(Select, &[log, scaled, log]);
                }
                self.apply(Exp, &[scaled])
            }
            _ => return None,
        })
    }

    /// The range of a result. It is [`ANY`] wherever NaN can come from anything but overflow.
    pub(super) fn bound(&self, op: Op, [a, b, c, _]: [Id; 4]) -> Range {
        let [(a_low, a_high), (b_low, b_high), (c_low, c_high)] = [a, b, c].map(|id| self.range(id));
        let (low, high) = match op {
            Less | LessOrEqual | Equal => return (0.0, 1.0),
            Select => (b_low.min(c_low), b_high.max(c_high)),
            _ if self.range(a) == ANY || self.range(b) == ANY => return ANY,
            Add => (a_low + b_low, a_high + b_high),
            Sub => (a_low - b_high, a_high - b_low),
            Neg => (-a_high, -a_low),
            Mul | Weigh => {
                let corners = [a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high];
                let low = corners.into_iter().fold(f64::INFINITY, f64::min);
                let floor = if a_low > 0.0 && b_low > 0.0 { TINY } else { low };
                (low.max(floor), corners.into_iter().fold(floor, f64::max))
            }
            Div if b_low > 0.0 => (if a_low >= 0.0 { a_low.min(TINY) } else { f64::MIN }, f64::MAX),
            Min => (a_low.min(b_low), a_high.min(b_high)),
            Max => (a_low.max(b_low), a_high.max(b_high)),
            Square | Abs => (a_low.clamp(0.0, TINY), f64::MAX),
            Sqrt if a_low >= 0.0 => (a_low.sqrt(), a_high.sqrt()),
            Log if a_low > 0.0 => (f64::MIN, f64::MAX),
            Exp if a_high <= 0.0 => (TINY, 1.0),
            LogPhi => (f64::MIN, 0.0),
            LogAddExp => (a_low.max(b_low), f64::MAX),
            Exp | Softplus => (TINY, f64::MAX),
            InvLogit | Phi => (TINY, 1f64.next_down()),
            Sin | Cos | Tanh | Erf => (-1.0, 1.0),
            _ => return ANY,
        };
        // Overflow is ignored, but an infinity that was put in is not.
        let infinite = ![a, b, c].iter().all(|&id| self.is_finite(id));
        if infinite && !matches!(op, Exp) {
            ANY
        } else if infinite {
            (0.0, f64::INFINITY)
        } else {
            (low.max(f64::MIN), high.min(f64::MAX))
        }
    }
}
