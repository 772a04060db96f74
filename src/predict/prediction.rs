//! Streams a table through a finished run, adding each row's answers.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{Int32Array, RecordBatch};
use hashbrown::HashMap;
use rayon::prelude::*;

use super::curve::{curve_columns, curve_points, keep_inputs};
use super::fits::Fits;
use crate::analysis::Unit;
use crate::config::read_options;
use crate::data::{self, Batch, Missing, ReadOptions, Request, Role, Rows, Seen, Stream};
use crate::math::threads::thread_pool;
use crate::model::Kind;
use crate::report::tables::{UnitColumns, batch};
use crate::results::data_hash;
use crate::store::{Destination, RowFile, rename_clashes};
use crate::wording::{counted, listed};
use crate::{Error, ErrorKind, Result};

/// The distinct rows that one thread answers at a time.
const PIECE_ROWS: usize = 1024;
const READING_KEYS: [&str; 6] = ["delimiter", "decimal", "header", "skip", "encoding", "missing"];

/// For each row, where its answer is, if it has one.
type Positions = Vec<Option<usize>>;

/// A request for a run's answers, row by row.
pub struct Prediction<'a> {
    /// The run folder.
    pub folder: &'a Path,
    /// The rows to answer for, in place of the fitted data.
    pub data: Option<&'a Path>,
    /// Settings such as `data.skip=2`, which say how that file is written.
    pub read_settings: &'a [String],
    /// Zero means one for each core.
    pub threads: usize,
}

/// What a prediction came to.
#[derive(Debug, Default)]
pub struct Predicted {
    /// The rows written.
    pub rows: u64,
    /// How the rows were understood.
    pub notes: Vec<String>,
    /// Reasons to doubt the answers, or for their absence.
    pub warnings: Vec<String>,
}

/// Rows without an answer, and those without a value.
#[derive(Default)]
struct Gaps {
    unfitted: u64,
    first_unfitted: Option<String>,
    unusable: u64,
    unseen: u64,
}

struct Predictor<'a> {
    run: &'a Fits,
    by_labels: HashMap<&'a [String], usize>,
    /// None for a Gaussian process, whose answers are its curve.
    unit_columns: Option<UnitColumns>,
    gaps: Gaps,
}

impl Prediction<'_> {
    /// Writes every column of the data, and then the answers.
    pub fn write(&self, out: Destination) -> Result<Predicted> {
        let run = Fits::read(self.folder)?;
        let (case, first) = &run.fits[0];
        let (settings, source) = (&run.cases[*case], first.source.as_deref());
        let path = self.data.or(source.filter(|source| source.exists())).ok_or_else(|| {
            let message = match source {
                Some(source) => format!("the fitted data are no longer at {}", source.display()),
                None => "the fitted data came from a pipe, so they cannot be read again".to_owned(),
            };
            Error::input(message).with_help("name the data file after the run folder")
        })?;
        let inputs: Vec<_> = run.files.iter().map(AsRef::as_ref).chain([path]).chain(source).collect();
        let file = RowFile::new(out, &inputs)?;
        file.check()?;

        let fitted = settings.data.read_options();
        let is_fitted = path.canonicalize().is_ok_and(|path| Some(&*path) == source);
        let options = if is_fitted {
            fitted
        } else {
            ReadOptions { missing: fitted.missing, ..ReadOptions::default() }
        };
        let (mut options, mut request) =
            (read_options(&options, self.read_settings, &READING_KEYS)?, settings.request()?);
        if self.data.is_none() {
            check_unchanged(path, &options, &request, run.data_hashes[*case].as_deref())?;
        }
        request
            .columns
            .iter_mut()
            .zip(&first.names)
            .for_each(|(column, name)| column.name = Some(name.clone()));
        let values = request.columns.iter().filter(|column| column.role == Role::Value).count();
        let is_curve = settings.model.kind == Kind::Gp;
        if is_curve {
            keep_inputs(&mut request);
            options.missing = Missing::Drop;
        }
        let mut stream = Stream::open(path, &options, request)?;
        if is_curve && !stream.has_values() {
            return Err(Error::input(format!("{} lacks the input `{}`", path.display(), first.names[1]))
                .with_help("a Gaussian process predicts from every column in data.inputs"));
        }

        let most = run.fits.iter().map(|(case, _)| run.cases[*case].model.components).max().unwrap_or(1);
        let mut predictor = Predictor {
            run: &run,
            by_labels: run
                .fits
                .iter()
                .enumerate()
                .map(|(fit, (_, answers))| (&answers.labels[..], fit))
                .collect(),
            unit_columns: (!is_curve).then(|| UnitColumns::new(first, &settings.model, most)).transpose()?,
            gaps: Gaps::default(),
        };
        let (pool, mut predicted) = (thread_pool(self.threads)?, Predicted::default());
        let batches = (0..).map_while(|index| match stream.next_batch() {
            Ok(rows) if rows.seen.is_empty() && index > 0 => None,
            rows => Some(rows.and_then(|rows| {
                predicted.rows += rows.seen.len() as u64;
                pool.install(|| predictor.answer(rows))
            })),
        });
        file.write(batches)?;

        let Gaps { unfitted, first_unfitted, unusable, unseen } = predictor.gaps;
        let as_new = "as a new unit, from the weights alone";
        if !stream.has_values() {
            let names = listed(first.names[..values].iter().map(|name| format!("`{name}`")), 3);
            predicted.notes.push(format!("the file lacks {names}, so each row is predicted {as_new}"));
        } else if unseen > 0 {
            predicted.notes.push(format!("predicted {} with no value {as_new}", counted(unseen, "row")));
        }
        let warnings = [
            (!run.converged).then(|| {
                "the run has fits that did not converge, whose answers cannot be trusted".to_owned()
            }),
            first_unfitted.map(|labels| {
                format!(
                    "no answer for {} in groups with no fit, such as `{labels}`",
                    counted(unfitted, "row")
                )
            }),
            (unusable > 0).then(|| {
                format!(
                    "no answer for {} with a missing cell or an impossible value",
                    counted(unusable, "row")
                )
            }),
        ];
        predicted.warnings.extend(warnings.into_iter().flatten());
        Ok(predicted)
    }
}

/// Refuses a file that no longer holds the numbers that were fitted.
fn check_unchanged(
    path: &Path,
    options: &ReadOptions,
    request: &Request,
    fitted: Option<&str>,
) -> Result<()> {
    let cause = match data::read(path, options, request) {
        Ok(table) if fitted == Some(&data_hash(&table)) => return Ok(()),
        Ok(_) => String::new(),
        Err(error) if error.kind() == ErrorKind::Input => format!(": {}", error.message()),
        Err(error) => return Err(error),
    };
    Err(Error::input(format!("{} has changed since the fit{cause}", path.display())).with_help(
        "fit it again, or name it after the run folder to answer its present rows from the old fit",
    ))
}

impl Predictor<'_> {
    fn answer(&mut self, rows: Batch) -> Result<RecordBatch> {
        let fits: Vec<Option<usize>> =
            rows.labels.iter().map(|labels| self.by_labels.get(&labels[..]).copied()).collect();
        let (mut added, answered): (_, Vec<bool>) = match &self.unit_columns {
            Some(columns) => {
                let (units, first_of) = self.units(&fits, &rows)?;
                let units = first_of.iter().map(|first| units[(*first)?].as_ref());
                (columns.of(units.clone()), units.map(|unit| unit.is_some()).collect())
            }
            None => {
                let points = curve_points(self.run, &fits, &rows)?;
                (curve_columns(&points), points.iter().map(Option::is_some).collect())
            }
        };
        for (row, answered) in answered.into_iter().enumerate() {
            if fits[row].is_none() {
                self.gaps.unfitted += 1;
                self.gaps.first_unfitted.get_or_insert_with(|| rows.labels[row].join(", "));
            } else {
                self.gaps.unusable += u64::from(!answered);
                self.gaps.unseen += u64::from(answered && rows.seen[row] == Seen::Nothing);
            }
        }
        if self.run.compared {
            let components = |fit: usize| self.run.cases[self.run.fits[fit].0].model.components as i32;
            added.insert(
                0,
                (
                    "components".into(),
                    Arc::new(Int32Array::from_iter(fits.iter().map(|fit| fit.map(components)))),
                ),
            );
        }
        let (mut names, added): (Vec<_>, Vec<_>) = added.into_iter().unzip();
        rename_clashes(&mut names, "_predicted", |name| rows.columns.iter().any(|(taken, _)| taken == name));
        batch(rows.columns.iter().cloned().chain(names.into_iter().zip(added)))
    }

    /// A mixture's answers, and for each row the position of its answer.
    fn units(&self, fits: &[Option<usize>], rows: &Batch) -> Result<(Vec<Option<Unit>>, Positions)> {
        let width = self.run.fits[0].1.names.len();
        let numbers = |row: usize| &rows.numbers[row * width..][..width];
        // Equal rows are answered once, through the first of them.
        let (mut firsts, mut asked) = (HashMap::new(), BTreeMap::<_, Vec<usize>>::new());
        let mut first_of = |row: usize| {
            let key = (fits[row].filter(|_| rows.seen[row] != Seen::Part)?, rows.seen[row] == Seen::Value);
            let bits: &[u64] = if key.1 { bytemuck::cast_slice(numbers(row)) } else { &[] };
            Some(*firsts.entry((key, bits)).or_insert_with(|| {
                asked.entry(key).or_default().push(row);
                row
            }))
        };
        let first_of: Vec<Option<usize>> = (0..fits.len()).map(&mut first_of).collect();
        let pieces: Vec<_> = asked
            .iter()
            .flat_map(|(&key, rows)| rows.chunks(PIECE_ROWS).map(move |rows| (key, rows)))
            .collect();
        let answered = pieces.par_iter().map(|&((fit, has_value), rows)| {
            let (case, answers) = &self.run.fits[fit];
            let columns = (0..width).map(|at| rows.iter().map(|&row| numbers(row)[at]).collect()).collect();
            let table = Rows { columns, frequency: vec![1.0; rows.len()] };
            answers.with_memberships(&self.run.cases[*case].model, |memberships| {
                if has_value {
                    memberships.of(&table, 0..rows.len())
                } else {
                    vec![memberships.of_new_unit()]
                }
            })
        });
        let mut units: Vec<Option<Unit>> = vec![None; fits.len()];
        for ((_, rows), answers) in pieces.iter().zip(answered.collect::<Result<Vec<_>>>()?) {
            rows.iter().zip(answers).for_each(|(&row, unit)| units[row] = unit);
        }
        Ok((units, first_of))
    }
}
