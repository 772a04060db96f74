//! How an experiment stands to the work that its folder holds, and whether it may continue that work.

use std::collections::HashSet;

use serde_json::json;

use super::identity::{build, refuse, refuse_build};
use super::session::Session;
use super::work_order::WorkOrder;
use super::{Case, Experiment, Shard, counted, listed, thousands};
use crate::Result;
use crate::store::FORMAT_VERSION;

impl Experiment {
    fn work_order(&self, shard: Option<Shard>, fits: usize) -> WorkOrder {
        let (config, config_file) = self.config.portable();
        WorkOrder {
            format_version: FORMAT_VERSION,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            build: build(),
            identity: json!(self.identity()),
            digest: self.digest(),
            folders: self.cases.iter().map(|case| case.variant.folder()).collect(),
            config,
            config_file,
            force: self.options.force,
            shard,
            fits,
            complete: false,
        }
    }

    pub(super) fn digest(&self) -> String {
        let describe = |case: &Case| {
            let (sampler, output) = (&case.settings.sampler, &case.settings.output);
            json!([case.name(), case.identity, sampler, output.draws, output.membership])
        };
        let cases: Vec<_> = self.cases.iter().map(describe).collect();
        blake3::hash(json!([build(), cases]).to_string().as_bytes()).to_string()
    }

    /// Refuses unfinished work that a process, which may be a `shard`, could not continue without loss.
    pub(super) fn check_order(&self, held: &WorkOrder, shard: Option<Shard>) -> Result<()> {
        let folder = &self.folder;
        if !held.is_of_this_build() {
            return Err(refuse_build(folder, "unfinished work", &held.version));
        }
        self.identity().check_against(&held.identity, folder)?;
        let asked: HashSet<_> = self.cases.iter().map(|case| case.variant.folder()).collect();
        let others = listed(held.folders.iter().filter(|name| !asked.contains(*name)), 3);
        if !others.is_empty() {
            return Err(refuse(
                folder,
                format!("an unfinished sweep that also has {others}; finish that first"),
            ));
        }
        match held.shard.zip(shard) {
            Some((held, own)) if held.count != own.count => Err(refuse(
                folder,
                format!("an unfinished run in {} shards, not {}; keep to that number", held.count, own.count),
            )),
            _ => Ok(()),
        }
    }

    /// Starts the turn at the folder of a process, which may be a `shard`, that has a part in so many `fits`.
    pub(super) fn open_session(&self, shard: Option<Shard>, fits: usize) -> Result<Session> {
        let check = |held: &WorkOrder| self.check_order(held, shard);
        Session::open(
            self.folder.clone(),
            self.identity(),
            &self.options,
            self.work_order(shard, fits),
            check,
        )
    }

    /// How the request relates to what the folder already holds, if it holds anything.
    pub(crate) fn continuation(&self) -> Option<String> {
        let folder = self.folder().display();
        let resumable = |held: &WorkOrder| self.check_order(held, None).is_ok();
        if !self.is_finished() && WorkOrder::all(&self.folder).iter().any(resumable) {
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
