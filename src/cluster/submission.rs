//! What is sent to Slurm for one run: a job array with a task for each shard, then a job that merges them.

use std::path::{Path, PathBuf};
use std::{env, fs, path};

use super::merge::shards_complete;
use super::{scripts, slurm_client};
use crate::config::{Config, RELATIVE_TO, SlurmSettings};
use crate::run::{RunPlan, open_session};
use crate::store::{Staging, create_folder};
use crate::wording::listed;
use crate::{Error, Result};

/// The sub-folder of a run that holds these files and the jobs' logs.
const FOLDER: &str = "slurm";
const CONFIG: &str = "config.toml";
const TASK: &str = "task.sh";
const MERGE: &str = "merge.sh";
const CONFIG_HEADING: &str =
    "# Written by gibbous submit: the config as it was sent, with the flags applied.\n";

/// How to split an experiment, and the flags that are not keys of its config.
#[derive(Clone, Debug)]
pub(crate) struct JobRequest {
    /// The number of shards.
    pub tasks: u32,
    /// Flags for each task's `gibbous run`.
    pub run_flags: Vec<String>,
    /// Flags for `gibbous merge`.
    pub merge_flags: Vec<String>,
}

/// The ids of the jobs that were queued.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Jobs {
    /// The job array, unless every shard was complete.
    pub array: Option<u64>,
    /// The job that merges.
    pub merge: u64,
}

/// The jobs that would complete an experiment. Nothing is written until it is sent.
pub(crate) struct Submission<'a> {
    plan: &'a RunPlan,
    settings: &'a SlurmSettings,
    /// The absolute path of [`FOLDER`].
    folder: String,
    /// The names of the array and the merge job. They come from the run's path, and so find its live jobs.
    names: [String; 2],
    missing: Vec<u32>,
    files: [(&'static str, String); 3],
}

/// The one name of a path that need not exist yet, by whatever links it is reached.
fn real(path: &Path) -> Result<PathBuf> {
    let absolute = path::absolute(path).map_err(|cause| Error::system("find", path, cause))?;
    let resolve = |start: &Path| {
        let (start, rest) = (start.canonicalize().ok()?, absolute.strip_prefix(start).ok()?);
        Some(start.components().chain(rest.components()).collect())
    };
    Ok(absolute.ancestors().find_map(resolve).unwrap_or_else(|| absolute.clone()))
}

fn text(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        Error::input(format!("the path {} is not UTF-8, so a job cannot be given it", path.display()))
            .with_help("rename it")
    })
}

/// The config as TOML. Its paths stay as written, since swept ones name folders and rows of results.
fn snapshot(config: &Config) -> Result<String> {
    let (base, mut copy) = (text(&real(&config.resolve(Path::new(".")))?)?, config.clone());
    copy.table.insert(RELATIVE_TO.to_owned(), base.into());
    Ok(CONFIG_HEADING.to_owned() + &copy.to_toml())
}

/// Rising numbers as `--array` takes them, such as `1-3,7`.
fn ranges(numbers: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}

impl<'a> Submission<'a> {
    /// The bytes of memory that each job asks for, if the config says.
    pub fn memory(config: &Config) -> Option<u64> {
        SlurmSettings::in_table(&config.table)?.memory()
    }

    /// Checks `[slurm]` and finds the shards still to run.
    pub fn new(plan: &'a RunPlan, request: &JobRequest) -> Result<Self> {
        let (config, settings) = (&plan.config, &plan.first_case().settings.slurm);
        settings.check().map_err(|error| config.locate(error, &[]))?;
        let run_folder = real(plan.folder.path())?;
        let folder = run_folder.join(FOLDER);
        refuse_others_files(&folder)?;
        let (complete, fresh) = (shards_complete(plan, request.tasks as usize)?, plan.options.force);

        let program =
            env::current_exe().map_err(|cause| Error::system("find", Path::new("gibbous"), cause))?;
        let (program, out) = (text(&program)?, text(&run_folder)?);
        let run = [program.clone(), "run".into(), text(&folder.join(CONFIG))?, "--out".into(), out.clone()];
        let run = [&run[..], &request.run_flags].concat();
        let name = format!("gibbous-{:.8}", blake3::hash(out.as_bytes()).to_hex().as_str());
        let merge = [&[program, "merge".into(), out][..], &request.merge_flags].concat();
        let folder = text(&folder)?;
        Ok(Self {
            plan,
            settings,
            names: [name.clone(), name + "-merge"],
            missing: (1..)
                .zip(complete)
                .filter(|(_, complete)| fresh || !complete)
                .map(|(task, _)| task)
                .collect(),
            files: [
                (CONFIG, snapshot(config)?),
                (TASK, scripts::task(&folder, &run, request.tasks, settings.requeues)?),
                (MERGE, scripts::merge(&folder, &merge)?),
            ],
            folder,
        })
    }

    /// The tasks that are to be sent, counting from 1.
    pub fn tasks(&self) -> &[u32] {
        &self.missing
    }

    /// The folder of the scripts and logs.
    pub fn folder(&self) -> &Path {
        Path::new(&self.folder)
    }

    /// Each file's path and text.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = (PathBuf, &str)> {
        self.files.iter().map(|(name, text)| (self.folder().join(name), text.as_str()))
    }

    /// The calls to `sbatch` as shell commands, with `ARRAY` in place of the array's id.
    pub fn commands(&self) -> Result<Vec<String>> {
        let array = self.array_arguments();
        let merge = self.merge_arguments(array.as_ref().map(|_| "ARRAY".to_owned()));
        array
            .into_iter()
            .chain([merge])
            .map(|words| Ok(format!("sbatch {}", scripts::quoted(&words)?)))
            .collect()
    }

    /// Writes the files and queues the jobs, unless earlier jobs for the same folder are still live.
    pub fn send(&self) -> Result<Jobs> {
        self.refuse_live_jobs()?;
        if self.plan.options.force {
            self.clear()?;
        }
        create_folder(self.folder())?;
        let mut staging = Staging::new(self.folder().to_owned());
        // The config, which marks the files as ours, is added last so that it appears first.
        for (path, text) in self.files().rev() {
            staging.add(path, |out| out.write_all(text.as_bytes()))?;
        }
        staging.commit(|| Ok(()))?;

        let array = self.array_arguments().map(|arguments| slurm_client::sbatch(&arguments)).transpose()?;
        let merge = slurm_client::sbatch(&self.merge_arguments(array.map(|id| id.to_string())));
        let merge = merge.map_err(|error| match array {
            Some(id) => {
                error.with_help(format!("the tasks are queued as job {id}; submit again when they end"))
            }
            None => error,
        })?;
        Ok(Jobs { array, merge })
    }

    /// Removes the folder's results and unfinished work, unless a process is busy there.
    fn clear(&self) -> Result<()> {
        let RunPlan { folder, cases, .. } = self.plan;
        let session = open_session(self.plan, None, 0)?;
        let cleared = folder.clear().and_then(|()| cases.iter().try_for_each(|case| case.folder.clear()));
        session.close(cleared.is_ok());
        cleared
    }

    fn refuse_live_jobs(&self) -> Result<()> {
        let live: Vec<String> = slurm_client::live_jobs(&self.names)?.iter().map(u64::to_string).collect();
        if live.is_empty() {
            return Ok(());
        }
        let (folder, jobs) = (self.plan.folder.path().display(), listed(live.iter().cloned(), 5));
        Err(Error::input(format!("{folder} still has jobs in the queue: {jobs}"))
            .with_help(format!("wait for them, or stop them with: scancel {}", live.join(" "))))
    }

    fn array_arguments(&self) -> Option<Vec<String>> {
        let throttle = self.settings.at_once.map_or(String::new(), |most| format!("%{most}"));
        let specific = vec![
            format!("--array={}{throttle}", ranges(&self.missing)),
            format!("--signal=B:USR1@{}", self.settings.warning_seconds()),
        ];
        (!self.missing.is_empty()).then(|| self.arguments(&self.names[0], specific, "task-%a.log", TASK))
    }

    fn merge_arguments(&self, array: Option<String>) -> Vec<String> {
        let after = array.map(|id| format!("--dependency=afterany:{id}"));
        self.arguments(&self.names[1], after.into_iter().collect(), "merge.log", MERGE)
    }

    /// Of two uses of an option `sbatch` obeys the later, so the user's come first.
    fn arguments(&self, name: &str, specific: Vec<String>, log: &str, script: &str) -> Vec<String> {
        let fixed = ["--parsable", "--nodes=1", "--ntasks=1", "--requeue", "--open-mode=append"];
        let folder = &self.folder;
        // Slurm expands % in the whole path, and drops backslashes. The scripts open their logs too,
        // so a path with a backslash loses only Slurm's own messages.
        let log = if folder.contains('\\') {
            "/dev/null".into()
        } else {
            format!("{}/{log}", folder.replace('%', "%%"))
        };
        let places = vec![
            format!("--job-name={name}"),
            format!("--chdir={folder}"),
            format!("--output={log}"),
            format!("{folder}/{script}"),
        ];
        [self.settings.options(), fixed.map(String::from).into(), specific, places].concat()
    }
}

/// Refuses a folder where a submission would replace files that no submission wrote.
fn refuse_others_files(folder: &Path) -> Result<()> {
    let ours = fs::read_to_string(folder.join(CONFIG)).is_ok_and(|text| text.starts_with(CONFIG_HEADING));
    match [CONFIG, TASK, MERGE].map(|name| folder.join(name)).iter().find(|path| !ours && path.exists()) {
        Some(path) => Err(Error::input(format!("{} was not written by gibbous submit", path.display()))
            .with_help("move that file, or choose another folder with --out")),
        None => Ok(()),
    }
}
