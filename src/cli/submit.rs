//! `gibbous submit`: sends an experiment to Slurm.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::flags::{Flags, Format, whole};
use super::{Exit, dry_run, print, say, screen};
use crate::cluster::{JobRequest, Jobs, Submission};
use crate::config::Config;
use crate::run::{Experiment, Options, available_memory};
use crate::store::Table;
use crate::wording::counted;
use crate::{Error, Result};

#[derive(Args)]
#[command(mut_arg("shard", |shard| shard.hide(true)))]
pub(super) struct Arguments {
    /// A TOML file, whose [slurm] table says what each task asks for
    config: PathBuf,
    /// The number of tasks that share the work
    #[arg(long, value_name = "N", value_parser = whole(1..=100_000_u32))]
    tasks: u32,
    #[command(flatten)]
    flags: Flags,
}

impl Arguments {
    pub fn execute(self) -> Result<Exit> {
        let flags = &self.flags;
        if flags.shard.is_some() {
            return Err(
                Error::input("submit takes no --shard").with_help("--tasks N gives each task its shard")
            );
        }
        let mut config = Config::read(&self.config)?;
        flags.apply(&mut config)?;
        let memory = Submission::memory(&config).unwrap_or_else(available_memory);
        let experiment =
            Experiment::plan(&config, Options { out: flags.out.clone(), force: flags.force, memory })?;
        let submission = Submission::new(&experiment.plan, &self.request())?;
        if experiment.plan.is_finished() {
            say(&format!("{} already holds this run, so nothing was sent.", experiment.folder().display()));
            print(|out| self.write_jobs(out, &experiment, &[], None))?;
        } else if flags.dry_run {
            let commands = submission.commands()?;
            print(|out| self.write_plan(out, &experiment, &submission, &commands))?;
        } else {
            let jobs = submission.send()?;
            print(|out| self.write_jobs(out, &experiment, submission.tasks(), Some(jobs)))?;
            if !flags.run_flags.quiet {
                say(&format!(
                    "The logs go to {}. `gibbous status` shows progress.",
                    submission.folder().display()
                ));
            }
        }
        Ok(Exit::Done)
    }

    /// `--force` is not passed on, since a requeued task would then start afresh.
    fn request(&self) -> JobRequest {
        let flags = &self.flags.run_flags;
        let max_time = flags.max_time.map(|time| format!("--max-time={}", humantime::format_duration(time)));
        let threads = flags.threads.map(|threads| format!("--threads={threads}"));
        let quiet = flags.quiet.then(|| "--quiet".to_owned());
        let lenient = flags.allow_unconverged.then(|| "--allow-unconverged".to_owned());
        JobRequest {
            tasks: self.tasks,
            run_flags: [threads.clone(), quiet.clone(), max_time].into_iter().flatten().collect(),
            merge_flags: [threads, quiet, lenient].into_iter().flatten().collect(),
        }
    }

    fn write_plan(
        &self,
        out: &mut dyn Write,
        experiment: &Experiment,
        submission: &Submission,
        commands: &[String],
    ) -> io::Result<()> {
        let files = submission.files().map(|(path, text)| (path.display().to_string(), text));
        match self.flags.run_flags.format {
            Format::Csv => dry_run::write(out, experiment, Format::Csv),
            Format::Json => {
                let files: serde_json::Map<_, _> = files.map(|(path, text)| (path, text.into())).collect();
                let (folder, tasks) = (experiment.folder().display().to_string(), submission.tasks());
                writeln!(
                    out,
                    "{:#}",
                    json!({"folder": folder, "tasks": tasks, "files": files, "commands": commands})
                )
            }
            Format::Table => {
                let files = files.map(|(path, text)| format!("==> {path} <==\n{text}"));
                let commands = format!("==> commands <==\n{}\n", commands.join("\n"));
                screen::write(out, &files.chain([commands]).collect::<Vec<_>>())?;
                dry_run::write(out, experiment, Format::Table)
            }
        }
    }

    fn write_jobs(
        &self,
        out: &mut dyn Write,
        experiment: &Experiment,
        tasks: &[u32],
        jobs: Option<Jobs>,
    ) -> io::Result<()> {
        let folder = experiment.folder().display().to_string();
        let (array, merge) = (jobs.and_then(|jobs| jobs.array), jobs.map(|jobs| jobs.merge));
        match self.flags.run_flags.format {
            Format::Json => {
                writeln!(
                    out,
                    "{:#}",
                    json!({"folder": folder, "tasks": tasks, "array_job": array, "merge_job": merge})
                )
            }
            Format::Csv => {
                let header = ["folder", "tasks", "array_job", "merge_job"].map(String::from).into();
                let row =
                    || [vec![json!(folder), json!(tasks.len()), json!(array), json!(merge)]].into_iter();
                Table::new(header, row).write_csv(out)
            }
            Format::Table => {
                let all = counted(self.tasks.into(), "task");
                let array = array.map(|id| format!("Job {id} runs {} of {all}.", tasks.len()));
                let merge = merge.map(|id| format!("Job {id} merges the results into {folder}"));
                screen::write(out, &array.into_iter().chain(merge).collect::<Vec<_>>())
            }
        }
    }
}
