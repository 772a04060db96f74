//! `gibbous submit`. Stand-ins for Slurm's commands record their arguments, except in the ignored tests,
//! which `.ci/run slurm` runs on a real cluster from `scripts/slurm-local`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::common::{CONFIG, Scratch, assert_mentions, finish};
use serde_json::{Value, json};

/// A name that a shell, a Slurm pattern or a line of `#SBATCH` would each take for something else.
const ODD: &str = "it's \"100%a\" $HOME `id`\n#SBATCH -x";

/// The first axis is a nested table and the second a plain key, an order that TOML's sections cannot keep.
const SWEEP: &str =
    "[sweep]\ndata.path = [\"counts.csv\", \"more/counts.csv\"]\n\"sampler.seed\" = \"1..2\"\n";

/// A scratch folder whose `bin` has stand-ins. `squeue` prints the file `queue`.
fn with_stand_ins() -> Scratch {
    let scratch = Scratch::new();
    let stand_ins = [
        (
            "sbatch",
            "printf '%s\\0' \"$@\" >>sbatch.calls; echo >>ids; echo \"$(($(wc -l <ids) + 40));north\"",
        ),
        ("squeue", "[ -n \"$SQUEUE_STATES\" ] || cat queue"),
        ("scontrol", "echo \"$@\" >>scontrol.calls"),
    ];
    for (name, body) in stand_ins {
        scratch.write(&format!("bin/{name}"), &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(scratch.path("bin").join(name), Permissions::from_mode(0o755)).unwrap();
    }
    scratch.write("queue", "");
    scratch
}

fn search_path(scratch: &Scratch) -> String {
    format!("{}:/usr/bin:/bin", scratch.path("bin").display())
}

fn submit(scratch: &Scratch, arguments: &str) -> Command {
    let mut command = scratch.command(&format!("submit {arguments}"));
    command.env("PATH", search_path(scratch));
    command
}

/// Takes the arguments of the calls to `sbatch` since it was last asked.
fn sbatch_calls(scratch: &Scratch) -> Vec<Vec<String>> {
    let calls = fs::read_to_string(scratch.path("sbatch.calls")).unwrap_or_default();
    scratch.write("sbatch.calls", "");
    let words: Vec<String> = calls.split_terminator('\0').map(str::to_owned).collect();
    words.split_inclusive(|word| word.ends_with(".sh")).map(<[String]>::to_vec).collect()
}

#[track_caller]
fn assert_has(call: &[String], words: &str) {
    for word in words.split(' ') {
        assert!(call.iter().any(|given| given == word), "no {word} in {call:?}");
    }
}

/// A submitted script, run as Slurm would run it for a task of array 41.
fn job(scratch: &Scratch, script: &str, task: u32) -> Command {
    let mut command = Command::new("bash");
    command.arg(scratch.path(script)).current_dir(scratch.path("")).env("PATH", search_path(scratch));
    command.env("SLURM_ARRAY_JOB_ID", "41").env("SLURM_ARRAY_TASK_ID", task.to_string());
    command
}

/// Writes a sweep of four cases and its data into the folder `name`.
fn write_sweep(scratch: &Scratch, name: &str, more: &str) -> String {
    let counts = String::from_utf8(scratch.read("counts.csv")).unwrap();
    scratch.write(&format!("{name}/counts.csv"), &counts);
    scratch.write(&format!("{name}/more/counts.csv"), &format!("{counts}51\n"));
    scratch.write(&format!("{name}/sweep.toml"), &format!("{CONFIG}{SWEEP}{more}"));
    format!("{name}/sweep.toml")
}

#[track_caller]
fn assert_same_sweep(scratch: &Scratch, local: &str, merged: &str) {
    assert!(scratch.read(&format!("{local}/summary.csv")) == scratch.read(&format!("{merged}/summary.csv")));
    let cases = scratch.json(&format!("{local}/run.json"))["folders"].take();
    assert_eq!(cases.as_array().unwrap().len(), 4);
    for case in cases.as_array().unwrap().iter().map(|case| case.as_str().unwrap()) {
        scratch.assert_same_results(&format!("{local}/{case}"), &format!("{merged}/{case}"));
    }
}

#[track_caller]
fn await_that(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(600), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The draws that a shard has saved, or 0 if it has not begun.
fn saved_draws(scratch: &Scratch, out: &str, shard: usize) -> u64 {
    let printed = scratch.command("status --format json").arg(out).output().unwrap().stdout;
    let status: Value = serde_json::from_slice(&printed).unwrap_or_default();
    status["work"][shard - 1]["draws"].as_u64().unwrap_or(0)
}

#[test]
fn a_dry_run_prints_the_scripts_and_writes_nothing() {
    let scratch = with_stand_ins();
    let before = scratch.snapshot("");
    let printed = finish(&mut submit(&scratch, "run.toml --tasks 3 --dry-run --set slurm.time=90"), 0);
    let phrases = ["#!/bin/bash", "scontrol requeue", " merge ", "--array=1-3", "--time=90", "afterany:"];
    assert_mentions(&printed.out, &phrases);
    assert!(scratch.snapshot("") == before && !scratch.path("runs").exists());
}

#[test]
fn the_table_becomes_options_and_leaves_the_run_the_same() {
    let scratch = with_stand_ins();
    let folder = |printed: crate::common::Printed| {
        serde_json::from_str::<Value>(&printed.out).unwrap()["folder"].take()
    };
    let plain = folder(scratch.run("run run.toml --dry-run --format json", 0));
    let table = "[slurm]\npartition = \"short\"\naccount = 1234\ntime = \"20:00\"\nmemory = \"2G\"\ncpus = 3\n\
        at_once = 2\noptions = [\"--comment=a b\", \"--qos=low\"]\n";
    scratch.write("run.toml", &format!("{CONFIG}{table}"));
    assert_eq!(folder(finish(&mut submit(&scratch, "run.toml --tasks 4 --format json"), 0)), plain);
    let [array, merge] = &sbatch_calls(&scratch)[..] else { panic!("expected two jobs") };
    for call in [array, merge] {
        assert_has(
            call,
            "--partition=short --account=1234 --time=20:00 --mem=2G --cpus-per-task=3 --qos=low",
        );
        assert!(call.contains(&"--comment=a b".to_owned()));
    }
    assert_has(array, "--array=1-4%2 --signal=B:USR1@120 --requeue --open-mode=append");
    assert_has(merge, "--dependency=afterany:41");
}

#[test]
fn mistakes_are_found_before_anything_is_sent() {
    let scratch = with_stand_ins();
    let mistakes = [
        ("[slurm]\ntime = \"2h\"", "not a time limit"),
        ("[slurm]\ntime = \"1:30\"", "at least 2 minutes"),
        ("[slurm]\nmemory = \"1.5G\"", "not a size"),
        ("[slurm]\nmemory = \"1K\"", "of memory"),
        ("[slurm]\ncpus = 0", "at least 1"),
        ("[slurm]\npartiton = \"a\"", "`partition`"),
        ("[slurm]\noptions = [\"--qos long\"]", "one long option"),
        ("[slurm]\noptions = [\"--time=5\"]", "slurm.time"),
        ("[slurm]\noptions = [\"--job=a\"]", "cannot take"),
        ("[sweep]\nslurm.cpus = [1, 2]", "cannot be swept"),
        ("[sweep]\ndata.path = [\"counts.csv\", \"absent.csv\"]", "absent.csv"),
    ];
    for (lines, phrase) in mistakes {
        scratch.write("run.toml", &format!("{CONFIG}{lines}\n"));
        assert_mentions(&finish(&mut submit(&scratch, "run.toml --tasks 2"), 2).err, &[phrase, "line"]);
    }
    scratch.write("run.toml", CONFIG);
    assert_mentions(&finish(&mut submit(&scratch, "run.toml --tasks 2 --shard 1/2"), 2).err, &["--shard"]);
    scratch.write("mine/slurm/task.sh", "mine");
    let refused = finish(&mut submit(&scratch, "run.toml --tasks 2 --out mine --force"), 2);
    assert_mentions(&refused.err, &["task.sh was not written by"]);
    let no_slurm = finish(submit(&scratch, "run.toml --tasks 2").env("PATH", scratch.path("none")), 1);
    assert_mentions(&no_slurm.err, &["not on the PATH", "--dry-run"]);
    assert!(sbatch_calls(&scratch).is_empty() && !scratch.path("runs").exists());
}

#[test]
fn the_scripts_run_the_config_as_it_was_sent_whatever_the_names() {
    let scratch = with_stand_ins();
    let (config, out) = (write_sweep(&scratch, ODD, ""), format!("{ODD}\\/out"));
    let flags = "--draws 1200 --set model.prior.weight.dirichlet.concentration=2";
    finish(scratch.command(&format!("run {flags} --out local")).arg(&config), 0);
    finish(submit(&scratch, &format!("{flags} --tasks 3 --out")).args([&out, &config]), 0);
    scratch.write(&config, "spoilt");
    for task in 1..=3 {
        finish(&mut job(&scratch, &format!("{out}/slurm/task.sh"), task), 0);
    }
    finish(&mut job(&scratch, &format!("{out}/slurm/merge.sh"), 0), 0);
    assert_same_sweep(&scratch, "local", &out);
}

#[test]
fn a_repeat_waits_for_live_jobs_and_sends_only_what_is_missing() {
    let scratch = with_stand_ins();
    let again = |flags: &str| {
        finish(&mut submit(&scratch, &format!("run.toml --tasks 4 --out out {flags}")), 0);
        sbatch_calls(&scratch)
    };
    let run_tasks = |tasks: &[u32]| {
        for &task in tasks {
            finish(&mut job(&scratch, "out/slurm/task.sh", task), 0);
        }
    };
    again("");
    run_tasks(&[2]);

    scratch.write("queue", "41\n41\n42\n");
    let before = scratch.snapshot("out");
    let mut forced = submit(&scratch, "run.toml --tasks 4 --out out --force");
    assert_mentions(&finish(forced.env("SQUEUE_STATES", "FAILED"), 2).err, &["scancel 41 42"]);
    assert!(sbatch_calls(&scratch).is_empty() && scratch.snapshot("out") == before);

    scratch.write("queue", "");
    finish(&mut job(&scratch, "out/slurm/merge.sh", 0), 2);
    assert_has(&again("")[0], "--array=1,3-4");
    run_tasks(&[1, 3, 4]);
    let [merge] = &again("")[..] else { panic!("expected the merge alone") };
    assert!(!merge.concat().contains("--dependency"));
    finish(&mut job(&scratch, "out/slurm/merge.sh", 0), 0);
    assert!(again("").is_empty());

    assert_has(&again("--force --seed 2")[0], "--array=1-4");
    run_tasks(&[1, 2, 3, 4]);
    finish(&mut job(&scratch, "out/slurm/merge.sh", 0), 0);
    scratch.run("run run.toml --seed 2 --out local", 0);
    scratch.assert_same_results("local", "out");
}

#[test]
fn a_warned_task_requeues_itself_and_a_cancelled_one_does_not() {
    for (signal, restarts, requeued) in [("-USR1", "0", true), ("-TERM", "0", false), ("-USR1", "100", false)]
    {
        let scratch = with_stand_ins();
        finish(
            &mut submit(&scratch, "run.toml --tasks 2 --out out --thin 1000 --warmup 10 --draws 100000"),
            0,
        );
        let mut task =
            job(&scratch, "out/slurm/task.sh", 2).env("SLURM_RESTART_COUNT", restarts).spawn().unwrap();
        await_that("the task has saved", || saved_draws(&scratch, "out", 2) > 0);
        finish(Command::new("bash").args(["-c", &format!("kill {signal} {}", task.id())]), 0);
        assert_eq!(task.wait().unwrap().code(), Some(75));
        let call = fs::read_to_string(scratch.path("scontrol.calls")).ok();
        assert_eq!(call.as_deref(), requeued.then_some("requeue 41_2\n"), "{signal}");
    }
}

#[test]
fn threads_keep_within_the_allocation_and_the_affinity() {
    let scratch = Scratch::new();
    let threads = |command: &mut Command| {
        finish(command.args(["run", "run.toml", "--out", "out", "--force"]).current_dir(scratch.path("")), 0);
        scratch.json("out/run.json")["threads"].take()
    };
    assert_eq!(threads(scratch.command("").env("SLURM_CPUS_PER_TASK", "1")), json!(1));
    assert_eq!(threads(scratch.command("").env("SLURM_CPUS_ON_NODE", "1")), json!(1));
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let core = allowed.trim().split([',', '-']).next().unwrap();
    let mut pinned = Command::new("taskset");
    pinned.args(["-c", core, env!("CARGO_BIN_EXE_gibbous")]).env("SLURM_CPUS_PER_TASK", "64");
    assert_eq!(threads(&mut pinned), json!(1));
}

#[test]
fn the_plain_array_script_runs_a_shard() {
    let scratch = Scratch::new();
    for (variable, task) in [("PBS_ARRAY_INDEX", "1"), ("SGE_TASK_ID", "2")] {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/array-task"));
        script.env_clear().env("GIBBOUS", env!("CARGO_BIN_EXE_gibbous")).env(variable, task);
        finish(script.current_dir(scratch.path("")).args(["2", "run.toml", ODD, "--seed", "5"]), 0);
    }
    finish(scratch.command("merge").arg(ODD), 0);
    scratch.run("run run.toml --seed 5 --out local", 0);
    scratch.assert_same_results("local", ODD);
}

/// Runs one of Slurm's own commands.
fn slurm(words: &str) -> String {
    let mut words = words.split(' ');
    finish(Command::new(words.next().unwrap()).args(words), 0).out
}

/// Submits to the throwaway cluster, and never to one that the machine belongs to.
fn submit_for_real(scratch: &Scratch, flags: &str, paths: [&str; 2], status: i32) -> Value {
    let cluster = std::env::var("SLURM_CONF").map(|path| fs::read_to_string(path).unwrap());
    assert!(cluster.is_ok_and(|text| text.starts_with("ClusterName=local\n")), "run this with .ci/run slurm");
    let printed = finish(scratch.command(&format!("submit --format json {flags} --out")).args(paths), status);
    serde_json::from_str(&printed.out).unwrap_or(printed.err.into())
}

fn await_end(job: impl std::fmt::Display) -> String {
    await_that("the job ends", || slurm(&format!("squeue -h -j {job} -t PD,CF,R,CG")).is_empty());
    slurm(&format!("scontrol show job {job}"))
}

#[test]
#[ignore = "needs a real Slurm: .ci/run slurm"]
fn a_sweep_with_a_requeued_task_merges_to_the_local_results() {
    let scratch = Scratch::new();
    let config = write_sweep(&scratch, ODD, "[slurm]\ntime = 30\nmemory = \"1G\"\noptions = [\"--hold\"]\n");
    let (out, flags) = (format!("{ODD}/out"), "--thin 3000 --method gibbs --warmup 100");
    let send = |status| submit_for_real(&scratch, &format!("{flags} --tasks 3"), [&out, &config], status);
    let jobs = send(0);
    let (array, merge) = (&jobs["array_job"], &jobs["merge_job"]);
    assert_mentions(send(2).as_str().unwrap(), &[&format!("scancel {array} {merge}")]);

    // The last task has the id of the whole array. It gets the signal that comes before a time limit.
    slurm(&format!("scontrol release {array}_1,{array}_2,{merge}"));
    await_end(format!("{array}_1"));
    await_end(format!("{array}_2"));
    slurm(&format!("scontrol release {array}_3"));
    await_that("the task has saved", || saved_draws(&scratch, &out, 3) > 0);
    slurm(&format!("scancel --batch --signal=USR1 {array}_3"));

    assert_mentions(&await_end(merge), &["JobState=COMPLETED"]);
    let tasks = slurm(&format!("scontrol show job {array}"));
    assert_eq!([tasks.matches("Restarts=1").count(), tasks.matches("JobState=COMPLETED").count()], [1, 3]);
    let log = String::from_utf8(scratch.read(&format!("{out}/slurm/task-3.log"))).unwrap();
    assert_mentions(
        &log,
        &["Stopped by SIGUSR1. The work so far is saved", "Requeuing task 3", "Shard 3/3 is done"],
    );
    finish(scratch.command(&format!("run {flags} --out local")).arg(&config), 0);
    assert_same_sweep(&scratch, "local", &out);
}

#[test]
#[ignore = "needs a real Slurm: .ci/run slurm"]
fn the_merge_runs_after_a_cancelled_task_and_a_repeat_completes_the_run() {
    let scratch = Scratch::new();
    let paths = ["back\\slash %a", "run.toml"];
    let jobs = submit_for_real(&scratch, "--tasks 2 --set slurm.options=[\"--hold\"]", paths, 0);
    let (array, merge) = (&jobs["array_job"], &jobs["merge_job"]);
    slurm(&format!("scancel {array}_1"));
    slurm(&format!("scontrol release {array}_2,{merge}"));
    assert_mentions(&await_end(merge), &["JobState=FAILED"]);
    let log = String::from_utf8(scratch.read(&format!("{}/slurm/merge.log", paths[0]))).unwrap();
    assert_mentions(&log, &["--shard 1/2"]);

    let jobs = submit_for_real(&scratch, "--tasks 2", paths, 0);
    assert_eq!(jobs["tasks"], json!([1]));
    assert_mentions(&await_end(&jobs["merge_job"]), &["JobState=COMPLETED"]);
    scratch.run("run run.toml --out local", 0);
    scratch.assert_same_results("local", paths[0]);
}
