//! Checks a config, its data and its folder, and lists the work. Nothing is written here.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use serde::Deserialize;
use toml::Table;

use super::case::{Case, Tables};
use super::columns::COMPONENTS;
use super::config::{self, Config};
use super::identity::{Identity, build, refuse_build};
use super::planned::Overview;
use super::record::Held;
use super::settings::Settings;
use super::sweep::{Sweep, Variant};
use super::work_order::WorkOrder;
use super::{Experiment, Options, resources, thousands};
use crate::store::Folder;
use crate::{Error, Result};

const MOST_FITS: usize = 10_000_000;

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
            resources::check_memory(&experiment.cases, experiment.options.memory)?;
            resources::check_disk(&experiment.cases, experiment.folder())?;
        }
        if !experiment.options.force && !experiment.is_finished() {
            WorkOrder::all(&experiment.folder)
                .iter()
                .try_for_each(|held| experiment.check_order(held, None))?;
        }
        experiment.check_report()?;
        Ok(experiment)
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

fn checked_settings(base: &Table, variant: &Variant, options: &Options) -> Result<Settings> {
    let settings = config::settings(variant.apply(base)?)?;
    settings.sampler.check()?;
    settings.request()?;
    resources::check_draws(&settings.sampler, options.memory)?;
    Ok(settings)
}
