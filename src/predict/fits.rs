//! Finds the fit that answers for each group of a finished run.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::config::Settings;
use crate::fit::{Answers, Record};
use crate::store::{COMPARISON, FitId, Folder, Item, Manifest, PartReader, RUN, STATE};
use crate::{Error, Result};

/// One fit for each group of a run: its only one, or the one with the best k.
pub(super) struct Fits {
    /// The settings of each case.
    pub cases: Vec<Settings>,
    /// Each fit's case, and its answers. There is at least one.
    pub fits: Vec<(usize, Answers)>,
    /// Whether the run is a sweep over k.
    pub compared: bool,
    /// Whether every case that is used has converged.
    pub converged: bool,
    /// Each case's hash of the numbers that it was fitted to.
    pub data_hashes: Vec<Option<String>>,
    /// The files that make up the run.
    pub files: Vec<PathBuf>,
}

impl Fits {
    pub fn read(path: &Path) -> Result<Self> {
        let top = Folder::new(path.to_owned());
        let run = manifest(&top)?;
        let (folders, compared) = (top.case_folders(&run), !run.folders.is_empty());
        let mut files: Vec<_> = run.files.iter().map(|name| top.file(name)).collect();
        let (mut cases, mut verdicts, mut data_hashes) = (Vec::<Settings>::new(), Vec::new(), Vec::new());
        for folder in &folders {
            let run = manifest(folder)?;
            files.extend(run.files.iter().map(|name| folder.file(name)));
            verdicts.push(run.converged);
            data_hashes.push(run.data_hash);
            cases
                .push(serde_json::from_value(run.config).map_err(|cause| damaged(&folder.file(RUN), cause))?);
        }
        check_kind(path, &cases)?;
        let sizes: HashSet<_> = cases.iter().map(|case| case.model.components).collect();
        if compared && !(sizes.len() == cases.len() && run.lists(COMPARISON)) {
            return Err(Error::input(format!(
                "{} is a sweep over more than the number of components",
                path.display()
            ))
            .with_help(format!("name one of its cases, such as {}", folders[0].path().display())));
        }
        let fits = if compared { best_answers(&folders)? } else { all_answers(&top)? };
        let converged = fits.iter().all(|(case, _)| verdicts[*case]);
        if fits.is_empty() {
            return Err(Error::input(format!("{} holds no fit to predict from", path.display()))
                .with_help("see its fits.csv for what failed, or run it again with --force"));
        }
        Ok(Self { cases, fits, compared, converged, data_hashes, files })
    }
}

/// Refuses a run in which no case has answers for rows.
fn check_kind(path: &Path, cases: &[Settings]) -> Result<()> {
    let lacks = cases
        .iter()
        .map(|case| case.model.instead_of_predictions())
        .collect::<Option<Vec<_>>>()
        .unwrap_or_default();
    let Some((kind, help)) = lacks.first() else { return Ok(()) };
    let message =
        format!("predict takes a mixture or a Gaussian process, and {} holds a {kind} model", path.display());
    Err(Error::input(message).with_help(*help))
}

fn manifest(folder: &Folder) -> Result<Manifest> {
    let missing = || {
        Error::input(format!("{} is not the folder of a finished run", folder.path().display()))
            .with_help("give the folder that `gibbous fit` or `gibbous run` wrote, and then any data file; if that run was stopped, repeat its command first")
    };
    let run =
        folder.file(RUN).is_file().then(|| folder.manifest()).transpose()?.flatten().ok_or_else(missing)?;
    run.check_format(folder.path()).map(|()| run)
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot use {}: {cause}", path.display()))
        .with_help("run the fit again with --force")
}

/// The answers of every fit of a run with one case.
fn all_answers(folder: &Folder) -> Result<Vec<(usize, Answers)>> {
    let state = PartReader::open(&folder.file(STATE))?;
    state.values(|item| item == Item::Answers).map(|entry| Ok((0, entry?.1))).collect()
}

/// The log evidence of each fit that has an estimate.
fn log_evidences(state: &PartReader) -> Result<HashMap<FitId, f64>> {
    let mut found = HashMap::new();
    for entry in state.values::<Record>(|item| item == Item::Record) {
        let (key, record) = entry?;
        let evidence = record.ok().and_then(|finished| finished.assessment?.evidence);
        found.extend(evidence.map(|evidence| (key.fit, evidence.log_marginal_likelihood)));
    }
    Ok(found)
}

/// For each group, the case with the most evidence and its answers. As in the comparison, the first wins a tie.
fn best_answers(folders: &[Folder]) -> Result<Vec<(usize, Answers)>> {
    // Each group's highest evidence so far, and that fit's position in `fits`.
    let (mut leaders, mut fits) = (HashMap::<Vec<String>, (f64, usize)>::new(), Vec::new());
    for (case, folder) in folders.iter().enumerate() {
        let state = PartReader::open(&folder.file(STATE))?;
        let evidences = log_evidences(&state)?;
        for entry in state.values::<Answers>(|item| item == Item::Answers) {
            let (key, answers) = entry?;
            let to_beat = leaders.get(&answers.labels).map_or(f64::NEG_INFINITY, |(evidence, _)| *evidence);
            let Some(&evidence) = evidences.get(&key.fit).filter(|evidence| **evidence > to_beat) else {
                continue;
            };
            if let Some((_, beaten)) = leaders.insert(answers.labels.clone(), (evidence, fits.len())) {
                fits[beaten] = None;
            }
            fits.push(Some((case, answers)));
        }
    }
    Ok(fits.into_iter().flatten().collect())
}
