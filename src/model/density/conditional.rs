//! Gibbs draws from a full conditional that the user wrote, checked against the log density.

use super::definition::rounded;
use super::evaluator::Formulas;
use super::expression::{Graph, Parser, Source};
use super::support::checking_rng;
use super::target::Density;
use crate::math::random::{Rng, log_gamma, normal, uniform};
use crate::{Error, Result};

/// A draw, given a distribution's arguments. It may be anything if they are out of range.
type Variate = fn(&[f64], &mut Rng) -> f64;

/// The distributions to draw from. Each has an `_lpdf` with the same arguments.
const VARIATES: [(&str, Variate); 9] = [
    ("beta", |a, rng| 1.0 / (1.0 + libm::exp(log_gamma(a[1], rng) - log_gamma(a[0], rng)))),
    ("chi_square", |a, rng| 2.0 * libm::exp(log_gamma(a[0] / 2.0, rng))),
    ("exponential", |a, rng| -libm::log(uniform(rng)) / a[0]),
    ("gamma", |a, rng| libm::exp(log_gamma(a[0], rng)) / a[1]),
    ("inv_gamma", |a, rng| a[1] * libm::exp(-log_gamma(a[0], rng))),
    ("lognormal", |a, rng| libm::exp(a[0] + a[1] * normal(rng))),
    ("normal", |a, rng| a[0] + a[1] * normal(rng)),
    ("student_t", |a, rng| {
        a[1] + a[2] * normal(rng) * (a[0] / 2.0).sqrt() * libm::exp(-log_gamma(a[0] / 2.0, rng) / 2.0)
    }),
    ("uniform", |a, rng| a[0] + (a[1] - a[0]) * uniform(rng)),
];
/// The draws that may fall outside the bounds, one after another.
const MOST_REDRAWS: usize = 100_000;
/// The check compares this many values of the parameter, at this many values of the others.
const CHECKS: usize = 12;

/// The distribution of one parameter given the others, cut off at its bounds.
pub(super) struct Conditional<'a> {
    density: &'a Density,
    coordinate: usize,
    source: Source,
    variate: Variate,
    arguments: Formulas,
}

impl<'a> Conditional<'a> {
    pub fn new(density: &'a Density, coordinate: usize, text: &str, key: String) -> Result<Self> {
        let (definition, source) = (&density.definition, Source { key, text: text.into() });
        let mut graph = Graph::new(&density.rows.frequency);
        let scope = definition.scope(&mut graph, None);
        let variate = scope.names[scope.names.len() - definition.names.len() + coordinate].1;
        let columns: Vec<_> = density.rows.columns.iter().map(|column| graph.column(column)).collect();
        let mut scope = definition.with_columns(&scope, columns);
        scope.sums = true;
        let (index, arguments, log_density) = Parser::new(&mut graph, &mut scope, &source)
            .distribution(&VARIATES.map(|(name, _)| name), variate)?;
        for argument in &arguments {
            if graph.by_row(argument.id) {
                let error = source.error(argument.span.clone(), "this differs from row to row");
                return Err(
                    error.with_help("put data columns inside sum(...); sum(1) counts the observations")
                );
            }
            if Formulas::new(&graph, &[argument.id]).uses(coordinate) {
                let message =
                    format!("the conditional of `{0}` cannot depend on `{0}`", definition.names[coordinate]);
                return Err(source.error(argument.span.clone(), message));
            }
        }
        let arguments = Formulas::new(&graph, &arguments.iter().map(|value| value.id).collect::<Vec<_>>());
        let conditional = Self { density, coordinate, source, variate: VARIATES[index].1, arguments };
        conditional.check(&Formulas::new(&graph, &[log_density]))?;
        Ok(conditional)
    }

    /// Draws this coordinate of an unconstrained point afresh.
    pub fn update(&self, point: &mut [f64], rng: &mut Rng) -> Result<()> {
        let definition = &self.density.definition;
        let value = self.draw(&definition.constrain(point), rng)?;
        point[self.coordinate] = definition.bounds[self.coordinate].unconstrain(value);
        Ok(())
    }

    fn draw(&self, values: &[f64], rng: &mut Rng) -> Result<f64> {
        let (arguments, bounds) =
            (self.arguments.at(values), &self.density.definition.bounds[self.coordinate]);
        let usable = arguments.iter().all(|argument| argument.is_finite());
        let mut draws = (0..if usable { MOST_REDRAWS } else { 0 }).map(|_| (self.variate)(&arguments, rng));
        let inside = draws.find(|draw| (bounds.lower..=bounds.upper).contains(draw));
        // A draw that has rounded to a bound moves just inside it.
        inside.map(|draw| draw.clamp(bounds.lower.next_up(), bounds.upper.next_down())).ok_or_else(|| {
            let arguments: Vec<_> = arguments.iter().map(|&argument| rounded(argument)).collect();
            let point = self.density.definition.describe(values);
            self.error(format!(
                "no draw within the bounds, with arguments {} at {point}",
                arguments.join(", ")
            ))
            .with_help("check the arguments and the bounds, or use method = \"slice\"")
        })
    }

    /// With the other parameters fixed, the log density and the log conditional must differ by a
    /// constant: at the conditional's draws, and at dispersed values, in case its support is too narrow.
    fn check(&self, log_conditional: &Formulas) -> Result<()> {
        let (density, coordinate, rng) = (self.density, self.coordinate, &mut checking_rng());
        for _ in 0..CHECKS {
            let mut values = density.definition.constrain(&density.scatter(rng));
            let logs = |values: &[f64]| [density.whole.at(values), log_conditional.at(values)[0]];
            let (base, [joint, conditional]) = (values.clone(), logs(&values));
            for step in 0..CHECKS {
                if step > 0 {
                    values[coordinate] = if step % 3 == 0 {
                        density.definition.constrain(&density.scatter(rng))[coordinate]
                    } else {
                        self.draw(&base, rng)?
                    };
                }
                let [new_joint, new_conditional] = logs(&values);
                let changes = [new_joint - joint, new_conditional - conditional];
                let size = joint.abs() + new_joint.abs() + conditional.abs() + new_conditional.abs();
                let both_zero =
                    conditional.is_finite() && !new_joint.is_finite() && !new_conditional.is_finite();
                if both_zero || size.is_finite() && (changes[0] - changes[1]).abs() <= 1e-6 + 1e-11 * size {
                    continue;
                }
                let (name, from) =
                    (&density.definition.names[coordinate], density.definition.describe(&base));
                let evidence = if conditional.is_finite() {
                    let [to, joint, conditional] = [values[coordinate], changes[0], changes[1]].map(rounded);
                    format!(
                        "from {from} to {name} = {to}, the log density changes by {joint} \
                         but the log of this conditional by {conditional}"
                    )
                } else {
                    format!("at {from} the density is positive, but this conditional is zero or undefined")
                };
                let help = "derive it again, noting that normal takes an sd and gamma a rate, or use method = \"slice\"";
                return Err(self
                    .error(format!("this is not the full conditional of `{name}`: {evidence}"))
                    .with_help(help));
            }
        }
        Ok(())
    }

    fn error(&self, message: String) -> Error {
        self.source.error(0..self.source.text.len(), message)
    }
}
