//! Summarises and judges any sampler's draws, a variable at a time.

mod findings;
mod variable;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::{Value, json};

use self::findings::Examined;
pub use self::findings::Findings;
pub use self::variable::Variable;
use self::variable::{Fingerprint, take_prints};
use super::columns::SUMMARY_COLUMNS;
use super::listed;
use super::tables::summary_row;
use crate::data::Room;
use crate::diagnostics::{Summariser, rhat_nested};
use crate::engine::{BYTES_PER_DRAW, Driver, column_by_column};
use crate::report::{self, Report, is_replaceable};
use crate::store::{Alarm, Batch, Chains, Ensemble, Existing, Reading, Table, UserFiles, sources};
use crate::{Error, Result};

/// Small groups are read together, up to this many rows.
const BATCH_ROWS: usize = 1 << 20;

/// What to diagnose.
#[derive(Clone, Debug, Default)]
pub struct Inquiry {
    /// Run folders, or CSV, Parquet, Stan or CODA files. Their chains are pooled.
    pub paths: Vec<PathBuf>,
    /// Which draws to take from them.
    pub reading: Reading,
    /// For nested R-hat: how many sets the chains fall into, in order, that each share a start.
    pub superchains: Option<usize>,
    /// The bytes of memory that the process may use.
    pub memory: u64,
}

/// The chains of one posterior: all of them, or those of one group in one case.
pub struct Sample {
    /// Its value in each of [`Diagnosis::label_columns`].
    pub labels: Vec<String>,
    /// The number of chains.
    pub chains: usize,
    /// Draws per chain.
    pub draws: usize,
    /// Its variables, in the order of the file.
    pub variables: Vec<Variable>,
    /// What is wrong with it.
    pub findings: Findings,
}

/// What some files of draws came to.
#[derive(Default)]
pub struct Diagnosis {
    /// The files that held chains.
    pub files: Vec<PathBuf>,
    /// What was left out in reading.
    pub notes: Vec<String>,
    /// The columns that tell the samples apart: `case` in a sweep, then the groups'.
    pub label_columns: Vec<String>,
    /// At least one sample.
    pub samples: Vec<Sample>,
    /// Whether nested R-hat decides convergence.
    pub is_nested: bool,
    /// The draws, for plots, unless they are a sweep's.
    draws: Option<Chains>,
}

impl Inquiry {
    /// Reads the draws and judges them, on the driver's threads.
    pub fn diagnose(&self, driver: &Driver) -> Result<Diagnosis> {
        if self.paths.is_empty() {
            return Err(Error::input("there are no draws to diagnose").with_help("name a file or a folder"));
        }
        let mut diagnosis = Diagnosis { is_nested: self.superchains.is_some(), ..Diagnosis::default() };
        for source in sources(&self.paths)? {
            driver.install(|| {
                let chains = Chains::open(&source.files, &self.reading, &Room::new(self.share()))?;
                diagnosis.files.extend(chains.paths().map(PathBuf::from));
                diagnosis.notes.extend(chains.notes.iter().cloned());
                let case = source.case.iter().map(|_| "case".to_owned());
                let by = chains.by.iter().map(|name| {
                    let taken =
                        SUMMARY_COLUMNS.contains(&name.as_str()) || (name == "case" && source.case.is_some());
                    if taken { format!("{name}_by") } else { name.clone() }
                });
                let columns: Vec<String> = case.chain(by).collect();
                if !diagnosis.samples.is_empty() && columns != diagnosis.label_columns {
                    return Err(Error::input("the cases of this sweep have different groups")
                        .with_help("give one of its folders at a time"));
                }
                diagnosis.label_columns = columns;
                for batch in chains.batches(BATCH_ROWS) {
                    diagnosis.samples.extend(self.examine(&chains, &batch, source.case.as_ref())?);
                }
                diagnosis.draws = source.case.is_none().then_some(chains);
                Ok(())
            })?;
        }
        diagnosis.leave_out_absent();
        Ok(diagnosis)
    }

    /// The bytes for holding a text file's draws, and again for working on columns.
    fn share(&self) -> usize {
        (self.memory / 6).min(1 << 31) as usize
    }

    fn check(&self, batch: &Batch) -> Result<()> {
        let needed = batch.rows().saturating_mul(BYTES_PER_DRAW + 8) as u64;
        if needed > self.memory {
            let message =
                format!("{} draws of one variable need {} MB of memory", batch.rows(), needed >> 20);
            return Err(Error::input(message).with_help("thin the chains, or use a larger machine"));
        }
        let Some(sets) = self.superchains else { return Ok(()) };
        let uneven = batch.ensembles.iter().map(Ensemble::chains).find(|chains| !chains.is_multiple_of(sets));
        uneven.map_or(Ok(()), |chains| {
            Err(Error::input(format!("{chains} chains do not divide into {sets} superchains"))
                .with_help("give --superchains the number of starting points, each with equally many chains"))
        })
    }

    fn examine(&self, chains: &Chains, batch: &Batch, case: Option<&String>) -> Result<Vec<Sample>> {
        self.check(batch)?;
        let (mut summarisers, mut parts, mut end) = (HashMap::new(), Vec::new(), 0);
        for ensemble in batch.ensembles {
            let (shape, start) = ((ensemble.chains(), ensemble.draws), end);
            summarisers.entry(shape).or_insert_with(|| Summariser::new(shape.0, shape.1));
            end += shape.0 * shape.1;
            let prints: Vec<Fingerprint> = (0..shape.0).map(|_| Fingerprint::default()).collect();
            parts.push((ensemble, start..end, prints));
        }
        let by_variable =
            column_by_column(chains.variables.len(), batch.rows(), self.share(), |index, values| {
                batch.read(index, values)?;
                let variables = parts.par_iter().map(|(ensemble, place, prints)| {
                    let (draws, count) = (&values[place.clone()], ensemble.chains());
                    Variable {
                        name: chains.variables[index].clone(),
                        summary: summarisers[&(count, ensemble.draws)].summarise(draws),
                        rhat_nested: self.superchains.map(|sets| rhat_nested(draws, count, sets)),
                        still_chains: take_prints(draws, index, prints),
                        is_absent: chains.ensembles.len() > 1 && draws.iter().all(|draw| draw.is_nan()),
                    }
                });
                Ok(variables.collect::<Vec<_>>())
            })?;
        drop(summarisers);
        let mut by_ensemble: Vec<Vec<Variable>> =
            parts.iter().map(|_| Vec::with_capacity(by_variable.len())).collect();
        for variables in by_variable {
            by_ensemble.iter_mut().zip(variables).for_each(|(list, variable)| list.push(variable));
        }
        let mut alarms = [Vec::new(), Vec::new()];
        batch.read_alarm(Alarm::Divergent, &mut alarms[0])?;
        batch.read_alarm(Alarm::DeepestTree, &mut alarms[1])?;
        let samples = parts.par_iter().zip(by_ensemble).map(|((ensemble, place, prints), mut variables)| {
            if variables.iter().all(|variable| variable.is_absent) {
                variables.iter_mut().for_each(|variable| variable.is_absent = false);
            }
            let alarms = alarms.each_ref().map(|raised| raised.get(place.clone()));
            let findings = Examined { chains, ensemble, variables: &variables, prints, alarms }.findings()?;
            let labels = case.into_iter().chain(&ensemble.labels).cloned().collect();
            Ok(Sample { labels, chains: ensemble.chains(), draws: ensemble.draws, variables, findings })
        });
        samples.collect()
    }
}

impl Diagnosis {
    fn leave_out_absent(&mut self) {
        let lists = self.samples.iter_mut().map(|sample| &mut sample.variables);
        let absent = lists.flat_map(|list| list.extract_if(.., |variable| variable.is_absent));
        let mut seen = HashSet::new();
        let names = listed(absent.map(|variable| variable.name).filter(|name| seen.insert(name.clone())), 3);
        self.notes.extend(
            (!names.is_empty()).then(|| format!("left out {names} from groups that have no such draws")),
        );
    }

    /// Whether every sample has converged.
    pub fn converged(&self) -> bool {
        self.samples.iter().all(|sample| sample.findings.problems.is_empty())
    }

    /// Writes the HTML report of a lone sample, under the lines of `verdict`. Only a report is ever replaced.
    pub fn write_report(&self, verdict: Vec<String>, path: &Path, existing: Existing) -> Result<()> {
        let (Some(draws), [sample]) = (&self.draws, &self.samples[..]) else {
            return Err(Error::input(
                "--report plots one posterior, and these draws are of groups or a sweep",
            )
            .with_help("use `gibbous report` on a run folder, or give the draws of one group"));
        };
        if !is_replaceable(path) {
            return Err(Error::input(format!("{} exists, and is not a report", path.display()))
                .with_help("give --report another name"));
        }
        let variables = sample.variables.iter().map(|variable| report::Variable {
            name: variable.name.clone(),
            summary: variable.summary.clone(),
            fixed: variable.is_constant(),
        });
        let (batch, mut held, mut values) = (draws.alone(&draws.ensembles[0]), None, Vec::new());
        let mut read = |variable: usize, chain: usize, out: &mut Vec<f64>| {
            if held.replace(variable) != Some(variable) {
                batch.read(variable, &mut values)?;
            }
            out.extend(&values[chain * sample.draws..][..sample.draws]);
            Ok(())
        };
        let title = listed(self.files.iter().map(|file| file.display()), 2);
        let variables: Vec<_> = variables.collect();
        let report =
            Report::of_draws(&title, self.converged(), verdict, &variables, sample.chains, &mut read)?;
        let mut files = UserFiles::new(existing, &self.files.iter().map(AsRef::as_ref).collect::<Vec<_>>());
        files.add(path, |out| out.write_all(report.html().as_bytes()))?;
        files.commit()
    }

    /// A sample's labels as one phrase, which is empty if there is nothing to tell apart.
    pub fn name_of(&self, sample: &Sample) -> String {
        let pairs = self.label_columns.iter().zip(&sample.labels);
        let pairs =
            pairs.map(|(name, label)| if name == "case" { label.clone() } else { format!("{name}={label}") });
        pairs.collect::<Vec<_>>().join(", ")
    }

    /// A row for each variable of each sample, as in `summary.csv`.
    ///
    /// `with_reasons` adds `undefined`, which maps each statistic that has no value to the reason.
    pub fn variables_table(&self, with_reasons: bool) -> Table<'_> {
        let extra = [("rhat_nested", self.is_nested), ("undefined", with_reasons)];
        let columns = extra.into_iter().filter_map(|(name, wanted)| wanted.then_some(name));
        self.table(SUMMARY_COLUMNS.iter().copied().chain(columns), move |sample| {
            sample.variables.iter().map(move |variable| {
                let mut row = summary_row(&variable.name, &variable.summary);
                row.extend(variable.rhat_nested.map(|rhat| json!(rhat.ok())));
                row.extend(with_reasons.then(|| variable.reasons()));
                row
            })
        })
    }

    /// A row for each sample, with its size and its findings.
    pub fn samples_table(&self) -> Table<'_> {
        let columns = ["converged", "chains", "draws", "divergences", "problems", "warnings"];
        self.table(columns, |Sample { chains, draws, findings, .. }| {
            let Findings { problems, warnings, divergences, .. } = findings;
            let converged = problems.is_empty();
            [vec![
                json!(converged),
                json!(chains),
                json!(draws),
                json!(divergences),
                json!(problems),
                json!(warnings),
            ]]
        })
    }

    fn table<'a, I: IntoIterator<Item = Vec<Value>> + 'a>(
        &'a self,
        columns: impl IntoIterator<Item = &'a str>,
        rows: impl Fn(&'a Sample) -> I + Copy + 'a,
    ) -> Table<'a> {
        let header =
            self.label_columns.iter().cloned().chain(columns.into_iter().map(str::to_owned)).collect();
        Table::new(header, move || {
            self.samples.iter().flat_map(move |sample| {
                let labels = || sample.labels.iter().map(|label| json!(label));
                rows(sample).into_iter().map(move |row| labels().chain(row).collect())
            })
        })
    }
}
