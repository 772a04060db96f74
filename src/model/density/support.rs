//! Finds where a user's density is positive, and explains a value that is not finite.

use std::ops::Range;

use super::definition::parse_all;
use super::expression::{Graph, Id, Node, Parser, Scope, Source};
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
pub(super) struct Culprit<'a> {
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

    /// The first expression that is not finite at these parameter values.
    fn culprit(&self, values: &[f64]) -> Option<Culprit<'_>> {
        let (definition, mut graph) = (&self.definition, Graph::new(&self.rows.frequency));
        let mut scope = definition.scope(&mut graph, Some(values));
        let terms = self.terms(&mut graph, &mut scope).ok()?;
        terms.into_iter().enumerate().find_map(|(index, term)| {
            let cells = match graph.node(term) {
                Node::Data(cells) => flat(cells),
                _ => &[graph.value(term)?],
            };
            let row = cells.iter().position(|value| !value.is_finite())?;
            Some(self.culprit_in(index, row, values, cells[row]))
        })
    }

    /// The node of each term of the density, and then of the likelihood.
    pub(super) fn terms(&self, graph: &mut Graph, scope: &mut Scope) -> Result<Vec<Id>> {
        let definition = &self.definition;
        let mut terms = parse_all(graph, scope, &definition.density)?;
        let columns: Vec<_> = self.rows.columns.iter().map(|column| graph.column(column)).collect();
        terms.extend(parse_all(graph, &mut definition.with_columns(scope, columns), &definition.likelihood)?);
        Ok(terms)
    }

    /// The part that gives one of the [`Density::terms`] this `value`, for one row. With constants in place of
    /// the parameters, parsing works out every part and so sees where the trouble begins.
    pub(super) fn culprit_in(&self, term: usize, row: usize, values: &[f64], value: f64) -> Culprit<'_> {
        let (definition, mut graph) = (&self.definition, Graph::default());
        let cells = self.rows.columns.iter().map(|column| column[row]);
        let nodes: Vec<_> = cells.clone().map(|cell| graph.constant(cell)).collect();
        let mut scope = definition.with_columns(&definition.scope(&mut graph, Some(values)), nodes);
        let (source, row) = match term.checked_sub(definition.density.len()) {
            Some(term) => (
                &definition.likelihood[term],
                format!(", for the row with {}", definition.describe_row(cells)),
            ),
            None => (&definition.density[term], String::new()),
        };
        let blame =
            Parser::new(&mut graph, &mut scope, source).expression().ok().and_then(|parsed| parsed.blame);
        Culprit { source, span: blame.unwrap_or(0..source.text.len()), value, row }
    }

    pub(super) fn blame(&self, culprit: &Culprit, values: &[f64], cause: &str) -> Error {
        let Culprit { source, span, value, row } = culprit;
        let (part, point) = (&source.text[span.clone()], self.definition.describe(values));
        source.error(span.clone(), format!("{cause}: `{part}` makes it {value} at {point}{row}"))
    }
}
