//! `gibbous markov`: what a finite Markov chain does, from its transition matrix.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use super::flags::{Format, whole};
use super::screen::{self, aligned, headed};
use super::{Exit, print, say};
use crate::Result;
use crate::config::read_options;
use crate::data::ReadOptions;
use crate::markov::{Absorption, Analysis, Chain, Class, Transitions};
use crate::store::Table;
use crate::wording::{counted, thousands};

/// How much of each list a terminal is shown.
const MOST_STATES_SHOWN: usize = 10;
const MOST_CLASSES_SHOWN: usize = 5;
const LONGEST_NAME: usize = 16;

const READING_KEYS: [&str; 3] = ["delimiter", "skip", "encoding"];

#[derive(Args)]
pub(super) struct Arguments {
    /// A square table with a row for each state's moves, names optional; - for standard input
    matrix: PathBuf,
    /// Give the N-step matrix, or with --start the distribution after N steps
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = whole(0..=u64::MAX))]
    steps: Option<u64>,
    /// A state, `uniform`, or a probability for each state, as in 1/2,1/2,0
    #[arg(long, value_name = "START", requires = "steps", allow_hyphen_values = true)]
    start: Option<String>,
    /// How results are printed
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Say how the file is written, as in --set data.skip=2; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Print no notes
    #[arg(long, short)]
    quiet: bool,
}

struct Answers {
    states: Vec<String>,
    analysis: Analysis,
    steps: Option<u64>,
    distribution: Option<Vec<f64>>,
    power: Option<Vec<f64>>,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        let options = read_options(&ReadOptions::default(), &self.set, &READING_KEYS)?;
        let file = Transitions::read(&self.matrix, &options)?;
        let start = self.start.as_ref().map(|text| file.start(text)).transpose()?;
        if !self.quiet && !file.notes.is_empty() {
            say(&format!("note: {}", file.notes.join("; ")));
        }
        let chain = Chain::new(file.probabilities)?;
        let answers = Answers {
            states: file.states,
            analysis: chain.analyse(),
            steps: self.steps,
            power: self.steps.filter(|_| start.is_none()).map(|steps| chain.power(steps)),
            distribution: start
                .zip(self.steps)
                .map(|(start, n)| chain.distribution(&start, n))
                .transpose()?,
        };
        print(|out| match self.format {
            Format::Table => screen::write(out, &answers.lines()),
            Format::Csv => answers.table().write_csv(out),
            Format::Json => {
                serde_json::to_writer(&mut *out, &answers.json())?;
                writeln!(out)
            }
        })?;
        Ok(Exit::Done)
    }
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    long_run: Value,
    steps: Option<u64>,
    distribution: Option<&'a [f64]>,
    matrix: Option<Vec<&'a [f64]>>,
}

impl Answers {
    /// The classes, with their numbers.
    fn classes(&self) -> impl Iterator<Item = (usize, &Class)> {
        (1..).zip(&self.analysis.classes)
    }

    fn closed(&self) -> impl Iterator<Item = (usize, &Class)> {
        self.classes().filter(|(_, class)| class.closed)
    }

    fn class_of(&self, state: usize) -> Option<(usize, &Class)> {
        self.classes().find(|(_, class)| class.states.binary_search(&state).is_ok())
    }

    fn fate(&self, state: usize) -> Option<&Absorption> {
        self.analysis.absorption.iter().find(|fate| fate.state == state)
    }

    fn power_row(&self, state: usize) -> &[f64] {
        self.power.as_ref().and_then(|power| power.chunks(self.states.len()).nth(state)).unwrap_or_default()
    }

    fn json(&self) -> Json<'_> {
        let analysis = &self.analysis;
        let class = |(number, class): (usize, &Class)| {
            let states: Vec<_> = class.states.iter().map(|&state| &self.states[state]).collect();
            let stationary: Vec<_> = class.states.iter().map(|&state| analysis.stationary[state]).collect();
            json!({ "class": number, "kind": class.kind(), "period": class.period, "states": states,
                "stationary": class.closed.then_some(stationary) })
        };
        let fate = |fate: &Absorption| {
            json!({ "state": self.states[fate.state], "probabilities": fate.probabilities,
                "mean_steps": fate.mean_steps })
        };
        let long_run = json!({
            "states": self.states,
            "irreducible": analysis.classes.len() == 1,
            "doubly_stochastic": analysis.is_doubly_stochastic(),
            "column_gap": analysis.column_gap,
            "detailed_balance": analysis.has_detailed_balance(),
            "balance_gap": analysis.balance_gap,
            "classes": self.classes().map(class).collect::<Value>(),
            "closed_classes": self.closed().map(|(number, _)| number).collect::<Value>(),
            "absorption": analysis.absorption.iter().map(fate).collect::<Value>(),
        });
        let matrix = self.power.as_ref().map(|power| power.chunks(self.states.len()).collect());
        Json { long_run, steps: self.steps, distribution: self.distribution.as_deref(), matrix }
    }

    /// A row for each state.
    fn table(&self) -> Table<'_> {
        let ends: Vec<usize> = self.closed().map(|(number, _)| number).collect();
        let absorbs = !self.analysis.absorption.is_empty();
        let mut columns = ["state", "class", "kind", "period", "stationary"].map(String::from).to_vec();
        if absorbs {
            columns.push("mean_steps".to_owned());
            columns.extend(ends.iter().map(|number| format!("absorption[{number}]")));
        }
        columns.extend(self.distribution.iter().map(|_| "distribution".to_owned()));
        columns.extend(self.power.iter().flat_map(|_| &self.states).map(|state| format!("to[{state}]")));
        let row = move |state: usize| {
            let (number, class) = self.class_of(state)?;
            let mut row = vec![json!(self.states[state]), json!(number), json!(class.kind())];
            row.extend([json!(class.period), json!(self.analysis.stationary[state])]);
            if let Some(fate) = self.fate(state) {
                row.push(json!(fate.mean_steps));
                row.extend(fate.probabilities.iter().map(|p| json!(p)));
            } else if absorbs {
                row.push(json!(0.0));
                row.extend(ends.iter().map(|&end| json!(f64::from(end == number))));
            }
            row.extend(self.distribution.iter().map(|all| json!(all[state])));
            row.extend(self.power_row(state).iter().map(|p| json!(p)));
            Some(row)
        };
        Table::new(columns, move || (0..self.states.len()).filter_map(row.clone()))
    }

    fn lines(&self) -> Vec<String> {
        let analysis = &self.analysis;
        let verdict = |holds: bool, otherwise: String| if holds { "yes".to_owned() } else { otherwise };
        let columns = format!("no (a column's sum is {} from 1)", figure(analysis.column_gap));
        let flows = format!("no (opposite flows differ by up to {}%)", figure(100.0 * analysis.balance_gap));
        let shape = match analysis.classes.len() {
            1 => "irreducible".to_owned(),
            count => format!("reducible: {} classes, {} closed", size(count), size(self.closed().count())),
        };
        let facts = [
            format!("{}, {shape}", counted(self.states.len() as u64, "state")),
            format!("doubly stochastic: {}", verdict(analysis.is_doubly_stochastic(), columns)),
            format!("detailed balance: {}", verdict(analysis.has_detailed_balance(), flows)),
        ];
        let mut lines: Vec<String> = headed("Chain", facts).collect();
        let sections = [
            ("Classes", self.class_lines()),
            ("States", self.state_lines()),
            ("Ends in", self.absorption_lines()),
            ("Steps", self.power_lines()),
        ];
        for (heading, section) in sections.into_iter().filter(|(_, section)| !section.is_empty()) {
            lines.push(String::new());
            lines.extend(headed(heading, section));
        }
        lines
    }

    fn name(&self, state: usize) -> String {
        let name = self.states[state].replace(['\n', '\t'], " ");
        match name.chars().nth(LONGEST_NAME) {
            Some(_) => name.chars().take(LONGEST_NAME - 1).chain(['…']).collect(),
            None => name,
        }
    }

    fn class_lines(&self) -> Vec<String> {
        let mut classes: Vec<_> = self.classes().collect();
        classes.sort_by_key(|(_, class)| !class.closed);
        let row = |&(number, class): &(usize, &Class)| {
            let mut names: Vec<_> = class.states.iter().take(4).map(|&state| self.name(state)).collect();
            names
                .extend((class.states.len() > 4).then(|| format!("… ({} in all)", size(class.states.len()))));
            let period = class.period.map_or("none".to_owned(), |period| thousands(period as u64));
            vec![number.to_string(), class.kind().to_owned(), period, names.join(", ")]
        };
        let rows = classes.iter().take(MOST_CLASSES_SHOWN).map(row);
        let mut lines = aligned(&["class", "kind", "period", "states"], 4, rows);
        lines.extend(omitted(classes.len(), MOST_CLASSES_SHOWN, "classes, closed ones first"));
        lines
    }

    fn state_lines(&self) -> Vec<String> {
        let mut shown: Vec<usize> = (0..self.states.len()).collect();
        if shown.len() > MOST_STATES_SHOWN {
            let weight = self.distribution.as_ref().unwrap_or(&self.analysis.stationary);
            shown.sort_by(|&a, &b| weight[b].total_cmp(&weight[a]));
        }
        let after =
            self.distribution.as_ref().and(self.steps).map(|n| format!("after {}", counted(n, "step")));
        let header: Vec<&str> =
            ["state", "class", "stationary"].into_iter().chain(after.as_deref()).collect();
        let row = |&state: &usize| {
            let number = self.class_of(state)?.0.to_string();
            let mut row = vec![self.name(state), number, figure(self.analysis.stationary[state])];
            row.extend(self.distribution.iter().map(|all| figure(all[state])));
            Some(row)
        };
        let mut lines = aligned(&header, 2, shown.iter().take(MOST_STATES_SHOWN).filter_map(row));
        lines.extend(omitted(shown.len(), MOST_STATES_SHOWN, "states, likeliest first"));
        lines
    }

    fn absorption_lines(&self) -> Vec<String> {
        let fates = &self.analysis.absorption;
        if fates.is_empty() {
            return Vec::new();
        }
        let end = |(number, class): (usize, &Class)| match class.states[..] {
            [state] => format!("state {}", self.name(state)),
            _ => format!("class {number}"),
        };
        let ends: Vec<String> = self.closed().take(MOST_CLASSES_SHOWN).map(end).collect();
        let header: Vec<_> =
            ["from"].into_iter().chain(ends.iter().map(String::as_str)).chain(["mean steps"]).collect();
        let row = |fate: &Absorption| {
            let chances = fate.probabilities[..ends.len()].iter().copied().map(figure);
            let steps = fate.mean_steps.map_or("over 1e308".to_owned(), figure);
            [self.name(fate.state)].into_iter().chain(chances).chain([steps]).collect()
        };
        let mut lines = aligned(&header, 1, fates.iter().take(MOST_CLASSES_SHOWN).map(row));
        lines.extend(omitted(fates.len(), MOST_CLASSES_SHOWN, "transient states"));
        lines.extend(omitted(self.closed().count(), MOST_CLASSES_SHOWN, "closed classes"));
        lines
    }

    fn power_lines(&self) -> Vec<String> {
        let Some(steps) = self.power.as_ref().and(self.steps) else { return Vec::new() };
        let count =
            if self.states.len() > MOST_STATES_SHOWN { MOST_CLASSES_SHOWN } else { self.states.len() };
        let names: Vec<String> = (0..count).map(|state| self.name(state)).collect();
        let corner = format!("{} from", thousands(steps));
        let header: Vec<&str> = [&corner].into_iter().chain(&names).map(String::as_str).collect();
        let row = |from: usize| {
            [self.name(from)]
                .into_iter()
                .chain(self.power_row(from)[..count].iter().copied().map(figure))
                .collect()
        };
        let mut lines = aligned(&header, 1, (0..count).map(row));
        lines.extend(omitted(self.states.len(), count, "rows and columns"));
        lines
    }
}

fn size(count: usize) -> String {
    thousands(count as u64)
}

fn omitted(total: usize, shown: usize, things: &str) -> Option<String> {
    (total > shown).then(|| format!("{shown} of {} {things}; --format csv gives all", size(total)))
}

/// Six significant digits, without trailing zeros.
fn figure(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded) {
        let digits = rounded.to_string();
        thousands(rounded as u64) + digits.trim_start_matches(|digit| digit != '.')
    } else {
        format!("{rounded:e}")
    }
}
