//! An experiment once it is planned: its cases, its folder and its options.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::session::Session;
use super::{Case, Config, Options, resources};
use crate::Result;
use crate::engine::Driver;
use crate::store::{COMPARISON, FITS, Folder, SUMMARY};

/// A checked experiment, ready to run. Its draws and tables go to a run folder.
///
/// ```
/// use gibbous::{Config, Experiment, Options, Status};
///
/// let mut config = Config::read("configs/deaths.toml".as_ref())?;
/// config.assign("sampler.seed=7")?;
/// # let scratch = tempfile::tempdir().unwrap();
/// # let folder = scratch.path().join("run");
/// let experiment = Experiment::plan(&config, Options { out: Some(folder), ..Options::default() })?;
/// let results = experiment.run(&experiment.driver(0)?)?;
/// assert_eq!(results.status(), Status::Converged);
/// for (parameter, summary) in results.fits().flat_map(|fit| fit.estimates()) {
///     println!("{}: {:?}", parameter.name, summary.mean);
/// }
/// # Ok::<(), gibbous::Error>(())
/// ```
pub struct Experiment {
    pub(super) cases: Vec<Case>,
    pub(super) folder: Folder,
    pub(super) options: Options,
    pub(super) sweep: Option<Overview>,
    pub(super) seconds_reading: f64,
    pub(super) config: Config,
    /// Set while it runs.
    pub(super) session: Mutex<Option<Arc<Session>>>,
}

/// What the top folder of a sweep records.
#[derive(Clone)]
pub(super) struct Overview {
    pub keys: Vec<String>,
    pub identity: Identity,
    /// The sub-folders that the top folder's tables cover already.
    pub held: Vec<String>,
    /// What those sub-folders stand for.
    pub combinations: Vec<Combination>,
    /// Sub-folders from earlier commands that the tables could not cover.
    pub others: Vec<String>,
}

/// A combination, as the top folder's `run.json` remembers it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Combination {
    pub name: String,
    /// Its choice under each swept key.
    pub choices: toml::Table,
}

impl Experiment {
    pub(super) fn identity(&self) -> &Identity {
        self.sweep.as_ref().map_or(&self.cases[0].identity, |sweep| &sweep.identity)
    }

    /// Whether the folder's files already answer the whole request.
    pub(crate) fn is_finished(&self) -> bool {
        self.cases.iter().all(Case::is_finished) && self.overview_is_finished()
    }

    /// Whether a sweep's top folder already covers every case.
    fn overview_is_finished(&self) -> bool {
        self.sweep.as_ref().is_none_or(|sweep| {
            let held: HashSet<_> = sweep.held.iter().collect();
            self.cases.iter().all(|case| held.contains(&case.variant.folder()))
                && [SUMMARY, FITS].iter().all(|name| self.folder.file(name).is_file())
                && (!self.cases[0].compared || self.folder.file(COMPARISON).is_file())
        })
    }

    /// Threads to run it on. Zero means one for each core.
    pub fn driver(&self, threads: usize) -> Result<Driver> {
        Driver::new(threads, resources::for_diagnostics(self.options.memory))
    }

    /// The run folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The sweep's combinations, or the single case of a run without a sweep.
    pub(crate) fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// The number of fits.
    pub(crate) fn fit_count(&self) -> usize {
        self.cases.iter().map(|case| case.data().groups.len()).sum()
    }

    /// Whether the run has a sweep or groups, so that a failed fit is recorded and the rest go on.
    pub(crate) fn is_batch(&self) -> bool {
        self.sweep.is_some() || !self.cases[0].by.is_empty()
    }
}
