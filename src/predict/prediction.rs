//! Streams a table through a finished run, adding each row's answers.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{Int32Array, RecordBatch};
use hashbrown::HashMap;

use super::fits::Fits;
use super::row_answers::{Answered, RowAnswers};
use crate::config::read_options;
use crate::data::{self, Batch, ReadOptions, Request, Role, Seen, Stream};
use crate::math::threads::thread_pool;
use crate::report::tables::batch;
use crate::results::data_hash;
use crate::store::{Destination, RowFile, rename_clashes};
use crate::wording::{counted, listed};
use crate::{Error, ErrorKind, Result};

const READING_KEYS: [&str; 6] = ["delimiter", "decimal", "header", "skip", "encoding", "missing"];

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
    answers: RowAnswers,
    gaps: Gaps,
}

impl Prediction<'_> {
    /// Writes every column of the data, and then the answers.
    pub fn write(&self, out: Destination) -> Result<Predicted> {
        let run = Fits::read(self.folder)?;
        let source = run.fits[0].1.source.as_deref();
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

        let answers = RowAnswers::of(&run)?;
        let mut stream = self.open(path, &run, &answers)?;
        let by_labels = run.fits.iter().enumerate().map(|(fit, (_, answers))| (&answers.labels[..], fit));
        let mut predictor =
            Predictor { run: &run, by_labels: by_labels.collect(), answers, gaps: Gaps::default() };
        let (pool, mut written) = (thread_pool(self.threads)?, 0);
        let batches = (0..).map_while(|index| match stream.next_batch() {
            Ok(rows) if rows.seen.is_empty() && index > 0 => None,
            rows => Some(rows.and_then(|rows| {
                written += rows.seen.len() as u64;
                pool.install(|| predictor.answer(rows))
            })),
        });
        file.write(batches)?;
        let notes = predictor.note(stream.has_values())?.into_iter().collect();
        Ok(Predicted { rows: written, notes, warnings: predictor.warnings() })
    }

    /// Opens the rows to answer for, under the names that the fitted columns had.
    fn open(&self, path: &Path, run: &Fits, answers: &RowAnswers) -> Result<Stream> {
        let (case, first) = &run.fits[0];
        let fitted = run.cases[*case].data.read_options();
        let is_fitted = path.canonicalize().is_ok_and(|path| Some(path) == first.source);
        let options = if is_fitted {
            fitted
        } else {
            ReadOptions { missing: fitted.missing, ..ReadOptions::default() }
        };
        let (options, mut request) =
            (read_options(&options, self.read_settings, &READING_KEYS)?, run.cases[*case].request()?);
        if self.data.is_none() {
            check_unchanged(path, &options, &request, run.data_hashes[*case].as_deref())?;
        }
        request
            .columns
            .iter_mut()
            .zip(&first.names)
            .for_each(|(column, name)| column.name = Some(name.clone()));
        answers.narrow(&mut request);
        Stream::open(path, &options, request)
    }
}

/// Refuses a file whose numbers differ from those that were fitted.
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
        let Answered { columns: mut added, has_answer } = self.answers.answer(self.run, &fits, &rows)?;
        for (row, answered) in has_answer.into_iter().enumerate() {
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

    /// What to say of rows that had no value.
    fn note(&self, file_has_values: bool) -> Result<Option<String>> {
        let as_new = "as a new unit, from the weights alone";
        if file_has_values {
            let unseen = self.gaps.unseen;
            return Ok(
                (unseen > 0).then(|| format!("predicted {} with no value {as_new}", counted(unseen, "row")))
            );
        }
        let (case, first) = &self.run.fits[0];
        let columns = self.run.cases[*case].request()?.columns.into_iter().zip(&first.names);
        let values =
            columns.filter(|(column, _)| column.role == Role::Value).map(|(_, name)| format!("`{name}`"));
        Ok(Some(format!("the file lacks {}, so each row is predicted {as_new}", listed(values, 3))))
    }

    fn warnings(&self) -> Vec<String> {
        let Gaps { unfitted, first_unfitted, unusable, .. } = &self.gaps;
        let unconverged = "the run has fits that did not converge, whose answers cannot be trusted";
        let no_answer = |rows: u64, cause: &str| format!("no answer for {} {cause}", counted(rows, "row"));
        let warnings = [
            (!self.run.converged).then(|| unconverged.to_owned()),
            first_unfitted
                .as_ref()
                .map(|labels| no_answer(*unfitted, &format!("in groups with no fit, such as `{labels}`"))),
            (*unusable > 0).then(|| no_answer(*unusable, "with a missing cell or an impossible value")),
        ];
        warnings.into_iter().flatten().collect()
    }
}
