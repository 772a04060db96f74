//! A table in batches that keep every column as it was, beside the numbers that a model reads.

use std::path::Path;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_select::concat::concat_batches;

use super::checks::{cell_error, check_label, check_row, check_sums, encoding_error};
use super::column_picker::ColumnPicker;
use super::number::{Fault, Notation};
use super::records::{Hints, Records, same_name, tidy};
use super::request::{Domain, Missing, ReadOptions, Request};
use super::role::Role;
use super::totals::Totals;
use crate::Result;

/// A batch ends at about this many cells, which bounds its memory.
const BATCH_CELLS: usize = 1 << 18;
/// Each row counts as this many cells more, for its labels and answers.
const EXTRA_CELLS: usize = 8;

/// Which of the requested numbers a row has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Seen {
    /// All of them.
    Value,
    /// None of the requested values.
    Nothing,
    /// Too few to use, or a combination that the model rules out.
    Part,
}

/// Consecutive rows of a file.
#[derive(Default)]
pub(crate) struct Batch {
    /// Every column under its name: as text, or with its type from Parquet.
    pub columns: Vec<(String, ArrayRef)>,
    /// For each row, its labels, a cell for each `by` column.
    pub labels: Vec<Vec<String>>,
    /// The requested numbers, row after row.
    pub numbers: Vec<f64>,
    pub seen: Vec<Seen>,
}

/// An open table.
///
/// If the request has value columns, the file or a row may lack them all. If it has none, the file must
/// have every column, and a row with a missing cell is [`Seen::Part`] whatever `data.missing` says.
pub(crate) struct Stream {
    records: Records,
    request: Request,
    missing: Missing,
    /// Whether the request has a value column.
    wants_values: bool,
    /// The index and notation of each requested column, or none if the file has no values.
    fields: Vec<(usize, Notation)>,
    by: Vec<usize>,
    /// The frequency column, if the file has it. It serves only to notice a row of totals.
    frequency: Option<(usize, Notation)>,
    totals: Totals,
}

impl Stream {
    pub fn open(path: &Path, options: &ReadOptions, request: Request) -> Result<Self> {
        let records = Records::open(path, options, Hints { names: &request.names(), ..Hints::default() })?;
        let values = || request.columns.iter().filter(|column| column.role == Role::Value);
        let is_in_file = |value: &String| records.names().iter().any(|name| same_name(name, value));
        let wants_values = values().next().is_some();
        let reads_numbers = !wants_values || values().flat_map(|column| &column.name).any(is_in_file);
        let missing = if wants_values { options.missing } else { Missing::Drop };
        let mut columns = ColumnPicker::new(&records);
        let numeric = request.columns.iter().filter(|_| reads_numbers);
        let indices = numeric
            .map(|column| columns.claim(column.name.as_deref(), column.role))
            .collect::<Result<Vec<_>>>()?;
        let by: Vec<_> =
            request.by.iter().map(|name| columns.claim(Some(name), Role::By)).collect::<Result<_>>()?;
        let fields = indices.iter().copied().zip(records.notations(&indices)).collect();
        let frequency =
            request.frequency.as_deref().and_then(|name| columns.claim(Some(name), Role::Frequency).ok());
        let totals = Totals::new(records.names().len(), &[&indices, frequency.as_slice()].concat(), &by);
        let frequency = frequency.and_then(|index| Some((index, records.notations(&[index]).pop()?)));
        Ok(Self { records, request, missing, wants_values, fields, by, frequency, totals })
    }

    /// Whether the file has the requested columns of numbers.
    pub fn has_values(&self) -> bool {
        !self.fields.is_empty()
    }

    /// The next rows; none at the end of the file.
    pub fn next_batch(&mut self) -> Result<Batch> {
        let (mut batch, width) = (Batch::default(), self.records.names().len());
        let mut typed: Vec<RecordBatch> = Vec::new();
        let mut texts: Vec<_> = (0..width).map(|_| StringBuilder::new()).collect();
        loop {
            if !self.records.advance()? {
                check_sums(&self.records, &self.totals)?;
                break;
            }
            self.read_row(&mut batch)?;
            let can_end = match self.records.parquet() {
                Some(parquet) => {
                    let finished = parquet.finished_batch();
                    typed.extend(finished.cloned());
                    finished.is_some()
                }
                None => {
                    for (index, text) in texts.iter_mut().enumerate() {
                        text.append_value(self.text(index)?);
                    }
                    true
                }
            };
            if can_end && batch.seen.len() * (width + EXTRA_CELLS) >= BATCH_CELLS {
                break;
            }
        }
        batch.columns = match self.records.parquet() {
            Some(parquet) => {
                let schema = parquet.schema();
                let whole =
                    concat_batches(&schema, &typed).map_err(|cause| self.records.error(cause.to_string()))?;
                schema
                    .fields()
                    .iter()
                    .map(|field| field.name().clone())
                    .zip(whole.columns().to_vec())
                    .collect()
            }
            None => {
                let texts = texts.into_iter().map(|mut text| Arc::new(text.finish()) as ArrayRef);
                self.records.names().iter().cloned().zip(texts).collect()
            }
        };
        Ok(batch)
    }

    fn text(&self, index: usize) -> Result<&str> {
        str::from_utf8(self.records.record().cell(index)).map_err(|_| encoding_error(&self.records, index))
    }

    fn read_row(&mut self, batch: &mut Batch) -> Result<()> {
        let labels = self.by.iter().map(|&index| Ok(tidy(self.text(index)?).to_owned()));
        batch.labels.push(labels.collect::<Result<_>>()?);
        let start = batch.numbers.len();
        batch.numbers.resize(start + self.request.columns.len(), 0.0);
        let (numbers, mut has_value, mut gap) = (&mut batch.numbers[start..], false, None);
        for (((index, notation), column), number) in
            self.fields.iter_mut().zip(&self.request.columns).zip(&mut *numbers)
        {
            match notation.parse(self.records.record().cell(*index), column.domain) {
                Ok(parsed) => (*number, has_value) = (parsed, has_value || column.role == Role::Value),
                Err(Fault::Missing) => gap = Some(*index),
                Err(fault) => return Err(cell_error(&self.records, *index, fault.explain())),
            }
        }
        // A fit does not look at the rows that it drops.
        if gap.is_none() || self.missing == Missing::Refuse {
            let amount = match &mut self.frequency {
                Some((index, notation)) => {
                    notation.parse(self.records.record().cell(*index), Domain::Count).ok()
                }
                None => numbers.last().copied(),
            };
            check_label(&self.records, &mut self.totals, amount.unwrap_or(0.0))?;
        }
        batch.seen.push(match gap {
            _ if self.wants_values && !has_value => Seen::Nothing,
            Some(_) if self.missing == Missing::Drop => Seen::Part,
            Some(index) => return Err(cell_error(&self.records, index, Fault::Missing.explain())),
            None => {
                match check_row(&self.records, self.request.check, numbers, |column| self.fields[column].0) {
                    Ok(()) => Seen::Value,
                    // A full cross-table lists impossible rows too.
                    Err(_) if self.request.frequency.is_some() => Seen::Part,
                    Err(error) => return Err(error),
                }
            }
        });
        Ok(())
    }
}
