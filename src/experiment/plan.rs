//! Checks a config, its data and its folder, and lists the work. Nothing is written here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use indicatif::DecimalBytes;
use serde::Deserialize;
use toml::Table;

use super::case::{Case, Tables};
use super::comparison::COMPONENTS;
use super::config::{self, Config};
use super::held::Held;
use super::identity::{Identity, build, refuse_build};
use super::memory;
use super::request::Request;
use super::session::Session;
use super::settings::Settings;
use super::sweep::{Sweep, Variant};
use super::union::Combination;
use super::{counted, thousands};
use crate::engine::{BYTES_PER_DRAW, Driver};
use crate::store::Folder;
use crate::{Error, Result};

const MOST_FITS: usize = 10_000_000;

/// Choices that change where and how a run is made, but not its results.
#[derive(Clone, Debug)]
pub struct Options {
    /// The run folder, in place of the config's or the default.
    pub out: Option<PathBuf>,
    /// Whether to start afresh, replacing any run in the folder.
    pub force: bool,
    /// The bytes of memory that the process can have.
    pub memory: u64,
}

impl Default for Options {
    /// The config's own folder, no replacing, and the memory that the machine, `ulimit` or Slurm allows.
    fn default() -> Self {
        Self { out: None, force: false, memory: memory::available_memory() }
    }
}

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

impl Experiment {
    /// Finds every mistake that can be found without sampling.
    pub fn plan(config: &Config, options: Options) -> Result<Self> {
        let started = Instant::now();
        let mut base = config.table.clone();
        let sweep = Sweep::take(&mut base).map_err(|error| config.locate(error, &[]))?;
        let mut cases = read_cases(config, &base, &sweep, &options)?;
        let first = &cases[0];

        let keys = sweep.keys();
        let identity = if keys.is_empty() {
            first.identity.clone()
        } else {
            // The config without its sweep may be incomplete, and then its first case stands for it.
            let common = config::settings(base).unwrap_or_else(|_| first.settings.clone());
            let identity = Identity::new(&common, first.data_hash()).swept(keys.clone());
            if sweep.varies("data") { identity.without("data") } else { identity }
        };
        let named = options.out.clone().or_else(|| Some(config.resolve(first.settings.output.dir.as_ref()?)));
        let folder = Folder::new(named.unwrap_or_else(|| {
            let stem = config.stem().or(first.data_path().file_prefix()).unwrap_or_default();
            Path::new("runs").join(format!("{}-{:.8}", stem.display(), identity.hash().to_hex().as_str()))
        }));

        let manifest = identity.find_in(&folder, options.force)?.unwrap_or_default();
        let mut identities = HashSet::new();
        for case in &mut cases {
            // Ids follow the identity alone where they can, so that a case's folder is a run in its own right.
            let twin = if identities.insert(case.identity.hash()) { "" } else { case.name() };
            case.fit_ids = case.identity.fit_ids(twin, &case.data().groups);
            case.compared = keys.iter().any(|key| key == COMPONENTS);
            case.folder = if keys.is_empty() {
                folder.clone()
            } else {
                Folder::new(folder.file(&case.variant.folder()))
            };
            if let Some(run) = case.identity.find_in(&case.folder, options.force)? {
                case.held = Held::read(case);
                if run["build"] != build() && !case.is_finished() {
                    return Err(refuse_build(
                        &case.folder,
                        "a run",
                        run["version"].as_str().unwrap_or_default(),
                    ));
                }
            }
        }
        let [held, others] =
            ["folders", "other_folders"].map(|key| Vec::deserialize(&manifest[key]).unwrap_or_default());
        let combinations = Vec::deserialize(&manifest["combinations"]).unwrap_or_default();
        let sweep = (!keys.is_empty()).then(|| Overview { keys, identity, held, combinations, others });
        let (seconds_reading, config) = (started.elapsed().as_secs_f64(), config.clone());
        let experiment =
            Self { cases, folder, options, sweep, seconds_reading, config, session: Mutex::default() };
        if !experiment.is_finished() {
            experiment.check_memory()?;
            experiment.check_room()?;
        }
        if !experiment.options.force && !experiment.is_finished() {
            Request::all(&experiment.folder)
                .iter()
                .try_for_each(|held| experiment.check_request(held, None))?;
        }
        experiment.check_report()?;
        Ok(experiment)
    }

    pub(super) fn identity(&self) -> &Identity {
        self.sweep.as_ref().map_or(&self.cases[0].identity, |sweep| &sweep.identity)
    }

    /// Whether the folder's files already answer the whole request.
    pub(crate) fn is_finished(&self) -> bool {
        self.cases.iter().all(Case::is_finished) && self.overview_is_finished()
    }

    /// Threads to run it on. Zero means one for each core.
    pub fn driver(&self, threads: usize) -> Result<Driver> {
        Driver::new(threads, memory::for_diagnostics(self.options.memory))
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

    /// How the request relates to what the folder already holds, if it holds anything.
    pub(crate) fn continuation(&self) -> Option<String> {
        let folder = self.folder().display();
        let resumable = |held: &Request| self.check_request(held, None).is_ok();
        if !self.is_finished() && Request::all(&self.folder).iter().any(resumable) {
            return Some(format!("Resuming from the work saved in {folder}."));
        }
        let held = self.cases.iter().filter_map(Case::draws_held).max()?;
        let asked = |case: &Case| Some((case.draws_held()?, case.settings.sampler.draws?));
        let longer = self.cases.iter().filter_map(asked).find(|(held, asked)| held > asked);
        let wider = self.sweep.as_ref().map_or(0, |sweep| sweep.held.len()) > self.cases.len();
        Some(match longer {
            Some((held, asked)) => format!(
                "{folder} already holds {} a chain, more than the {} asked for, so the longer run is kept. \
                 Use --force to replace it.",
                counted(held, "draw"),
                thousands(asked)
            ),
            None if !self.cases.iter().all(Case::is_finished) => {
                format!("Continuing the run in {folder}, which has {} a chain.", counted(held, "draw"))
            }
            None if wider => format!("{folder} already holds these fits, in a wider sweep that is kept."),
            None => format!("{folder} already holds this run, so nothing was sampled."),
        })
    }
}

/// Checks every variant's settings, and only then reads data, which may be slow.
fn read_cases(config: &Config, base: &Table, sweep: &Sweep, options: &Options) -> Result<Vec<Case>> {
    let locate = |variant: &Variant, error| {
        let swept: Vec<_> =
            variant.assignments.iter().map(|set| (set.key.as_str(), set.place.as_str())).collect();
        config.locate(error, &swept)
    };
    let variants = sweep.variants();
    let check = |variant| checked_settings(base, variant, options).map_err(|error| locate(variant, error));
    let settings = variants.iter().map(check).collect::<Result<Vec<_>>>()?;

    let (mut tables, mut fits) = (Tables::new(), 0);
    let read = |(variant, settings): (Variant, Settings)| {
        let case = Case::new(config, variant.clone(), settings, &mut tables)
            .map_err(|error| locate(&variant, error))?;
        fits += case.data().groups.len();
        if fits > MOST_FITS {
            return Err(Error::input(format!("the run has more than {} fits", thousands(MOST_FITS as u64)))
                .with_help("sweep fewer values, or split the groups among several runs"));
        }
        Ok(case)
    };
    variants.into_iter().zip(settings).map(read).collect()
}

impl Experiment {
    /// Refuses a fit with so many parameters that keeping track of their draws would fill the memory.
    fn check_memory(&self) -> Result<()> {
        for case in &self.cases {
            let (plan, parameters) = (case.plan(0), case.parameters().len());
            let needed = plan.least_memory(parameters + 1);
            if needed > self.options.memory {
                let [needed, available] = [needed, self.options.memory].map(DecimalBytes);
                let (chains, parameters) =
                    (counted(plan.chains as u64, "chain"), counted(parameters as u64, "parameter"));
                return Err(Error::input(format!(
                    "a fit with {chains} and {parameters} needs at least {needed} of memory, and there is {available}"
                ))
                .with_help("use more memory, fewer chains or draws, or a smaller model"));
            }
        }
        Ok(())
    }

    /// Refuses a fixed number of draws that the whole file system could not hold. One that is only
    /// short of free space may start, since a full disk loses nothing.
    fn check_room(&self) -> Result<()> {
        let bytes = |case: &Case| case.bytes_per_draw() * case.settings.sampler.draws.unwrap_or(0) as f64;
        let needed = self.cases.iter().map(bytes).sum::<f64>() as u64;
        let places = self.folder.path().ancestors().chain([Path::new(".")]);
        let size = places
            .filter_map(|place| rustix::fs::statvfs(place).ok())
            .next()
            .map(|disk| disk.f_blocks * disk.f_frsize);
        match size.filter(|&size| size > 0 && needed > size.max(1 << 30)) {
            Some(size) => {
                let message = format!(
                    "the draws need {}, and the whole disk holds {}",
                    DecimalBytes(needed),
                    DecimalBytes(size)
                );
                Err(Error::input(message)
                    .with_help("keep fewer draws and raise thin, or set output.draws = false"))
            }
            None => Ok(()),
        }
    }
}

fn checked_settings(base: &Table, variant: &Variant, options: &Options) -> Result<Settings> {
    let settings = config::settings(variant.apply(base)?)?;
    settings.sampler.check()?;
    settings.request()?;
    let draws = settings.sampler.chains as u64 * settings.sampler.draws.unwrap_or(0);
    if draws * BYTES_PER_DRAW as u64 > options.memory {
        let [needed, available] = [draws * BYTES_PER_DRAW as u64, options.memory].map(DecimalBytes);
        let message = format!(
            "diagnostics of {} need {needed} of memory, and there is {available}",
            counted(draws, "draw")
        );
        return Err(Error::input(message)
            .for_key("sampler.draws")
            .with_help("keep fewer draws, and raise thin instead"));
    }
    Ok(settings)
}
