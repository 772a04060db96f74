//! Finds the fit that answers for each group of a finished run.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::experiment::answers::Answers;
use crate::experiment::settings::Settings;
use crate::model::Kind;
use crate::store::{COMPARISON, Folder, Item, Part, RUN, STATE};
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
    pub data_hashes: Vec<Value>,
    /// The files that make up the run.
    pub files: Vec<PathBuf>,
}

impl Fits {
    pub fn read(path: &Path) -> Result<Self> {
        let top = Folder::new(path.to_owned());
        let run = manifest(&top)?;
        let listed = |run: &Value, key: &str| -> Vec<String> {
            serde_json::from_value(run[key].clone()).unwrap_or_default()
        };
        let names = listed(&run, "folders");
        let mut files: Vec<_> = listed(&run, "files").iter().map(|name| top.file(name)).collect();
        let compared = !names.is_empty();
        let folders = if compared {
            names.iter().map(|name| Folder::new(top.file(name))).collect()
        } else {
            vec![top.clone()]
        };
        let (mut cases, mut verdicts, mut data_hashes) = (Vec::<Settings>::new(), Vec::new(), Vec::new());
        for folder in &folders {
            let run = manifest(folder)?;
            files.extend(listed(&run, "files").iter().map(|name| folder.file(name)));
            verdicts.push(run["converged"] == true);
            data_hashes.push(run["data_hash"].clone());
            cases.push(
                serde_json::from_value(run["config"].clone())
                    .map_err(|cause| damaged(&folder.file(RUN), cause))?,
            );
        }
        check_kind(path, &cases)?;
        let sizes: HashSet<_> = cases.iter().map(|case| case.model.components).collect();
        if compared && !(sizes.len() == cases.len() && top.file(COMPARISON).is_file()) {
            return Err(Error::input(format!(
                "{} is a sweep over more than the number of components",
                path.display()
            ))
            .with_help(format!("name one of its cases, such as {}", folders[0].path().display())));
        }
        let best = compared
            .then(|| best_components(&top.file(COMPARISON), cases[0].request()?.by.len()))
            .transpose()?;

        let (mut fits, mut converged) = (Vec::new(), true);
        for (case, folder) in folders.iter().enumerate() {
            let (part, index) = Part::open(&folder.file(STATE))?;
            for (_, extent) in index.into_iter().filter(|(key, _)| key.item == Item::Answers) {
                let answers: Answers = postcard::from_bytes(&part.read(extent)?)
                    .map_err(|cause| damaged(&folder.file(STATE), cause))?;
                let labels = answers.labels.iter().map(String::as_str);
                if best
                    .as_ref()
                    .is_none_or(|best| best.get(&unguarded(labels)) == Some(&cases[case].model.components))
                {
                    fits.push((case, answers));
                    converged &= verdicts[case];
                }
            }
        }
        if fits.is_empty() {
            return Err(Error::input(format!("{} holds no fit to predict from", path.display()))
                .with_help("see its fits.csv for what failed, or run it again with --force"));
        }
        Ok(Self { cases, fits, compared, converged, data_hashes, files })
    }
}

/// Refuses a run in which no case has answers for rows.
fn check_kind(path: &Path, cases: &[Settings]) -> Result<()> {
    let lack = |case: &Settings| match case.model.kind {
        Kind::Mixture | Kind::Gp => None,
        Kind::Density => Some(("density", "work out predictions from its draws, which are in draws.parquet")),
        Kind::PoissonGamma => {
            Some(("poisson-gamma", "the posterior of row i's rate is `rate[i]` in its summary.csv"))
        }
    };
    let lacks = cases.iter().map(lack).collect::<Option<Vec<_>>>().unwrap_or_default();
    let Some((kind, help)) = lacks.first() else { return Ok(()) };
    let message =
        format!("predict takes a mixture or a Gaussian process, and {} holds a {kind} model", path.display());
    Err(Error::input(message).with_help(*help))
}

fn manifest(folder: &Folder) -> Result<Value> {
    let missing = || {
        Error::input(format!("{} is not the folder of a finished run", folder.path().display()))
            .with_help("give the folder that `gibbous fit` or `gibbous run` wrote, and then any data file; if that run was stopped, repeat its command first")
    };
    folder.file(RUN).is_file().then(|| folder.manifest()).transpose()?.flatten().ok_or_else(missing)
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot use {}: {cause}", path.display()))
        .with_help("run the fit again with --force")
}

/// Labels without the apostrophe that keeps a spreadsheet from running them.
fn unguarded<'a>(labels: impl Iterator<Item = &'a str>) -> Vec<String> {
    labels.map(|label| label.trim_start_matches('\'').to_owned()).collect()
}

/// Each group's best k. The `by` labels come just before the `components` column.
fn best_components(path: &Path, by: usize) -> Result<HashMap<Vec<String>, usize>> {
    let failed = |cause| damaged(path, cause);
    let mut table = csv::Reader::from_path(path).map_err(failed)?;
    let header: Vec<_> = table.headers().map_err(failed)?.iter().map(str::to_owned).collect();
    let [Some(components), Some(best)] =
        ["components", "best"].map(|name| header.iter().rposition(|other| other == name))
    else {
        return Err(damaged(path, "it lacks the columns `components` and `best`"));
    };
    let mut chosen = HashMap::new();
    for row in table.records() {
        let row = row.map_err(failed)?;
        if row[best].eq_ignore_ascii_case("true") {
            let labels = unguarded(row.iter().take(components).skip(components.saturating_sub(by)));
            chosen.insert(labels, row[components].parse().map_err(|cause| damaged(path, cause))?);
        }
    }
    Ok(chosen)
}
