//! Any sampler's draws, as chains whose variables are read one at a time.

mod coda;
mod paths;
mod selection;
mod stan;
mod table;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use self::paths::files_by_case;
pub use self::selection::Selection;
use super::column_store::{ColumnStore, SpillBudget};
use crate::Result;

/// Something that a Hamiltonian sampler reports of a draw.
#[derive(Clone, Copy)]
pub(super) enum Alarm {
    Divergent,
    DeepestTree,
}

/// A file of one or more chains.
struct ChainFile {
    pub columns: ColumnStore,
    /// Each variable's column, and the row from which a chain's rows are counted.
    pub places: Vec<(usize, usize)>,
    /// For each [`Alarm`], its column and the least value that raises it.
    pub alarms: [Option<(usize, f64)>; 2],
}

/// Where a chain is in its file.
struct ChainRows {
    pub file: usize,
    /// Its value in the chain column, if there is one.
    pub label: Option<String>,
    /// Its rows, in the order in which they were drawn.
    pub rows: Vec<Range<usize>>,
}

impl ChainRows {
    pub fn whole(file: usize, rows: Range<usize>) -> Self {
        Self { file, label: None, rows: vec![rows] }
    }

    fn length(&self) -> usize {
        self.rows.iter().map(Range::len).sum()
    }

    fn truncate(&mut self, mut length: usize) {
        self.rows.retain_mut(|rows| {
            rows.end = rows.end.min(rows.start + length);
            length -= rows.len();
            rows.end > rows.start
        });
    }
}

/// Chains of one length from one posterior.
pub(super) struct Ensemble {
    /// Its value in each `by` column.
    pub labels: Vec<String>,
    /// Draws per chain.
    pub draws: usize,
    /// The length of the longest chain, before all were cut to the shortest.
    pub longest: usize,
    chains: Vec<ChainRows>,
}

impl Ensemble {
    fn new(labels: Vec<String>, mut chains: Vec<ChainRows>) -> Self {
        let lengths = || chains.iter().map(ChainRows::length);
        let (draws, longest) = (lengths().min().unwrap_or(0), lengths().max().unwrap_or(0));
        chains.iter_mut().for_each(|chain| chain.truncate(draws));
        Self { labels, draws, longest, chains }
    }

    pub fn chains(&self) -> usize {
        self.chains.len()
    }
}

/// For each file, the rows from the first to the last that some ensembles use.
#[derive(Clone, Default)]
struct Spans(BTreeMap<usize, Range<usize>>);

impl Spans {
    fn with(mut self, ensemble: &Ensemble) -> Self {
        for (file, rows) in
            ensemble.chains.iter().flat_map(|chain| chain.rows.iter().map(|rows| (chain.file, rows)))
        {
            let span = self.0.entry(file).or_insert(rows.clone());
            *span = span.start.min(rows.start)..span.end.max(rows.end);
        }
        self
    }

    fn rows(&self) -> usize {
        self.0.values().map(Range::len).sum()
    }
}

/// Ensembles that lie close together in their files, so that one pass reads a variable for all.
pub(super) struct EnsembleBatch<'a> {
    pub ensembles: &'a [Ensemble],
    files: &'a [ChainFile],
    spans: Spans,
}

impl EnsembleBatch<'_> {
    /// The rows that a pass reads.
    pub fn rows(&self) -> usize {
        self.spans.rows()
    }

    /// Sets `out` to a variable's draws, chain after chain and ensemble after ensemble.
    pub fn read(&self, variable: usize, out: &mut Vec<f64>) -> Result<()> {
        self.gather(out, |file, rows, out| {
            let (column, first) = file.places[variable];
            file.columns.read(column, first + rows.start..first + rows.end, out)
        })
    }

    /// As [`Self::read`], with 1 for a draw that raised the alarm and otherwise 0. Empty if no file tells.
    pub fn read_alarm(&self, alarm: Alarm, out: &mut Vec<f64>) -> Result<()> {
        out.clear();
        if self.files.iter().all(|file| file.alarms[alarm as usize].is_none()) {
            return Ok(());
        }
        self.gather(out, |file, rows, out| {
            let start = out.len();
            if let Some((column, least)) = file.alarms[alarm as usize] {
                file.columns.read(column, rows.clone(), out)?;
                out[start..].iter_mut().for_each(|value| *value = f64::from(*value >= least));
            }
            out.resize(start + rows.len(), 0.0);
            Ok(())
        })
    }

    fn gather(
        &self,
        out: &mut Vec<f64>,
        read: impl Fn(&ChainFile, Range<usize>, &mut Vec<f64>) -> Result<()>,
    ) -> Result<()> {
        out.clear();
        out.reserve_exact(self.rows());
        let mut starts = BTreeMap::new();
        for (&file, span) in &self.spans.0 {
            starts.insert(file, (out.len(), span.start));
            read(&self.files[file], span.clone(), out)?;
        }
        let places = || {
            self.ensembles.iter().flat_map(|ensemble| &ensemble.chains).flat_map(|chain| {
                let (at, first) = starts[&chain.file];
                chain.rows.iter().map(move |rows| at + rows.start - first..at + rows.end - first)
            })
        };
        // Most files have their draws in this order already.
        if places().try_fold(0, |end, place| (place.start == end).then_some(place.end)).is_none() {
            let mut ordered = Vec::with_capacity(out.len());
            places().for_each(|place| ordered.extend(&out[place]));
            *out = ordered;
        }
        Ok(())
    }
}

/// The draws in some files.
pub(super) struct Chains {
    pub variables: Vec<String>,
    /// The columns whose labels tell the ensembles apart.
    pub by: Vec<String>,
    pub ensembles: Vec<Ensemble>,
    /// What was left out in reading.
    pub notes: Vec<String>,
    files: Vec<ChainFile>,
}

impl Chains {
    /// Reads files of one format. Parquet stays where it is, and text is parsed once, within `budget`.
    pub fn open(paths: &[PathBuf], selection: &Selection, budget: &Arc<SpillBudget>) -> Result<Self> {
        match coda::find(paths)? {
            Some((index, chains)) => coda::read(&index, &chains, selection, budget),
            None => table::read(paths, selection, budget),
        }
    }

    fn new(
        variables: Vec<String>,
        by: Vec<String>,
        files: Vec<ChainFile>,
        ensembles: Vec<Ensemble>,
        notes: Vec<String>,
    ) -> Result<Self> {
        match files.first() {
            Some(file) if ensembles.is_empty() => Err(file
                .columns
                .error("there are no draws in the file, or none after its warm-up")
                .with_help("if the sampler is still running, try again later")),
            _ => Ok(Self { variables, by, ensembles, notes, files }),
        }
    }

    /// The names of the files that hold chains.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.columns.path.as_path())
    }

    /// What to call a chain: its label in a lone file, or else its number and its file.
    pub fn chain_name(&self, ensemble: &Ensemble, chain: usize) -> String {
        let ChainRows { file, label, .. } = &ensemble.chains[chain];
        match self.files.len() {
            1 => label.clone().unwrap_or_else(|| "1".to_owned()),
            _ => format!("{} ({})", chain + 1, self.files[*file].columns.path.display()),
        }
    }

    /// One ensemble as a batch.
    pub fn alone<'a>(&'a self, ensemble: &'a Ensemble) -> EnsembleBatch<'a> {
        EnsembleBatch {
            ensembles: std::slice::from_ref(ensemble),
            files: &self.files,
            spans: Spans::default().with(ensemble),
        }
    }

    /// Every ensemble, in batches of about `rows` rows unless they are longer or interleaved.
    pub fn batches(&self, rows: usize) -> impl Iterator<Item = EnsembleBatch<'_>> {
        let mut rest = &self.ensembles[..];
        std::iter::from_fn(move || {
            let (mut spans, mut count) = (Spans::default().with(rest.first()?), 1);
            // A quarter more rows than the first ensemble spans lets those interleaved with it join.
            let most = rows.max(spans.rows() + spans.rows() / 4);
            while let Some(wider) =
                rest.get(count).map(|next| spans.clone().with(next)).filter(|wider| wider.rows() <= most)
            {
                (spans, count) = (wider, count + 1);
            }
            Some(EnsembleBatch { ensembles: rest.split_off(..count)?, files: &self.files, spans })
        })
    }
}
