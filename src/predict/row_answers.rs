//! The columns that a run adds to a batch of rows, by what its model can answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use hashbrown::HashMap;
use rayon::prelude::*;

use super::fits::Fits;
use crate::Result;
use crate::analysis::{CurvePoint, Unit};
use crate::data::{Batch, Request, Role, Rows, Seen};
use crate::report::tables::UnitColumns;

/// The distinct rows whose memberships one thread works out at a time.
const PIECE_ROWS: usize = 1024;
const CURVE_COLUMNS: [&str; 6] = ["mean", "sd", "lower", "upper", "observation_lower", "observation_upper"];

/// What a run says of each row.
pub(super) enum RowAnswers {
    Memberships(UnitColumns),
    Curve,
}

/// The added columns, and whether each row has an answer in them.
pub(super) struct Answered {
    pub columns: Vec<(String, ArrayRef)>,
    pub has_answer: Vec<bool>,
}

/// The rows of a batch that can be answered. Equal rows are answered once, through the first of them.
struct Distinct<'a> {
    batch: &'a Batch,
    /// The first rows, by their fit and by whether they have their numbers.
    rows: BTreeMap<(usize, bool), Vec<usize>>,
    first_of: Vec<Option<usize>>,
}

impl<'a> Distinct<'a> {
    fn new(fits: &[Option<usize>], batch: &'a Batch) -> Self {
        let mut distinct = Self { batch, rows: BTreeMap::new(), first_of: Vec::new() };
        let mut firsts = HashMap::new();
        for (row, (fit, &seen)) in fits.iter().zip(&batch.seen).enumerate() {
            let first = fit.filter(|_| seen != Seen::Part).map(|fit| {
                let key = (fit, seen == Seen::Value);
                let bits: &[u64] = if key.1 { bytemuck::cast_slice(distinct.numbers(row)) } else { &[] };
                *firsts.entry((key, bits)).or_insert_with(|| {
                    distinct.rows.entry(key).or_default().push(row);
                    row
                })
            });
            distinct.first_of.push(first);
        }
        distinct
    }

    fn numbers(&self, row: usize) -> &'a [f64] {
        let width = self.batch.numbers.len() / self.batch.seen.len();
        &self.batch.numbers[row * width..][..width]
    }

    /// Every row's answer, given those of the first rows by their position in the batch.
    fn spread<'t, T>(&self, answers: &'t [Option<T>]) -> impl Iterator<Item = Option<&'t T>> + Clone {
        self.first_of.iter().map(|first| answers[(*first)?].as_ref())
    }
}

impl RowAnswers {
    pub fn of(run: &Fits) -> Result<Self> {
        let (case, first) = &run.fits[0];
        let most = run.fits.iter().map(|(case, _)| run.cases[*case].model.components).max().unwrap_or(1);
        let model = first.model(&run.cases[*case].model)?;
        Ok(model.row_model().map_or(Self::Curve, |model| Self::Memberships(UnitColumns::new(model, most))))
    }

    /// Leaves out the columns that the answers do not depend on.
    pub fn narrow(&self, request: &mut Request) {
        request.columns.retain(|column| column.role != Role::Value || matches!(self, Self::Memberships(_)));
    }

    /// The answers for each row that has a fit in `fits`.
    pub fn answer(&self, run: &Fits, fits: &[Option<usize>], batch: &Batch) -> Result<Answered> {
        let distinct = Distinct::new(fits, batch);
        Ok(match self {
            Self::Memberships(columns) => {
                let units = units(run, &distinct)?;
                let units = distinct.spread(&units);
                Answered {
                    columns: columns.of(units.clone()),
                    has_answer: units.map(|unit| unit.is_some()).collect(),
                }
            }
            Self::Curve => {
                let points = curve_points(run, &distinct)?;
                let points = distinct.spread(&points);
                Answered {
                    columns: curve_columns(points.clone()),
                    has_answer: points.map(|point| point.is_some()).collect(),
                }
            }
        })
    }
}

fn units(run: &Fits, distinct: &Distinct) -> Result<Vec<Option<Unit>>> {
    let pieces =
        distinct.rows.iter().flat_map(|(&key, rows)| rows.chunks(PIECE_ROWS).map(move |rows| (key, rows)));
    let pieces: Vec<_> = pieces.collect();
    let answered = pieces.par_iter().map(|&((fit, has_value), rows)| {
        let (case, answers) = &run.fits[fit];
        let column = |at: usize| rows.iter().map(|&row| distinct.numbers(row)[at]).collect();
        let table = Rows {
            columns: (0..answers.names.len()).map(column).collect(),
            frequency: vec![1.0; rows.len()],
        };
        answers.with_memberships(&run.cases[*case].model, |memberships| {
            if has_value { memberships.of(&table, 0..rows.len()) } else { vec![memberships.of_new_unit()] }
        })
    });
    let mut units = vec![None; distinct.first_of.len()];
    for ((_, rows), answers) in pieces.iter().zip(answered.collect::<Result<Vec<_>>>()?) {
        rows.iter().zip(answers).for_each(|(&row, unit)| units[row] = unit);
    }
    Ok(units)
}

fn curve_points(run: &Fits, distinct: &Distinct) -> Result<Vec<Option<CurvePoint>>> {
    let mut points = vec![None; distinct.first_of.len()];
    for (&(fit, _), rows) in &distinct.rows {
        let (case, answers) = &run.fits[fit];
        let places: Vec<_> = rows.iter().map(|&row| distinct.numbers(row)).collect();
        let found = answers.with_curve(&run.cases[*case].model, |curve| curve.at(&places))?;
        rows.iter().zip(found).for_each(|(&row, point)| points[row] = point);
    }
    Ok(points)
}

fn curve_columns<'a>(
    points: impl Iterator<Item = Option<&'a CurvePoint>> + Clone,
) -> Vec<(String, ArrayRef)> {
    let numbers = |&CurvePoint { mean, sd, band, observation_band }| {
        [mean, sd, band[0], band[1], observation_band[0], observation_band[1]]
    };
    let column = |at: usize| Float64Array::from_iter(points.clone().map(|point| Some(numbers(point?)[at])));
    CURVE_COLUMNS
        .iter()
        .enumerate()
        .map(|(at, &name)| (name.to_owned(), Arc::new(column(at)) as ArrayRef))
        .collect()
}
