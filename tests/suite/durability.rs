//! Runs that are killed, stopped, damaged or short of room end with the bits of an unbroken run.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::common::{Scratch, assert_mentions, counts, finish, number};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// With [`ENDLESS`] draws it outlasts any test, however fast the machine.
const SLOW: &str = "fit counts.csv --chains 2 --threads 2 --thin 500 --allow-unconverged";
const ENDLESS: &str = "--draws 2000000 --out out";

/// A process that is killed when the test has done with it.
struct Running(Child);

impl Running {
    fn start(scratch: &Scratch, arguments: &str) -> Self {
        Self(scratch.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Waits until the status of the work in `out` meets `condition`.
    fn until(&mut self, scratch: &Scratch, condition: impl Fn(&Value) -> bool) {
        while !condition(&work(scratch)) {
            assert_eq!(self.0.try_wait().unwrap(), None, "the run ended");
            sleep(Duration::from_millis(20));
        }
    }

    fn signal(mut self, signal: Signal) -> Option<i32> {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

fn work(scratch: &Scratch) -> Value {
    let printed = scratch.command("status out --format json").output().unwrap().stdout;
    serde_json::from_slice::<Value>(&printed).unwrap_or_default()["work"][0].clone()
}

fn draws(work: &Value) -> u64 {
    work["draws"].as_u64().unwrap_or(0)
}

/// Leaves an endless run stopped, with more draws than it had.
fn sample_some_more(scratch: &Scratch) {
    let (before, mut run) = (draws(&work(scratch)), Running::start(scratch, &format!("{SLOW} {ENDLESS}")));
    run.until(scratch, |work| draws(work) > before);
    assert_eq!(run.signal(Signal::TERM), Some(75));
}

/// Ends the endless run a little beyond what it has saved, and compares it with an unbroken one.
fn assert_ends_like_an_unbroken_run(scratch: &Scratch) {
    let length = draws(&work(scratch)) / 2 + 200;
    assert_mentions(&scratch.run(&format!("{SLOW} --draws {length} --out out"), 0).err, &["Resuming"]);
    scratch.run(&format!("{SLOW} --draws {length} --out unbroken"), 0);
    scratch.assert_same_results("out", "unbroken");
    assert_eq!(scratch.snapshot("out").len(), scratch.snapshot("unbroken").len());
}

/// The command under a limit of the shell's `ulimit`.
fn limited(scratch: &Scratch, limit: &str, arguments: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit {limit} && exec \"$@\""), "sh", env!("CARGO_BIN_EXE_gibbous")]);
    command.args(arguments.split_whitespace()).current_dir(scratch.path(""));
    command
}

#[test]
fn twenty_kills_lose_no_checkpoint_and_change_no_bit() {
    let (scratch, mut rng, mut saved) = (Scratch::new(), ChaCha8Rng::seed_from_u64(1), 0);
    for kill in 1..=20 {
        let mut run = Running::start(&scratch, &format!("{SLOW} {ENDLESS}"));
        if kill % 5 == 0 {
            run.until(&scratch, |work| draws(work) > saved);
        }
        sleep(Duration::from_millis(rng.random_range(0..280)));
        assert_eq!(run.signal(Signal::KILL), None);
        let now = draws(&work(&scratch));
        assert!(now >= saved);
        saved = now;
    }
    assert_ends_like_an_unbroken_run(&scratch);
}

#[test]
fn a_relabelled_batch_under_a_stopping_rule_survives_stops_in_every_phase() {
    let (scratch, mut rng) = (Scratch::new(), ChaCha8Rng::seed_from_u64(2));
    // The components share a centre, so only relabelling tells them apart.
    let rows = (0..600)
        .map(|row| format!("{},{}\n", row % 4, rng.random_range(-1.0..1.0) * f64::from(1 + row % 3 * 4)));
    scratch.write("groups.csv", &("site,x\n".to_owned() + &rows.collect::<String>()));
    let fit = "fit groups.csv --family normal --value x --by site -k 1..2 --allow-unconverged \
        --set sampler.stop={ess=4000,max_draws=6000}";
    scratch.run(&format!("{fit} --out unbroken"), 0);
    for attempt in 1.. {
        let mut run = Running::start(&scratch, &format!("{fit} --out out"));
        sleep(Duration::from_millis(rng.random_range(0..20 * attempt)));
        if let Some(status) = run.0.try_wait().unwrap() {
            assert!(status.success());
            break;
        }
        let code = run.signal(if attempt % 2 == 0 { Signal::KILL } else { Signal::TERM });
        assert!(matches!(code, None | Some(0 | 75)), "{code:?}");
    }
    scratch.assert_same_results("out/components=2", "unbroken/components=2");
    assert!(scratch.read("out/comparison.csv") == scratch.read("unbroken/comparison.csv"));
    assert!(!scratch.path("out/.gibbous/work").exists());
}

#[test]
fn each_signal_and_the_time_limit_stop_a_run_resumably() {
    let scratch = Scratch::new();
    for signal in [Signal::INT, Signal::USR1] {
        let mut run = Running::start(&scratch, &format!("{SLOW} {ENDLESS}"));
        run.until(&scratch, |work| work["state"] == "running");
        assert_eq!(run.signal(signal), Some(75));
    }
    assert_mentions(
        &scratch.run(&format!("{SLOW} {ENDLESS} --max-time 200ms"), 75).err,
        &["--max-time", "resumes"],
    );
    sample_some_more(&scratch);
    assert_eq!(work(&scratch)["state"], "stopped");
    assert_ends_like_an_unbroken_run(&scratch);
}

#[test]
fn warm_up_is_saved_and_keeps_out_a_second_process_and_a_different_run() {
    let scratch = Scratch::new();
    let fit = "fit counts.csv --warmup 2000000000 --out out";
    let mut run = Running::start(&scratch, fit);
    run.until(&scratch, |work| work["fits"] == 1);
    for rival in ["", "--force", "--shard 1/2"] {
        assert_mentions(&scratch.run(&format!("{fit} {rival}"), 2).err, &["another process"]);
    }
    assert_eq!(run.signal(Signal::TERM), Some(75));
    let before = scratch.snapshot("out");
    assert!(before.keys().any(|path| path.extension().is_some_and(|end| end == "part")));
    assert_mentions(&scratch.run(&format!("{fit} --seed 2"), 2).err, &["sampler.seed is 1 there"]);
    assert!(scratch.snapshot("out") == before);
    scratch.run("run run.toml --out out --force", 0);
}

#[test]
fn damaged_checkpoints_are_made_again() {
    let scratch = Scratch::new();
    (0..2).for_each(|_| sample_some_more(&scratch));
    let parts = scratch.snapshot("out").into_iter().filter(|(path, _)| path.extension().is_some());
    for (index, (path, mut bytes)) in parts.enumerate().skip(1) {
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(path, if index % 2 == 0 { &bytes[..middle] } else { &bytes }).unwrap();
    }
    assert_ends_like_an_unbroken_run(&scratch);
}

#[test]
fn an_interrupted_extension_keeps_the_results_and_resumes() {
    let scratch = Scratch::new();
    let short = format!("{SLOW} --draws 100 --out out");
    scratch.run(&short, 0);
    sample_some_more(&scratch);
    assert_mentions(&scratch.run(&short, 0).err, &["nothing was sampled"]);
    assert_ends_like_an_unbroken_run(&scratch);
}

#[test]
fn a_changed_draw_is_not_carried_into_an_extension() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --out out", 0);
    let mut bytes = scratch.read("out/draws.parquet");
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(scratch.path("out/draws.parquet"), bytes).unwrap();
    for out in ["out", "fresh"] {
        scratch.run(&format!("run run.toml --draws 1500 --out {out}"), 0);
    }
    scratch.assert_same_results("out", "fresh");
}

#[test]
fn a_full_disk_gives_status_1_and_the_run_resumes() {
    let scratch = Scratch::new();
    sample_some_more(&scratch);
    let saved = draws(&work(&scratch));
    let printed = finish(&mut limited(&scratch, "-f 1", &format!("{SLOW} {ENDLESS}")), 1);
    assert_mentions(&printed.err, &["cannot write"]);
    assert!(draws(&work(&scratch)) >= saved);
    assert_ends_like_an_unbroken_run(&scratch);
}

#[test]
fn a_run_has_1024_chains() {
    let scratch = Scratch::new();
    scratch.run("fit counts.csv --chains 1024 --draws 100 --out out", 0);
    assert_eq!(scratch.parquet("out/draws.parquet").last().unwrap()[".chain"], "1024");
    // The second cluster's 40 counts have mean 50, and the prior is weak.
    assert!((number(&scratch.csv("out/summary.csv")[1], "mean") - 50.0).abs() < 1.0);
}

#[test]
#[cfg(target_os = "linux")]
fn draws_several_times_the_memory_limit_get_the_same_diagnostics() {
    // The unoptimised program itself takes 50 MB of this.
    const LIMIT_KB: u64 = 176 << 10;
    let scratch = Scratch::new();
    let rows = counts().enumerate().map(|(row, count)| format!("{count},{}\n", row + 1));
    scratch.write("units.csv", &("count,years\n".to_owned() + &rows.collect::<String>()));
    let fit = "fit units.csv --value count --exposure years --set model={kind='poisson-gamma'} \
        --draws 177000 --threads 2";
    finish(&mut limited(&scratch, &format!("-v {LIMIT_KB}"), &format!("{fit} --out capped")), 0);
    assert!(fs::metadata(scratch.path("capped/draws.parquet")).unwrap().len() > 3 * (LIMIT_KB << 10));
    scratch.run(&format!("{fit} --set output.draws=false --out free"), 0);
    assert!(scratch.read("capped/summary.csv") == scratch.read("free/summary.csv"));
}

#[test]
fn a_stopped_choice_of_k_resumes_with_the_same_bits() {
    let scratch = Scratch::new();
    let command = "fit counts.csv -k auto --chains 2 --threads 2 --thin 50 --allow-unconverged";
    let mut run = Running::start(&scratch, &format!("{command} --draws 4000000 --out out"));
    run.until(&scratch, |work| draws(work) > 0);
    assert_eq!(run.signal(Signal::TERM), Some(75));
    assert_mentions(&scratch.run("status out", 0).out, &["k has been weighed for 1 fit"]);
    let length = draws(&work(&scratch)) + 200;
    assert_mentions(&scratch.run(&format!("{command} --draws {length} --out out"), 0).err, &["Resuming"]);
    scratch.run(&format!("{command} --draws {length} --out unbroken"), 0);
    scratch.assert_same_results("out/components=2", "unbroken/components=2");
    assert!(scratch.read("out/comparison.csv") == scratch.read("unbroken/comparison.csv"));
}

#[test]
fn a_stopped_sweep_leaves_its_finished_fits_in_view() {
    let scratch = Scratch::new();
    let mut command = scratch.command(&format!("{SLOW} --set sweep.sampler.draws=[400,2000000] --out out"));
    let mut run = Running(command.stderr(fs::File::create(scratch.path("err")).unwrap()).spawn().unwrap());
    run.until(&scratch, |work| work["done"] == 1);
    assert_eq!(run.signal(Signal::INT), Some(75));
    let printed = String::from_utf8(scratch.read("err")).unwrap();
    assert_mentions(&printed, &["draws=400: ", "weight[2] 0.4", "Stopped by SIGINT"]);
    assert!(!printed.contains("draws=2000000") && !printed.contains("about"), "{printed}");
}
