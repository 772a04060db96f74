//! Finds the fit that answers for each group of a finished run.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::config::{AUTO, COMPONENTS, Settings};
use crate::fit::{Answers, Record, choose_k};
use crate::store::{COMPARISON, FitId, Folder, Item, Manifest, PartReader, RUN, STATE};
use crate::{Error, Result};

/// One fit for each group of a run: its only one, or the one with the chosen k.
pub(super) struct Fits {
    /// The settings of each case.
    pub cases: Vec<Settings>,
    /// Each fit's case, and its answers. There is at least one.
    pub fits: Vec<(usize, Answers)>,
    /// Whether the run chose among values of k.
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
        let is_auto = run.identity.get(COMPONENTS).is_some_and(|components| components == AUTO);
        let has_other_keys = run.combinations.iter().flatten().any(|case| is_auto && case.choices.len() > 1);
        if compared && (has_other_keys || sizes.len() < cases.len() || !run.lists(COMPARISON)) {
            return Err(Error::input(format!(
                "{} is a sweep over more than the number of components",
                path.display()
            ))
            .with_help(format!("name one of its cases, such as {}", folders[0].path().display())));
        }
        let fits = if compared && !is_auto {
            chosen_answers(&folders, &cases)?
        } else {
            answers_where(&folders, |_, _| true)?
        };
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

/// The case and the answers of every fit that is `wanted`.
fn answers_where(
    folders: &[Folder],
    wanted: impl Fn(usize, &Answers) -> bool,
) -> Result<Vec<(usize, Answers)>> {
    let mut fits = Vec::new();
    for (case, folder) in folders.iter().enumerate() {
        for entry in PartReader::open(&folder.file(STATE))?.values(|item| item == Item::Answers) {
            let (_, answers) = entry?;
            fits.extend(wanted(case, &answers).then_some((case, answers)));
        }
    }
    Ok(fits)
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

/// For each group of a sweep over k, the chosen case and its answers. Those of every k may not fit in memory,
/// so they are read twice.
fn chosen_answers(folders: &[Folder], cases: &[Settings]) -> Result<Vec<(usize, Answers)>> {
    let mut by_group = HashMap::<Vec<String>, Vec<(usize, f64)>>::new();
    for (folder, settings) in folders.iter().zip(cases) {
        let state = PartReader::open(&folder.file(STATE))?;
        let evidences = log_evidences(&state)?;
        for entry in state.values::<Answers>(|item| item == Item::Answers) {
            let (key, answers) = entry?;
            let estimate = evidences.get(&key.fit).map(|&evidence| (settings.model.components, evidence));
            by_group.entry(answers.labels).or_default().extend(estimate);
        }
    }
    answers_where(folders, |case, answers| {
        let chosen = by_group.get(&answers.labels).and_then(|evidence| choose_k(evidence.iter().copied()));
        chosen == Some(cases[case].model.components)
    })
}
