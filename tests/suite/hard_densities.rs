//! Densities and Gaussian processes whose mass lies where a plain search, or plain arithmetic, would miss it.
//!
//! The inputs are in `fixtures/hard-cases/modes`, and `scripts/reference/hard_densities.py` gives their answers
//! without MCMC. Each check allows 4.5 standard errors, a false-alarm rate of 7e-6.

use std::f64::consts::TAU;
use std::fs;

use gibbous::math::random;
use gibbous::{Bounds, LogDensity, Method, Plan};

use crate::common::{Row, Scratch, assert_mentions, number};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/hard-cases/modes");

/// A folder with a config in `model.toml`, and any data.
struct Case(Scratch);

/// The summary of a run that converged.
struct Fit(Vec<Row>);

impl Case {
    fn stored(name: &str) -> Self {
        let scratch = Scratch::new();
        fs::copy(format!("{CASES}/{name}.toml"), scratch.path("model.toml")).unwrap();
        if let Ok(data) = fs::read_to_string(format!("{CASES}/{name}.csv")) {
            scratch.write(&format!("{name}.csv"), &data);
        }
        Self(scratch)
    }

    /// A density of unbounded parameters, each named by one letter.
    fn density(letters: &str, log_density: &str) -> Self {
        let scratch = Scratch::new();
        let parameters: String = letters.chars().map(|name| format!("parameters.{name} = {{}}\n")).collect();
        scratch.write(
            "model.toml",
            &format!("[model]\nkind = 'density'\n{parameters}log_density = '{log_density}'"),
        );
        Self(scratch)
    }

    /// A Gaussian process for rows of a value and two inputs.
    fn process(rows: impl Iterator<Item = [f64; 3]>) -> Self {
        let scratch = Scratch::new();
        scratch.write(
            "data.csv",
            &rows.fold("y,a,b\n".to_owned(), |text, [y, a, b]| format!("{text}{y},{a},{b}\n")),
        );
        scratch.write(
            "model.toml",
            "data = { path = 'data.csv', value = 'y', inputs = ['a', 'b'] }\nmodel.kind = 'gp'\n",
        );
        Self(scratch)
    }

    fn replacing(self, old: &str, new: &str) -> Self {
        let config = String::from_utf8(self.0.read("model.toml")).unwrap();
        assert!(config.contains(old));
        self.0.write("model.toml", &config.replace(old, new));
        self
    }

    #[track_caller]
    fn fit(&self, flags: &str) -> Fit {
        self.0.run(&format!("run model.toml --out out --force --no-report {flags}"), 0);
        Fit(self.0.csv("out/summary.csv"))
    }
}

impl Fit {
    fn get(&self, variable: &str, statistic: &str) -> f64 {
        number(self.0.iter().find(|row| row["variable"] == variable).unwrap(), statistic)
    }

    #[track_caller]
    fn has(&self, variable: &str, statistic: &str, exact: f64) -> &Self {
        let (found, error) =
            (self.get(variable, statistic), self.get(variable, &format!("mcse_{statistic}")));
        assert!(
            (found - exact).abs() < 4.5 * error,
            "{statistic} of {variable}: {found} ± {error} for {exact}"
        );
        self
    }

    /// For a value that the data were simulated from, which the posterior's own spread must allow for.
    #[track_caller]
    fn recovers(&self, variable: &str, truth: f64) {
        let (mean, sd) = (self.get(variable, "mean"), self.get(variable, "sd"));
        assert!((mean - truth).abs() < 4.5 * sd && sd < 0.5 * truth, "{variable}: {mean} ± {sd} for {truth}");
    }
}

#[test]
fn a_t_location_is_found_at_the_larger_cluster_by_every_method() {
    let case = Case::stored("cau");
    for flags in ["--seed 1", "--seed 2", "--method slice", "--method metropolis", "--method independence"] {
        case.fit(flags).has("m", "mean", 100.0656).has("m", "sd", 0.3385);
    }
}

#[test]
fn far_modes_get_their_masses_or_local_moves_admit_that_they_cannot_cross() {
    let case = Case::stored("far20");
    case.fit("").has("x", "mean", 14.0).has("x", "sd", 85f64.sqrt());
    let walk = "run model.toml --out walk --draws 2000 --method metropolis --set sampler.proposal.sd=1";
    assert_mentions(&case.0.run(walk, 3).out, &["disagree"]);
}

#[test]
fn no_draw_of_a_period_comes_from_a_negligible_mode() {
    let case = Case::stored("period");
    for seed in 1..=4 {
        case.fit(&format!("--seed {seed}")).has("P", "mean", 3.70634).has("P", "sd", 0.008215);
    }
}

#[test]
fn the_shared_search_changes_no_draw() {
    let (case, run) = (Case::stored("period"), "run model.toml --draws 300 --allow-unconverged --no-report");
    case.0.run(&format!("{run} --out one --threads 1"), 0);
    case.0.run(&format!("{run} --out four --threads 4"), 0);
    case.0.assert_same_results("one", "four");
}

#[test]
fn the_centred_eight_schools_converge() {
    let fit = Case::stored("schools").fit("");
    fit.has("mu", "mean", 4.3968).has("mu", "sd", 3.3177).has("tau", "mean", 3.5977).has("tau", "sd", 3.2200);
}

#[test]
fn narrow_components_are_found_in_many_dimensions() {
    let component = |weight: f64, centre: [i32; 5], sd: f64| {
        let terms =
            "abcde".chars().zip(centre).map(|(name, mean)| format!(" + normal_lpdf({name}, {mean}, {sd})"));
        format!("log({weight}){}", terms.collect::<String>())
    };
    let components = [
        component(0.2, [1, 2, 3, 4, 5], 1.0),
        component(0.5, [0, 0, 3, 40, 8], 0.05),
        component(0.3, [-50, 3, 12, -9, 100], 0.01),
    ];
    let fit = Case::density("abcde", &format!("log_sum_exp({})", components.join(", "))).fit("");
    fit.has("a", "mean", -14.8).has("e", "mean", 35.0);
}

#[test]
fn a_slab_keeps_its_mass_beneath_a_spike() {
    let spike = "normal_lpdf(x, 0, 0.001) + normal_lpdf(y, 0, 0.001)";
    let case =
        Case::density("xy", &format!("log_mix(0.5, {spike}, normal_lpdf(x, 0, 3) + normal_lpdf(y, 0, 3))"));
    case.fit("").has("x", "sd", 4.5f64.sqrt());
}

/// Beyond k = 35 the lgammas differ only by their rounding, which makes peaks far above the real mode.
#[test]
fn peaks_that_rounding_makes_are_not_modes() {
    // Each term is 0 but for rounding.
    let terms: String = (1..=6)
        .map(|y| {
            format!(" + 40 * (lgamma({y} + exp(k)) - lgamma(exp(k)) - log_rising_factorial(exp(k), {y}))")
        })
        .collect();
    let case =
        |df: u32| Case::density("k", &format!("log(abs(k) < 42) + student_t_lpdf(k, {df}, 3, 0.5){terms}"));
    case(30).fit("").has("k", "mean", 3.0);
    // Under a Cauchy prior the chains themselves go there.
    let refusal = case(1).0.run("run model.toml --draws 20000", 2).err;
    assert_mentions(&refusal, &["false peak that rounding makes", "log_rising_factorial"]);
}

#[test]
fn a_model_in_rust_is_searched_on_every_scale() {
    struct Far;

    impl LogDensity for Far {
        fn parameters(&self) -> Vec<(String, Bounds)> {
            vec![("x".into(), Bounds::NONE)]
        }

        fn log_density(&self, values: &[f64]) -> f64 {
            (-0.5 * values[0].powi(2)).max(-0.5 * ((values[0] + 5000.0) / 3.0).powi(2))
        }
    }

    let samples = gibbous::sample(&Far, Method::Auto, &Plan::new(1)).unwrap();
    let summary = samples.summary("x").unwrap();
    assert!((summary.mean.unwrap() + 3750.0).abs() < 4.5 * summary.mcse_mean.unwrap(), "{summary:?}");
}

const SURVIVAL: &str = "log(1-Phi((y-mu)/s))";

#[test]
fn a_censored_row_far_in_the_tail_counts_in_full() {
    for form in [SURVIVAL, "normal_lccdf(y | mu, s)"] {
        Case::stored("cens2")
            .replacing(SURVIVAL, form)
            .fit("")
            .has("s", "mean", 1.14228)
            .has("s", "sd", 0.03631);
    }
}

#[test]
fn a_wall_that_rounding_makes_is_refused_and_a_real_one_is_not() {
    // The sum hides the complement from the rewriting.
    let case = Case::stored("cens2").replacing(SURVIVAL, "log((2 - Phi((y-mu)/s)) - 1)");
    for method in ["auto", "slice"] {
        let printed = case.0.run(&format!("run model.toml --out out --force --method {method}"), 2);
        assert_mentions(&printed.err, &["rounding", "`log((2 - Phi((y-mu)/s)) - 1)`", "y = 12", "_lccdf"]);
    }
    for wall in ["log(x > 0)", "exponential_lpdf(x, 1) + x", "0 * log1p(x - 1) + 0 * sqrt(x)"] {
        Case::density("x", &format!("{wall} - x"))
            .replacing("x = {}", "x = { init = 3 }")
            .fit("")
            .has("x", "mean", 1.0);
    }
}

#[test]
fn the_log_of_a_sum_of_exponentials_survives_a_wild_row() {
    Case::stored("under").fit("").has("mu", "mean", -0.02565).has("s", "mean", 1.48770);
}

#[test]
fn a_weekly_cycle_is_not_taken_for_noise() {
    Case::stored("week").fit("").has("noise_var", "mean", 0.008029);
}

#[test]
fn a_daily_cycle_is_found_among_timestamps() {
    Case::stored("gpts").fit("").has("noise_var", "mean", 0.26259);
}

/// Rows whose value is a function of two uniform inputs, plus noise.
fn simulated(count: usize, sd: f64, curve: fn(f64, f64) -> f64) -> Vec<[f64; 3]> {
    let rng = &mut random::stream([7; 32], 0);
    let row = |_| {
        let (a, b) = (random::uniform(rng), random::uniform(rng));
        [curve(a, b) + sd * random::normal(rng), a, b]
    };
    (0..count).map(row).collect()
}

#[test]
fn the_units_of_one_input_change_no_answer() {
    let rows = simulated(40, 0.1, |a, b| (6.0 * a).sin() + 4.0 * b);
    let [plain, scaled] = [1.0, 1e-6].map(|unit| {
        let case = Case::process(rows.iter().map(|&[y, a, b]| [y, a, b * unit]));
        let fit = case.fit("");
        // Far outside the data, only the linear term carries the trend.
        case.0.write("new.csv", &format!("a,b\n0.5,{}\n", 30.0 * unit));
        case.0.run("predict out new.csv --out curve.csv", 0);
        (fit, case.0.csv("curve.csv").remove(0))
    });
    plain.0.recovers("noise_var", 0.01);
    // Each mean averages 400 draws, so the difference has an error of at most √(2 / 400) sds.
    let gap = (number(&plain.1, "mean") - number(&scaled.1, "mean")) / number(&plain.1, "sd");
    assert!(gap.abs() < 4.5 * 0.071 && number(&scaled.1, "lower") > 60.0, "{:?} {:?}", plain.1, scaled.1);
}

#[test]
fn a_ripple_on_a_steep_trend_is_not_taken_for_noise() {
    let rows = simulated(80, 0.05, |a, b| 1e5 * b + (50.0 * a).sin());
    Case::process(rows.into_iter()).fit("").recovers("noise_var", 0.0025);
}

/// A slow wave along the second input, under a cycle of it that has under two rows for each period.
fn sparse_cycle(_: f64, b: f64) -> f64 {
    8.0 * (TAU * 2.0 * b).sin() + (TAU * 70.0 * b).sin()
}

#[test]
fn a_sparsely_sampled_cycle_on_a_slow_wave_is_not_taken_for_noise() {
    let case = Case::process(simulated(120, 0.1, sparse_cycle).into_iter());
    let fit = case.fit("");
    fit.recovers("noise_var", 0.01);
    fit.recovers("period", 1.0 / 70.0);
    // A crest and a trough, which a curve without the cycle would miss by 1.
    let places = [35.25 / 70.0, 35.75 / 70.0];
    case.0.write("new.csv", &format!("a,b\n0.5,{}\n0.5,{}\n", places[0], places[1]));
    case.0.run("predict out new.csv --out curve.csv", 0);
    for (row, b) in case.0.csv("curve.csv").iter().zip(places) {
        let sd = number(row, "sd");
        assert!((number(row, "mean") - sparse_cycle(0.5, b)).abs() < 4.5 * sd && sd < 0.1, "{row:?}");
    }

    case.0.write("recorded.toml", &toml::to_string(&case.0.json("out/run.json")["config"]).unwrap());
    case.0.run("run recorded.toml --out again", 0);
    case.0.assert_same_results("out", "again");

    // A prior for the length is a prior for a model with one.
    let written =
        case.fit("--set model.prior.w.lognormal={meanlog=1,sdlog=2} --draws 200 --allow-unconverged");
    assert!(
        written.0.iter().all(|row| row["variable"] != "period") && written.get("noise_var", "mean") > 0.3
    );
}

#[test]
fn two_cycles_of_other_shapes_are_not_taken_for_noise() {
    let curve =
        |a: f64, _| 5.0 * (9.0 * a).sin() + (1.5 * (TAU * 41.0 * a).sin()).exp() + (TAU * 97.0 * a).cos();
    let case = Case::process(simulated(150, 0.1, curve).into_iter()).replacing(", 'b'", "");
    let fit = case.fit("");
    fit.recovers("noise_var", 0.01);
    assert!(fit.0.iter().any(|row| row["variable"] == "period2"));
}

#[test]
fn fine_detail_that_never_repeats_is_not_taken_for_noise() {
    let detail = |a: f64| (0..40).map(f64::from).map(|k| (9.7 * k.powf(0.97) * a + k * k).sin()).sum::<f64>();
    let rows = simulated(200, 0.1, |a, _| 60.0 * (9.0 * a).sin());
    let case =
        Case::process(rows.into_iter().map(|[y, a, b]| [y + detail(a) / 4.5, a, b])).replacing(", 'b'", "");
    case.fit("").recovers("noise_var", 0.01);
}

#[test]
fn each_group_has_the_terms_that_its_own_data_call_for() {
    let group = |label: f64, curve| simulated(80, 0.1, curve).into_iter().map(move |[y, _, b]| [y, label, b]);
    let rows = group(1.0, |_, b| (9.0 * b).sin()).chain(group(2.0, sparse_cycle));
    let case = Case::process(rows).replacing("['a', 'b']", "['b'], by = 'a'");
    case.0.run("run model.toml --out out", 0);
    let of_group = |label: &str| {
        Fit(case.0.csv("out/summary.csv").into_iter().filter(|row| row["a"] == label).collect())
    };
    ["1", "2"].into_iter().for_each(|label| of_group(label).recovers("noise_var", 0.01));
    of_group("2").recovers("period", 1.0 / 70.0);
    assert_eq!(of_group("1").0.len(), 5);

    case.0.run("predict out --out curve.csv", 0);
    assert!(case.0.csv("curve.csv").iter().all(|row| (number(row, "mean") - number(row, "y")).abs() < 0.45));
}

#[test]
fn values_on_an_exact_plane_are_fitted() {
    let rows = (0..20).map(|row| [row, row % 3].map(f64::from)).map(|[a, b]| [3.0 + 2.0 * a - b, a, b]);
    assert!(Case::process(rows).fit("").get("noise_var", "mean") < 1e-8);
}

#[test]
fn recorded_priors_can_be_written_back_and_a_written_slope_variance_is_shared() {
    let case = Case::process(simulated(20, 0.3, |a, b| a + b).into_iter());
    let short = "--draws 200 --allow-unconverged --no-report";
    case.0.run(&format!("run model.toml --out first {short}"), 0);
    case.0.write("recorded.toml", &toml::to_string(&case.0.json("first/run.json")["config"]).unwrap());
    case.0.run("run recorded.toml --out second --allow-unconverged", 0);
    case.0.assert_same_results("first", "second");

    let shared = "--set model.prior.a1.lognormal={meanlog=3,sdlog=0.001}";
    case.fit(shared).has("a1", "mean", 3f64.exp());
}

#[test]
fn no_other_distribution_is_suggested() {
    for (typed, wanted) in [
        ("skew_normal_lpdf", None),
        ("loglogistic_lpdf", None),
        ("inv_chi_square_lpdf", None),
        ("bernoulli_probit_lpmf", None),
        ("neg_binomial_1_lpmf", None),
        ("zeta_lpmf", None),
        ("weibul_lccdf", Some("weibull_lccdf")),
        ("poisson_lpdf", Some("poisson_lpmf")),
        ("logsumexp", Some("log_sum_exp")),
    ] {
        let message = Case::density("x", &format!("{typed}(x, 1)")).0.run("run model.toml", 2).err;
        assert_eq!(message.split("did you mean `").nth(1).and_then(|rest| rest.split('`').next()), wanted);
    }
    let scratch = Scratch::new();
    for flags in
        ["--family lognormal-ish", "--family multinomial", "--set model.prior.rate.inv_gamma.shape=1"]
    {
        assert!(!scratch.run(&format!("fit counts.csv {flags}"), 2).err.contains("did you mean"), "{flags}");
    }
    assert_mentions(&scratch.run("fit counts.csv --family poison", 2).err, &["did you mean `poisson`?"]);
}
