//! The results of `diagnose`, as a verdict, tables and a report.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::chains::Chains;
use super::findings::{Findings, MOST_EXAMPLES};
use super::variable::Variable;
use crate::report::tables::summary_row;
use crate::report::{self, Report, is_replaceable};
use crate::results::{NOT_CONVERGED, SUMMARY_COLUMNS, converged_line};
use crate::store::{Existing, Table, UserFiles};
use crate::wording::{counted, listed, thousands};
use crate::{Error, Result};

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

/// The estimates and findings for some files of draws.
#[derive(Default)]
pub struct Diagnosis {
    /// The files that have chains.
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
    pub(super) draws: Option<Chains>,
}

impl Diagnosis {
    pub(super) fn leave_out_absent(&mut self) {
        let lists = self.samples.iter_mut().map(|sample| &mut sample.variables);
        let absent = lists.flat_map(|list| list.extract_if(.., |variable| variable.is_absent));
        let mut seen = HashSet::new();
        let names = listed(
            absent.map(|variable| variable.name).filter(|name| seen.insert(name.clone())),
            MOST_EXAMPLES,
        );
        self.notes.extend(
            (!names.is_empty()).then(|| format!("left out {names} from groups that have no such draws")),
        );
    }

    /// Whether every sample has converged.
    pub fn converged(&self) -> bool {
        self.samples.iter().all(|sample| sample.findings.problems.is_empty())
    }

    /// The verdict, a line at a time.
    pub fn verdict(&self) -> Vec<String> {
        let (samples, thresholds) = (&self.samples, Findings::THRESHOLDS);
        let troubled: Vec<&Sample> =
            samples.iter().filter(|sample| !sample.findings.problems.is_empty()).collect();
        let mut lines = vec![match (troubled.len(), samples.len()) {
            (0, _) if self.is_nested => {
                format!("Converged: every nested R-hat is at most {}.", thresholds.rhat)
            }
            (0, _) => converged_line(thresholds),
            (_, 1) => NOT_CONVERGED.to_owned(),
            (some, all) => {
                format!("Not converged: {} of {}.", thousands(some as u64), counted(all as u64, "sample"))
            }
        }];
        let about = |sample: &Sample, line: &String| match samples.len() {
            1 => line.clone(),
            _ => format!("{}: {line}", self.name_of(sample)),
        };
        let most = if samples.len() == 1 { usize::MAX } else { MOST_EXAMPLES };
        for sample in troubled.iter().take(most) {
            lines.extend(
                sample.findings.problems.iter().take(most).map(|line| format!("  {}", about(sample, line))),
            );
        }
        let advice = troubled.first().and_then(|sample| sample.findings.advice.as_ref());
        lines.extend(advice.map(|advice| format!("Next: {advice}.")));
        let warnings =
            samples.iter().flat_map(|sample| sample.findings.warnings.iter().map(|line| about(sample, line)));
        lines.extend(warnings.take(most).map(|line| format!("Take care: {line}.")));
        let constant = samples[0].variables.iter().filter(|variable| variable.is_constant());
        let constant = listed(constant.map(|variable| &variable.name), MOST_EXAMPLES);
        if samples.len() == 1 && !constant.is_empty() {
            lines.push(format!("Not judged, since all draws are equal: {constant}."));
        }
        lines
    }

    /// Writes the HTML report of a lone sample. Only a report is ever replaced.
    pub fn write_report(&self, path: &Path, existing: Existing) -> Result<()> {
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
        let (batch, mut loaded, mut values) = (draws.alone(&draws.ensembles[0]), None, Vec::new());
        let mut read = |variable: usize, chain: usize, out: &mut Vec<f64>| {
            if loaded.replace(variable) != Some(variable) {
                batch.read(variable, &mut values)?;
            }
            out.extend(&values[chain * sample.draws..][..sample.draws]);
            Ok(())
        };
        let title = listed(self.files.iter().map(|file| file.display()), 2);
        let variables: Vec<_> = variables.collect();
        let report =
            Report::of_draws(&title, self.converged(), self.verdict(), &variables, sample.chains, &mut read)?;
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
