//! What a process was asked to do, kept beside its checkpoints so that others can judge and join them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::identity::{build, refuse, refuse_build};
use super::shard::{Shard, work_name};
use super::{Case, Config, Experiment, Options, counted, listed};
use crate::store::{FORMAT_VERSION, FitId, Folder, Item, Key, Part, files_in};
use crate::{Error, Result};

const FILE: &str = "request";

/// It is JSON inside a part, so damage shows and other versions can read it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Request {
    format_version: u64,
    version: String,
    build: String,
    identity: Value,
    /// Covers every case's identity, length and files. Shards with the same digest belong together.
    pub digest: String,
    /// The sub-folders of a sweep.
    folders: Vec<String>,
    /// The config after the command line's changes, and the path that its own paths start from.
    config: String,
    config_file: String,
    force: bool,
    pub shard: Option<Shard>,
    /// The fits that the process has a part in.
    pub fits: usize,
    /// Whether a shard has saved all of its share.
    pub complete: bool,
}

impl Request {
    /// Those of every process that left sound work in a run folder, in the order of their shards.
    pub fn all(folder: &Folder) -> Vec<Self> {
        let read = |work: PathBuf| {
            let (part, index) = Part::open(&work.join(FILE)).ok()?;
            let request: Self = serde_json::from_slice(&part.read(index.first()?.1).ok()?).ok()?;
            (request.folder(folder) == work).then_some(request)
        };
        let mut all: Vec<_> = files_in(&folder.work()).into_iter().filter_map(read).collect();
        all.sort_by_key(|request| request.shard);
        all
    }

    /// Where its checkpoints are.
    pub fn folder(&self, run: &Folder) -> PathBuf {
        run.work().join(work_name(self.shard))
    }

    /// Its file's path and contents.
    pub fn file(&self, run: &Folder) -> Result<(PathBuf, Vec<u8>)> {
        let (path, mut bytes) = (self.folder(run).join(FILE), Vec::new());
        let blob = (Key { fit: FitId(0), item: Item::Record }, json!(self).to_string().into());
        Part::write(&mut bytes, [Ok(blob)].into_iter())
            .map_err(|cause| Error::system("write", &path, cause))?;
        Ok((path, bytes))
    }
}

impl Experiment {
    pub(super) fn request(&self, shard: Option<Shard>, fits: usize) -> Request {
        let (config, config_file) = self.config.portable();
        Request {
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
    pub(super) fn check_request(&self, held: &Request, shard: Option<Shard>) -> Result<()> {
        let folder = &self.folder;
        if held.format_version != FORMAT_VERSION || held.build != build() {
            return Err(refuse_build(folder, "unfinished work", &held.version));
        }
        self.identity().check_against(&held.identity, folder)?;
        let asked: std::collections::HashSet<_> =
            self.cases.iter().map(|case| case.variant.folder()).collect();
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

    /// For each of `count` shards, whether it has saved all of its share of this very run.
    /// A folder with unfinished work in another number of shards is refused, unless it is to be replaced.
    pub(crate) fn shards_complete(&self, count: usize) -> Result<Vec<bool>> {
        let (first, digest, mut complete) = (Shard::new(1, count)?, self.digest(), vec![false; count]);
        for held in Request::all(&self.folder) {
            if !self.options.force {
                self.check_request(&held, Some(first))?;
            }
            if let Some(shard) = held.shard.filter(|shard| shard.count == count) {
                complete[shard.index - 1] = held.complete && held.digest == digest;
            }
        }
        Ok(complete)
    }

    /// The experiment whose shards are in `folder`, if any are. Running it merges them.
    /// It is refused unless every shard is complete, and all are of one config and build.
    pub(crate) fn of_shards(folder: &Path, memory: u64) -> Result<Option<Self>> {
        let mut shards = Request::all(&Folder::new(folder.to_owned()));
        shards.retain(|request| request.shard.is_some());
        let Some(first) = shards.first() else { return Ok(None) };
        let count = |request: &Request| request.shard.map_or(0, |shard| shard.count);
        let named = |request: &Request| request.shard.map(|shard| shard.to_string());
        let strangers =
            shards.iter().filter(|other| other.digest != first.digest || count(other) != count(first));
        let strangers = listed(strangers.filter_map(named), 10);
        if !strangers.is_empty() {
            let (folder, first) = (folder.display(), named(first).unwrap_or_default());
            return Err(Error::input(format!(
                "{folder} mixes shards: the config, data or build of {strangers} is not that of {first}"
            ))
            .with_help("run the odd ones again with the right config, adding --force if that is refused"));
        }
        if first.format_version != FORMAT_VERSION || first.build != build() {
            return Err(refuse_build(&Folder::new(folder.to_owned()), "shards", &first.version));
        }
        let force = shards.iter().any(|request| request.force);
        let config = Config::from_portable(&first.config, &first.config_file)?;
        let experiment = Self::plan(&config, Options { out: Some(folder.to_owned()), force, memory })?;
        if experiment.digest() != first.digest {
            return Err(Error::input(format!(
                "the data have changed since the shards in {} ran",
                folder.display()
            ))
            .with_help("put the data back, or run the shards again with --force"));
        }
        let complete = experiment.shards_complete(count(first))?;
        let missing: Vec<_> = Shard::all(count(first)).filter(|shard| !complete[shard.index - 1]).collect();
        if missing.is_empty() || experiment.is_finished() {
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
        experiment.run_shard(&Driver::new(1, 1 << 28).unwrap(), Shard::new(1, 2).unwrap()).unwrap();
        assert_eq!(experiment.shards_complete(2).unwrap(), [true, false]);

        let mut held = Request::all(&experiment.folder).remove(0);
        held.build = "another".to_owned();
        let (path, bytes) = held.file(&experiment.folder).unwrap();
        std::fs::write(path, bytes).unwrap();
        for error in [plan(false).err(), Experiment::of_shards(out.path(), memory).err()] {
            assert!(error.unwrap().message().contains("another build"));
        }
        assert!(plan(true).is_ok());
    }
}
