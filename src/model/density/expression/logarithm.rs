//! Logs that are taken apart, so that a probability is never formed where it would underflow or round to 1.

use std::f64::consts::{LN_2, SQRT_2};

use super::graph::{Graph, Id};
use super::op::Op::{self, *};

/// The most factors that the log of a product is split into for speed, which bounds the recursion.
const SPLIT_DEPTH: usize = 8;
/// The most operations between a log and the exponentials that it is carried down to, for the same reason.
const DEEPEST: u8 = 200;

/// What a node's form shows about its log.
#[derive(Clone, Copy, Default)]
pub(super) struct Form {
    /// Unlike a range, this holds for a node that may be NaN.
    pub is_never_negative: bool,
    /// If it is made of exponentials or tail probabilities, how many operations lie between it and them.
    pub depth: Option<u8>,
}

impl Graph {
    /// The form of a result.
    pub(super) fn form_of(&self, op: Op, [a, b, c, _]: [Id; 4]) -> Form {
        let parts = match op {
            Exp | InvLogit | Phi | Erfc => return Form { is_never_negative: true, depth: Some(0) },
            Abs | Softplus => return Form { is_never_negative: true, depth: None },
            Select => [b, c],
            Add | Sub | Mul | Div | Square | Sqrt => [a, b],
            _ => return Form::default(),
        };
        let [first, second] = parts.map(|id| self.form(id));
        let both = first.is_never_negative && second.is_never_negative;
        let can_split = match op {
            Mul | Div => first.is_never_negative || second.is_never_negative,
            Select => true,
            // A difference with an ordinary number loses no more digits in one form than in the other.
            Sub => both && parts.iter().all(|&id| self.fades(id) || self.value(id).is_some()),
            _ => both,
        };
        let depth = first.depth.max(second.depth).filter(|&depth| can_split && depth < DEEPEST);
        Form {
            is_never_negative: matches!(op, Square | Sqrt) || (both && op != Sub),
            depth: depth.map(|depth| depth + 1),
        }
    }

    fn fades(&self, id: Id) -> bool {
        self.form(id).depth.is_some()
    }

    /// Whether the log of `x` needs no log for each row and point, given `depth` splits.
    fn has_cheap_log(&self, x: Id, depth: usize) -> bool {
        match self.parts(x) {
            Some((Exp | InvLogit, _)) => true,
            Some((Mul | Div, [a, b, ..])) if self.by_row(x) => {
                let cheap = |id: Id| self.range(id).0 >= 0.0 && self.has_cheap_log(id, depth - 1);
                depth > 0 && cheap(a) && cheap(b)
            }
            _ => !(self.by_row(x) && self.by_point(x)),
        }
    }

    /// ln x in a safer or cheaper form, if it has one.
    pub(super) fn log(&mut self, x: Id) -> Option<Id> {
        let (op, [a, b, c, _]) = self.parts(x)?;
        if !(self.fades(x) || (self.by_row(x) && self.has_cheap_log(x, SPLIT_DEPTH))) {
            return None;
        }
        Some(match op {
            Exp => a,
            InvLogit => self.chain(a, &[Neg, Softplus, Neg]),
            Phi => self.apply(LogPhi, &[a]),
            // erfc(x) = 2 Φ(−√2 x).
            Erfc => {
                let z = self.with_constant(Mul, a, -SQRT_2);
                let log = self.apply(LogPhi, &[z]);
                self.with_constant(Add, log, LN_2)
            }
            Square | Sqrt => {
                let log = self.apply(Log, &[a]);
                self.with_constant(Mul, log, if op == Square { 2.0 } else { 0.5 })
            }
            Select => {
                let [yes, no] = self.logs([b, c]);
                self.apply(Select, &[a, yes, no])
            }
            Sub => self.log_difference(a, b),
            _ => {
                let logs = self.logs([a, b]);
                self.apply(
                    if op == Add {
                        LogAddExp
                    } else if op == Div {
                        Sub
                    } else {
                        Add
                    },
                    &logs,
                )
            }
        })
    }

    /// ln(1 + x) in a safer form, if it has one.
    pub(super) fn log1p(&mut self, x: Id) -> Option<Id> {
        match self.parts(x)? {
            (Neg, [p, ..]) => match self.complement(p) {
                Some(rest) => Some(self.apply(Log, &[rest])),
                None => self.is_exponential(p).then(|| self.chain(p, &[Log, Log1mExp])),
            },
            _ => self.is_exponential(x).then(|| self.chain(x, &[Log, Softplus])),
        }
    }

    fn is_exponential(&self, id: Id) -> bool {
        self.fades(id) && self.form(id).is_never_negative
    }

    /// ln(a − b). Two probabilities near 1 have lost their digits, so (1 − b) − (1 − a) is used for those.
    fn log_difference(&mut self, a: Id, b: Id) -> Id {
        let direct = self.logs([a, b]);
        let [larger, smaller] = match self.complement(b).zip(self.complement(a)) {
            Some(complements) => {
                let flipped = self.logs(complements.into());
                let is_small = self.apply(Less, &[direct[0], flipped[0]]);
                [0, 1].map(|at| self.apply(Select, &[is_small, direct[at], flipped[at]]))
            }
            None => direct,
        };
        let gap = self.apply(Sub, &[smaller, larger]);
        let share = self.apply(Log1mExp, &[gap]);
        self.apply(Add, &[larger, share])
    }

    /// 1 − p without a subtraction, if p has a form that allows it.
    pub(super) fn complement(&mut self, p: Id) -> Option<Id> {
        match self.parts(p)? {
            (op @ (InvLogit | Phi), [x, ..]) => Some(self.chain(x, &[Neg, op])),
            (Erf, [x, ..]) => Some(self.apply(Erfc, &[x])),
            (Sub, [one, rest, ..]) if self.value(one) == Some(1.0) => Some(rest),
            _ => None,
        }
    }

    /// a / b as an inverse logit, if it is 1 / (1 + eˣ) or eˣ / (1 + eˣ).
    pub(super) fn as_inverse_logit(&mut self, a: Id, b: Id) -> Option<Id> {
        let (Add, [first, second, ..]) = self.parts(b)? else { return None };
        let is_one = |id: Id| self.value(id) == Some(1.0);
        let (_, power) = [(first, second), (second, first)].into_iter().find(|&(one, _)| is_one(one))?;
        let (Exp, [x, ..]) = self.parts(power)? else { return None };
        if is_one(a) {
            Some(self.chain(x, &[Neg, InvLogit]))
        } else {
            (a == power).then(|| self.apply(InvLogit, &[x]))
        }
    }

    /// 1 + erf(x) as erfc(−x), if that is what a + b is.
    pub(super) fn as_erfc(&mut self, a: Id, b: Id) -> Option<Id> {
        let (_, other) = [(a, b), (b, a)].into_iter().find(|&(one, _)| self.value(one) == Some(1.0))?;
        let (Erf, [x, ..]) = self.parts(other)? else { return None };
        Some(self.chain(x, &[Neg, Erfc]))
    }

    /// a · b or a / b as Φ, if it is half of an erfc.
    pub(super) fn as_phi(&mut self, op: Op, a: Id, b: Id) -> Option<Id> {
        let halves = |id: Id| self.value(id) == Some(if op == Mul { 0.5 } else { 2.0 });
        let erfc = if halves(b) { a } else { (op == Mul && halves(a)).then_some(b)? };
        let (Erfc, [x, ..]) = self.parts(erfc)? else { return None };
        let z = self.with_constant(Mul, x, -SQRT_2);
        Some(self.apply(Phi, &[z]))
    }

    fn logs(&mut self, ids: [Id; 2]) -> [Id; 2] {
        ids.map(|id| self.apply(Log, &[id]))
    }

    /// Applies operations of one operand in turn.
    fn chain(&mut self, x: Id, ops: &[Op]) -> Id {
        ops.iter().fold(x, |id, &op| self.apply(op, &[id]))
    }

    fn with_constant(&mut self, op: Op, x: Id, value: f64) -> Id {
        let constant = self.constant(value);
        self.apply(op, &[x, constant])
    }
}
