//! Finds where a user's density is positive, and explains a value that is not finite.

use std::ops::Range;

use super::definition::parse_all;
use super::expression::{Graph, Node, Parser, Scope, Source};
use super::target::{Density, SPREAD, jitter};
use crate::math::packed::flat;
use crate::math::random::{self, Rng};
use crate::sampler::Target;
use crate::{Error, Result};

/// Nominal nanoseconds that the search for a start may take.
const SEARCH_ALLOWANCE: f64 = 2e9;
/// The points near the anchor at which the density must not be NaN.
const PROBES: usize = 48;

/// The part of an expression that is not finite.
struct Culprit<'a> {
    source: &'a Source,
    span: Range<usize>,
    /// The value of the whole expression.
    value: f64,
    /// The data row, in words.
    row: String,
}

/// The generator for checks, which must not depend on the seed.
pub(super) fn checking_rng() -> Rng {
    random::stream(random::key(0, &["density checks"]), 0)
}

impl Density {
    /// A point of finite density that keeps each `init`. The other coordinates are sought on ever more scales.
    pub(super) fn find_anchor(&self) -> Result<Vec<f64>> {
        let (bounds, inits) = (&self.definition.bounds, &self.definition.inits);
        let given: Vec<_> =
            inits.iter().zip(bounds).map(|(init, bounds)| init.map(|x| bounds.unconstrain(x))).collect();
        let centre: Vec<f64> = given.iter().map(|free| free.unwrap_or(0.0)).collect();
        let all_given = given.iter().all(Option::is_some);
        let tries =
            if all_given { 0 } else { (SEARCH_ALLOWANCE / self.cost()).clamp(50.0, 20_000.0) as usize };
        let mut rng = checking_rng();
        let scattered = (0..tries).map(|attempt| {
            let decades = (attempt as f64 / 20.0).min(9.0);
            let mut guess = || jitter(SPREAD * libm::exp10(jitter(decades, &mut rng)), &mut rng);
            given.iter().map(|free| free.unwrap_or_else(&mut guess)).collect()
        });
        let found = [centre.clone()]
            .into_iter()
            .chain(scattered)
            .find(|point| self.log_density_at(point).is_finite());
        found.ok_or_else(|| {
            let (cause, help) = if all_given {
                ("the start is outside the support", "choose each init where the density is positive")
            } else {
                (
                    "no point of positive density was found",
                    "check the data and the bounds, or give each parameter an init",
                )
            };
            let values = self.definition.constrain(&centre);
            let error = match self.culprit(&values) {
                Some(culprit) => self.blame(&culprit, &values, cause),
                None => Error::input(format!("{cause}: the sum of the terms overflows")).for_key("model"),
            };
            error.with_help(help)
        })
    }

    /// Refuses a density whose integral diverges at either end of one parameter's range. At distance d
    /// from a bound, or from 0 on an open side, the mass per unit of ln d must fall towards the end.
    pub(super) fn check_edges(&self) -> Result<()> {
        let typical = self.definition.constrain(&self.scatter(&mut checking_rng()));
        for (index, (name, bounds)) in self.definition.names.iter().zip(&self.definition.bounds).enumerate() {
            for (end, inward) in [(bounds.lower, 1.0), (bounds.upper, -1.0)] {
                let (origin, steps) = match (end.abs() * 1e-14).max(1e-100) {
                    gap if end.is_finite() => (end, [10.0 * gap, gap]),
                    _ => (0.0, [-1e99, -1e100]),
                };
                let [near, nearer] = steps.map(|step| {
                    let mut values = typical.clone();
                    values[index] = origin + inward * step;
                    let inside = bounds.lower < values[index] && values[index] < bounds.upper;
                    let log_mass = self.whole.at(&values) + libm::log((values[index] - origin).abs());
                    if inside { log_mass } else { f64::NAN }
                });
                // Beyond 1e9, rounding hides the difference.
                if near.abs() < 1e9 && nearer >= near - 1e-5 {
                    let message =
                        format!("the density is improper: its integral diverges as `{name}` goes to {end}");
                    let help = format!(
                        "give `{name}` a proper prior or tighter bounds, and check the signs of the terms"
                    );
                    return Err(Error::input(message)
                        .for_key(format!("model.parameters.{name}"))
                        .with_help(help));
                }
            }
        }
        Ok(())
    }

    /// Refuses a density that is NaN or infinite where chains may start.
    pub(super) fn check_near_anchor(&self) -> Result<()> {
        let mut rng = checking_rng();
        for _ in 0..PROBES {
            let values = self.definition.constrain(&self.near_anchor(SPREAD, &mut rng));
            if self.whole.at(&values) < f64::INFINITY {
                continue;
            }
            // Overflow on the way to a density of zero, as in ∞ − ∞, is no mistake.
            if let Some(culprit) = self.culprit(&values).filter(|culprit| culprit.value != f64::NEG_INFINITY)
            {
                let help = "give the parameters bounds within which it is a number, \
                    or write if_else(CONDITION, VALUE, -inf)";
                return Err(self.blame(&culprit, &values, "the density is undefined").with_help(help));
            }
        }
        Ok(())
    }

    /// The first expression that is not finite at these parameter values. With constants in place of
    /// the parameters, parsing works out every part and so sees where the trouble begins.
    fn culprit(&self, values: &[f64]) -> Option<Culprit<'_>> {
        let (definition, mut graph) = (&self.definition, Graph::new(&self.rows.frequency));
        let mut scope = definition.scope(&mut graph, Some(values));
        let examine = |graph: &mut Graph, scope: &mut Scope, source, row: String| {
            let parsed = Parser::new(graph, scope, source).expression().ok()?;
            Some(Culprit { source, span: parsed.blame?, value: graph.value(parsed.id)?, row })
        };
        let mut terms = definition.density.iter();
        if let Some(culprit) = terms.find_map(|source| examine(&mut graph, &mut scope, source, String::new()))
        {
            return Some(culprit);
        }
        let columns: Vec<_> = self.rows.columns.iter().map(|column| graph.column(column)).collect();
        let terms =
            parse_all(&mut graph, &mut definition.with_columns(&scope, columns), &definition.likelihood)
                .ok()?;
        terms.into_iter().zip(&definition.likelihood).find_map(|(term, source)| {
            let row = match graph.node(term) {
                Node::Data(values) => flat(values).iter().position(|value| !value.is_finite())?,
                _ => 0,
            };
            let cells = self.rows.columns.iter().map(|column| column[row]);
            let nodes: Vec<_> = cells.clone().map(|cell| graph.constant(cell)).collect();
            let row = format!(", for the row with {}", definition.describe_row(cells));
            examine(&mut graph, &mut definition.with_columns(&scope, nodes), source, row)
        })
    }

    fn blame(&self, culprit: &Culprit, values: &[f64], cause: &str) -> Error {
        let Culprit { source, span, value, row } = culprit;
        let (part, point) = (&source.text[span.clone()], self.definition.describe(values));
        source.error(span.clone(), format!("{cause}: `{part}` makes it {value} at {point}{row}"))
    }
}
