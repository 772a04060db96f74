//! Sums over the rows, reduced to sufficient statistics as far as linearity allows.

use super::graph::{Graph, Id};
use super::op::Op::*;
use super::op::Strip;
use crate::math::packed::Lanes;

/// The most splits of one sum. Whatever is left is summed row by row.
const MOST_SPLITS: usize = 1024;

/// A part of a sum that has to be worked out row by row: `factor` · Σ frequency · `weight` · `term`.
#[derive(Clone, Copy)]
pub struct Residual {
    /// Depends on no row.
    pub factor: Id,
    /// Depends on no parameter.
    pub weight: Id,
    pub term: Id,
}

impl Graph {
    /// The sum of `term` over all observations: a node that depends on no row, plus residuals.
    pub fn sum_rows(&mut self, term: Id) -> (Id, Vec<Residual>) {
        let (one, mut closed) = (self.constant(1.0), self.constant(0.0));
        let (mut pending, mut residuals) = (vec![Residual { factor: one, weight: one, term }], Vec::new());
        let mut splits = 0;
        while let Some(part @ Residual { factor, weight, term }) = pending.pop() {
            let (statistic, factor) = if !self.by_row(term) {
                (weight, self.apply(Mul, &[factor, term]))
            } else if !self.by_point(term) {
                (self.apply(Weigh, &[weight, term]), factor)
            } else {
                splits += 1;
                match (splits <= MOST_SPLITS).then(|| self.split(part)).flatten() {
                    Some(parts) => pending.extend(parts),
                    None => residuals.push(part),
                }
                continue;
            };
            let total = self.total(statistic);
            let product = self.apply(Weigh, &[total, factor]);
            closed = self.apply(Add, &[closed, product]);
        }
        (closed, residuals)
    }

    /// The sum over all observations of a node that depends on no parameter.
    fn total(&mut self, id: Id) -> Id {
        let (mut total, mut spare) = (Lanes::ZERO, Lanes::ZERO);
        self.known(id, &mut spare).add_weighed(Strip::run(&self.frequency), self.frequency.len(), &mut total);
        self.constant(total.sum())
    }

    /// Simpler parts with the same sum.
    fn split(&mut self, part: Residual) -> Option<Vec<Residual>> {
        let (op, [a, b, ..]) = self.parts(part.term)?;
        let negated =
            |graph: &mut Self, term| Residual { factor: graph.apply(Neg, &[part.factor]), term, ..part };
        Some(match op {
            Add => vec![Residual { term: a, ..part }, Residual { term: b, ..part }],
            Sub => vec![Residual { term: a, ..part }, negated(self, b)],
            Neg => vec![negated(self, a)],
            Mul | Weigh => vec![self.take_out(part, a, b).or_else(|| self.take_out(part, b, a))?],
            Div if self.range(b).0 > 0.0 && !self.by_point(b) => {
                let inverse = self.reciprocal(b);
                vec![self.take_out(part, inverse, a)?]
            }
            Square => return self.split_square(part, a),
            _ => return None,
        })
    }

    /// The part with `multiplier` · `term` as its term, if the multiplier can leave the term.
    fn take_out(&mut self, part: Residual, multiplier: Id, term: Id) -> Option<Residual> {
        // Neither factor can leave a product in which a parameter's weight guards against 0 · ∞.
        let guarded = matches!(self.parts(part.term), Some((Weigh, [weight, ..])) if self.by_point(weight));
        if self.by_row(multiplier) && !self.by_point(multiplier) && self.is_finite(multiplier) {
            Some(Residual { weight: self.apply(Mul, &[part.weight, multiplier]), term, ..part })
        } else if !self.by_row(multiplier) && !guarded {
            Some(Residual { factor: self.apply(Mul, &[part.factor, multiplier]), term, ..part })
        } else {
            None
        }
    }

    /// Splits (a b)² into a² b², and Σ w (y − μ)² into Σ w (y − ȳ)² + (ȳ − μ)² Σ w.
    fn split_square(&mut self, part: Residual, base: Id) -> Option<Vec<Residual>> {
        let (op, [a, b, ..]) = self.parts(base)?;
        let (known, other) = if self.by_point(a) { (b, a) } else { (a, b) };
        match op {
            Mul | Div if !self.by_row(b) || !self.by_point(b) => {
                let squares = [a, b].map(|id| self.apply(Square, &[id]));
                Some(vec![Residual { term: self.apply(op, &squares), ..part }])
            }
            Sub if !self.by_point(known) && !self.by_row(other) && self.is_never_zero(part.weight) => {
                let weighed = self.apply(Mul, &[part.weight, known]);
                let totals = [weighed, part.weight].map(|id| self.total(id));
                let mean = self.apply(Div, &totals);
                let square_about_mean = |id| {
                    let deviation = self.apply(Sub, &[id, mean]);
                    Residual { term: self.apply(Square, &[deviation]), ..part }
                };
                Some([known, other].map(square_about_mean).into())
            }
            _ => None,
        }
    }
}
