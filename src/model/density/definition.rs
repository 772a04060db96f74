//! The keys of a `density` model, checked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::expression::{Graph, Id, Parser, Scope, Source, is_name};
use crate::data::{Column, Domain, Request, Role};
use crate::error::did_you_mean;
use crate::model::Roles;
use crate::sampler::{Bounds, LOG_POSTERIOR};
use crate::{Error, Result};

const DENSITY: &str = "model.log_density";
const LIKELIHOOD: &str = "model.log_likelihood";

/// An expression, or several that are summed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected an expression in quotes, or a list of them")]
pub enum Terms {
    /// One expression.
    One(String),
    /// The terms of a sum.
    Several(Vec<String>),
}

/// A user's model, before it meets any data.
pub struct Definition {
    constants: Vec<(String, f64)>,
    /// The parameters' names.
    pub(super) names: Vec<String>,
    pub(super) bounds: Vec<Bounds>,
    pub(super) inits: Vec<Option<f64>>,
    pub(super) density: Vec<Source>,
    pub(super) likelihood: Vec<Source>,
    /// The other names in the likelihood, in order of appearance.
    columns: Vec<String>,
}

impl Definition {
    /// Checks the keys, and parses every expression.
    pub fn new(
        constants: &toml::Table,
        parameters: &toml::Table,
        log_density: Option<&Terms>,
        log_likelihood: Option<&Terms>,
    ) -> Result<Self> {
        let mut definition = Self {
            constants: Vec::new(),
            names: parameters.keys().cloned().collect(),
            bounds: Vec::new(),
            inits: Vec::new(),
            density: sources(DENSITY, log_density),
            likelihood: sources(LIKELIHOOD, log_likelihood),
            columns: Vec::new(),
        };
        for (name, value) in constants {
            let key = named_key("model.constants", name)?;
            definition.constants.push((name.clone(), number(value, &key)?));
        }
        for (name, value) in parameters {
            let key = named_key("model.parameters", name)?;
            if constants.contains_key(name) {
                let error = Error::input(format!("`{name}` is both a parameter and a constant"));
                return Err(error.for_key(key).with_help("remove one of them"));
            }
            let (bounds, init) = limits(value, &key)?;
            definition.bounds.push(bounds);
            definition.inits.push(init);
        }
        if definition.names.is_empty() {
            let error = Error::input("the model has no parameters").for_key("model.parameters");
            return Err(
                error.with_help("declare each, as in parameters.theta = { lower = 0 } or parameters.mu = {}")
            );
        }
        if definition.density.is_empty() && definition.likelihood.is_empty() {
            let error = Error::input("the model has no density").for_key(DENSITY);
            return Err(error.with_help("give log_density, log_likelihood or both"));
        }
        let mut graph = Graph::default();
        let mut scope = definition.scope(&mut graph, None);
        parse_all(&mut graph, &mut scope, &definition.density)?;
        scope.unknown = Some(Vec::new());
        parse_all(&mut graph, &mut scope, &definition.likelihood)?;
        definition.columns = scope.unknown.unwrap_or_default();
        if definition.columns.is_empty() && !definition.likelihood.is_empty() {
            let error = Error::input(format!("{LIKELIHOOD} names no data column")).for_key(LIKELIHOOD);
            return Err(error.with_help("terms without data belong in log_density"));
        }
        Ok(definition)
    }

    /// The columns that the likelihood reads: none if there is no likelihood.
    pub fn request(&self, roles: &Roles) -> Result<Request> {
        if *roles != Roles::default() {
            let error =
                Error::input("a density model takes its columns from the names in its log_likelihood");
            return Err(error.for_key("data").with_help("under [data], name only frequency and by columns"));
        }
        let column =
            |name: &String| Column { name: Some(name.clone()), role: Role::Likelihood, domain: Domain::Real };
        Ok(Request {
            columns: self.columns.iter().map(column).collect(),
            collapse: true,
            ..Request::default()
        })
    }

    /// The constants and then the parameters, which are constants too if `values` are given.
    pub(super) fn scope(&self, graph: &mut Graph, values: Option<&[f64]>) -> Scope {
        let mut names: Vec<_> =
            self.constants.iter().map(|(name, value)| (name.clone(), graph.constant(*value))).collect();
        for (index, (name, bounds)) in self.names.iter().zip(&self.bounds).enumerate() {
            let id = match values {
                Some(values) => graph.constant(values[index]),
                None => graph.parameter(index, (bounds.lower, bounds.upper)),
            };
            names.push((name.clone(), id));
        }
        Scope { names, ..Scope::default() }
    }

    /// A scope that also holds the data columns, as these nodes.
    pub(super) fn with_columns(&self, scope: &Scope, nodes: impl IntoIterator<Item = Id>) -> Scope {
        let mut scope = scope.clone();
        scope.names.extend(self.columns.iter().cloned().zip(nodes));
        scope
    }

    /// The parameters' values at an unconstrained point.
    pub(super) fn constrain(&self, point: &[f64]) -> Vec<f64> {
        self.bounds.iter().zip(point).map(|(bounds, &free)| bounds.constrain(free).0).collect()
    }

    /// Parameters' values in words, such as `a = 1, b = 0.5`.
    pub(super) fn describe(&self, values: &[f64]) -> String {
        assignments(&self.names, values.iter().copied())
    }

    /// A data row in words.
    pub(super) fn describe_row(&self, values: impl Iterator<Item = f64>) -> String {
        assignments(&self.columns, values)
    }
}

/// The node of each expression.
pub(super) fn parse_all(graph: &mut Graph, scope: &mut Scope, sources: &[Source]) -> Result<Vec<Id>> {
    sources.iter().map(|source| Ok(Parser::new(graph, scope, source).expression()?.id)).collect()
}

/// A number to five significant digits.
pub(super) fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.4e}").parse().unwrap_or(value);
    format!("{short:?}").trim_end_matches(".0").to_owned()
}

fn assignments(names: &[String], values: impl Iterator<Item = f64>) -> String {
    let each = names.iter().zip(values).map(|(name, value)| format!("{name} = {}", rounded(value)));
    each.collect::<Vec<_>>().join(", ")
}

fn sources(key: &str, terms: Option<&Terms>) -> Vec<Source> {
    match terms {
        None => Vec::new(),
        Some(Terms::One(text)) => vec![Source { key: key.into(), text: text.clone() }],
        Some(Terms::Several(texts)) => {
            let source = |(index, text): (usize, &String)| Source {
                key: format!("{key}[{index}]"),
                text: text.clone(),
            };
            texts.iter().enumerate().map(source).collect()
        }
    }
}

fn named_key(table: &str, name: &str) -> Result<String> {
    let key = format!("{table}.{name}");
    if is_name(name) && name != LOG_POSTERIOR {
        return Ok(key);
    }
    let help =
        format!("a name is a letter and then letters, digits or underscores, and is not {LOG_POSTERIOR}");
    Err(Error::input(format!("`{name}` cannot be a name")).for_key(key).with_help(help))
}

fn number(value: &toml::Value, key: &str) -> Result<f64> {
    let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
    let mistake = || Error::input(format!("{key} must be a number, not {value}")).for_key(key);
    number.filter(|number| !number.is_nan()).ok_or_else(mistake)
}

/// A parameter's bounds and starting value.
fn limits(value: &toml::Value, key: &str) -> Result<(Bounds, Option<f64>)> {
    const KEYS: [&str; 3] = ["lower", "upper", "init"];
    let shape = "write { lower = 0, upper = 1, init = 0.5 }, leaving out what you do not need";
    let mistake = |key: &str, message: &str| Error::input(format!("{key} {message}")).for_key(key);
    let table = value.as_table().ok_or_else(|| mistake(key, "must be a table").with_help(shape))?;
    if let Some(unknown) = table.keys().find(|name| !KEYS.contains(&name.as_str())) {
        let help = did_you_mean(unknown, KEYS).unwrap_or(shape.into());
        return Err(mistake(&format!("{key}.{unknown}"), "is not a known key").with_help(help));
    }
    let [lower, upper, init] =
        KEYS.map(|name| table.get(name).map(|value| number(value, &format!("{key}.{name}"))).transpose());
    let (lower, upper, init) = (lower?.unwrap_or(f64::NEG_INFINITY), upper?.unwrap_or(f64::INFINITY), init?);
    if lower.next_up() >= upper {
        let error = mistake(key, "needs a lower bound below its upper bound");
        return Err(error.with_help("a known value belongs under model.constants"));
    }
    if init.is_some_and(|init| init <= lower || init >= upper) {
        return Err(mistake(
            &format!("{key}.init"),
            &format!("must lie strictly between {lower} and {upper}"),
        ));
    }
    Ok((Bounds { lower, upper }, init))
}
