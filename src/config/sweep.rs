//! `[sweep]` and `[[sweep.case]]`: one config to the list of its variants.

use std::collections::HashSet;

use toml::{Table, Value};

use super::document::{Config, RELATIVE_TO};
use super::keys::{assign, overlap};
use crate::wording::thousands;
use crate::{Error, Result};

const MOST_CASES: usize = 100_000;
/// File systems allow 255 bytes in a name.
const LONGEST_NAME: usize = 120;

/// One key that a variant sets.
#[derive(Clone)]
pub(crate) struct Assignment {
    pub key: String,
    pub(super) value: Value,
    /// Where the key is written in the config, for errors.
    pub place: String,
}

/// One direction of a sweep: a key with its values, or the named cases.
struct Axis {
    /// The swept key, or `case`.
    key: String,
    /// Each choice's label, and the keys that it sets.
    choices: Vec<(Value, Vec<Assignment>)>,
}

/// A config with one choice made on each axis of its sweep.
#[derive(Clone, Default)]
pub(crate) struct Variant {
    /// Its sub-folder, such as `components=2,seed=7`. Empty if nothing is swept.
    pub name: String,
    /// Its choice on each axis.
    pub labels: Vec<Value>,
    pub assignments: Vec<Assignment>,
}

/// The axes of a sweep. With none, it has a single variant that changes nothing.
pub(crate) struct Sweep(Vec<Axis>);

fn mistake(place: &str, message: String, help: &str) -> Error {
    Error::input(message).for_key(place).with_help(help)
}

fn too_many(place: &str) -> Error {
    let message = format!("the sweep has more than {} combinations", thousands(MOST_CASES as u64));
    mistake(place, message, "sweep fewer values, or split the experiment")
}

/// A table's leaves under their dotted keys, so that `a.b` and `"a.b"` are the same.
fn leaves(prefix: &str, table: Table) -> Vec<(String, Value)> {
    let branch = |(name, value)| match value {
        Value::Table(inner) => leaves(&format!("{prefix}{name}."), inner),
        leaf => vec![(format!("{prefix}{name}"), leaf)],
    };
    table.into_iter().flat_map(branch).collect()
}

impl Axis {
    fn of_values(key: String, values: Value) -> Result<Self> {
        let place = format!("sweep.{key}");
        let range = values.as_str().and_then(|text| text.split_once(".."));
        let end =
            |text: &str| text.trim().parse().ok().or_else(|| i64::try_from(Config::whole_number(text)?).ok());
        let ends = range.and_then(|(first, last)| end(first).zip(end(last)));
        let values = match (values, ends) {
            (Value::Array(values), _) => values,
            (_, Some((first, last))) if last > first && first.abs_diff(last) >= MOST_CASES as u64 => {
                return Err(too_many(&place));
            }
            (_, Some((first, last))) => (first..=last).map(Value::from).collect(),
            _ => Vec::new(),
        };
        if values.is_empty() {
            let help = "give a list such as [1, 2, 3], or a rising range such as \"1..5\"";
            return Err(mistake(&place, format!("there are no values to sweep {key} over"), help));
        }
        let choice = |value: Value| {
            (value.clone(), vec![Assignment { key: key.clone(), value, place: place.clone() }])
        };
        Ok(Self { choices: values.into_iter().map(choice).collect(), key })
    }

    fn of_cases(cases: Value) -> Result<Self> {
        let help = "start each case with [[sweep.case]] and a line such as name = \"wide\"";
        let cases = cases.as_array().filter(|cases| !cases.is_empty());
        let cases =
            cases.ok_or_else(|| mistake("sweep.case", "sweep.case is not a list of cases".into(), help))?;
        let choice = |(index, case): (usize, &Value)| {
            let place = format!("sweep.case[{index}]");
            let mut case = case.as_table().cloned().unwrap_or_default();
            let name = case.remove("name").filter(Value::is_str);
            let name = name.ok_or_else(|| mistake(&place, "this case has no name".into(), help))?;
            let assignment = |(key, value)| Assignment { place: format!("{place}.{key}"), key, value };
            Ok((name, leaves("", case).into_iter().map(assignment).collect()))
        };
        Ok(Self {
            key: "case".to_owned(),
            choices: cases.iter().enumerate().map(choice).collect::<Result<_>>()?,
        })
    }

    /// The first choice that sets each key.
    fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        let mut seen = HashSet::new();
        self.choices.iter().flat_map(|(_, assignments)| assignments).filter(move |set| seen.insert(&set.key))
    }
}

impl Sweep {
    /// Takes the sweep out of a config.
    pub fn take(config: &mut Table) -> Result<Self> {
        let mut table = match config.remove("sweep") {
            None => Table::new(),
            Some(Value::Table(table)) => table,
            Some(_) => return Err(mistake("sweep", "sweep is not a table".into(), "start it with [sweep]")),
        };
        let cases = table.remove("case").map(Axis::of_cases);
        let values = leaves("", table).into_iter().map(|(key, values)| Axis::of_values(key, values));
        let sweep = Self(cases.into_iter().chain(values).collect::<Result<_>>()?);
        sweep.check()?;
        Ok(sweep)
    }

    fn check(&self) -> Result<()> {
        let (mut size, mut earlier) = (1, Vec::<&Assignment>::new());
        for axis in &self.0 {
            let place = format!("sweep.{}", axis.key);
            size *= axis.choices.len();
            if size > MOST_CASES {
                return Err(too_many(&place));
            }
            let mut seen = HashSet::new();
            if let Some((label, _)) = axis.choices.iter().find(|(label, _)| !seen.insert(label.to_string())) {
                return Err(mistake(&place, format!("{place} has {label} twice"), "remove one of them"));
            }
            for Assignment { key, place, .. } in axis.assignments() {
                if ["output.dir", "data.by", "sweep", "slurm", RELATIVE_TO]
                    .iter()
                    .any(|once| overlap(key, once))
                {
                    return Err(mistake(
                        place,
                        format!("{key} cannot be swept"),
                        "set it once, outside [sweep]",
                    ));
                }
                if earlier.iter().any(|other| overlap(&other.key, key)) {
                    return Err(mistake(place, format!("{key} is swept twice"), "set it in one place"));
                }
            }
            earlier.extend(axis.assignments());
        }
        Ok(())
    }

    /// The swept keys, after `case` if there are named cases.
    pub fn keys(&self) -> Vec<String> {
        self.0.iter().map(|axis| axis.key.clone()).collect()
    }

    /// Whether any variant sets `key` or something under it.
    pub fn varies(&self, key: &str) -> bool {
        self.assignments_of(key).next().is_some()
    }

    /// Every choice's assignments to `key`, or to something under or above it.
    pub(super) fn assignments_of(&self, key: &str) -> impl Iterator<Item = &Assignment> {
        let choices = self.0.iter().flat_map(|axis| &axis.choices);
        choices.flat_map(|(_, assignments)| assignments).filter(move |set| overlap(&set.key, key))
    }

    /// The shortest end of each key that no other key shares.
    pub fn short_keys(&self) -> Vec<String> {
        let shorten = |key: &String| {
            let mut ends = key.rmatch_indices('.').map(|(dot, _)| &key[dot..]);
            let unique = ends.find(|end| self.0.iter().filter(|axis| axis.key.ends_with(end)).count() == 1);
            unique.map_or(key.clone(), |end| end[1..].to_owned())
        };
        self.keys().iter().map(shorten).collect()
    }

    /// Every combination, with the last axis changing fastest.
    pub fn variants(&self) -> Vec<Variant> {
        let mut variants = vec![Variant::default()];
        for (axis, key) in self.0.iter().zip(self.short_keys()) {
            let extend = |variant: &Variant, (label, assignments): &(Value, Vec<Assignment>)| {
                let mut variant = variant.labelled(&key, label.clone());
                variant.assignments.extend_from_slice(assignments);
                variant
            };
            let pairs =
                variants.iter().flat_map(|variant| axis.choices.iter().map(move |choice| (variant, choice)));
            variants = pairs.map(|(variant, choice)| extend(variant, choice)).collect();
        }
        variants
    }
}

impl Variant {
    /// The variant with one more choice in its name and labels.
    pub fn labelled(&self, short_key: &str, label: Value) -> Self {
        let text = label.as_str().map_or_else(|| label.to_string(), str::to_owned);
        let comma = if self.name.is_empty() { "" } else { "," };
        let mut variant = Self { name: format!("{}{comma}{short_key}={text}", self.name), ..self.clone() };
        variant.labels.push(label);
        variant
    }

    /// The config with this variant's keys set.
    pub fn apply(&self, base: &Table) -> Result<Table> {
        let mut table = base.clone();
        self.assignments.iter().try_for_each(|set| assign(&mut table, &set.key, set.value.clone()))?;
        Ok(table)
    }

    /// The name, made safe for any file system. A hash keeps apart names that this would make equal.
    pub fn folder(&self) -> String {
        let safe = |character: char| character.is_alphanumeric() || "=,._-+".contains(character);
        if self.name.len() <= LONGEST_NAME && self.name.chars().all(safe) {
            return self.name.clone();
        }
        let start = &self.name[..self.name.floor_char_boundary(LONGEST_NAME)];
        let words: Vec<&str> =
            start.split(|character| !safe(character)).filter(|word| !word.is_empty()).collect();
        format!("{}-{:.8}", words.join("_"), blake3::hash(self.name.as_bytes()).to_hex().as_str())
    }
}
