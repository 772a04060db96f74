//! A mistake gets status 2, its place and its fix, and nothing is written.

use std::io::Write;
use std::process::Stdio;

use crate::common::{Scratch, assert_mentions, finish};
use rustix::process::{Pid, Signal, kill_process};

#[track_caller]
fn assert_refused(scratch: &Scratch, arguments: &str, phrases: &[&str]) {
    let printed = scratch.run(arguments, 2);
    assert_mentions(&printed.err, phrases);
    assert_eq!(printed.out, "");
    assert!(!scratch.path("runs").exists());
}

#[test]
fn a_config_mistake_is_shown_in_its_line() {
    let scratch = Scratch::new();
    let cases: &[(&str, &[&str])] = &[
        ("[sampler]\nchians = 3", &["line 4, column 1", "chians = 3", "^^^", "did you mean `chains`?"]),
        ("[smapler]", &["line 3, column 2", "did you mean `sampler`?"]),
        ("[sampler]\nchains = 'four'", &["line 4", "a whole number"]),
        ("[sampler]\nchains = 0", &["line 4", "from 1 to 65,536"]),
        ("[sampler]\nmethod = 'gibs'", &["line 4", "did you mean `gibbs`?"]),
        ("[sampler]\nstop = { ess = 10, rhat = nan }", &["line 4, column 20", "above 1"]),
        ("[sampler\n", &["line 3"]),
        ("value = 'cuont'", &["line 3, column 1", "counts.csv has no column", "did you mean `count`?"]),
        ("[model.prior]\nrate.gamma = { shape = -1, rate = 1 }", &["line 4, column 16"]),
        ("[sweep]\n'model.components' = [1, 0]", &["line 4"]),
        ("[sweep]\n'sampler.sead' = [1]", &["line 4", "did you mean `seed`?"]),
        ("[sweep]\n'sampler.seed' = [1, 1]", &["line 4", "twice"]),
        ("[sweep]\n'sampler.seed' = '1..9000000000000000000'", &["more than 100,000"]),
        ("[sweep]\n'sampler.seed' = '1..1000'\n'sampler.thin' = '1..1000'", &["line 5", "more than 100,000"]),
        ("[[sweep.case]]\nname = 'a'\n[[sweep.case]]\nname = 'b'\nsampler.thin = 0", &["line 7"]),
        ("[[sweep.case]]\nsampler.thin = 2", &["line 3", "no name"]),
    ];
    for (text, phrases) in cases {
        scratch.write("bad.toml", &format!("[data]\npath = 'counts.csv'\n{text}\n"));
        assert_refused(&scratch, "run bad.toml", phrases);
    }
}

#[test]
fn a_mistake_in_a_flag_names_the_flag() {
    let scratch = Scratch::new();
    assert_refused(&scratch, "run run.toml --draws -5", &["--draws -5"]);
    assert_refused(&scratch, "run run.toml --draws 1e15", &["--draws 1e15", "500,000,000"]);
    assert_refused(&scratch, "run run.toml --set sampler.stop.es=5", &["--set sampler.stop.es=5", "`ess`"]);
    assert_refused(&scratch, "run run.toml --set sampler.draws.x=5", &["not a table"]);
    assert_refused(&scratch, "run run.toml --set draws", &["no value"]);
    assert_refused(&scratch, "fit counts.csv -k 0", &["-k 0"]);
    assert_refused(&scratch, "fit counts.csv -k 3..1", &["-k 3..1"]);
    assert_refused(&scratch, "fit counts.csv --family poison", &["poisson"]);
    assert_refused(&scratch, "fit counts.csv --out counts.csv", &["not a folder"]);
    assert_mentions(&finish(scratch.command("run run.toml").env("GIBBOUS_SIMD", "mmx"), 2).err, &["mmx"]);
}

#[test]
fn a_missing_or_faulty_file_is_named() {
    let scratch = Scratch::new();
    assert_refused(&scratch, "run absent.toml", &["absent.toml"]);
    assert_refused(&scratch, "fit absent.csv", &["absent.csv"]);
    assert_refused(&scratch, "run counts.csv", &["gibbous fit"]);
    scratch.write("lost.toml", "[data]\npath = 'absent.csv'\n");
    assert_refused(&scratch, "run lost.toml", &["lost.toml, line 2, column 1", "no such file as absent.csv"]);
    scratch.write("empty.toml", "");
    assert_refused(&scratch, "run empty.toml", &["empty.toml", "no data file"]);
    scratch.write("counts.csv", "count\n1\n-2\n");
    assert_refused(&scratch, "run run.toml", &["counts.csv, line 3"]);
}

#[test]
fn a_folder_that_cannot_be_made_is_a_system_failure() {
    assert_mentions(&Scratch::new().run("run run.toml --out counts.csv/out", 1).err, &["counts.csv/out"]);
}

#[test]
fn draws_that_no_disk_could_hold_are_refused_at_once() {
    let scratch = Scratch::new();
    let printed = scratch.run("fit counts.csv -k 901..1000 --draws 1e7 --out out", 2);
    assert!(
        printed.err.contains("the whole disk holds") || printed.err.contains("of memory"),
        "{}",
        printed.err
    );
    assert!(!scratch.path("out").exists());
}

#[test]
fn parameters_that_no_memory_could_track_are_refused_at_once() {
    let scratch = Scratch::new();
    let rows: String = (0..50_000).map(|row| format!("{}\n", row % 7)).collect();
    scratch.write("units.csv", &format!("count\n{rows}"));
    let printed = scratch.run("fit units.csv --set model.kind=poisson-gamma --chains 65536 --out out", 2);
    assert_mentions(&printed.err, &["65,536 chains and 50,002 parameters", "of memory"]);
    assert!(!scratch.path("out").exists());
}

#[test]
fn a_prior_too_vague_for_floats_is_named_without_a_long_run() {
    let scratch = Scratch::new();
    scratch.write("few.csv", "x\n1.2\n0.7\n-0.3\n0.1\n2.2\n-1.4\n");
    let command =
        "fit few.csv --family normal --set model.prior.precision.gamma={shape=0.001,rate=0.001} --out out";
    assert_mentions(&scratch.run(command, 3).out, &["Many draws of sd[", "very vague prior"]);
    assert!(scratch.csv("out/fits.csv")[0]["draws"].parse::<u64>().unwrap() < 100_000);
    assert_mentions(&scratch.run(command, 3).err, &["nothing was sampled"]);
}

#[test]
fn predictions_never_replace_a_run_s_results() {
    let scratch = Scratch::new();
    scratch.run("fit counts.csv --out out", 0);
    scratch.run("fit counts.csv -k 1 --out other", 0);
    let before = scratch.snapshot("out");
    assert!(scratch.run("predict other --out out/summary.csv", 2).err.contains("belongs to a run's results"));
    assert!(scratch.snapshot("out") == before);
}

#[test]
fn a_list_of_columns_in_one_name_is_spelled_out() {
    let scratch = Scratch::new();
    scratch.write("wide.csv", "a,b,c,d\n1,2,x,y\n3,5,x,z\n");
    for family in ["poisson", "multivariate-normal"] {
        let phrases = ["--value a --value b", r#"value = ["a", "b"]"#];
        assert_refused(&scratch, &format!("fit wide.csv --family {family} --value a,b"), &phrases);
    }
    assert_refused(&scratch, "fit wide.csv --value a --by c,d", &["--by c --by d"]);
}

#[test]
fn whole_numbers_are_written_alike_in_every_flag_and_key() {
    let scratch = Scratch::new();
    let simulate = |rows: &str| format!("simulate run.toml --out - --replicates 2.0 --rows {rows}");
    for text in ["1500", "1_500", "1.5e3"] {
        assert_eq!(scratch.run(&simulate(text), 0).out.lines().count(), 3001);
        let keys = format!(
            "--draws {text} --warmup {text} --set model.components=2e0 --threads 1e1 --set data.skip=0e0"
        );
        let plan = format!("run run.toml --dry-run --format csv {keys} --set sweep.sampler.seed=1..{text}");
        assert_mentions(&scratch.run(&plan, 0).out, &["seed=1500,to run,100,4,1500"]);
    }
    for text in ["2.5", "0", "1e10", "many"] {
        assert_refused(&scratch, &simulate(text), &["--rows", "from 1 to 4,294,967,295"]);
    }
}

#[test]
fn every_command_reads_a_data_setting_alike() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --out run --no-report", 0);
    // The first line looks like a row, so only `data.skip` leaves it out.
    scratch.write("table.txt", &format!("7 7\ncount other\n{}", "1 2\n3 5\n".repeat(10)));
    scratch.write("matrix.txt", "1 0\n0.5 0.5\n0.25 0.75\n");
    for command in [
        "fit table.txt --value count --dry-run --out dry",
        "predict run table.txt --out -",
        "diagnose table.txt --allow-unconverged",
        "markov matrix.txt",
    ] {
        let with = |settings: &[&str], status| {
            finish(scratch.command(command).args(settings.iter().flat_map(|set| ["--set", set])), status)
        };
        let expected = with(&["data.skip=1"], 0).out;
        for skip in ["data.skip=1e0", "data.skip = 1", "data.\"skip\"=1.0"] {
            assert_eq!(with(&[skip], 0).out, expected, "{command} --set {skip}");
        }
        assert_eq!(with(&["data.skip=1", "data.delimiter= "], 0).out, expected, "{command}");
        assert_mentions(&with(&["data.skip=1.5"], 2).err, &["a whole number", "in --set data.skip=1.5"]);
        assert_mentions(&with(&["data.skip"], 2).err, &["gives no value"]);
        assert_mentions(&with(&["data.skp=1"], 2).err, &["`data.skp`", "skip"]);
    }
    for arguments in [
        "predict run --out - --set data.value=count",
        "diagnose table.txt --set data.missing=drop",
        "markov matrix.txt --set data.header=true",
        "markov matrix.txt --set sampler.seed=2",
    ] {
        assert_refused(&scratch, arguments, &["cannot set", "its keys are data.delimiter"]);
    }
}

#[test]
fn an_interrupted_dry_run_promises_nothing() {
    let scratch = Scratch::new();
    let mut command = scratch.command("fit - --dry-run");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so it returns once the command is reading.
    let mut input = child.stdin.take().unwrap();
    input.write_all("1\n".repeat(1 << 20).as_bytes()).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code().is_none() && output.stderr.is_empty(), "{output:?}");
}
