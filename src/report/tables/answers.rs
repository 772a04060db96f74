//! `membership.parquet` and `fitted_counts.csv`, written from each group's answers.

use std::io::{self, Write};
use std::ops::Range;

use arrow_array::RecordBatch;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::unit_columns::{UnitColumns, batch, labels, numbers};
use crate::analysis::Unit;
use crate::data::{Column, Domain};
use crate::fit::Answers;
use crate::math::threads::thread_pool;
use crate::results::Case;
use crate::store::{RowFormat, Table, rename_clashes};
use crate::{Error, Result};

/// The rows in one thread's piece of `membership.parquet`.
const PIECE_ROWS: usize = 1024;

/// A group's position, and some of its rows.
type Piece = (usize, Range<usize>);

/// A case, and a way to load one group's answers at a time, since all of them may not fit in memory.
pub(crate) struct AnswerTables<'a> {
    pub case: &'a Case,
    pub load: &'a (dyn Fn(usize) -> Result<Option<Answers>> + Sync),
}

impl AnswerTables<'_> {
    /// The answers of each group that has them.
    pub fn answers(&self) -> impl Iterator<Item = Result<Answers>> {
        (0..self.case.data().groups.len()).filter_map(|group| (self.load)(group).transpose())
    }

    /// Writes `fitted_counts.csv`.
    pub fn write_fitted_counts(&self, out: &mut dyn Write) -> io::Result<()> {
        let columns = ["value", "observed", "expected", "lower", "upper", "value_to"];
        let mut header = self.case.by.clone();
        rename_clashes(&mut header, "_by", |name| columns.contains(&name));
        header.extend(columns.map(String::from));
        let fault = std::cell::OnceCell::new();
        let rows = || {
            let answers = self.answers().map_while(|answers| answers.map_err(|error| fault.set(error)).ok());
            answers.flat_map(|Answers { labels, counts, .. }| {
                counts.into_iter().flat_map(|counts| counts.0).map(move |count| {
                    let [lower, upper] = count.band;
                    let numbers = [json!(count.value), json!(count.observed), json!(count.expected)];
                    let rest = [json!(lower), json!(upper), json!(count.value_to)];
                    labels.iter().map(|label| json!(label)).chain(numbers).chain(rest).collect::<Vec<Value>>()
                })
            })
        };
        Table::new(header, rows).write_csv(out)?;
        fault.into_inner().map_or(Ok(()), |error: Error| Err(io::Error::other(error)))
    }

    /// Writes `membership.parquet`, with only a few pieces for each thread in memory at a time.
    pub fn write_membership(&self, out: &mut (dyn Write + Send), threads: usize) -> io::Result<()> {
        let Some(first) = self.answers().next().transpose().map_err(io::Error::other)? else { return Ok(()) };
        let (spec, groups) = (&self.case.settings.model, &self.case.data().groups);
        let model = first.model(spec).map_err(io::Error::other)?;
        let Some(model) = model.row_model() else { return Ok(()) };
        let unit_columns = UnitColumns::new(model, spec.components);
        let data_columns = self.case.settings.request().map_err(io::Error::other)?.columns;
        let pieces: Vec<Piece> = (groups.iter().enumerate())
            .flat_map(|(group, data)| {
                let rows = data.rows.len();
                (0..rows).step_by(PIECE_ROWS).map(move |start| (group, start..rows.min(start + PIECE_ROWS)))
            })
            .collect();
        let pool = thread_pool(threads.min(pieces.len())).map_err(io::Error::other)?;
        let units = |(group, range): &Piece| -> Result<Vec<Option<Unit>>> {
            let Some(answers) = (self.load)(*group)? else { return Ok(Vec::new()) };
            answers.with_memberships(spec, |memberships| memberships.of(&groups[*group].rows, range.clone()))
        };
        // The batches do not depend on the threads, so neither do the file's bytes.
        let rows: usize = pieces.iter().map(|(_, range)| range.len()).sum();
        let batches = pieces.chunks(16 * PIECE_ROWS * pieces.len() / rows).map(|pieces| {
            let units: Vec<_> = pool.install(|| pieces.par_iter().map(units).collect::<Result<_>>())?;
            self.membership_batch(pieces, &units, &data_columns, &unit_columns)
        });
        RowFormat::Parquet.write(out, batches)
    }

    /// The labels, data and answers of the rows in `pieces`. A piece of a failed fit has no `units`.
    fn membership_batch(
        &self,
        pieces: &[Piece],
        units: &[Vec<Option<Unit>>],
        data_columns: &[Column],
        unit_columns: &UnitColumns,
    ) -> Result<RecordBatch> {
        let data = self.case.data();
        let places = pieces.iter().zip(units).flat_map(|((group, range), units)| {
            range.clone().take(units.len()).map(|row| (&data.groups[*group], row))
        });
        let by = (0..self.case.by.len())
            .map(|at| labels(places.clone().map(|(group, _)| group.labels[at].as_str())));
        let values = data_columns.iter().enumerate().map(|(at, column)| {
            numbers(column.domain, places.clone().map(|(group, row)| group.rows.columns[at][row]))
        });
        let frequency = numbers(Domain::Count, places.clone().map(|(group, row)| group.rows.frequency[row]));
        let mut added = vec![("frequency".to_owned(), frequency)];
        added.extend(unit_columns.of(units.iter().flatten().map(Option::as_ref)));
        let mut names = [&self.case.by[..], &data.description.columns].concat();
        rename_clashes(&mut names, "_data", |name| added.iter().any(|(taken, _)| taken == name));
        batch(names.into_iter().zip(by.chain(values)).chain(added))
    }
}
