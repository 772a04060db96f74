//! A fit's answers: worked out from its draws, kept in the journal, and written as files.

pub(super) mod columns;

use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::columns::{Names, batch, labels, numbers, unit_columns};
use super::Case;
use crate::analysis::{Budget, Curve, FitCheck, FittedCounts, Memberships, Replication, Unit};
use crate::data::Rows;
use crate::engine::{Outcome, Sink, sample_draws};
use crate::math::spacing::evenly_spaced;
use crate::math::threads::thread_pool;
use crate::model::gp::GaussianProcess;
use crate::model::mixture::family;
use crate::model::{Model, Spec};
use crate::sampler::{Draws, Target};
use crate::store::{FitSink, Item, Journal, RowFormat, Table};
use crate::{Error, Result};

/// The share of the sampling's nominal cost that memberships may take, and replicates too.
const SHARE: f64 = 0.03;
/// The nanoseconds that each may take however cheap the sampling: for a lone fit, and for one of several groups.
const ALLOWANCE: [f64; 2] = [5e6, 4e5];
const FEWEST_DRAWS: usize = 64;
const MOST_DRAWS: usize = 4096;
/// The samples of one fit, and of all a case's groups, hold about this many numbers at most.
const MOST_NUMBERS: [usize; 2] = [1 << 17, 1 << 23];
/// The rows in one thread's piece of `membership.parquet`.
const PIECE_ROWS: usize = 1024;

/// All that is needed to answer for any row, without the data or the other draws.
#[derive(Serialize, Deserialize)]
pub(super) struct Answers {
    pub labels: Vec<String>,
    /// Where the data were, unless they came from a pipe.
    pub source: Option<PathBuf>,
    /// The model's data columns.
    pub names: Vec<String>,
    /// A few of the fitted rows and their frequencies: enough to build a model in the data's units.
    /// A Gaussian process has them all.
    anchors: (Vec<Vec<f64>>, Vec<f64>),
    /// Evenly spaced draws, by column.
    sample: Vec<Vec<f64>>,
    pub counts: Option<FittedCounts>,
}

impl Answers {
    /// Lends the fit's memberships to `work`.
    pub fn with_memberships<T>(&self, spec: &Spec, work: impl FnOnce(&Memberships) -> T) -> Result<T> {
        Ok(work(&Memberships::new(self.model(spec)?.mixture()?, &Draws { columns: self.sample.clone() })))
    }

    /// Lends a Gaussian process's curve to `work`.
    pub fn with_curve<T>(&self, spec: &Spec, work: impl FnOnce(&Curve) -> T) -> Result<T> {
        Ok(work(&Curve::new(self.model(spec)?.gp()?, &Draws { columns: self.sample.clone() })))
    }

    /// The names of the answers for a unit, with room for `components`.
    pub fn unit_names(&self, spec: &Spec, components: usize) -> Result<Names> {
        Ok(Names::new(self.model(spec)?.mixture()?, components))
    }

    /// At most `most` evenly spaced draws of its sample.
    pub fn thinned_sample(&self, most: usize) -> Draws {
        let thin = |column: &Vec<f64>| evenly_spaced(column.len(), most).map(|draw| column[draw]).collect();
        Draws { columns: self.sample.iter().map(thin).collect() }
    }

    pub fn model(&self, spec: &Spec) -> Result<Model> {
        let (columns, frequency) = self.anchors.clone();
        spec.build(&Rows { columns, frequency }, &self.names)
    }
}

impl Case {
    /// Works out a group's answers, puts them in the journal as [`Item::Answers`], and returns the fit check.
    pub(super) fn answer(
        &self,
        group: usize,
        model: &Model,
        outcome: &Outcome,
        sink: &FitSink,
    ) -> Result<FitCheck> {
        if let Ok(process) = model.gp() {
            return self.answer_curve(group, process, outcome, sink);
        }
        let Ok(mixture) = model.mixture() else { return Ok(FitCheck::default()) };
        let (data, plan) = (self.data(), self.plan(group));
        let (rows, columns) = (&data.groups[group].rows, mixture.parameters().len());
        let steps = plan.chains as f64 * outcome.draws as f64 * plan.thin as f64;
        let budget =
            Budget((SHARE * steps * mixture.cost()).max(ALLOWANCE[usize::from(!self.by.is_empty())]));
        let room = MOST_NUMBERS[0].min(MOST_NUMBERS[1] / data.groups.len()) / columns;
        let wanted =
            budget.repeats(Memberships::cost(mixture), FEWEST_DRAWS, room.clamp(FEWEST_DRAWS, MOST_DRAWS));
        let sample = sample_draws(sink as &dyn Sink, plan.chains, outcome.draws as usize, columns, wanted)?;

        let bounded = family::find(&self.settings.model.family)?.bounded;
        let (check, counts) =
            Replication { mixture, rows, bounded, draws: &sample, key: plan.key }.compare(budget);
        self.keep_answers(group, self.anchors(rows), sample, counts, sink)?;
        Ok(check)
    }

    /// Keeps what a Gaussian process's curve needs: all its rows, and some draws.
    fn answer_curve(
        &self,
        group: usize,
        process: &GaussianProcess,
        outcome: &Outcome,
        sink: &FitSink,
    ) -> Result<FitCheck> {
        let (chains, columns) = (self.plan(group).chains, process.parameters().len());
        let sample = sample_draws(
            sink as &dyn Sink,
            chains,
            outcome.draws as usize,
            columns,
            Curve::draws_wanted(process),
        )?;
        let jittered = Curve::new(process, &sample).jittered_share();
        let Rows { columns, frequency } = self.data().groups[group].rows.clone();
        self.keep_answers(group, (columns, frequency), sample, None, sink)?;
        Ok(FitCheck { jittered, ..FitCheck::default() })
    }

    fn keep_answers(
        &self,
        group: usize,
        anchors: (Vec<Vec<f64>>, Vec<f64>),
        sample: Draws,
        counts: Option<FittedCounts>,
        sink: &FitSink,
    ) -> Result<()> {
        let data = self.data();
        let answers = Answers {
            labels: data.groups[group].labels.clone(),
            source: self
                .data_path()
                .canonicalize()
                .ok()
                .filter(|path| path.is_file() && path.to_str().is_some()),
            names: data.description.columns.clone(),
            anchors,
            sample: sample.columns,
            counts,
        };
        sink.journal.put(sink.fit, [(Item::Answers, sink.journal.encode(&answers)?)])
    }

    /// Evenly spaced rows, as few as the model can be built from.
    fn anchors(&self, rows: &Rows) -> (Vec<Vec<f64>>, Vec<f64>) {
        let mut wanted = 16 * rows.columns.len();
        loop {
            let pick = |column: &Vec<f64>| evenly_spaced(rows.len(), wanted).map(|row| column[row]).collect();
            let few =
                Rows { columns: rows.columns.iter().map(pick).collect(), frequency: pick(&rows.frequency) };
            if wanted >= rows.len()
                || self.settings.model.build(&few, &self.data().description.columns).is_ok()
            {
                return (few.columns, few.frequency);
            }
            wanted *= 4;
        }
    }

    /// The answers of each group that has them.
    fn answers<'a>(&'a self, journal: &'a Journal) -> impl Iterator<Item = Result<(usize, Answers)>> + 'a {
        let of =
            |(group, &id)| journal.get(id, Item::Answers).map(|answers| Some((group, answers?))).transpose();
        self.fit_ids.iter().enumerate().filter_map(of)
    }

    /// Whether the journal has answers for any group, and whether they include fitted counts.
    pub(super) fn has_answers(&self, journal: &Journal) -> Result<(bool, bool)> {
        let first = self.answers(journal).next().transpose()?;
        Ok((first.is_some(), first.is_some_and(|(_, answers)| answers.counts.is_some())))
    }

    /// Writes `fitted_counts.csv`.
    pub(super) fn write_fitted_counts(&self, out: &mut dyn Write, journal: &Journal) -> io::Result<()> {
        let columns = ["value", "observed", "expected", "lower", "upper", "value_to"].map(String::from);
        let by = self
            .by
            .iter()
            .map(|name| if columns.contains(name) { format!("{name}_by") } else { name.clone() });
        let fault = std::cell::OnceCell::new();
        let rows = || {
            let answers =
                self.answers(journal).map_while(|answers| answers.map_err(|error| fault.set(error)).ok());
            answers.flat_map(|(_, Answers { labels, counts, .. })| {
                counts.into_iter().flat_map(|counts| counts.0).map(move |count| {
                    let [lower, upper] = count.band;
                    let numbers = [json!(count.value), json!(count.observed), json!(count.expected)];
                    let rest = [json!(lower), json!(upper), json!(count.value_to)];
                    labels.iter().map(|label| json!(label)).chain(numbers).chain(rest).collect::<Vec<Value>>()
                })
            })
        };
        Table::new(by.chain(columns.clone()).collect(), rows).write_csv(out)?;
        fault.into_inner().map_or(Ok(()), |error: Error| Err(io::Error::other(error)))
    }

    /// Writes `membership.parquet`, holding only a few pieces for each thread at a time.
    pub(super) fn write_membership(
        &self,
        out: &mut (dyn Write + Send),
        journal: &Journal,
        threads: usize,
    ) -> io::Result<()> {
        let Some((_, first)) = self.answers(journal).next().transpose().map_err(io::Error::other)? else {
            return Ok(());
        };
        let spec = &self.settings.model;
        let names = first.unit_names(spec, spec.components).map_err(io::Error::other)?;
        let domains = self.settings.request().map_err(io::Error::other)?.columns;
        let pieces: Vec<(usize, Range<usize>)> = (self.data().groups.iter().enumerate())
            .flat_map(|(group, data)| {
                let rows = data.rows.len();
                (0..rows).step_by(PIECE_ROWS).map(move |start| (group, start..rows.min(start + PIECE_ROWS)))
            })
            .collect();
        let pool = thread_pool(threads.min(pieces.len())).map_err(io::Error::other)?;
        let units = |(group, range): &(usize, Range<usize>)| -> Result<Vec<Option<Unit>>> {
            let Some(answers) = journal.get::<Answers>(self.fit_ids[*group], Item::Answers)? else {
                return Ok(Vec::new());
            };
            answers.with_memberships(spec, |memberships| {
                memberships.of(&self.data().groups[*group].rows, range.clone())
            })
        };
        // The batches do not depend on the threads, so neither do the file's bytes.
        let rows: usize = pieces.iter().map(|(_, range)| range.len()).sum();
        let batches = pieces.chunks(16 * PIECE_ROWS * pieces.len() / rows).map(|pieces| {
            let units: Vec<_> = pool.install(|| pieces.par_iter().map(units).collect::<Result<_>>())?;
            let places = pieces.iter().zip(&units).flat_map(|((group, range), units)| {
                range.clone().take(units.len()).map(|row| (&self.data().groups[*group], row))
            });
            let by = (0..self.by.len())
                .map(|at| labels(places.clone().map(|(group, _)| group.labels[at].as_str())));
            let values = domains.iter().enumerate().map(|(at, column)| {
                numbers(column.domain, places.clone().map(|(group, row)| group.rows.columns[at][row]))
            });
            let frequency = numbers(
                crate::data::Domain::Count,
                places.clone().map(|(group, row)| group.rows.frequency[row]),
            );
            let added: Vec<_> = [("frequency".to_owned(), frequency)]
                .into_iter()
                .chain(unit_columns(&names, units.iter().flatten().map(Option::as_ref)))
                .collect();
            let own = self.by.iter().chain(&first.names).map(|name| {
                if added.iter().any(|(taken, _)| taken == name) {
                    format!("{name}_data")
                } else {
                    name.clone()
                }
            });
            batch(own.zip(by.chain(values)).collect::<Vec<_>>().into_iter().chain(added))
        });
        RowFormat::Parquet.write(out, batches)
    }
}
