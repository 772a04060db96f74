//! Whether a run may continue the work that its folder holds, and what the user is told about it.

use std::collections::HashSet;

use super::case_folder::CaseFolder;
use super::earlier_defaults;
use super::fingerprint::fingerprint;
use super::identity::{refuse, refuse_build};
use super::plan::RunPlan;
use super::session::Session;
use super::shard::Shard;
use super::work_order::WorkOrder;
use crate::Result;
use crate::store::FORMAT_VERSION;
use crate::wording::{counted, listed, thousands};

fn work_order(plan: &RunPlan, shard: Option<Shard>, fits: usize) -> WorkOrder {
    let (config, config_file) = plan.config.portable();
    WorkOrder {
        format_version: FORMAT_VERSION,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        build: fingerprint(),
        identity: plan.identity.clone(),
        digest: plan.digest(),
        folders: plan.asked_names().collect(),
        config,
        config_file,
        force: plan.options.force,
        shard,
        fits,
        complete: false,
    }
}

/// Refuses unfinished work that this process could not continue without loss. It may be one `shard`.
pub(crate) fn check_order(plan: &RunPlan, stored: &WorkOrder, shard: Option<Shard>) -> Result<()> {
    let folder = &plan.folder;
    if !stored.is_of_this_build() {
        return Err(refuse_build(folder, "unfinished work", &stored.version));
    }
    plan.identity.check_against(&stored.identity.0, folder)?;
    let asked: HashSet<_> = plan.asked_names().collect();
    let others = listed(stored.folders.iter().filter(|name| !asked.contains(*name)), 3);
    if !others.is_empty() {
        return Err(refuse(folder, format!("an unfinished sweep that also has {others}; finish that first")));
    }
    match stored.shard.zip(shard) {
        Some((stored, asked)) if stored.count != asked.count => Err(refuse(
            folder,
            format!("an unfinished run in {} shards, not {}; keep to that number", stored.count, asked.count),
        )),
        _ => Ok(()),
    }
}

/// Locks the folder for this process, which works on so many `fits` and may be one `shard`.
pub(crate) fn open_session(plan: &RunPlan, shard: Option<Shard>, fits: usize) -> Result<Session> {
    let check = |stored: &WorkOrder| check_order(plan, stored, shard);
    Session::open(plan.folder.clone(), &plan.identity, &plan.options, work_order(plan, shard, fits), check)
}

/// How the request relates to what the folder already holds, if it holds anything.
pub(crate) fn continuation(plan: &RunPlan) -> Option<String> {
    let folder = plan.folder.path().display();
    let resumable = |stored: &WorkOrder| check_order(plan, stored, None).is_ok();
    if !plan.is_finished() && WorkOrder::all(&plan.folder).iter().any(resumable) {
        return Some(format!("Resuming from the work saved in {folder}."));
    }
    let stored = plan.cases.iter().filter_map(CaseFolder::draws_stored).max()?;
    let asked = |each: &CaseFolder| Some((each.draws_stored()?, each.case.settings.sampler.draws?));
    let longer = plan.cases.iter().filter_map(asked).find(|(stored, asked)| stored > asked);
    let wider = plan.sweep.as_ref().map_or(0, |sweep| sweep.covered.len()) > plan.cases.len();
    Some(match longer {
        Some((stored, asked)) => format!(
            "{folder} already holds {} a chain, more than the {} asked for, so the longer run is kept. \
             Use --force to replace it.",
            counted(stored, "draw"),
            thousands(asked)
        ),
        None if !(plan.knows_every_k() && plan.cases.iter().all(CaseFolder::is_finished)) => {
            format!("Continuing the run in {folder}, which has {} a chain.", counted(stored, "draw"))
        }
        None if plan.has_earlier_defaults => {
            format!("{folder} already holds this run, so nothing was sampled. {}", earlier_defaults::NOTE)
        }
        None if wider => format!("{folder} already holds these fits, in a wider sweep that is kept."),
        None => format!("{folder} already holds this run, so nothing was sampled."),
    })
}
