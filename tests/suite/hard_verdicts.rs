//! Data on which a verdict, a fit check or a `poisson-gamma` default could mislead, and data on which the
//! same checks must stay quiet. See `fixtures/hard-cases/verdicts/README.md`.

use std::fmt::Display;
use std::path::Path;

use gibbous::analysis::{Heaping, Likeness, Place, Ties};
use gibbous::data::Rows;
use gibbous::math::random::{self, Rng};
use gibbous::model::RowShape;
use rand_distr::{Distribution, Poisson};

use crate::common::{Row, Scratch, assert_mentions, number};

const NUMBERS: RowShape = RowShape { values: 1, size: None, counts: false, bounded: false };
const COUNTS: RowShape = RowShape { counts: true, ..NUMBERS };
const EXPOSED: RowShape = RowShape { size: Some(1), ..COUNTS };

/// A scratch folder with these files of the repository.
fn with_files(folder: &str, names: &[&str]) -> Scratch {
    let (scratch, folder) = (Scratch::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    for name in names {
        std::fs::copy(folder.join(name), scratch.path(name)).unwrap();
    }
    scratch
}

fn with_cases(names: &[&str]) -> Scratch {
    with_files("tests/fixtures/hard-cases/verdicts", names)
}

fn table(header: &str, rows: impl IntoIterator<Item = impl Display>) -> String {
    rows.into_iter().fold(format!("{header}\n"), |text, row| format!("{text}{row}\n"))
}

fn rng(purpose: &str) -> Rng {
    random::stream(random::key(1, &[purpose]), 0)
}

fn poisson(mean: f64, rng: &mut Rng) -> f64 {
    Poisson::new(mean).map_or(0.0, |poisson| poisson.sample(rng))
}

fn gamma(shape: f64, mean: f64, rng: &mut Rng) -> f64 {
    random::log_gamma(shape, rng).exp() * mean / shape
}

#[track_caller]
fn assert_silent_on(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(!text.contains(phrase), "{phrase:?} in:\n{text}");
    }
}

// The choice of k.

#[test]
fn a_rival_that_has_not_converged_blocks_a_firm_choice_however_far_behind() {
    let scratch = Scratch::new();
    assert_mentions(&scratch.run("fit counts.csv -k 2..2 --out run", 0).out, &["Converged"]);
    // The folder keeps its long run of k = 2.
    let printed = scratch.run("fit counts.csv -k 1..2 --draws 30 --out run", 3).out;
    assert_mentions(&printed, &["So far k = 2", "The choice is not firm: the evidence for k = 1 is unknown"]);
    let rows = scratch.csv("run/comparison.csv");
    assert!(rows.iter().any(|row| row["best"] == "true" && row["evidence_trusted"] == "true"));
    assert!(rows.iter().all(|row| row["firm"] == "false"));
    assert_mentions(&scratch.run("fit counts.csv -k 1..2 --out run", 0).out, &["The choice is firm"]);
}

#[test]
fn wine_has_no_firm_choice_on_a_short_run() {
    let scratch = with_cases(&["wine.csv"]);
    let header = String::from_utf8(scratch.read("wine.csv")).unwrap();
    let columns = header.lines().next().unwrap().split(',').filter(|name| *name != "cultivar");
    let values: String = columns.map(|name| format!(" --value {name}")).collect();
    let command = format!("fit wine.csv --family multivariate-normal{values} --no-report --out run");
    scratch.run(&format!("{command} -k 1..1"), 0);
    let printed = scratch.run(&format!("{command} -k 1..3 --draws 50"), 3).out;
    assert_mentions(&printed, &["The choice is not firm", "is unknown without a converged fit"]);
    assert_silent_on(&printed, &["its probability is"]);
}

/// The counts hardly decide between three components and four, so the weights' prior has a say.
#[test]
fn the_prior_that_changes_the_best_k_is_named_and_a_full_run_under_it_agrees() {
    let scratch = with_files("configs/data", &["earthquakes.csv"]);
    let fit = |concentration: f64| {
        let prior = format!(
            "{{rate.gamma={{shape=0.5,rate=0.0125}},weight.dirichlet.concentration={concentration}}}"
        );
        let command =
            format!("fit earthquakes.csv --value count -k 3..4 --set model.prior={prior} --draws 8000");
        (scratch.run(&format!("{command} --out run --force"), 0).out, scratch.csv("run/comparison.csv"))
    };
    let (printed, rows) = fit(1.0);
    // Which is best may change, but neither leads by 3 to 1.
    assert_mentions(&printed, &["k = 3 is chosen", "The choice is firm"]);
    assert_mentions(&rows[1]["best_if"], &["weight wider"]);
    assert_eq!(fit(0.5).1[1]["best"], "true");
}

/// The noise in a full covariance matrix of 275 coordinates would make the error about 0.17.
#[test]
fn the_evidence_is_precise_with_hundreds_of_coordinates() {
    let (scratch, rng) = (Scratch::new(), &mut rng("columns"));
    let names: Vec<_> = (1..=22).map(|column| format!("x{column}")).collect();
    let mut row = || names.iter().map(|_| random::normal(rng).to_string()).collect::<Vec<_>>().join(",");
    scratch.write("wide.csv", &table(&names.join(","), (0..150).map(|_| row())));
    let values = names.join(" --value ");
    scratch.run(
        &format!("fit wide.csv --family multivariate-normal --value {values} -k 1..1 --no-report --out run"),
        0,
    );
    assert!(number(&scratch.csv("run/comparison.csv")[0], "log_marginal_likelihood_se") < 0.08);
}

// Advice.

const TWO_PEAKS: &str = "[model]\nkind = 'density'\nparameters.x = {}\n\
    log_density = 'log_mix(0.5, normal_lpdf(x, -1, 0.01), normal_lpdf(x, 1, 0.01))'\n";

#[test]
fn a_stalled_run_ends_early_says_why_and_is_reprinted() {
    let scratch = Scratch::new();
    scratch.write("peaks.toml", TWO_PEAKS);
    let command = "run peaks.toml --method metropolis --chains 12 --out run";
    let printed = scratch.run(command, 3).out;
    assert_mentions(
        &printed,
        &["the ESS of x has stopped growing", "More draws are unlikely", "--method auto"],
    );
    assert_silent_on(&printed, &["--draws", "max_draws", "label switching", "funnel"]);
    let fit = &scratch.csv("run/fits.csv")[0];
    assert!(number(fit, "draws") < 100_000.0 && fit["reason"].contains("stopped growing"));
    let before = scratch.snapshot("run");
    assert_eq!(scratch.run(command, 3).out, printed);
    assert!(scratch.snapshot("run") == before);
}

/// The posterior lies on a thin, curved sheet. The means and their errors are by importance sampling in the
/// mixing distribution's mean and variance, from `scripts/reference/motor_claims.py`.
#[test]
fn weak_data_converge_along_their_ridge() {
    let scratch = with_cases(&["motor_claims.csv"]);
    let flags = "--value claims --exposure exposure --frequency policies";
    scratch.run(&format!("fit motor_claims.csv {flags} --no-report --out out"), 0);
    let summary = scratch.csv("out/summary.csv");
    for (name, mean, error) in
        [("rate[1]", 0.0740, 0.0003), ("rate[2]", 0.3435, 0.0005), ("weight[2]", 0.3521, 0.0012)]
    {
        let row = summary.iter().find(|row| row["variable"] == name).unwrap();
        let z = (number(row, "mean") - mean) / number(row, "mcse_mean").hypot(error);
        assert!(z.abs() < 4.5, "{name}: {z}");
    }
}

#[test]
fn the_centred_eight_schools_are_named_as_a_funnel() {
    let scratch = with_cases(&["schools.toml"]);
    let printed = scratch.run("run schools.toml --method slice --draws 400 --no-report", 3).out;
    assert_mentions(&printed, &["the posterior is a funnel: as tau falls"]);
    assert_silent_on(&printed, &["log density"]);
}

#[test]
fn label_switching_is_named_and_real_modes_are_not_mistaken_for_it() {
    let scratch = with_files("configs/data", &["faithful.csv"]);
    scratch.write(
        "swap.toml",
        "data.path = 'faithful.csv'\n[model]\nkind = 'density'\n\
         parameters = { a = {}, b = {}, w = { lower = 0, upper = 1 } }\n\
         log_density = 'normal_lpdf(a, 3, 3) + normal_lpdf(b, 3, 3)'\n\
         log_likelihood = 'log_mix(w, normal_lpdf(eruptions, a, 0.4), normal_lpdf(eruptions, b, 0.4))'",
    );
    let phrases = ["label switching: a and b trade values", "put a and b in order"];
    assert_mentions(&scratch.run("run swap.toml", 0).out, &phrases);
    assert_mentions(
        &scratch.run("run swap.toml --method metropolis --chains 12 --draws 500", 3).out,
        &phrases,
    );

    // These have modes in the same places, but each moves by itself.
    let peaks = |name| format!("log_mix(0.5, normal_lpdf({name}, -1, 0.1), normal_lpdf({name}, 1, 0.1))");
    let model = "[model]\nkind = 'density'\nparameters = { a = {}, b = {} }";
    scratch.write("apart.toml", &format!("{model}\nlog_density = '{} + {}'", peaks("a"), peaks("b")));
    let printed = scratch.run("run apart.toml", 0).out;
    assert_mentions(&printed, &["several modes"]);
    assert_silent_on(&printed, &["label switching"]);
}

#[test]
fn a_run_that_is_only_short_is_told_to_go_on() {
    let printed = Scratch::new().run("fit counts.csv --method gibbs --draws 60", 3).out;
    assert_mentions(&printed, &["Next: run the same command with --draws"]);
}

// Piles, heaps, absent values and runs.

#[test]
fn absent_zeros_are_named_as_truncation() {
    let scratch = with_cases(&["cottontails.csv"]);
    let printed = scratch.run("fit cottontails.csv --value captures --frequency rabbits -k 1..3", 0).out;
    assert_mentions(&printed, &["`captures` has no zeros, where it expects", "truncation"]);
}

#[test]
fn an_abrupt_end_is_truncation_and_an_outlier_is_not() {
    let (scratch, rng) = (Scratch::new(), &mut rng("truncation"));
    let values: Vec<f64> = (0..600).map(|_| random::normal(rng)).collect();
    scratch.write("cut.csv", &table("x", values.iter().filter(|x| **x < 0.5)));
    assert_mentions(
        &scratch.run("fit cut.csv --family normal -k 1", 0).out,
        &["no values above", "truncation"],
    );
    scratch.write("wild.csv", &table("x", values.iter().chain(&[40.0])));
    let printed = scratch.run("fit wild.csv --family normal -k 1", 0).out;
    assert_mentions(&printed, &["the largest `x` is 40"]);
    assert_silent_on(&printed, &["truncation"]);
}

#[test]
fn a_detection_limit_is_named_whatever_k_wins() {
    let scratch = with_cases(&["floor.csv"]);
    let command = "fit floor.csv --family normal -k 1..2 --draws 500 --allow-unconverged --out run";
    let phrases = ["a pile of 28 rows (5.6%) at 1.5, its smallest value", "censored"];
    let printed = scratch.run(command, 0).out;
    assert_mentions(&printed, &phrases);
    assert_silent_on(&printed, &["truncation"]);
    assert_mentions(&scratch.json("run/run.json")["warnings"].to_string(), &phrases);
}

fn ties(values: impl IntoIterator<Item = f64>, shape: RowShape) -> Option<Ties> {
    Ties::new(&Rows::collapsed(vec![values.into_iter().collect()], None), shape, 0)
}

#[test]
fn caps_codes_imputed_values_and_heaps_are_told_apart() {
    let rng = &mut rng("piles");
    let exact: Vec<f64> = (0..400).map(|_| 50.0 + 10.0 * random::normal(rng)).collect();
    let rounded = || exact.iter().map(|x| x.round());
    let piles = |ties: Option<Ties>| {
        Vec::from_iter(ties.unwrap().piles().iter().map(|pile| (pile.value, pile.place)))
    };
    assert_eq!(piles(ties(rounded().map(|x| x.min(60.0)), NUMBERS)), [(60.0, Place::Ceiling)]);
    assert_eq!(piles(ties(rounded().chain([-999.0; 6]), NUMBERS)), [(-999.0, Place::Apart)]);
    assert_eq!(piles(ties(exact.iter().copied().chain([50.0; 15]), NUMBERS)), [(50.0, Place::Within)]);
    let counts: Vec<f64> = (0..400).map(|_| poisson(3.0, rng)).collect();
    assert_eq!(piles(ties(counts.into_iter().chain([99.0; 8]), COUNTS)), [(99.0, Place::Apart)]);

    let coarse = |(row, x): (usize, f64)| if row % 5 < 2 { 5.0 * (x / 5.0).round() } else { x };
    assert_eq!(
        Heaping::find(&ties(rounded().enumerate().map(coarse), NUMBERS).unwrap()).unwrap().multiple,
        5.0
    );
}

/// At a true false-alarm rate of 0.2%, over 18 alarms in 3,600 has a chance of 2e-4.
#[test]
fn independent_smooth_rows_seldom_get_a_note() {
    type Make = fn(usize, &mut Rng) -> Vec<f64>;
    fn either(rng: &mut Rng, chance: f64, [a, b]: [f64; 2]) -> f64 {
        if random::uniform(rng) < chance { a } else { b }
    }
    let models: [(&str, RowShape, Make); 12] = [
        ("fine rounding", NUMBERS, |_, rng| vec![(100.0 * random::normal(rng)).round() / 100.0]),
        ("coarse rounding", NUMBERS, |_, rng| vec![(0.4 * random::normal(rng)).round()]),
        ("narrow clusters on round numbers", NUMBERS, |_, rng| {
            vec![(10.0 * (9.0 * random::uniform(rng)).ceil() + 0.7 * random::normal(rng)).round()]
        }),
        ("a narrow cluster on a broad one", NUMBERS, |_, rng| {
            vec![(either(rng, 0.3, [0.7, 10.0]) * random::normal(rng)).round()]
        }),
        ("differences of rounded values", NUMBERS, |_, rng| {
            let [a, b] = [(); 2].map(|()| (700.0 + 8.0 * random::normal(rng)).round() / 10.0);
            vec![a - b]
        }),
        ("two significant digits", NUMBERS, |_, rng| {
            vec![format!("{:.1e}", (2.0 * random::normal(rng)).exp()).parse().unwrap()]
        }),
        ("times in whole days", NUMBERS, |_, rng| {
            vec![gamma(1.0, either(rng, 0.5, [1.0, 20.0]), rng).floor()]
        }),
        ("two rates", COUNTS, |_, rng| vec![poisson(either(rng, 0.7, [1.0, 30.0]), rng)]),
        ("rare events", COUNTS, |_, rng| vec![poisson(0.02, rng)]),
        ("overdispersed counts", COUNTS, |_, rng| vec![poisson(gamma(0.2, 20.0, rng), rng)]),
        ("a rare high rate", COUNTS, |_, rng| vec![poisson(either(rng, 0.97, [0.5, 200.0]), rng)]),
        ("seasonal exposures", EXPOSED, |row, rng| {
            let exposure = (2.0 * (row as f64 / 8.0).sin()).exp();
            vec![poisson(either(rng, 0.8, [0.2, 2.0]) * exposure, rng), exposure]
        }),
    ];
    let (rng, mut alarms) = (&mut rng("false alarms"), Vec::new());
    for (name, shape, make) in models {
        for size in [30, 200, 2000].repeat(100) {
            let rows: Vec<_> = (0..size).map(|row| make(row, rng)).collect();
            let ties = ties(rows.iter().map(|row| row[0]), shape);
            let found = [
                ("pile", ties.as_ref().is_some_and(|ties| !ties.piles().is_empty())),
                ("heaping", ties.as_ref().and_then(Heaping::find).is_some()),
                ("likeness", Likeness::find(&rows.concat(), shape).is_some()),
            ];
            alarms.extend(found.into_iter().filter(|(_, found)| *found).map(|(what, _)| (name, size, what)));
        }
    }
    println!("{} false alarms: {alarms:?}", alarms.len());
    assert!(alarms.len() <= 18, "{alarms:?}");
}

#[test]
fn runs_of_high_years_name_the_hidden_markov_model() {
    let scratch = with_files("configs/data", &["earthquakes.csv"]);
    let note = ["neighbouring rows are alike", "hidden Markov model"];
    assert_mentions(&scratch.run("fit earthquakes.csv --value count -k 3", 0).out, &note);

    // The same counts in the order of time, sorted, and shuffled, as three groups whose rows alternate.
    let years: Vec<u32> =
        scratch.csv("earthquakes.csv").iter().map(|row| number(row, "count") as u32).collect();
    let (mut sorted, mut shuffled) = (years.clone(), years.clone());
    sorted.sort_unstable();
    rand::seq::SliceRandom::shuffle(&mut shuffled[..], &mut rng("shuffle"));
    let rows = (0..years.len()).map(|at| format!("a,{}\nb,{}\nc,{}", sorted[at], years[at], shuffled[at]));
    scratch.write("orders.csv", &table("order,count", rows));
    let printed = scratch.run("fit orders.csv --value count --by order -k 2", 0).out;
    assert_mentions(&printed, &["for order=b, neighbouring rows are alike"]);
    assert_eq!(printed.matches(note[0]).count(), 1, "{printed}");

    // Short lines that repeat are counted without being read, but not before the order has been seen.
    for (name, counts) in [("years", &years), ("sorted", &sorted)] {
        let mut counts = counts.repeat(40);
        if name == "sorted" {
            counts.sort_unstable();
        }
        scratch.write("long.csv", &table("count", counts));
        let printed = scratch.run(&format!("fit long.csv -k 1 --out {name}"), 0).out;
        assert_eq!(printed.contains(note[0]), name == "years", "{printed}");
    }
    scratch.assert_same_results("years", "sorted");
}

// The defaults of `poisson-gamma`.

/// The summary of a converged fit to `units.csv`, by variable.
#[track_caller]
fn poisson_gamma(scratch: &Scratch, flags: &str) -> impl Fn(&str) -> Row + use<> {
    let model = "--set model.kind=poisson-gamma --no-report --out run --force";
    scratch.run(&format!("fit units.csv --value c {model} {flags}"), 0);
    let rows = scratch.csv("run/summary.csv");
    move |name| rows.iter().find(|row| row["variable"] == name).unwrap().clone()
}

#[track_caller]
fn assert_holds(row: &Row, truth: f64) {
    assert!(number(row, "q2.5") < truth && truth < number(row, "q97.5"), "{truth} is outside {row:?}");
}

#[test]
fn alpha_may_be_large_and_the_old_defaults_can_be_written() {
    let scratch = with_cases(&["pg2.csv"]);
    std::fs::rename(scratch.path("pg2.csv"), scratch.path("units.csv")).unwrap();
    let learnt = poisson_gamma(&scratch, "")("alpha");
    assert_holds(&learnt, 2500.0);
    assert_mentions(&scratch.json("run/run.json")["warnings"].to_string(), &["alpha", "read the quantiles"]);

    let prior = scratch.json("run/run.json")["config"]["model"]["prior"].clone();
    let prior = toml::Value::try_from(prior).unwrap().to_string().replace(' ', "");
    assert_eq!(poisson_gamma(&scratch, &format!("--set model.prior={prior}"))("alpha"), learnt);

    let firm = "--set model.prior={alpha.gamma={shape=0.1,rate=0.01},beta.gamma={shape=0.1,rate=20.142}}";
    let alpha = poisson_gamma(&scratch, firm)("alpha");
    assert!(number(&alpha, "q97.5") < 500.0, "{alpha:?}");
}

/// Where the rates' spread swamps the Poisson noise, the counts' scale says nothing about α.
#[test]
fn alpha_is_the_same_in_any_units_and_for_counts_near_2_to_the_53() {
    let (scratch, rng) = (Scratch::new(), &mut rng("units"));
    let rates: Vec<f64> = (0..20).map(|_| gamma(50.0, 1.0, rng)).collect();
    let fits = [(1e6, 1.0), (1e6, 1e-40), (5e15, 1e30)].map(|(mean, exposure): (f64, f64)| {
        scratch.write(
            "units.csv",
            &table("c,t", rates.iter().map(|rate| format!("{:.0},{exposure:e}", rate * mean))),
        );
        let fit = poisson_gamma(&scratch, "--exposure t");
        let (count, rate) = (rates[0] * mean, fit("rate[1]"));
        assert!((number(&rate, "sd") * exposure / count.sqrt() - 1.0).abs() < 0.1, "{rate:?}");
        fit("alpha")
    });
    for fit in &fits[1..] {
        let error = number(fit, "mcse_mean").hypot(number(&fits[0], "mcse_mean"));
        assert!((number(fit, "mean") - number(&fits[0], "mean")).abs() < 4.5 * error, "{fits:?}");
    }
    let refusal = scratch.run("fit units.csv --value c --set model.kind=poisson-gamma --method gibbs", 2).err;
    assert_mentions(&refusal, &["loses its precision", "`auto`"]);
}

/// For large counts, α / mean has a posterior that does not depend on the mean, so small and huge must agree.
#[test]
fn pure_poisson_counts_are_pooled_at_any_size() {
    let (scratch, rng) = (Scratch::new(), &mut rng("pooled"));
    let noise: Vec<f64> = (0..30).map(|_| random::normal(rng)).collect();
    let fits = [1e4, 4e15].map(|mean: f64| {
        scratch.write("units.csv", &table("c", noise.iter().map(|z| (mean + z * mean.sqrt()).round())));
        let fit = poisson_gamma(&scratch, "--draws 4000");
        [number(&fit("alpha"), "q50") / mean, number(&fit("rate[1]"), "sd") / mean.sqrt()]
    });
    for (small, huge) in fits[0].into_iter().zip(fits[1]) {
        assert!((huge / small - 1.0).abs() < 0.15, "{fits:?}");
    }
    // A count alone would give its rate an sd of 1 in these units.
    assert!(fits[0][1] < 0.7, "{fits:?}");
}

#[test]
fn overdispersed_counts_and_rare_events_are_recovered() {
    let (scratch, rng) = (Scratch::new(), &mut rng("extremes"));
    for (alpha, mean, units) in [(0.05, 1000.0, 100), (1.0, 0.02, 300)] {
        let counts: Vec<f64> = (0..units).map(|_| poisson(gamma(alpha, mean, rng), rng)).collect();
        scratch.write("units.csv", &table("c", counts));
        let fit = poisson_gamma(&scratch, "");
        assert_holds(&fit("alpha"), alpha);
        assert_holds(&fit("beta"), alpha / mean);
    }
    scratch.write("units.csv", &table("c", [0; 50]));
    assert!(number(&poisson_gamma(&scratch, "")("rate[1]"), "q97.5") > 0.02);
}

#[test]
fn every_method_agrees_under_the_defaults() {
    let scratch = with_files("configs/data", &["pumps.csv"]);
    let text = String::from_utf8(scratch.read("pumps.csv")).unwrap();
    scratch.write("units.csv", &text.replace("failures", "c"));
    let fits = ["auto", "gibbs"]
        .map(|method| poisson_gamma(&scratch, &format!("--exposure time --method {method}")));
    // By quadrature over ln α and ln β.
    for (name, exact) in [("alpha", 0.79040), ("beta", 1.17359), ("rate[10]", 2.04712)] {
        for row in fits.iter().map(|fit| fit(name)) {
            assert!((number(&row, "mean") - exact).abs() < 4.5 * number(&row, "mcse_mean"), "{row:?}");
        }
    }
}
