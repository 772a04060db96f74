//! Reads a config, its data and its folder, and lists the work. Nothing is written here.

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use serde_json::json;
use toml::Table;

use super::case_folder::{CaseFolder, Stored};
use super::earlier_defaults;
use super::fingerprint::fingerprint;
use super::identity::{Identity, refuse_build};
use super::options::Options;
use super::resources;
use crate::config::{Config, Settings, Sweep, Variant};
use crate::engine::Driver;
use crate::fit::{Record, Refits};
use crate::results::{COMPONENTS, Case, CaseRecords, Datasets, Results};
use crate::store::{COMPARISON, Combination, FITS, Folder, STATE, SUMMARY, read_sole_value, unless_damaged};
use crate::wording::thousands;
use crate::{Error, Result};

const MOST_FITS: usize = 10_000_000;

/// The cases of a run, and their folders as they were when it was planned.
pub(crate) struct RunPlan {
    /// The sweep's combinations, or the single case of a run without a sweep.
    pub cases: Vec<CaseFolder>,
    /// The top folder.
    pub folder: Folder,
    pub options: Options,
    pub config: Config,
    pub(super) identity: Identity,
    pub(super) sweep: Option<SweepFolder>,
    pub(super) seconds_reading: f64,
    /// Whether the folder's run is kept under an earlier release's default priors.
    pub(super) has_earlier_defaults: bool,
}

/// A sweep's keys, and what earlier commands left in its top folder.
#[derive(Clone)]
pub(super) struct SweepFolder {
    pub keys: Vec<String>,
    /// The sub-folders that the top folder's tables cover already.
    pub covered: Vec<String>,
    /// What those sub-folders stand for.
    pub combinations: Vec<Combination>,
    /// The sub-folders that the tables could not cover.
    pub uncovered: Vec<String>,
}

impl RunPlan {
    pub(super) fn new(config: &Config, options: Options) -> Result<Self> {
        let started = Instant::now();
        let mut base = config.table.clone();
        let sweep = Sweep::take(&mut base).map_err(|error| config.locate(error, &[]))?;
        let mut datasets = Datasets::default();
        let mut cases = read_cases(config, &base, &sweep, &options, &mut datasets)?;
        let folder =
            top_folder(config, &options, &cases[0], &identity_of_run(base.clone(), &sweep, &cases[0]));
        let has_earlier_defaults =
            !options.force && earlier_defaults::applies(folder.manifest()?.as_ref(), &cases);
        if has_earlier_defaults {
            let as_stored = |case| {
                let folder = folder_of(&case, &folder);
                earlier_defaults::as_stored(case, &folder, config, &mut datasets)
            };
            cases = cases.into_iter().map(as_stored).collect::<Result<_>>()?;
        }
        let identity = identity_of_run(base, &sweep, &cases[0]);
        let manifest = identity.find_in(&folder, options.force)?.unwrap_or_default();
        let cases = open_folders(cases, &folder, options.force)?;
        let sweep = Some(sweep.keys()).filter(|keys| !keys.is_empty()).map(|keys| SweepFolder {
            keys,
            covered: manifest.folders,
            combinations: manifest.combinations.unwrap_or_default(),
            uncovered: manifest.other_folders.unwrap_or_default(),
        });
        let seconds_reading = started.elapsed().as_secs_f64();
        let config = config.clone();
        let plan =
            Self { cases, folder, options, config, identity, sweep, seconds_reading, has_earlier_defaults };
        if has_earlier_defaults && !plan.is_finished() {
            return Err(earlier_defaults::refusal(&plan.folder));
        }
        Ok(plan)
    }

    /// The cases, without their folders.
    pub fn bare_cases(&self) -> Vec<&Case> {
        self.cases.iter().map(|each| &each.case).collect()
    }

    /// The name of each case's sub-folder.
    pub(super) fn folder_names(&self) -> impl Iterator<Item = String> {
        self.cases.iter().map(|each| each.case.variant.folder())
    }

    pub fn fit_count(&self) -> usize {
        self.cases.iter().map(|each| each.fit_ids.len()).sum()
    }

    /// Whether the folder's files already answer the whole request.
    pub fn is_finished(&self) -> bool {
        self.cases.iter().all(CaseFolder::is_finished) && self.top_covers_every_case()
    }

    fn top_covers_every_case(&self) -> bool {
        self.sweep.as_ref().is_none_or(|sweep| {
            let covered: HashSet<_> = sweep.covered.iter().collect();
            self.folder_names().all(|name| covered.contains(&name))
                && [SUMMARY, FITS].iter().all(|name| self.folder.file(name).is_file())
                && (!self.cases[0].case.compared || self.folder.file(COMPARISON).is_file())
        })
    }

    /// A hash of the build, and of every case's identity, length and files.
    pub fn digest(&self) -> String {
        let describe = |CaseFolder { case, identity, .. }: &CaseFolder| {
            let (sampler, output) = (&case.settings.sampler, &case.settings.output);
            json!([case.name(), identity, sampler, output.draws, output.membership])
        };
        let cases: Vec<_> = self.cases.iter().map(describe).collect();
        blake3::hash(json!([fingerprint(), cases]).to_string().as_bytes()).to_string()
    }

    /// The results that the folder stored when the plan was made.
    pub(super) fn stored_results(&self, driver: &Driver) -> Result<Results<'_>> {
        self.results(self.cases.iter().map(|each| each.stored.records.clone()).collect(), driver)
    }

    /// The results with these `records`, by case and then by group.
    pub(super) fn results(&self, records: Vec<Vec<Record>>, driver: &Driver) -> Result<Results<'_>> {
        let cases = self.cases.iter().zip(records).map(|(each, records)| CaseRecords {
            case: &each.case,
            ids: &each.fit_ids,
            records,
            has_draws: each.keeps_draws(),
        });
        let refits = if self.cases[0].case.compared && !self.options.force {
            unless_damaged(read_sole_value(&self.folder.file(STATE)))?.unwrap_or_default()
        } else {
            Refits::default()
        };
        Results::new(cases.collect(), self.sweep.as_ref().map_or(&[], |sweep| &sweep.keys), refits, driver)
    }
}

/// The identity of the only case, or of what a sweep's cases have in common.
fn identity_of_run(base: Table, sweep: &Sweep, first: &Case) -> Identity {
    let keys = sweep.keys();
    if keys.is_empty() {
        return Identity::new(&first.settings, first.data_hash());
    }
    // The config without its sweep may be incomplete, and then its first case stands for it.
    let common = Settings::from_table(base).unwrap_or_else(|_| first.settings.clone());
    let identity = Identity::new(&common, first.data_hash()).swept(keys);
    if sweep.varies("data") { identity.without("data") } else { identity }
}

/// The folder that the options or the config name, or else `runs/NAME-HASH`.
fn top_folder(config: &Config, options: &Options, first: &Case, identity: &Identity) -> Folder {
    let named = options.out.clone().or_else(|| Some(config.resolve(first.settings.output.dir.as_ref()?)));
    Folder::new(named.unwrap_or_else(|| {
        let stem = config.stem().or(first.data_path().file_prefix()).unwrap_or_default();
        Path::new("runs").join(format!("{}-{:.8}", stem.display(), identity.hash().to_hex().as_str()))
    }))
}

fn folder_of(case: &Case, top: &Folder) -> Folder {
    if case.name().is_empty() { top.clone() } else { top.sub_folder(&case.variant.folder()) }
}

/// Gives each case its folder and ids, and reads what is stored there unless it is to be replaced.
fn open_folders(cases: Vec<Case>, top: &Folder, replace: bool) -> Result<Vec<CaseFolder>> {
    let mut identities = HashSet::new();
    let open = |case: Case| {
        let identity = Identity::new(&case.settings, case.data_hash());
        // Ids depend on the identity alone, so that a case's folder also serves as a run without the sweep.
        // Only a second case with the same identity adds its name.
        let twin = if identities.insert(identity.hash()) { "" } else { case.name() };
        let fit_ids = identity.fit_ids(twin, &case.data().groups);
        let folder = folder_of(&case, top);
        let manifest = identity.find_in(&folder, replace)?;
        let stored =
            if manifest.is_some() { Stored::read(&case, &folder, &fit_ids)? } else { Stored::default() };
        let opened = CaseFolder { case, folder, identity, fit_ids, stored };
        match manifest {
            Some(run) if run.build != fingerprint() && !opened.is_finished() => {
                Err(refuse_build(&opened.folder, "a run", &run.version))
            }
            _ => Ok(opened),
        }
    };
    cases.into_iter().map(open).collect()
}

/// Checks every variant's settings, and only then reads data, which may be slow.
fn read_cases(
    config: &Config,
    base: &Table,
    sweep: &Sweep,
    options: &Options,
    datasets: &mut Datasets,
) -> Result<Vec<Case>> {
    let locate = |variant: &Variant, error| {
        let swept: Vec<_> =
            variant.assignments.iter().map(|set| (set.key.as_str(), set.place.as_str())).collect();
        config.locate(error, &swept)
    };
    let variants = sweep.variants();
    let check = |variant| checked_settings(base, variant, options).map_err(|error| locate(variant, error));
    let settings = variants.iter().map(check).collect::<Result<Vec<_>>>()?;

    let compared = sweep.keys().iter().any(|key| key == COMPONENTS);
    let mut fits = 0;
    let read = |(variant, settings): (Variant, Settings)| {
        let case = Case::new(config, variant.clone(), settings, compared, datasets)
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

fn checked_settings(base: &Table, variant: &Variant, options: &Options) -> Result<Settings> {
    let settings = Settings::from_table(variant.apply(base)?)?;
    settings.sampler.check()?;
    settings.request()?;
    resources::check_draws(&settings.sampler, options.memory)?;
    Ok(settings)
}
