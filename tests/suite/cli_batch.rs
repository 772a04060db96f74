//! Sweeps and groups.

use crate::common::{CONFIG, Row, Scratch, assert_mentions, counts};

fn write_groups(scratch: &Scratch, name: &str, labels: &[&str]) {
    let rows = labels.iter().flat_map(|label| counts().map(move |count| format!("{label},{count}\n")));
    scratch.write(name, &("site,count\n".to_owned() + &rows.collect::<String>()));
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

#[test]
fn a_fit_in_a_sweep_equals_that_fit_alone_and_a_wider_sweep_adds_to_it() {
    let scratch = Scratch::new();
    scratch.run("fit counts.csv -k 2..2 --draws 1000 --out sweep", 0);
    let before = scratch.snapshot("sweep/components=2");
    scratch.run("fit counts.csv -k 1..2 --draws 1000 --out sweep", 0);
    assert!(scratch.snapshot("sweep/components=2") == before);
    assert_mentions(&scratch.run("fit counts.csv -k 1..1 --draws 1000 --out sweep", 0).err, &["wider sweep"]);
    assert_eq!(column(&scratch.csv("sweep/fits.csv"), "model.components"), ["1", "2"]);
    assert!(scratch.read("sweep/summary.csv").starts_with(b"model.components,variable,"));
    scratch.run("run run.toml --out alone", 0);
    scratch.assert_same_results("sweep/components=2", "alone");
    let reprinted = scratch.run("run run.toml --out sweep/components=2", 0);
    assert_mentions(&reprinted.err, &["nothing was sampled"]);
}

#[test]
fn cases_that_differ_only_in_length_are_kept_apart() {
    let scratch = Scratch::new();
    scratch.run("run run.toml --set sweep.sampler.draws=[1500,1000] --out sweep", 0);
    scratch.run("run run.toml --out alone", 0);
    scratch.assert_same_results("sweep/draws=1000", "alone");
    assert_eq!(scratch.parquet("sweep/draws=1500/draws.parquet").len(), 6000);
}

#[test]
fn named_cases_cross_with_swept_keys() {
    let scratch = Scratch::new();
    let sweep = "[sweep]\n'sampler.seed' = '1..2'\n\
        [[sweep.case]]\nname = 'one'\nmodel.components = 1\n\
        [[sweep.case]]\nname = '../two'\n'model.components' = 2\nsampler.chains = 3\n";
    scratch.write("sweep.toml", &format!("{CONFIG}{sweep}"));
    assert_mentions(
        &scratch.run("run sweep.toml --out out --dry-run", 0).out,
        &["4 fits", "case=one,seed=2", "kB"],
    );
    assert!(!scratch.path("out").exists());

    scratch.run("run sweep.toml --out out", 0);
    let fits = scratch.csv("out/fits.csv");
    assert_eq!(column(&fits, "case"), ["one", "one", "../two", "../two"]);
    assert_eq!(column(&fits, "sampler.seed"), ["1", "2", "1", "2"]);
    let last = scratch.json("out/run.json")["folders"][3].as_str().unwrap().to_owned();
    assert!(!last.contains('/'));
    assert_eq!(scratch.parquet(&format!("out/{last}/draws.parquet")).len(), 3000);

    scratch.run("run sweep.toml --out pinned --seed 5", 0);
    assert_eq!(scratch.csv("pinned/fits.csv").len(), 2);
}

#[test]
fn a_group_does_not_depend_on_the_others_and_its_label_stays_text() {
    let scratch = Scratch::new();
    write_groups(&scratch, "one.csv", &["b"]);
    write_groups(&scratch, "three.csv", &["b", "=1+1", "007"]);
    for name in ["one", "three"] {
        scratch.run(&format!("fit {name}.csv --value count --by site --draws 1000 --out {name}"), 0);
    }
    let of_b =
        |file| scratch.parquet(file).into_iter().filter(|row| row["site"] == "\"b\"").collect::<Vec<_>>();
    assert_eq!(of_b("one/draws.parquet").len(), 4000);
    assert!(of_b("one/draws.parquet") == of_b("three/draws.parquet"));
    let fits = scratch.csv("three/fits.csv");
    let mut sites = column(&fits, "site");
    sites.sort_unstable();
    assert_eq!(sites, ["'=1+1", "007", "b"]);

    for out in ["three", "fresh"] {
        scratch.run(&format!("fit three.csv --value count --by site --draws 1500 --out {out}"), 0);
    }
    scratch.assert_same_results("three", "fresh");
}

#[test]
fn a_failed_group_is_recorded_and_the_rest_go_on() {
    let scratch = Scratch::new();
    let rows: String = counts().map(|count| format!("b,{count},1\n")).collect();
    scratch.write("sites.csv", &format!("status,count,years\na,0,0\n{rows}"));
    let printed = scratch.run("fit sites.csv --value count --exposure years --by status --out out", 4);
    assert_mentions(&printed.out, &["Failed: 1 fit", "of `count`, with exposure from `years`"]);
    let fits = scratch.csv("out/fits.csv");
    assert_eq!(column(&fits, "status_by"), ["a", "b"]);
    assert_eq!(column(&fits, "status"), ["failed", "converged"]);
    assert!(!fits[0]["reason"].is_empty() && printed.out.contains(&fits[0]["reason"]));
}

#[test]
fn many_fits_share_one_screen() {
    let scratch = Scratch::new();
    let labels: Vec<String> = (0..100).map(|site| site.to_string()).collect();
    write_groups(&scratch, "many.csv", &labels.iter().map(String::as_str).collect::<Vec<_>>());
    let printed = scratch.run("fit many.csv --value count --by site -k 1 --set output.draws=false", 0);
    assert_mentions(&printed.out, &["100 groups", "100 of 100 fits"]);
    assert!(printed.out.lines().count() < 45);
}
