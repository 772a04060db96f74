//! The compiled expressions against plain arithmetic and another library's distributions.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use statrs::distribution::{self as reference, Continuous, Discrete};

use super::Density;
use super::expression::{Op, functions};
use crate::Result;
use crate::data::Rows;
use crate::model::Spec;

/// A model of `a`, which is free, and `s`, which is positive.
fn compile(key: &str, text: &str, rows: &Rows) -> Result<Density> {
    let spec =
        format!("parameters = {{ a = {{}}, s = {{ lower = 0 }} }}\n{key} = {}", toml::Value::from(text));
    Density::compile(toml::from_str::<Spec>(&spec).unwrap().definition()?, rows)
}

fn value(text: &str, a: f64, s: f64) -> f64 {
    compile("log_density", text, &Rows::default()).unwrap().whole.at(&[a, s])
}

#[track_caller]
fn assert_close(found: f64, exact: f64, text: &str) {
    assert!(
        found == exact || (found - exact).abs() < 1e-11 * (1.0 + exact.abs()),
        "{text}: {found} for {exact}"
    );
}

#[test]
fn operators_bind_as_in_mathematics() {
    for (text, exact) in [
        ("-a^2", -9.0),
        ("-2^2", -4.0),
        ("s^a^2", 512.0),
        ("s^-1 * a", 1.5),
        ("a - s - 1", 0.0),
        ("12 / a / s", 2.0),
        ("a ** -5 * 243 + 1e-1*s", 1.2),
        ("(-a)^s", 9.0),
        ("(s / 2)^log(a - 3) + 1^(a * inf)", 2.0),
        ("1 + a > s * 2 || a >= 3 && s != 1", 1.0),
        ("!(a <= s) + if_else(a == s, log(-1), 5)", 6.0),
        ("log_sum_exp(-inf, -inf * s)", f64::NEG_INFINITY),
        ("log_mix(0.25, log(a), log(s))", 2.25f64.ln()),
        ("lmultiply(a - 3, s - 2)", 0.0),
        ("log1p(-1 / s) + logit(inv_logit(a))", 3.0 - 2f64.ln()),
        ("Phi(a - 3) + log2(s) + tanh(a)", 1.5 + 3f64.tanh()),
    ] {
        assert_close(value(text, 3.0, 2.0), exact, text);
    }
}

#[test]
fn log_gamma_matches_libm() {
    for x in (-1200..1200).map(|step| 1.03f64.powi(step)).chain([-2.5, 1e-310, 1e305]) {
        let (found, exact) = (value("lgamma(a)", x, 1.0), libm::lgamma(x));
        assert!((found - exact).abs() < 2e-14 * (1.0 + exact.abs()), "{x}: {found} for {exact}");
    }
}

#[test]
fn distributions_match_statrs() {
    let (a, s, p) = (0.3, 1.7, 1.0 / (1.0 + (-0.3f64).exp()));
    let negative_binomial =
        |mean: f64| reference::NegativeBinomial::new(s, s / (s + mean)).unwrap().ln_pmf(4);
    for (text, exact) in [
        ("beta_lpdf(a | s, 4)", reference::Beta::new(s, 4.0).unwrap().ln_pdf(a)),
        ("cauchy_lpdf(a, 2, s)", reference::Cauchy::new(2.0, s).unwrap().ln_pdf(a)),
        ("chi_square_lpdf(a, s)", reference::ChiSquared::new(s).unwrap().ln_pdf(a)),
        ("double_exponential_lpdf(a, 2, s)", reference::Laplace::new(2.0, s).unwrap().ln_pdf(a)),
        ("exponential_lpdf(a, s)", reference::Exp::new(s).unwrap().ln_pdf(a)),
        ("gamma_lpdf(a, s, 4)", reference::Gamma::new(s, 4.0).unwrap().ln_pdf(a)),
        ("inv_gamma_lpdf(a, s, 4)", reference::InverseGamma::new(s, 4.0).unwrap().ln_pdf(a)),
        ("logistic_lpdf(a * s, 0, s)", (p * (1.0 - p) / s).ln()),
        ("lognormal_lpdf(a, 2, s)", reference::LogNormal::new(2.0, s).unwrap().ln_pdf(a)),
        ("normal_lpdf(a, 2, s)", reference::Normal::new(2.0, s).unwrap().ln_pdf(a)),
        ("pareto_lpdf(2, a, s)", reference::Pareto::new(a, s).unwrap().ln_pdf(2.0)),
        ("student_t_lpdf(a, 3, 2, s)", reference::StudentsT::new(2.0, s, 3.0).unwrap().ln_pdf(a)),
        ("uniform_lpdf(a, -1, s)", -(s + 1.0).ln()),
        ("weibull_lpdf(a, s, 4)", reference::Weibull::new(s, 4.0).unwrap().ln_pdf(a)),
        ("bernoulli_lpmf(0, a) + bernoulli_logit_lpmf(1, a)", (0.7 * p).ln()),
        ("beta_binomial_lpmf(1, 2, a, s)", (2.0 * a * s / (a + s) / (a + s + 1.0)).ln()),
        ("binomial_lpmf(2, 7, inv_logit(a))", reference::Binomial::new(p, 7).unwrap().ln_pmf(2)),
        ("binomial_logit_lpmf(2, 7, a)", reference::Binomial::new(p, 7).unwrap().ln_pmf(2)),
        ("neg_binomial_lpmf(4, s, a)", negative_binomial(s / a)),
        ("neg_binomial_2_log_lpmf(4, a, s)", negative_binomial(a.exp())),
        ("neg_binomial_2_lpmf(4, a, s * 1e18)", reference::Poisson::new(a).unwrap().ln_pmf(4)),
        ("student_t_lpdf(a, s * 1e18, 2, s)", reference::Normal::new(2.0, s).unwrap().ln_pdf(a)),
        ("log_rising_factorial(s * 1e4, 2)", (17_000.0f64 * 17_001.0).ln()),
        ("poisson_log_lpmf(4, a)", reference::Poisson::new(a.exp()).unwrap().ln_pmf(4)),
        ("poisson_lpmf(0, a - 0.3)", 0.0),
        ("poisson_lpmf(1.5, s)", f64::NEG_INFINITY),
        ("gamma_lpdf(-a, 2, s)", f64::NEG_INFINITY),
        ("normal_lpdf(1, 0, a - s)", f64::NEG_INFINITY),
    ] {
        assert_close(value(text, a, s), exact, text);
    }
}

/// Each distribution with its arguments, and whether it is of counts.
const DISTRIBUTIONS: [(&str, &str, bool); 24] = [
    ("beta", "s, 4", false),
    ("cauchy", "0.5, s", false),
    ("chi_square", "s", false),
    ("double_exponential", "0.5, s", false),
    ("exponential", "s", false),
    ("gamma", "s, 4", false),
    ("inv_gamma", "s, 0.6", false),
    ("logistic", "0.5, s", false),
    ("lognormal", "-1, s", false),
    ("normal", "0.5, s", false),
    ("pareto", "0.1, s", false),
    ("student_t", "3, 0.5, s", false),
    ("uniform", "-1, s", false),
    ("weibull", "s, 0.6", false),
    ("bernoulli", "s / 5", true),
    ("bernoulli_logit", "s", true),
    ("beta_binomial", "7, s, 0.6", true),
    ("binomial", "7, s / 5", true),
    ("binomial_logit", "7, s", true),
    ("neg_binomial", "s, 0.6", true),
    ("neg_binomial_2", "2.5, s", true),
    ("neg_binomial_2_log", "0.6, s", true),
    ("poisson", "s", true),
    ("poisson_log", "s", true),
];

#[test]
fn every_distribution_function_adds_up_its_density() {
    let densities = functions().filter(|(name, _)| name.ends_with("_lpdf") || name.ends_with("_lpmf"));
    assert_eq!(densities.count(), DISTRIBUTIONS.len());
    for (name, arguments, is_count) in DISTRIBUTIONS {
        let at = |ending: &str, x: f64| value(&format!("{name}_{ending}(a | {arguments})"), x, 1.7).exp();
        for x in [-1e300, -2.0, 0.0, 0.3, 0.8, 1.0, 3.0, 7.0, 9.0, 1e300] {
            assert_close(at("lcdf", x) + at("lccdf", x), 1.0, name);
        }
        assert!(at("lcdf", -1e300) < 1e-290 && at("lccdf", 1e300) < 1e-290, "{name}");
        if is_count {
            for n in (0..9).map(f64::from) {
                assert_close(at("lcdf", n + 0.5) - at("lcdf", n - 1.0), at("lpmf", n), name);
            }
        } else {
            for x in [0.3, 0.8] {
                let slope = (at("lcdf", x + 1e-5) - at("lcdf", x - 1e-5)) / 2e-5;
                assert!((slope - at("lpdf", x)).abs() < 1e-7, "{name}");
            }
        }
    }
}

#[test]
fn far_tails_keep_their_digits() {
    // Mills's ratio gives ln Φ(−50) to twelve digits.
    let normal = -1250.0 - (50.0 * std::f64::consts::TAU.sqrt()).ln() + (-4e-4 + 4.8e-7 - 9.6e-10f64).ln_1p();
    let half = 0.5f64.ln();
    for (text, exact) in [
        ("normal_lccdf(a, 0, s)", normal),
        ("lognormal_lcdf(exp(-a), 0, s)", normal),
        ("cauchy_lccdf(exp(a), 0, s)", -50.0 - std::f64::consts::PI.ln()),
        ("student_t_lcdf(-exp(10 * a), 2, 0, s)", half - 1000.0),
        ("gamma_lccdf(20 * a, 2, s)", 1001f64.ln() - 1000.0),
        ("weibull_lcdf(1 / a, 500, s)", -500.0 * 50f64.ln()),
        ("poisson_lcdf(1, 20 * a)", 1001f64.ln() - 1000.0),
        ("binomial_logit_lccdf(29, 30, -a)", -1500.0),
        ("neg_binomial_2_lccdf(999, 1, s)", 1000.0 * half),
        ("log_sum_exp(-20 * a, -1000, -1000 * s, -inf)", 3f64.ln() - 1000.0),
        ("log_sum_exp(a)", 50.0),
        ("log_diff_exp(-1000, -20 * a + log(0.5))", half - 1000.0),
        // The rest are rewritten.
        ("log(1 - Phi(a))", normal),
        ("log1m(Phi(a))", normal),
        ("log(Phi(-a))", normal),
        ("log(1 - 0.5 * (1 + erf(a / sqrt(2))))", normal),
        ("log(erfc(a / sqrt(2))) - log(2)", normal),
        ("log(Phi(a + 1) - Phi(a))", normal),
        ("log((Phi(-a) - Phi(-a - 1)) / (1 - Phi(a)))", 0.0),
        ("bernoulli_lpmf(0, Phi(a))", normal),
        ("log(1 + exp(20 * a))", 1000.0),
        ("log(1 - inv_logit(20 * a))", -1000.0),
        ("log(1 - 1 / (1 + exp(-20 * a)))", -1000.0),
        ("log(1 - exp(20 * a) / (1 + exp(20 * a)))", -1000.0),
        ("log(1 - exp(-exp(-a)))", -50.0),
        ("bernoulli_lpmf(0, 1 - exp(-20 * a))", -1000.0),
        ("log(exp(20 * a) - 1)", 1000.0),
        ("log(exp(-20 * a) / s / 4 + 0.25 * sqrt(exp(-40 * a)) + exp(-10 * a)^2 * s)", 1.5f64.ln() - 1000.0),
        ("log(if_else(a > 0, exp(normal_lpdf(a, 0, a - 49)), 1) * sqrt(2 * pi))", -1250.0),
        // A negative term cannot be taken to logs.
        ("log(exp(s) + (49 - a) * exp(s - 1))", (1f64.exp() - 1.0).ln()),
    ] {
        assert_close(value(text, 50.0, 1.0), exact, text);
    }
    let long = format!("log({})", vec!["exp(a)"; 20_000].join("+"));
    assert_close(value(&long, 0.0, 1.0), 20_000f64.ln(), "a long sum");
}

/// Counts `y`, a covariate `x` and exposures `t`, some of them zero, with frequencies.
fn table(length: usize) -> Rows {
    let column = |cell: fn(f64) -> f64| (0..length).map(|row| cell(row as f64)).collect();
    let columns = vec![column(|row| row % 5.0), column(f64::sin), column(|row| row % 5.0 + row % 3.0)];
    Rows { columns, frequency: column(|row| 1.0 + row % 4.0) }
}

#[test]
fn row_sums_match_a_plain_loop_and_cost_only_what_they_must() {
    type Plain = fn(f64, f64, f64) -> f64;
    fn poisson(y: f64, rate: f64) -> f64 {
        if y == 0.0 { -rate } else { y * rate.ln() - rate - libm::lgamma(y + 1.0) }
    }
    fn normal(z: f64) -> f64 {
        reference::Normal::new(0.3, 1.7).unwrap().ln_pdf(z)
    }
    let cases: [(&str, Plain, &[Op]); 7] = [
        ("poisson_lpmf(y, exp(a + s * x))", |y, x, _| poisson(y, (0.3 + 1.7 * x).exp()), &[Op::Fma, Op::Exp]),
        (
            "poisson_lpmf(y, exp(a + s * x) * t)",
            |y, x, t| poisson(y, t * (0.3 + 1.7 * x).exp()),
            &[Op::Fma, Op::Exp],
        ),
        ("y + x + poisson_lpmf(y, s * t)", |y, x, t| y + x + poisson(y, 1.7 * t), &[]),
        ("y + weigh(x > s, log(a - 0.3))", |y, _, _| y, &[Op::Less, Op::Weigh]),
        ("normal_lpdf(y, a, s)", |y, _, _| normal(y), &[]),
        ("normal_lpdf(y, a + s * x, s)", |y, x, _| normal(y - 1.7 * x), &[Op::Fma, Op::Sub, Op::Square]),
        ("-abs(y - a) / (x + 2) / s", |y, x, _| -(y - 0.3).abs() / (x + 2.0) / 1.7, &[Op::Sub, Op::Abs]),
    ];
    for (text, plain, ops) in cases {
        for rows in [1, 7, 17, 256, 9001].map(table) {
            let density = compile("log_likelihood", text, &rows).unwrap();
            let cell = |column: usize, row: usize| rows.columns[column][row];
            let term = |row| rows.frequency[row] * plain(cell(0, row), cell(1, row), cell(2, row));
            assert_close(density.whole.at(&[0.3, 1.7]), (0..rows.len()).map(term).sum(), text);
            assert!(rows.len() < 17 || density.whole.row_ops().eq(ops.iter().copied()), "{text}");
        }
    }
}

#[test]
fn depth_is_limited_but_length_is_not() {
    let nested = |depth: usize| format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(value(&nested(64), 3.0, 1.0), 3.0);
    for text in [nested(65), nested(100_000), "-".repeat(100_000), "a^".repeat(100_000)] {
        let error = compile("log_density", &text, &Rows::default()).err().unwrap();
        assert!(error.message().contains("nested more than 64 deep"));
    }
    assert_eq!(value(&vec!["a"; 50_000].join("+"), 3.0, 1.0), 150_000.0);
}

/// Expressions that are finite for all values, whose first names are the columns `y`, `x` and `t`.
fn expressions() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(&["a", "s", "y", "x", "t", "2", "0", "1"][..]).prop_map(String::from);
    let forms = [
        "(L + R)",
        "(L - R)",
        "(L * R)",
        "-L",
        "(L - R)^2",
        "(L / s)",
        "(L / (t + 1))",
        "weigh(L, R)",
        "min(L, R)",
        "log(exp(sin(L)) * (t + s))",
        "log1m(inv_logit(sin(L)))",
        "log(exp(sin(L)) * t + s * Phi(sin(R)) + 1)",
        "log(Phi(sin(L) + 2) - Phi(sin(R) - 1))",
        "if_else(s > 0 && x < a, L, R)",
    ];
    let tree = leaf.prop_recursive(4, 24, 2, move |inner| {
        (prop::sample::select(forms.to_vec()), inner.clone(), inner)
            .prop_map(|(form, left, right)| form.replace('L', &left).replace('R', &right))
    });
    tree.prop_map(|text| format!("y + x + t + {text}"))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(500) })]

    /// With numbers in place of the parameters, every operation is folded as written.
    #[test]
    fn simplifying_keeps_the_value(text in expressions()) {
        let sum = |constants: &str, parameters: &str| {
            let spec = format!("constants = {{ {constants} }}\nparameters = {{ {parameters} }}\nlog_likelihood = '{text}'");
            let definition = toml::from_str::<Spec>(&spec).unwrap().definition().unwrap();
            Density::compile(definition, &table(21)).unwrap().whole.at(&[0.3, 1.7])
        };
        let (simplified, folded) = (sum("", "a = {}, s = { lower = 0 }"), sum("a = 0.3, s = 1.7", "unused = {}"));
        prop_assert!((simplified - folded).abs() < 1e-9 * (1.0 + folded.abs()), "{simplified} for {folded}");
    }

    #[test]
    fn no_text_panics(text in "[as0-9e.+*/^(),|<=!&` é-]{0,12}|(log|max|normal_lpdf)\\([as1,) ]{0,8}") {
        if let Err(error) = compile("log_density", &text, &Rows::default()) {
            prop_assert!(error.span_in(&text).is_some_and(|span| text.get(span).is_some()));
        }
    }
}
