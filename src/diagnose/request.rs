//! Reads the draws that a request names, and examines each posterior among them.

use std::collections::HashMap;
use std::path::PathBuf;

use rayon::prelude::*;

use super::chains::{Alarm, Chains, Ensemble, EnsembleBatch, Selection, files_by_case};
use super::column_store::SpillBudget;
use super::diagnosis::{Diagnosis, Sample};
use super::findings::Examined;
use super::variable::{Fingerprint, Variable, add_to_fingerprints};
use crate::diagnostics::{Summariser, rhat_nested};
use crate::engine::{BYTES_PER_DRAW, Driver, column_by_column};
use crate::results::SUMMARY_COLUMNS;
use crate::store::rename_clashes;
use crate::{Error, Result};

/// Small groups are read together, up to this many rows, so that each does not cost a pass over the file.
const BATCH_ROWS: usize = 1 << 20;
/// Parsed text and the columns being summarised may each take this fraction of the memory, which leaves
/// most of it for the results and for other programs.
const MEMORY_DIVISOR: u64 = 6;
/// Neither takes more than this, however large the machine.
const MOST_BYTES: u64 = 1 << 31;

/// What to diagnose.
#[derive(Clone, Debug, Default)]
pub struct DiagnoseRequest {
    /// Run folders, or CSV, Parquet, Stan or CODA files. Their chains are pooled.
    pub paths: Vec<PathBuf>,
    /// Which draws to take from them.
    pub selection: Selection,
    /// For nested R-hat: how many sets the chains fall into, in order, that each share a start.
    pub superchains: Option<usize>,
    /// The bytes of memory that the process may use.
    pub memory: u64,
}

impl DiagnoseRequest {
    /// Reads the draws and judges them, on the driver's threads.
    pub fn diagnose(&self, driver: &Driver) -> Result<Diagnosis> {
        if self.paths.is_empty() {
            return Err(Error::input("there are no draws to diagnose").with_help("name a file or a folder"));
        }
        let mut diagnosis = Diagnosis { is_nested: self.superchains.is_some(), ..Diagnosis::default() };
        for source in files_by_case(&self.paths)? {
            driver.install(|| {
                let chains =
                    Chains::open(&source.files, &self.selection, &SpillBudget::new(self.budget_bytes()))?;
                diagnosis.files.extend(chains.paths().map(PathBuf::from));
                diagnosis.notes.extend(chains.notes.iter().cloned());
                let case = source.case.iter().map(|_| "case".to_owned());
                let mut by = chains.by.clone();
                rename_clashes(&mut by, "_by", |name| {
                    SUMMARY_COLUMNS.contains(&name) || (name == "case" && source.case.is_some())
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

    /// The memory for a text file's parsed draws. The columns being summarised get as much again.
    fn budget_bytes(&self) -> usize {
        (self.memory / MEMORY_DIVISOR).min(MOST_BYTES) as usize
    }

    fn check(&self, batch: &EnsembleBatch) -> Result<()> {
        let needed = batch.rows().saturating_mul(BYTES_PER_DRAW + size_of::<f64>()) as u64;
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

    fn examine(&self, chains: &Chains, batch: &EnsembleBatch, case: Option<&String>) -> Result<Vec<Sample>> {
        self.check(batch)?;
        let (mut summarisers, mut parts, mut end) = (HashMap::new(), Vec::new(), 0);
        for ensemble in batch.ensembles {
            let (shape, start) = ((ensemble.chains(), ensemble.draws), end);
            summarisers.entry(shape).or_insert_with(|| Summariser::new(shape.0, shape.1));
            end += shape.0 * shape.1;
            let fingerprints: Vec<Fingerprint> = (0..shape.0).map(|_| Fingerprint::default()).collect();
            parts.push((ensemble, start..end, fingerprints));
        }
        let by_variable =
            column_by_column(chains.variables.len(), batch.rows(), self.budget_bytes(), |index, values| {
                batch.read(index, values)?;
                let variables = parts.par_iter().map(|(ensemble, place, fingerprints)| {
                    let (draws, count) = (&values[place.clone()], ensemble.chains());
                    Variable {
                        name: chains.variables[index].clone(),
                        summary: summarisers[&(count, ensemble.draws)].summarise(draws),
                        rhat_nested: self.superchains.map(|sets| rhat_nested(draws, count, sets)),
                        still_chains: add_to_fingerprints(draws, index, fingerprints),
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
        let samples =
            parts.par_iter().zip(by_ensemble).map(|((ensemble, place, fingerprints), mut variables)| {
                if variables.iter().all(|variable| variable.is_absent) {
                    variables.iter_mut().for_each(|variable| variable.is_absent = false);
                }
                let alarms = alarms.each_ref().map(|raised| raised.get(place.clone()));
                let findings =
                    Examined { chains, ensemble, variables: &variables, fingerprints, alarms }.findings()?;
                let labels = case.into_iter().chain(&ensemble.labels).cloned().collect();
                Ok(Sample { labels, chains: ensemble.chains(), draws: ensemble.draws, variables, findings })
            });
        samples.collect()
    }
}
