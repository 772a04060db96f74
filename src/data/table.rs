//! Reads the columns that a request names, checking every row.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::checks::{cell_error, check_label, check_row, check_sums, encoding_error};
use super::collect::{FirstRows, Group, GroupsBuilder, LabelFault};
use super::column_picker::ColumnPicker;
use super::number::{Fault, MAX_COUNT, Notation};
use super::records::{Hints, Records};
use super::request::{Domain, Missing, ReadOptions, Request};
use super::role::Role;
use super::totals::Totals;
use crate::Result;
use crate::wording::counted;

/// The numbers in a file, and an account of how they were read.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// The groups in the natural order of their labels, or one with no labels if nothing splits the rows.
    pub groups: Vec<Group>,
    /// What was read, and what was left.
    pub description: Description,
}

/// What the reader made of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// The rows of data in the file, with those that were dropped.
    pub rows_read: u64,
    /// The rows that were left out for a missing cell.
    pub rows_dropped: u64,
    /// The requested columns, as the file spells them.
    pub columns: Vec<String>,
    /// The frequency column, as the file spells it.
    pub frequency: Option<String>,
    /// The grouping columns, as the file spells them.
    pub by: Vec<String>,
    /// The named columns that were not requested.
    pub unused: Vec<String>,
    /// How the file differs from UTF-8 CSV, as in "semicolons, decimal commas, 2 lines skipped".
    pub dialect: Option<String>,
}

/// Reads a delimited text or Parquet file, which may be gzipped. The path `-` is standard input.
///
/// # Errors
/// An input error, with its line and column, for anything that cannot be read for certain, and for a
/// file with no observations. A system error if the file cannot be read at all.
pub fn read(path: &Path, options: &ReadOptions, request: &Request) -> Result<Table> {
    let mut records = open(path, options, request)?;
    let mut reader = Reader::new(&records, request, options.missing)?;
    let mut tallied = Vec::new();
    while records.advance()? {
        let group = reader.take(&records)?;
        // Tallied lines are passed over, so a group's are not tallied until its first rows are in.
        let may_tally = |&group: &usize| request.collapse && !reader.first_rows.wants(group);
        if let Some(group) = group.filter(|group| may_tally(group) && records.tally_repeats()) {
            tallied.push((group, reader.values.clone()));
        }
    }
    for ((group, values), copies) in tallied.into_iter().zip(records.repeats()) {
        reader.values = values;
        reader.totals.add(reader.amount(), copies);
        reader.add(group, copies);
    }
    reader.finish(&records)
}

/// The first `most` rows of a file that [`read`] has accepted, in order, without those that lack a cell.
pub(crate) fn read_first(path: &Path, options: &ReadOptions, request: Request, most: u64) -> Result<Table> {
    let request = Request { check: None, collapse: false, ..request };
    let mut records = open(path, options, &request)?;
    let mut reader = Reader::new(&records, &request, Missing::Drop)?;
    while reader.description.rows_read < most && records.advance()? {
        reader.take(&records)?;
    }
    Ok(Table { groups: reader.groups.finish(reader.first_rows), description: reader.description })
}

fn open(path: &Path, options: &ReadOptions, request: &Request) -> Result<Records> {
    let names = &request.names();
    Records::open(path, options, Hints { names, decoded: names, ..Hints::default() })
}

/// A column that is read as numbers.
struct Field {
    index: usize,
    domain: Domain,
    notation: Notation,
}

struct Reader<'a> {
    request: &'a Request,
    missing: Missing,
    /// The requested columns, and then the frequency if there is one.
    fields: Vec<Field>,
    /// The current row's number in each field.
    values: Vec<f64>,
    groups: GroupsBuilder,
    first_rows: FirstRows,
    totals: Totals,
    observations: u64,
    description: Description,
}

impl<'a> Reader<'a> {
    fn new(records: &Records, request: &'a Request, missing: Missing) -> Result<Self> {
        let mut columns = ColumnPicker::new(records);
        let numeric =
            request.columns.iter().map(|column| (column.name.as_deref(), column.role, column.domain));
        let numeric = numeric
            .chain(request.frequency.as_deref().map(|name| (Some(name), Role::Frequency, Domain::Count)));
        let indices =
            numeric.clone().map(|(name, role, _)| columns.claim(name, role)).collect::<Result<Vec<_>>>()?;
        let by =
            request.by.iter().map(|name| columns.claim(Some(name), Role::By)).collect::<Result<Vec<_>>>()?;
        let fields = numeric.zip(&indices).zip(records.notations(&indices));
        let name = |&index: &usize| records.names()[index].clone();
        let width = request.columns.len();
        Ok(Self {
            request,
            missing,
            fields: fields
                .map(|(((.., domain), &index), notation)| Field { index, domain, notation })
                .collect(),
            values: vec![0.0; indices.len()],
            totals: Totals::new(records.names().len(), &indices, &by),
            // The order of a frequency table's rows is not that of its observations.
            first_rows: FirstRows::new(width, request.collapse && request.frequency.is_none()),
            observations: 0,
            description: Description {
                columns: indices[..width].iter().map(name).collect(),
                frequency: indices.get(width).map(name),
                by: by.iter().map(name).collect(),
                unused: columns.unused(),
                ..Description::default()
            },
            groups: GroupsBuilder::new(by, width, request.collapse),
        })
    }

    /// Reads the current record, and returns its group unless it was dropped.
    #[inline]
    fn take(&mut self, records: &Records) -> Result<Option<usize>> {
        let record = records.record();
        let mut complete = true;
        for (field, value) in self.fields.iter_mut().zip(&mut self.values) {
            match field.notation.parse(record.cell(field.index), field.domain) {
                Ok(number) => *value = number,
                Err(Fault::Missing) if self.missing == Missing::Drop => complete = false,
                Err(fault) => return Err(cell_error(records, field.index, fault.explain())),
            }
        }
        let group = match self.groups.find(record) {
            Ok(group) if complete => group,
            Err(LabelFault::Empty(index)) if self.missing == Missing::Refuse => {
                return Err(cell_error(records, index, Fault::Missing.explain()));
            }
            Err(LabelFault::NotUtf8(index)) => return Err(encoding_error(records, index)),
            _ => {
                self.description.rows_read += 1;
                self.description.rows_dropped += 1;
                return Ok(None);
            }
        };
        let amount = self.amount();
        check_label(records, &mut self.totals, amount)?;
        // A full cross-table lists impossible rows too, with frequency 0.
        let check = self.request.check.filter(|_| self.frequency() > 0.0 || !self.request.collapse);
        check_row(records, check, &self.values[..self.request.columns.len()], |column| {
            self.fields[column].index
        })?;
        self.first_rows.offer(group, &self.values);
        self.add(group, 1);
        Ok(Some(group))
    }

    #[inline]
    fn frequency(&self) -> f64 {
        self.values.get(self.request.columns.len()).copied().unwrap_or(1.0)
    }

    /// The number in the current row that a row of totals would sum.
    #[inline]
    fn amount(&self) -> f64 {
        self.values.last().copied().unwrap_or(0.0)
    }

    /// Adds `copies` of the current row.
    #[inline(always)]
    fn add(&mut self, group: usize, copies: u64) {
        let frequency = self.frequency();
        self.description.rows_read += copies;
        self.observations = self.observations.saturating_add((frequency as u64).saturating_mul(copies));
        self.groups.push(group, &self.values[..self.request.columns.len()], frequency * copies as f64);
    }

    fn finish(mut self, records: &Records) -> Result<Table> {
        check_sums(records, &self.totals)?;
        if self.observations > MAX_COUNT {
            return Err(records
                .error("the frequencies add up to more than 2^53, the most observations that can be counted")
                .with_help(
                    "check that data.frequency names the column of how many times each row occurred",
                ));
        }
        if self.observations == 0 {
            let Description { rows_read, rows_dropped, .. } = self.description;
            let (cause, help) = match rows_read {
                0 => ("the table has no rows".to_owned(), "put a row for each observation under the header"),
                _ if rows_dropped == rows_read => (
                    format!("{} dropped for missing cells", counted(rows_dropped, "row")),
                    "check the choice of columns",
                ),
                _ => ("every frequency is 0".to_owned(), "check the column that data.frequency names"),
            };
            return Err(records.error(format!("there are no observations: {cause}")).with_help(help));
        }
        let mut notes = records.notes();
        let saw = |what: fn(&Notation) -> bool| self.fields.iter().any(|field| what(&field.notation));
        let place = notes.iter().position(|note| note.ends_with("skipped")).unwrap_or(notes.len());
        let decimal = saw(|notation| notation.saw_decimal_comma).then_some("decimal commas");
        let grouping = saw(|notation| notation.saw_grouping).then_some("thousands separators");
        notes.splice(place..place, decimal.into_iter().chain(grouping).map(String::from));
        self.description.dialect = (!notes.is_empty()).then(|| notes.join(", "));
        Ok(Table { groups: self.groups.finish(self.first_rows), description: self.description })
    }
}
