//! Models written as expressions, run by the real binary and held to exact answers.
//!
//! Each statistical check allows 4.5 standard errors, a false-alarm rate of 7e-6. Long-run acceptance
//! rates are integrals over the target and the proposal.

use crate::common::{Scratch, assert_mentions, number};

/// A function of a draw, and its exact mean.
type Expectation<'a> = (&'a dyn Fn(&crate::common::Row) -> f64, f64);

/// A scratch folder in which a config has run into `out`.
struct Run(Scratch);

impl Run {
    fn example(name: &str, flags: &str) -> Self {
        let config = std::fs::read_to_string(format!("{}/configs/{name}.toml", env!("CARGO_MANIFEST_DIR")));
        Self::of(&config.unwrap(), "", &format!("--draws 50000 {flags}"))
    }

    fn of(config: &str, data: &str, flags: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("model.toml", config);
        scratch.write("data.csv", data);
        scratch.run(&format!("run model.toml --out out --no-report {flags}"), 0);
        Self(scratch)
    }

    fn statistic(&self, variable: &str, name: &str) -> f64 {
        number(self.0.csv("out/summary.csv").iter().find(|row| row["variable"] == variable).unwrap(), name)
    }

    #[track_caller]
    fn assert_moments(&self, variable: &str, mean: f64, sd: f64) {
        for (name, exact) in [("mean", mean), ("sd", sd)] {
            let (found, error) =
                (self.statistic(variable, name), self.statistic(variable, &format!("mcse_{name}")));
            assert!(
                (found - exact).abs() < 4.5 * error,
                "{name} of {variable}: {found} ± {error} for {exact}"
            );
        }
    }

    /// Holds the mean of a function of the draws to `exact`, with its error from 100 batch means.
    #[track_caller]
    fn assert_means(&self, checks: &[Expectation]) {
        let draws = self.0.parquet("out/draws.parquet");
        for (function, exact) in checks {
            let batches = draws.chunks_exact(draws.len() / 100);
            let gaps: Vec<f64> = batches
                .map(|batch| batch.iter().map(function).sum::<f64>() / batch.len() as f64 - exact)
                .collect();
            let bias = gaps.iter().sum::<f64>() / 100.0;
            let error = (gaps.iter().map(|gap| (gap - bias).powi(2)).sum::<f64>() / 9900.0).sqrt();
            assert!(bias.abs() < 4.5 * error, "{} ± {error} for {exact}", exact + bias);
        }
    }

    /// The rate's error is taken as that of a quarter as many independent trials.
    #[track_caller]
    fn assert_acceptance(&self, exact: f64) {
        let found = number(&self.0.csv("out/fits.csv")[0], "acceptance");
        assert!(
            (found - exact).abs() < 4.5 * (exact * (1.0 - exact) / 50_000.0).sqrt(),
            "{found} for {exact}"
        );
    }
}

fn below(variable: &str, limit: f64) -> impl Fn(&crate::common::Row) -> f64 {
    move |draw| f64::from(number(draw, variable) < limit)
}

#[test]
fn example_1_is_a_beta_distribution() {
    let run = Run::example("beta-binomial", "");
    run.assert_moments("theta", 14.0 / 24.0, 0.098_601_3);
    let [low, middle, high] =
        [0.416_845_2, 0.585_685_5, 0.741_757_1].map(|quantile| below("theta", quantile));
    run.assert_means(&[(&low, 0.05), (&middle, 0.5), (&high, 0.95)]);
    run.assert_acceptance(0.1250);
}

#[test]
fn examples_4_and_5_are_a_bivariate_normal() {
    for (rho, acceptance) in [(0.5, 0.511), (0.9, 0.314)] {
        let flag = format!("--set model.constants.rho={rho}");
        let [gibbs, metropolis] =
            ["bivariate-gibbs", "bivariate-metropolis"].map(|name| Run::example(name, &flag));
        for run in [&gibbs, &metropolis] {
            run.assert_moments("x", 0.0, 1.0);
            run.assert_moments("y", 0.0, 1.0);
            run.assert_means(&[(&|draw| number(draw, "x") * number(draw, "y"), rho)]);
        }
        metropolis.assert_acceptance(acceptance);
        // Under Gibbs each coordinate is AR(1) with coefficient ρ². The ESS's relative error is at most 2%.
        let efficiency = gibbs.statistic("x", "ess_bulk") / 200_000.0;
        assert!((efficiency * (1.0 + rho * rho) / (1.0 - rho * rho) - 1.0).abs() < 0.09, "{efficiency}");
    }
}

#[test]
fn example_4_3_1_is_a_mixture_of_two_normals() {
    let run = Run::example("two-normals", "");
    run.assert_moments("theta", 0.6, 3.04f64.sqrt());
    run.assert_means(&[(&below("theta", 0.0), 0.413_361)]);
    run.assert_acceptance(0.7531);
}

#[test]
fn every_method_honours_every_kind_of_bound() {
    let config = r#"[model]
        kind = "density"
        parameters = { p = { lower = 2, upper = 6 }, g = { lower = 1 }, h = { upper = 0 }, z = { init = 40 } }
        log_density = ["log(p - 2)", "2 * log(6 - p)", "gamma_lpdf(g - 1, 3, 2)", "2 * h", "uniform_lpdf(z, 39, 42)"]"#;
    for method in ["auto", "metropolis", "independence", "slice", "product-slice"] {
        let run = Run::of(config, "", &format!("--method {method} --draws 20000"));
        run.assert_moments("p", 3.6, 0.8);
        run.assert_moments("g", 2.5, 0.75f64.sqrt());
        run.assert_moments("h", -0.5, 0.5);
        run.assert_moments("z", 40.5, 0.75f64.sqrt());
        for draw in run.0.parquet("out/draws.parquet").iter().step_by(997) {
            let [p, g, h] = ["p", "g", "h"].map(|name| number(draw, name));
            let exact =
                ((p - 2.0) * (6.0 - p).powi(2) * 4.0 * (g - 1.0).powi(2) / 3.0).ln() - 2.0 * (g - 1.0 - h);
            assert!((number(draw, "lp__") - exact).abs() < 1e-9, "{method}: {draw:?}");
        }
    }
}

/// With a flat prior, the rate of each of two arms is Gamma(its count, its exposure).
#[test]
fn a_poisson_regression_has_its_exact_posterior_on_any_number_of_threads() {
    let config = r#"data = { path = "data.csv", frequency = "times" }
        [model]
        kind = "density"
        parameters = { a = {}, b = {} }
        log_likelihood = "poisson_lpmf(count, `person years` * exp(a + b * arm))""#;
    let (mut data, mut totals) = ("count,arm,person years,times\n".to_owned(), [[0.0; 2]; 2]);
    for row in 0..9000 {
        let (count, arm, years, times) = (row % 7, row % 2, 1.0 + row as f64 / 1024.0, 1 + row % 3);
        data += &format!("{count},{arm},{years},{times}\n");
        totals[arm] = [totals[arm][0] + (count * times) as f64, totals[arm][1] + years * times as f64];
    }
    // The log of a Gamma(n, t) draw has mean ln(n / t) − 1 / 2n and variance 1 / n, to order 1 / n².
    let [(base, first), (treated, second)] = totals.map(|[n, t]| ((n / t).ln() - 0.5 / n, 1.0 / n));
    let run = Run::of(config, &data, "--threads 1");
    run.assert_moments("a", base, first.sqrt());
    run.assert_moments("b", treated - base, (first + second).sqrt());
    let printed = run.0.run("run model.toml --out shared --threads 9", 0);
    assert_mentions(&printed.out, &["18,000 observations of `count`", "density of a, b"]);
    run.0.assert_same_results("out", "shared");
}

const NORMAL: &str = r#"data.path = "data.csv"
    [model]
    kind = "density"
    parameters = { mu = {}, variance = { lower = 0 } }
    log_density = "-log(variance)"
    log_likelihood = "normal_lpdf(y, mu, sqrt(variance))"
    [[sampler.block]]
    parameters = ["variance"]
    draw = "inv_gamma(sum(1) / 2, sum((y - mu)^2) / 2)"
    [[sampler.block]]
    parameters = ["mu"]
    "#;

/// The mean is t with n − 1 degrees of freedom, and the variance is Inverse-Gamma((n − 1) / 2, S / 2).
#[test]
fn blocks_mix_conditionals_on_the_data_with_other_methods() {
    let data = (-10..=10).fold("y\n".to_owned(), |text, step| format!("{text}{}\n", 1_000_000 + step));
    for update in ["draw = 'normal(sum(y) / sum(1), sqrt(variance / sum(1)))'", "method = 'slice'"] {
        let run = Run::of(&format!("{NORMAL}{update}"), &data, "--draws 10000");
        let variance: f64 = 770.0 / 18.0;
        run.assert_moments("mu", 1e6, (variance / 21.0).sqrt());
        run.assert_moments("variance", variance, variance / 8f64.sqrt());
    }
}

#[test]
fn each_conditional_draws_from_its_own_distribution() {
    let cases = [
        ("beta", "2, 3", "lower = 0, upper = 1", 0.4, 0.2),
        ("chi_square", "8", "lower = 0", 8.0, 4.0),
        ("exponential", "4", "lower = 0", 0.25, 0.25),
        ("gamma", "0.25, 2", "lower = 0", 0.125, 0.25),
        ("inv_gamma", "11, 30", "lower = 0", 3.0, 1.0),
        ("lognormal", "-0.02, 0.2", "lower = 0", 1.0, 0.04f64.exp_m1().sqrt()),
        ("student_t", "18, 1, 2", "", 1.0, 4.5f64.sqrt()),
        ("uniform", "1, 4", "", 2.5, 0.75f64.sqrt()),
        // Cut off at its bound, this is half a normal.
        ("normal", "0, 1", "lower = 0", 0.797_884_56, 0.602_810_27),
    ];
    for (name, arguments, bounds, mean, sd) in cases {
        let config = format!(
            "model = {{ kind = 'density', parameters.x = {{ {bounds} }}, log_density = '{name}_lpdf(x, {arguments})' }}
             sampler.block = [{{ parameters = ['x'], draw = '{name}({arguments})' }}]"
        );
        Run::of(&config, "", "--draws 10000").assert_moments("x", mean, sd);
    }
}

/// What a model of `x` with these further lines is refused with.
fn refusal(parameter: &str, rest: &str) -> String {
    let scratch = Scratch::new();
    scratch
        .write("model.toml", &format!("[model]\nkind = 'density'\nparameters.x = {{ {parameter} }}\n{rest}"));
    scratch.write("data.csv", "n,dose\n1,0\n2.5,1\n");
    scratch.run("run model.toml --out out", 2).err
}

#[test]
fn mistakes_in_an_expression_point_at_the_character() {
    for (expression, column, phrase) in [
        ("-x^2 / * 2", 8, "found `*`"),
        ("-(x - 1^2", 10, "found the end"),
        ("-2x", 2, "`2x` is not a number"),
        ("-xx^2", 2, "did you mean `x`?"),
        ("1 + normal_lpfd(x, 0, 1)", 5, "did you mean `normal_lpdf`?"),
        ("normal_lpdf(x, 0)", 1, "normal_lpdf(x, mean, sd)"),
        ("log(0 < x < 1)", 11, "cannot be chained"),
    ] {
        let message = refusal("", &format!("log_density = '{expression}'"));
        assert_mentions(&message, &[&format!("line 4, column {}:", 15 + column), phrase]);
    }
    assert_mentions(
        &refusal("", "log_density = [\n'-x^2',\n'x $ 1']"),
        &["line 6, column 4:", "log_density[1]"],
    );
}

#[test]
fn targets_that_cannot_be_sampled_are_explained() {
    let (data, scale) = ("\n[data]\npath = 'data.csv'", "parameters.s = { lower = 0 }\n");
    for (parameter, rest, phrases) in [
        ("", "log_density = '0'".to_owned(), &["improper", "`x`"][..]),
        ("", "log_density = 'x^2'".into(), &["improper"]),
        ("", "log_density = '-log1p(abs(x))'".into(), &["improper"]),
        ("lower = 0", "log_density = '-log(x) - x'".into(), &["improper", "`x` goes to 0"]),
        ("lower = 0, upper = 1", "log_density = '-log1m(x)'".into(), &["improper", "`x` goes to 1"]),
        ("", "parameters.y = {}\nlog_density = '-(x - y)^2'".into(), &["improper", "`x` and `y`"]),
        ("", format!("{scale}log_density = '8 * normal_lpdf(5, x, s) - s'"), &["piles up at x = 5.000e0"]),
        ("", format!("{scale}log_density = '4 * normal_lpdf(0, x, s) - s'"), &["improper", "piles up"]),
        ("", "log_density = '3 * log(x) - x'".into(), &["`log(x)` makes it NaN at x = -", "bounds"]),
        ("", "log_density = 'sqrt(-1 - x^2)'".into(), &["no point of positive density", "NaN"]),
        ("init = -1", "log_density = 'gamma_lpdf(x, 2, 1)'".into(), &["outside the support", "x = -1"]),
        ("lower = 0, init = 0", "log_density = '-x'".into(), &["strictly between 0 and inf"]),
        ("lower = 1, upper = 1", "log_density = '-x'".into(), &["lower bound below"]),
        ("lowr = 1", "log_density = '-x'".into(), &["did you mean `lower`?"]),
        ("", format!("log_likelihood = 'poisson_lpmf(n, exp(x))'{data}"), &["the row with n = 2.5"]),
        ("", format!("log_likelihood = '-(dos - x)^2'{data}"), &["line 4", "did you mean `dose`?"]),
        ("", "log_likelihood = '-(n - x)^2'".into(), &["names no data file"]),
        ("", format!("log_density = '-x^2'{data}"), &["reads no data"]),
    ] {
        assert_mentions(&refusal(parameter, &rest), phrases);
    }
}

#[test]
fn wrong_conditionals_and_blocks_are_caught_before_sampling() {
    let model = "parameters.y = { lower = 0 }\nlog_density = 'normal_lpdf(x, y, 2) - y'\n[sampler]\nblock = ";
    let with_draw =
        |draw: &str| format!("[{{ parameters = ['x'], draw = '{draw}' }}, {{ parameters = ['y'] }}]");
    for (blocks, phrase) in [
        (with_draw("normal(y, 4)"), "not the full conditional of `x`"),
        (with_draw("normal(y, 2.001)"), "not the full conditional of `x`"),
        (with_draw("normal(1, 2)"), "not the full conditional of `x`"),
        (with_draw("normal(y, -2)"), "zero or undefined"),
        (with_draw("normal(x, 2)"), "cannot depend on `x`"),
        (with_draw("wishart(y, 2)"), "cannot draw from `wishart`"),
        ("[{ parameters = ['x'] }]".into(), "`y` is in no block"),
        ("[{ parameters = ['x', 'yy'] }]".into(), "did you mean `y`?"),
        ("[{ parameters = ['x', 'y'], method = 'gibbs' }]".into(), "one parameter"),
    ] {
        assert_mentions(&refusal("", &format!("{model}{blocks}")), &[phrase]);
    }
    let narrow = "log_density = '0'\n[[sampler.block]]\nparameters = ['x']\ndraw = 'uniform(0, 0.7)'";
    assert_mentions(&refusal("lower = 0, upper = 1", narrow), &["not the full conditional"]);
}
