//! Reads `[model.prior]` and `[model.fixed]`: a model asks for what it knows, and the rest is an error.

use std::sync::Arc;

use toml::{Table, Value};

use super::contract::Prior;
use super::range::Range;
use crate::error::did_you_mistype;
use crate::math::linear::Matrix;
use crate::{Error, Result};

/// A matrix with more rows is too long to print on a line.
const MOST_PRINTED_ROWS: usize = 3;

/// One argument of a prior distribution.
pub(crate) struct Argument {
    name: &'static str,
    range: Range,
    /// None if it is scaled to the data, and there are none.
    default: Option<Vec<f64>>,
    /// Its dimensions for one component: none for a number.
    shape: Vec<usize>,
}

impl Argument {
    pub fn number(name: &'static str, range: Range, default: impl Into<Option<f64>>) -> Self {
        Self::array(name, range, &[], default.into().map(|default| vec![default]))
    }

    pub fn array(name: &'static str, range: Range, shape: &[usize], default: Option<Vec<f64>>) -> Self {
        Self { name, range, default, shape: shape.to_vec() }
    }

    /// A positive definite matrix of `d` columns; see [`PriorTable::root`].
    pub fn matrix(name: &'static str, d: usize, default: Option<Matrix>) -> Self {
        let by_rows = |matrix: Matrix| (0..d).flat_map(|row| matrix.row(row).to_vec()).collect();
        Self::array(name, Range::REAL, &[d, d], default.map(by_rows))
    }

    /// Another argument of the same shape.
    pub fn alike(&self, name: &'static str, range: Range, default: Vec<f64>) -> Self {
        Self::array(name, range, &self.shape, Some(default))
    }

    /// Its default. One without its data is reported as unscaled, and until then any value in range will do.
    fn default_value(&self) -> Value {
        match (&self.default, &self.shape[..]) {
            (Some(numbers), []) => numbers[0].into(),
            (Some(numbers), [_, columns]) => {
                numbers.chunks(*columns).map(<[f64]>::to_vec).collect::<Vec<_>>().into()
            }
            (Some(numbers), _) => numbers.clone().into(),
            (None, &[d, _]) => {
                (0..d).map(|i| (0..d).map(|j| f64::from(i == j)).collect()).collect::<Vec<Vec<_>>>().into()
            }
            (None, _) => 1.0.into(),
        }
    }
}

/// One prior, by its place among those that a test of sensitivity varies, and how many times as wide it is to be.
#[derive(Clone, Copy)]
pub(crate) struct Widening {
    pub prior: usize,
    pub factor: f64,
}

/// The user's priors and fixed values, and a record of what the model made of them.
pub(crate) struct PriorTable<'a> {
    prior: &'a Table,
    fixed: &'a Table,
    pub components: usize,
    widening: Option<Widening>,
    varied: Vec<String>,
    resolved: Table,
    fixable: Vec<&'static str>,
    lines: Vec<Line>,
}

/// What is printed of one parameter.
struct Line {
    parameter: String,
    text: String,
    lacks_data: bool,
}

/// What a model made of the user's priors.
pub(crate) struct Resolved {
    /// Every prior, with its defaults written out.
    pub priors: Table,
    /// The priors and fixed values, a line each.
    pub lines: Vec<String>,
    /// The free parameters whose default priors had no data to take their scale from.
    pub unscaled: Vec<String>,
    /// The names of the priors that can be widened.
    pub varied: Vec<String>,
}

fn lookup<'a>(table: &'a Table, path: &str) -> Option<&'a Value> {
    match path.split_once('.') {
        Some((first, rest)) => lookup(table.get(first)?.as_table()?, rest),
        None => table.get(path),
    }
}

fn insert(table: &mut Table, path: &str, value: Value) {
    match path.split_once('.') {
        Some((first, rest)) => {
            if let Value::Table(inner) = table.entry(first).or_insert_with(|| Table::new().into()) {
                insert(inner, rest, value);
            }
        }
        None => drop(table.insert(path.into(), value)),
    }
}

fn unknown_key<'a>(parent: &str, key: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let known: Vec<_> = known.collect();
    let all = known.join(", ");
    let guess = did_you_mistype(key, known).map_or(String::new(), |guess| guess + " ");
    Error::input(format!("unknown key `{key}` in `{parent}`"))
        .for_key(format!("{parent}.{key}"))
        .with_help(format!("{guess}This model knows: {all}"))
}

/// Finds the first key of `given` that is not in `known`.
fn check_keys(parent: &str, given: &Table, known: &Table) -> Result<()> {
    given.iter().try_for_each(|(key, value)| match (value, known.get(key)) {
        (_, None) => Err(unknown_key(parent, key, known.keys().map(String::as_str))),
        (Value::Table(given), Some(Value::Table(known))) => {
            check_keys(&format!("{parent}.{key}"), given, known)
        }
        (_, Some(Value::Table(example))) => Err(Error::input(format!("`{parent}.{key}` must be a table"))
            .for_key(format!("{parent}.{key}"))
            .with_help(format!("for example: {key} = {}", Value::Table(example.clone())))),
        _ => Ok(()),
    })
}

fn too_extreme(key: &str) -> Error {
    Error::input(format!("the data's scale is too extreme for the default `{key}`"))
        .with_help("change the data's units, or set that prior")
}

fn depth(value: &Value) -> usize {
    value.as_array().map_or(0, |items| 1 + items.iter().map(depth).max().unwrap_or(0))
}

/// The numbers of one component's value. A single number fills a whole vector.
fn numbers(value: &Value, shape: &[usize], range: Range, key: &str) -> Result<Vec<f64>> {
    let fault = |wanted: String| Error::input(format!("`{key}` must be {wanted}, not {value}")).for_key(key);
    match (value, shape) {
        (Value::Array(items), [length, inner @ ..])
            if items.len() == *length && depth(value) == shape.len() =>
        {
            Ok(items
                .iter()
                .map(|item| numbers(item, inner, range, key))
                .collect::<Result<Vec<_>>>()?
                .concat())
        }
        (Value::Array(_), [length]) => Err(fault(format!("a list of {length} numbers, one per data column"))),
        (_, [rows, columns]) => Err(fault(format!("{rows} lists of {columns} numbers"))),
        _ => value
            .as_float()
            .or(value.as_integer().map(|whole| whole as f64))
            .filter(|number| (range.lowest..=range.highest).contains(number))
            .map(|number| vec![number; shape.iter().product()])
            .ok_or_else(|| fault(format!("a number {}", range.words))),
    }
}

/// The value for each of `count` components: one for all, or a list with one each.
fn each<'v>(value: &'v Value, count: usize, shape: &[usize], key: &str) -> Result<Vec<&'v Value>> {
    match value.as_array().filter(|_| depth(value) > shape.len()) {
        None => Ok(vec![value; count]),
        Some(items) if items.len() == count => Ok(items.iter().collect()),
        Some(items) => {
            Err(Error::input(format!("`{key}` lists {} values where {count} are needed", items.len()))
                .for_key(key)
                .with_help("give one value for all components, or a list with one for each"))
        }
    }
}

/// A value with its numbers cut to four digits.
fn brief(value: &Value) -> String {
    match value {
        Value::Float(number) => {
            let rounded: f64 = format!("{number:.3e}").parse().unwrap_or(*number);
            if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) {
                format!("{rounded}")
            } else {
                format!("{rounded:e}")
            }
        }
        Value::Array(items) if depth(value) > 1 && items.len() > MOST_PRINTED_ROWS => {
            format!("{} lists, as in run.json", items.len())
        }
        Value::Array(items) => {
            let shown = items.iter().take(6).map(brief).chain((items.len() > 6).then(|| "...".into()));
            format!("[{}]", shown.collect::<Vec<_>>().join(", "))
        }
        Value::String(word) => word.clone(),
        other => other.to_string(),
    }
}

impl<'a> PriorTable<'a> {
    pub fn new(prior: &'a Table, fixed: &'a Table, components: usize, widening: Option<Widening>) -> Self {
        let (varied, resolved, fixable, lines) = Default::default();
        Self { prior, fixed, components, widening, varied, resolved, fixable, lines }
    }

    /// Marks a prior that a test of sensitivity varies, and returns how many times as wide it is to be.
    pub fn widening_of(&mut self, name: &str) -> Option<f64> {
        self.varied.push(name.to_owned());
        self.widening
            .filter(|widening| widening.prior + 1 == self.varied.len())
            .map(|widening| widening.factor)
    }

    /// The same for the prior on a component's parameter, which comes back widened.
    pub fn varied<P: Prior>(&mut self, prior: P) -> Arc<P> {
        Arc::new(match self.widening_of(prior.name()) {
            Some(factor) => prior.widened(factor),
            None => prior,
        })
    }

    /// The path of the distribution that the user chose for `parameter`, or else of the first.
    pub fn one_of(&self, parameter: &str, distributions: &[&str]) -> Result<String> {
        let key = format!("model.prior.{parameter}");
        let given = lookup(self.prior, parameter).and_then(Value::as_table).into_iter().flat_map(Table::keys);
        let chosen = match given.collect::<Vec<_>>()[..] {
            [] => distributions[0],
            [one] if distributions.contains(&one.as_str()) => one,
            ref all => {
                return Err(match all.iter().find(|name| !distributions.contains(&name.as_str())) {
                    Some(stray) => unknown_key(&key, stray, distributions.iter().copied()),
                    None => Error::input(format!("`{key}` has two distributions"))
                        .for_key(key)
                        .with_help("keep one"),
                });
            }
        };
        Ok(format!("{parameter}.{chosen}"))
    }

    /// An argument of the prior at `path` that is a list of any length but 0.
    pub fn list(&self, path: &str, name: &'static str, range: Range, default: Vec<f64>) -> Argument {
        let given = lookup(self.prior, &format!("{path}.{name}"));
        let length = given.map_or(default.len(), |value| value.as_array().map_or(1, Vec::len).max(1));
        Argument::array(name, range, &[length], Some(default))
    }

    /// The lower Cholesky factor of the [`Argument::matrix`] at `path`, from its numbers.
    pub fn root(&self, path: &str, d: usize, numbers: &[f64]) -> Result<Matrix> {
        let (key, matrix) = (format!("model.prior.{path}"), Matrix::from_fn(d, |i, j| numbers[i * d + j]));
        matrix.cholesky().filter(|_| matrix == matrix.transposed()).ok_or_else(|| {
            match lookup(self.prior, path) {
                Some(_) => {
                    Error::input(format!("`{key}` must be symmetric and positive definite")).for_key(key)
                }
                None => too_extreme(&key),
            }
        })
    }

    /// The number that the user wrote at `path`.
    pub fn number(&self, path: &str) -> Option<f64> {
        Some(numbers(lookup(self.prior, path)?, &[], Range::REAL, path).ok()?[0])
    }

    /// Whether the user wrote a table at `path`.
    pub fn is_given(&self, path: &str) -> bool {
        lookup(self.prior, path).is_some_and(Value::is_table)
    }

    /// The arguments of the prior at `path`, such as `rate.gamma`, for `count` components in turn.
    pub fn prior<const N: usize>(
        &mut self,
        path: &str,
        count: usize,
        arguments: [Argument; N],
    ) -> Result<[Vec<f64>; N]> {
        let key = format!("model.prior.{path}");
        let given = lookup(self.prior, path).and_then(Value::as_table);
        let names = arguments.iter().map(|argument| argument.name);
        if let Some(stray) = given
            .into_iter()
            .flat_map(Table::keys)
            .find(|key| !names.clone().any(|name| name == *key) && !self.is_given(&format!("{path}.{key}")))
        {
            let error = unknown_key(&key, stray, names);
            let takes_rate = stray == "scale" && path.ends_with("gamma");
            return Err(if takes_rate {
                error.with_help("a Gamma prior takes `rate`, which is 1 / scale")
            } else {
                error
            });
        }
        let (mut values, mut words) = (std::array::from_fn(|_| Vec::new()), Vec::new());
        for (argument @ Argument { name, range, shape, .. }, values) in arguments.iter().zip(&mut values) {
            let value = match given.map(|table| table.get(*name)) {
                Some(Some(value)) => value.clone(),
                Some(None) => {
                    let all = names.collect::<Vec<_>>().join(" and ");
                    return Err(Error::input(format!("`{key}` has no `{name}`"))
                        .for_key(&key)
                        .with_help(format!("give {all}")));
                }
                None => argument.default_value(),
            };
            let key = format!("{key}.{name}");
            for value in each(&value, count, shape, &key)? {
                values.extend(
                    numbers(value, shape, *range, &key)
                        .map_err(|error| if given.is_some() { error } else { too_extreme(&key) })?,
                );
            }
            words.push(format!("{name} {}", brief(&value)));
            insert(&mut self.resolved, &format!("{path}.{name}"), value);
        }
        let (parameter, distribution) = path.rsplit_once('.').unwrap_or(("", path));
        let parameter = parameter.replace(".gamma.", "'s prior ");
        let capital =
            |word: &str| if word.len() > 1 { word[..1].to_uppercase() + &word[1..] } else { word.into() };
        let distribution = distribution.split('_').map(capital).collect::<Vec<_>>().join("-");
        let origin = if given.is_none() { "  (default)" } else { "" };
        // The resolution is known, not drawn.
        let relation = if parameter == "resolution" { '=' } else { '~' };
        let text = format!("{parameter} {relation} {distribution}({}){origin}", words.join(", "));
        let lacks_data = given.is_none() && arguments.iter().any(|argument| argument.default.is_none());
        self.lines.push(Line { parameter, text, lacks_data });
        Ok(values)
    }

    /// The fixed value of `parameter` for each of `count` components; none where it is free.
    /// When all are fixed, the prior called `prior` is left out of the printed lines.
    pub fn fixed(
        &mut self,
        (parameter, prior): (&'static str, &str),
        count: usize,
        shape: &[usize],
        range: Range,
    ) -> Result<Vec<Option<Vec<f64>>>> {
        self.fixable.push(parameter);
        let Some(value) = self.fixed.get(parameter) else { return Ok(vec![None; count]) };
        let key = format!("model.fixed.{parameter}");
        let read = |value: &Value| match value.as_str() {
            Some("free") => Ok(None),
            _ => numbers(value, shape, range, &key)
                .map(Some)
                .map_err(|error| error.with_help("write \"free\" for a component that is not fixed")),
        };
        let values = each(value, count, shape, &key)?.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        self.lines.retain(|line| line.parameter != prior || values.iter().any(Option::is_none));
        let text = format!("{parameter} = {}  (fixed)", brief(value));
        self.lines.push(Line { parameter: String::new(), text, lacks_data: false });
        Ok(values)
    }

    /// Whether `[model.fixed]` has `parameter`.
    pub fn has_fixed(&self, parameter: &str) -> bool {
        self.fixed.contains_key(parameter)
    }

    /// Whether `parameter` is fixed in every component.
    pub fn is_all_fixed(&self, parameter: &str) -> bool {
        let is_fixed = |value: &Value| !value.is_str();
        let all = |value: &Value| value.as_array().map_or(is_fixed(value), |each| each.iter().all(is_fixed));
        self.fixed.get(parameter).is_some_and(all)
    }

    /// Refuses keys that the model did not ask for.
    pub fn finish(self) -> Result<Resolved> {
        if self.widening.is_some_and(|widening| widening.prior >= self.varied.len()) {
            return Err(Error::input("this model has no prior to widen"));
        }
        check_keys("model.prior", self.prior, &self.resolved)?;
        if let Some(stray) = self.fixed.keys().find(|key| !self.fixable.contains(&key.as_str())) {
            return Err(unknown_key("model.fixed", stray, self.fixable.iter().copied()));
        }
        let unscaled = self.lines.iter().filter(|line| line.lacks_data).map(|line| line.parameter.clone());
        Ok(Resolved {
            priors: self.resolved,
            varied: self.varied,
            unscaled: unscaled.collect(),
            lines: self.lines.into_iter().map(|line| line.text).collect(),
        })
    }
}
