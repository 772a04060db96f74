//! Reads a config, its data and its folder, and lists the work. Nothing is written here.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use toml::Table;

use super::case_folder::{CaseFolder, folder_of};
use super::earlier_defaults;
use super::fingerprint::fingerprint;
use super::identity::Identity;
use super::open_case::{OpenCase, Weighings, stored_weighings};
use super::options::Options;
use super::resources;
use crate::config::{COMPONENTS, Config, Settings, Sweep, Variant, check_auto, take_auto};
use crate::engine::Driver;
use crate::fit::{Record, Refits};
use crate::results::{Case, CaseRecords, Comparison, Datasets, Results};
use crate::store::{COMPARISON, Combination, FITS, Folder, STATE, SUMMARY, read_sole_value, unless_damaged};
use crate::wording::thousands;
use crate::{Error, Result};

const MOST_FITS: usize = 10_000_000;

/// The cases of a run, and their folders as they were when it was planned.
pub(crate) struct RunPlan {
    /// The sweep's combinations, or the single case of a run without a sweep. If k is left open, there is one
    /// for each k that a group is known to have chosen.
    pub cases: Vec<CaseFolder>,
    /// If k is left open, the combinations of the other keys. Otherwise there are none.
    pub open: Arc<[OpenCase]>,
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
        let is_auto = take_auto(&mut base, &sweep).map_err(|error| config.locate(error, &[]))?;
        let mut keys = sweep.keys();
        let comparison = match keys.iter().any(|key| key == COMPONENTS) {
            true => Comparison::Sweep,
            false if is_auto => Comparison::Auto,
            false => Comparison::None,
        };
        keys.extend(is_auto.then(|| COMPONENTS.to_owned()));
        let mut datasets = Datasets::default();
        let mut cases = read_cases(config, &base, &sweep, comparison, &options, &mut datasets)?;
        let folder = top_folder(config, &options, &cases[0], &identity_of_run(&base, &sweep, &cases[0]));
        let has_earlier_defaults =
            !options.force && earlier_defaults::applies(folder.manifest()?.as_ref(), &cases);
        if has_earlier_defaults {
            let as_stored = |case| {
                let folder = folder_of(&case, &folder);
                earlier_defaults::as_stored(case, &folder, config, &mut datasets)
            };
            cases = cases.into_iter().map(as_stored).collect::<Result<_>>()?;
        }
        let identity = identity_of_run(&base, &sweep, &cases[0]);
        let manifest = identity.find_in(&folder, options.force)?.unwrap_or_default();
        let combinations = manifest.combinations.unwrap_or_default();

        let (mut opened, mut open, mut identities) = (Vec::new(), Vec::new(), HashSet::new());
        for case in cases {
            let is_twin = !identities.insert(Identity::new(&case.settings, case.data_hash()).hash());
            if is_auto {
                let settings = Settings::from_table(case.variant.apply(&base)?)?;
                open.push(OpenCase::new(case, settings, is_twin));
            } else {
                opened.push(CaseFolder::open(case, &folder, is_twin, options.force)?);
            }
        }
        if is_auto && !has_earlier_defaults {
            let known = stored_weighings(&open, &combinations, &folder)?;
            opened = chosen_cases(&open, &known, &folder, options.force)?;
        }
        let sweep = (!keys.is_empty()).then(|| SweepFolder {
            keys,
            covered: manifest.folders,
            combinations,
            uncovered: manifest.other_folders.unwrap_or_default(),
        });
        let plan = Self {
            cases: opened,
            open: open.into(),
            folder,
            options,
            config: config.clone(),
            identity,
            sweep,
            seconds_reading: started.elapsed().as_secs_f64(),
            has_earlier_defaults,
        };
        if has_earlier_defaults && !plan.is_finished() {
            return Err(earlier_defaults::refusal(&plan.folder));
        }
        Ok(plan)
    }

    /// The same run with other cases.
    pub(super) fn with_cases(&self, cases: Vec<CaseFolder>) -> Self {
        Self {
            cases,
            open: self.open.clone(),
            folder: self.folder.clone(),
            options: self.options.clone(),
            config: self.config.clone(),
            identity: self.identity.clone(),
            sweep: self.sweep.clone(),
            ..*self
        }
    }

    /// The same run, with the cases that the `known` weighings chose.
    pub(super) fn with_weighings(&self, known: &Weighings) -> Result<Self> {
        Ok(self.with_cases(chosen_cases(&self.open, known, &self.folder, self.options.force)?))
    }

    /// Whether every fit's k is known.
    pub fn knows_every_k(&self) -> bool {
        self.cases.iter().map(|each| each.fit_ids.len()).sum::<usize>() == self.fit_count()
    }

    /// The cases that the config asks for, whatever k they go on to choose, each with its identity.
    fn asked(&self) -> impl Iterator<Item = (&Case, &Identity)> {
        let given =
            self.cases.iter().filter(|_| self.open.is_empty()).map(|each| (&each.case, &each.identity));
        given.chain(self.open.iter().map(|each| (&each.case, &each.identity)))
    }

    /// The cases that the config asks for.
    pub fn asked_cases(&self) -> Vec<&Case> {
        self.asked().map(|(case, _)| case).collect()
    }

    /// The case that speaks for settings that all share.
    pub fn first_case(&self) -> &Case {
        self.open.first().map_or_else(|| &self.cases[0].case, |each| &each.case)
    }

    /// The name of each case that the config asks for, as a sub-folder would have it.
    pub(super) fn asked_names(&self) -> impl Iterator<Item = String> {
        self.asked().map(|(case, _)| case.variant.folder())
    }

    pub fn fit_count(&self) -> usize {
        self.asked().map(|(case, _)| case.data().groups.len()).sum()
    }

    /// Whether the folder's files already answer the whole request.
    pub fn is_finished(&self) -> bool {
        self.knows_every_k() && self.cases.iter().all(CaseFolder::is_finished) && self.top_covers_every_case()
    }

    fn top_covers_every_case(&self) -> bool {
        self.sweep.as_ref().is_none_or(|sweep| {
            let covered: HashSet<_> = sweep.covered.iter().collect();
            self.cases.iter().all(|each| covered.contains(&each.case.variant.folder()))
                && [SUMMARY, FITS].iter().all(|name| self.folder.file(name).is_file())
                && (self.first_case().comparison == Comparison::None
                    || self.folder.file(COMPARISON).is_file())
        })
    }

    /// A hash of the build, and of every case's identity, length and files.
    pub fn digest(&self) -> String {
        let describe = |(case, identity): (&Case, &Identity)| {
            let (sampler, output) = (&case.settings.sampler, &case.settings.output);
            json!([case.name(), identity, sampler, output.draws, output.membership])
        };
        let cases: Vec<_> = self.asked().map(describe).collect();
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
        let refits = if self.first_case().comparison == Comparison::Sweep && !self.options.force {
            unless_damaged(read_sole_value(&self.folder.file(STATE)))?.unwrap_or_default()
        } else {
            Refits::default()
        };
        Results::new(cases.collect(), self.sweep.as_ref().map_or(&[], |sweep| &sweep.keys), refits, driver)
    }
}

/// The identity of the only case, or of what a sweep's cases have in common.
fn identity_of_run(base: &Table, sweep: &Sweep, first: &Case) -> Identity {
    let (keys, is_auto) = (sweep.keys(), first.comparison == Comparison::Auto);
    if keys.is_empty() && !is_auto {
        return Identity::new(&first.settings, first.data_hash());
    }
    // The config without its sweep may be incomplete, and then its first case stands for it.
    let common = Settings::from_table(base.clone()).unwrap_or_else(|_| first.settings.clone());
    let identity = Identity::new(&common, first.data_hash());
    let identity = if keys.is_empty() { identity } else { identity.swept(keys) };
    let identity = if is_auto { identity.with_open_k() } else { identity };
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

fn chosen_cases(
    open: &[OpenCase],
    known: &Weighings,
    top: &Folder,
    replace: bool,
) -> Result<Vec<CaseFolder>> {
    let cases = open.iter().map(|each| each.chosen_cases(known, top, replace));
    Ok(cases.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Checks every variant's settings, and only then reads data, which may be slow.
fn read_cases(
    config: &Config,
    base: &Table,
    sweep: &Sweep,
    comparison: Comparison,
    options: &Options,
    datasets: &mut Datasets,
) -> Result<Vec<Case>> {
    let locate = |variant: &Variant, error| {
        let swept: Vec<_> =
            variant.assignments.iter().map(|set| (set.key.as_str(), set.place.as_str())).collect();
        config.locate(error, &swept)
    };
    let variants = sweep.variants();
    let check = |variant| {
        checked_settings(base, variant, comparison, options).map_err(|error| locate(variant, error))
    };
    let settings = variants.iter().map(check).collect::<Result<Vec<_>>>()?;

    let mut fits = 0;
    let read = |(variant, settings): (Variant, Settings)| {
        let case = Case::new(config, variant.clone(), settings, comparison, datasets)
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

fn checked_settings(
    base: &Table,
    variant: &Variant,
    comparison: Comparison,
    options: &Options,
) -> Result<Settings> {
    let settings = Settings::from_table(variant.apply(base)?)?;
    settings.sampler.check()?;
    if comparison == Comparison::Auto {
        check_auto(&settings)?;
    }
    settings.request()?;
    resources::check_draws(&settings.sampler, options.memory)?;
    Ok(settings)
}
