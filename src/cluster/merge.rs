//! Whether the shards in a folder are complete, and belong together.

use std::path::Path;

use crate::config::Config;
use crate::run::{Experiment, Options, RunPlan, Shard, WorkOrder, check_order, refuse_build};
use crate::store::Folder;
use crate::wording::{counted, listed};
use crate::{Error, Result};

/// For each of `count` shards, whether it has saved all of its work on this run.
/// A folder with unfinished work in another number of shards is refused, unless it is to be replaced.
pub(super) fn shards_complete(plan: &RunPlan, count: usize) -> Result<Vec<bool>> {
    let (first, digest, mut complete) = (Shard::new(1, count)?, plan.digest(), vec![false; count]);
    for order in WorkOrder::all(&plan.folder) {
        if !plan.options.force {
            check_order(plan, &order, Some(first))?;
        }
        if let Some(shard) = order.shard.filter(|shard| shard.count == count) {
            complete[shard.index - 1] = order.complete && order.digest == digest;
        }
    }
    Ok(complete)
}

/// The experiment whose shards are in `folder`, if any are. Running it merges them.
/// It is refused unless every shard is complete, and all are of one config and build.
pub(crate) fn experiment_of_shards(folder: &Path, memory: u64) -> Result<Option<Experiment>> {
    let mut shards = WorkOrder::all(&Folder::new(folder.to_owned()));
    shards.retain(|order| order.shard.is_some());
    let Some(first) = shards.first() else { return Ok(None) };
    let count = |order: &WorkOrder| order.shard.map_or(0, |shard| shard.count);
    let named = |order: &WorkOrder| order.shard.map(|shard| shard.to_string());
    let mismatched =
        shards.iter().filter(|other| other.digest != first.digest || count(other) != count(first));
    let mismatched = listed(mismatched.filter_map(named), 10);
    if !mismatched.is_empty() {
        let (folder, first) = (folder.display(), named(first).unwrap_or_default());
        return Err(Error::input(format!(
            "{folder} mixes shards: the config, data or build of {mismatched} is not that of {first}"
        ))
        .with_help("run the odd ones again with the right config, adding --force if that is refused"));
    }
    if !first.is_of_this_build() {
        return Err(refuse_build(&Folder::new(folder.to_owned()), "shards", &first.version));
    }
    let force = shards.iter().any(|order| order.force);
    let config = Config::from_portable(&first.config, &first.config_file)?;
    let experiment = Experiment::plan(&config, Options { out: Some(folder.to_owned()), force, memory })?;
    if experiment.plan.digest() != first.digest {
        return Err(Error::input(format!(
            "the data have changed since the shards in {} ran",
            folder.display()
        ))
        .with_help("put the data back, or run the shards again with --force"));
    }
    let complete = shards_complete(&experiment.plan, count(first))?;
    let missing: Vec<_> = Shard::all(count(first)).filter(|shard| !complete[shard.index - 1]).collect();
    if missing.is_empty() || experiment.plan.is_finished() {
        return Ok(Some(experiment));
    }
    Err(Error::input(format!(
        "{} lacks {} of {}, missing or unfinished: {}",
        folder.display(),
        counted(missing.len() as u64, "shard"),
        count(first),
        listed(missing.iter(), 50)
    ))
    .with_help(format!("run each with its flag, such as --shard {}, and merge again", missing[0])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Driver;

    #[test]
    fn work_from_another_build_is_neither_continued_nor_merged() {
        let out = tempfile::tempdir().unwrap();
        let config =
            Config::read(concat!(env!("CARGO_MANIFEST_DIR"), "/configs/deaths.toml").as_ref()).unwrap();
        let memory = 1 << 30;
        let plan =
            |force| Experiment::plan(&config, Options { out: Some(out.path().to_owned()), force, memory });
        let experiment = plan(false).unwrap();
        experiment.run_shard(&Driver::new(1, 1 << 28).unwrap(), Shard::new(1, 2).unwrap(), &|_| {}).unwrap();
        assert_eq!(shards_complete(&experiment.plan, 2).unwrap(), [true, false]);

        let mut order = WorkOrder::all(&experiment.plan.folder).remove(0);
        order.build = "another".to_owned();
        let (path, bytes) = order.file(&experiment.plan.folder).unwrap();
        std::fs::write(path, bytes).unwrap();
        for error in [plan(false).err(), experiment_of_shards(out.path(), memory).err()] {
            assert!(error.unwrap().message().contains("another build"));
        }
        assert!(plan(true).is_ok());
    }
}
