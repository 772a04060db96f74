//! Awkward data on which default priors and searches must give the right answer. See `fixtures/README.md`.

use std::fs;

use gibbous::math::linear::Matrix;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::gamma::ln_gamma;

use crate::common::{Row, Scratch, number};

/// Standard errors allowed. One comparison in 150,000 fails by chance.
const TOLERANCE: f64 = 4.5;

/// A scratch folder with one of the hard cases as `data.csv`.
struct Case(Scratch);

impl Case {
    fn new(name: &str) -> Self {
        let path = format!("{}/tests/fixtures/hard-cases/{name}.csv", env!("CARGO_MANIFEST_DIR"));
        Self::of(&fs::read_to_string(path).unwrap())
    }

    fn of(text: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("data.csv", text);
        Self(scratch)
    }

    fn of_values(values: impl IntoIterator<Item = f64>) -> Self {
        Self::of(&values.into_iter().fold("x\n".to_owned(), |text, value| format!("{text}{value}\n")))
    }

    fn column(&self, name: &str) -> Vec<f64> {
        self.0.csv("data.csv").iter().map(|row| number(row, name)).collect()
    }

    /// Fits it until it converges. `MVN` stands for a multivariate normal of every numeric column.
    fn fit(&self, flags: &str) -> &Self {
        let first = self.0.csv("data.csv").remove(0);
        let mut names: Vec<_> =
            first.iter().filter(|(_, cell)| cell.parse::<f64>().is_ok()).map(|cell| cell.0).collect();
        names.sort_by_key(|name| name.len());
        let values = names
            .iter()
            .fold("--family multivariate-normal".to_owned(), |all, name| format!("{all} --value {name}"));
        self.0
            .run(&format!("fit data.csv {} --no-report --force --out out", flags.replace("MVN", &values)), 0);
        self
    }

    /// The summary of a variable. In a sweep it is that of the best k.
    fn variable(&self, name: &str) -> Row {
        let is_best = |row: &Row| {
            !row.contains_key("model.components") || number(row, "model.components") == self.best()
        };
        self.0.csv("out/summary.csv").into_iter().find(|row| row["variable"] == name && is_best(row)).unwrap()
    }

    fn mean(&self, name: &str) -> f64 {
        number(&self.variable(name), "mean")
    }

    fn best(&self) -> f64 {
        number(
            self.0.csv("out/comparison.csv").iter().find(|row| row["best"] == "true").unwrap(),
            "components",
        )
    }

    /// Each row's answers.
    fn predicted(&self) -> Vec<Row> {
        self.0.run("predict out --force --out rows.csv", 0);
        self.0.csv("rows.csv")
    }

    #[track_caller]
    fn assert_covers(&self, name: &str, truth: f64) {
        let row = self.variable(name);
        assert!((number(&row, "q2.5")..number(&row, "q97.5")).contains(&truth), "{truth}: {row:?}");
    }

    /// Checks that rows have one component exactly when they have one label.
    #[track_caller]
    fn assert_groups<T: PartialEq>(&self, labels: &[T]) {
        let found: Vec<_> = self.predicted().into_iter().map(|row| row["component"].clone()).collect();
        for row in 0..labels.len() {
            assert!(
                (0..row).all(|other| (labels[row] == labels[other]) == (found[row] == found[other])),
                "row {row}"
            );
        }
    }
}

/// Evenly spaced quantiles of a standard exponential.
fn exponential_quantiles(count: u32) -> impl Iterator<Item = f64> {
    (0..count).map(move |at| -((f64::from(at) + 0.5) / f64::from(count)).ln())
}

/// The same for a standard normal.
fn normal_quantiles(count: u32) -> impl Iterator<Item = f64> {
    (0..count).map(move |at| Normal::standard().inverse_cdf((f64::from(at) + 0.5) / f64::from(count)))
}

#[test]
fn small_far_clusters_keep_their_own_spreads() {
    let case = Case::new("priors/five8");
    assert_eq!(case.fit("--family normal -k 4..6").best(), 5.0);
    for j in 1..=5 {
        assert!((case.mean(&format!("mean[{j}]")) - 100.0 * f64::from(j)).abs() < 2.0);
        assert!(case.mean(&format!("sd[{j}]")) < 4.0);
    }
}

#[test]
fn a_tight_cluster_beside_a_wide_one_stays_tight() {
    Case::new("priors/tight1").fit("--family normal").assert_covers("sd[2]", 0.48);
    Case::new("priors/rare3").fit("--family normal").assert_covers("sd[1]", 0.70);
}

#[test]
fn setosa_keeps_its_narrow_petals() {
    let case = Case::new("priors/iris");
    case.fit("--family multivariate-normal --value petal_width --value petal_length --value sepal_width --value sepal_length -k 3");
    case.assert_covers("cov[1,1,1]", 0.0111);
}

#[test]
fn two_instruments_keep_their_small_difference() {
    let case = Case::new("priors/scales");
    let draws = case.fit("MVN -k 1").0.parquet("out/draws.parquet");
    let sd = |draw: &Row| {
        (number(draw, "cov[1,1,1]") + number(draw, "cov[1,2,2]") - 2.0 * number(draw, "cov[1,1,2]")).sqrt()
    };
    let below = draws.iter().filter(|draw| sd(draw) < 0.29).count() as f64 / draws.len() as f64;
    assert!((0.025..0.975).contains(&below), "{below}");
}

#[test]
fn thin_bands_are_found_and_told_apart_however_they_are_turned() {
    let case = Case::new("priors/cigars");
    assert_eq!(case.fit("MVN -k 1..2").best(), 2.0);
    let (x, y) = (case.column("x1"), case.column("x2"));
    case.assert_groups(&x.iter().zip(&y).map(|(x, y)| y - x > 0.5).collect::<Vec<_>>());

    // This map keeps areas, so it keeps the evidence.
    let sheared = Case::of(&x.iter().zip(&y).fold("x1,x2\n".to_owned(), |text, (x, y)| {
        format!("{text}{},{}\n", 1000.0 * x + 7.0, (y - x) / 1000.0)
    }));
    let [own, other] = [&case, sheared.fit("MVN -k 1..2")].map(|case| case.0.csv("out/comparison.csv"));
    for (own, other) in own.iter().zip(&other) {
        let [values, errors] = ["", "_se"]
            .map(|end| [own, other].map(|row| number(row, &format!("log_marginal_likelihood{end}"))));
        assert!((values[0] - values[1]).abs() < TOLERANCE * errors[0].hypot(errors[1]), "{values:?}");
    }
}

#[test]
fn clusters_are_found_in_many_columns_and_beside_a_tight_one() {
    let case = Case::new("priors/hd12_100");
    assert_eq!(case.fit("MVN -k 1..2").best(), 2.0);
    case.assert_covers("weight[1]", 0.5);
    assert_eq!(Case::new("priors/spread5").fit("MVN -k 2..3").best(), 3.0);
}

#[test]
fn rounding_makes_no_component() {
    let case = Case::new("priors/change");
    assert_eq!(case.fit("--family normal -k 1..3").best(), 1.0);
    let shifted = Case::of_values(case.column("x").into_iter().map(|x| x + 1000.0));
    assert_eq!(shifted.fit("--family normal -k 1..3").best(), 1.0);

    let days = Case::new("priors/days2");
    assert_eq!(days.fit("--family exponential -k 1..2").best(), 1.0);
    days.assert_covers("rate[1]", 0.2);
}

#[test]
fn one_coarsely_rounded_normal_stays_one() {
    for (mean, sd, rows) in [(10.5, 0.25, 500), (10.3, 0.3, 500), (10.5, 0.5, 5000)] {
        let case = Case::of_values(normal_quantiles(rows).map(|z| (mean + sd * z).round()));
        assert_eq!(case.fit("--family normal -k 1..2").best(), 1.0, "{mean}, {sd}");
    }
    for (mean, sd, rows) in [(10.5, 1.0, 1000), (20.2, 0.7, 100_000)] {
        let case = Case::of_values(normal_quantiles(rows).map(|z| (mean + sd * z).round()));
        let printed = case.0.run("fit data.csv --family normal -k 1 --no-report", 0).out;
        assert!(!printed.contains("Take care"), "{printed}");
    }
}

#[test]
fn extreme_units_keep_the_choice_and_spreads_can_be_fixed() {
    let far = Case::new("priors/five8").column("x").into_iter().filter(|x| *x < 250.0).map(|x| x * 1e90);
    assert_eq!(Case::of_values(far).fit("--family normal -k 1..2").best(), 2.0);
    assert_eq!(Case::new("priors/cigars").fit("MVN --set model.fixed.spread=1").mean("spread[2]"), 1.0);
}

#[test]
fn times_may_be_rounded_either_way() {
    for round in [f64::floor, f64::round, f64::ceil, |time: f64| time.floor() + 0.5] {
        let case = Case::of_values(exponential_quantiles(5000).map(|time| round(time / 0.3)));
        assert_eq!(case.fit("--family exponential -k 1..2").best(), 1.0);
        case.assert_covers("rate[1]", 0.3);
    }
}

#[test]
fn each_cluster_keeps_its_own_resolution() {
    let values =
        normal_quantiles(150).map(|z| 0.5 + 0.05 * z).chain(normal_quantiles(450).map(|z| 300.0 + 30.0 * z));
    let two_digits = Case::of_values(values.map(|value| format!("{value:.1e}").parse().unwrap()));
    assert_eq!(two_digits.fit("--family normal -k 2..3").best(), 2.0);
    two_digits.assert_covers("sd[1]", 0.05);
    two_digits.assert_covers("sd[2]", 30.0);

    let times = [1e6, 1.0, 1e-6].map(|rate| exponential_quantiles(30).map(move |time| time / rate));
    Case::of_values(times.into_iter().flatten())
        .fit("--family exponential -k 3")
        .assert_covers("rate[3]", 1e6);
}

#[test]
fn one_tiny_time_changes_no_rate() {
    let case = Case::new("priors/exp3t");
    let without = Case::of_values(case.column("x").into_iter().filter(|&time| time > 1e-4));
    let [with, without] =
        [&case, &without].map(|case| case.fit("--family exponential --seed 3").variable("rate[2]"));
    assert!(
        (number(&with, "mean") - number(&without, "mean")).abs() < 0.5 * number(&without, "sd"),
        "{with:?}"
    );
}

#[test]
fn a_spare_component_does_not_swamp_a_new_unit_s_risk() {
    let case = Case::new("priors/brare");
    case.fit("--family binomial --value x --trials n").0.write("new.csv", "x,n\n,1000\n");
    case.0.run("predict out new.csv --out new-answers.csv", 0);
    let risk = number(&case.0.csv("new-answers.csv")[0], "unit_mean");
    assert!((risk / 0.00048 - 1.0).abs() < 0.2, "{risk}");
}

#[test]
fn no_events_give_nearly_jeffreys_s_limit() {
    let limit = |case: &Case, name| number(&case.variable(name), "q97.5");
    assert!(limit(Case::new("priors/zeros").fit("-k 1 --draws 20000"), "rate[1]") > 0.022);
    assert!(limit(Case::new("priors/zeros").fit("--family binomial -k 1 --draws 20000"), "prob[1]") > 0.022);
}

#[test]
fn empty_components_leave_the_labels_alone() {
    let case = Case::new("priors/r1");
    case.fit("-k 5 --set model.prior.weight.dirichlet.concentration=0.01");
    let heavy = (1..=5).filter(|j| (case.mean(&format!("weight[{j}]")) - 0.5).abs() < 0.05);
    assert_eq!(heavy.count(), 2);
    let is_clear = |row: &&Row| (1..=5).any(|j| number(row, &format!("membership[{j}]")) > 0.95);
    assert!(case.predicted().iter().filter(is_clear).count() > 390);

    // Large counts empty a spare component under the default prior too.
    let large = Case::of_values((0..100).map(|at| f64::from(1 + at % 2 * 3) * 1e9 + f64::from(at * 500)));
    large.fit("-k 3");
    assert_eq!((1..=3).filter(|j| (large.mean(&format!("weight[{j}]")) - 0.5).abs() < 0.05).count(), 2);
}

#[test]
fn the_best_grouping_of_five_clusters_is_found_on_every_seed() {
    let (case, labels) = (Case::new("modes/v2"), Case::new("modes/v2_labels").column("z"));
    let columns: Vec<_> = (1..=10).map(|at| case.column(&format!("x{at}"))).collect();
    let side = |set: u32| labels.iter().map(|&label| set >> label as u32 & 1 == 1).collect::<Vec<_>>();
    let log_likelihood = |set: u32| {
        let rows: Vec<usize> = (0..labels.len()).filter(|&row| side(set)[row]).collect();
        let mean =
            |of: &dyn Fn(usize) -> f64| rows.iter().map(|&row| of(row)).sum::<f64>() / rows.len() as f64;
        let covariance = Matrix::from_fn(10, |i, j| {
            mean(&|row| columns[i][row] * columns[j][row])
                - mean(&|row| columns[i][row]) * mean(&|row| columns[j][row])
        });
        rows.len() as f64 * ((rows.len() as f64).ln() - covariance.cholesky().unwrap().log_diagonal())
    };
    let scores: Vec<_> = (1..16).map(|set| (log_likelihood(set) + log_likelihood(31 - set), set)).collect();
    let (_, best) = scores.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    for seed in 1..=3 {
        case.fit(&format!("MVN -k 2 --seed {seed}")).assert_groups(&side(best));
    }
}

#[test]
fn eight_clusters_are_all_found() {
    let case = Case::new("modes/u4");
    let rows = case.fit("MVN -k 8").predicted();
    for j in 1..=8 {
        assert!(rows.iter().filter(|row| row["component"] == j.to_string()).count() >= 5);
        // Two clusters in one component would stretch it.
        assert!((1..=5).all(|at| case.mean(&format!("cov[{j},{at},{at}]")) < 8.0), "{j}");
    }
}

/// The log evidence of counts from one component, under Gamma(1, rate), in a form that loses no digits.
fn huge_log_evidence(counts: &[f64], rate: f64) -> f64 {
    let n = counts.len() as f64;
    let mean = counts[0] + counts.iter().map(|count| count - counts[0]).sum::<f64>() / n;
    let log_probability = |count: &f64| {
        let excess = (mean - count) / count;
        -0.5 * (std::f64::consts::TAU * count).ln() - count * excess * excess * (0.5 - excess / 3.0)
    };
    counts.iter().map(log_probability).sum::<f64>() + rate.ln() - rate * mean
        + 0.5 * (std::f64::consts::TAU * mean / n).ln()
}

#[test]
fn huge_counts_keep_their_evidence() {
    let given = Case::new("modes/counts-1e12").column("y");
    // The same deviations, in sds, just below 2^53.
    let stretched = given.iter().map(|count| (count / 1e12).round()).zip(&given);
    let stretched =
        stretched.map(|(level, count)| level * 4e15 + ((count - level * 1e12) * 4000f64.sqrt()).round());
    for (counts, scale) in [(stretched.collect(), 4e15), (given, 1e12)] {
        let case = Case::of_values(counts.iter().copied());
        case.fit(&format!("-k 2..2 --set model.prior.rate.gamma={{shape=1,rate={:e}}}", 1.0 / scale));
        let (low, high): (Vec<f64>, Vec<f64>) = counts.iter().partition(|&&count| count < 1.5 * scale);
        let [a, b] = [&low, &high].map(|counts| counts.len() as f64);
        let labels = 2f64.ln() + ln_gamma(a + 1.0) + ln_gamma(b + 1.0) - ln_gamma(a + b + 2.0);
        let exact = labels + huge_log_evidence(&low, 1.0 / scale) + huge_log_evidence(&high, 1.0 / scale);
        let found = number(&case.0.csv("out/comparison.csv")[0], "log_marginal_likelihood");
        assert!((found - exact).abs() < 0.05, "{found}, not {exact}");
    }
}

/// Under a flat prior, one row's successes are uniform.
#[test]
fn huge_trials_keep_their_evidence() {
    for (successes, trials) in [(3e15, 9e15), (5.0, 1e15), (0.0, 1e15), (1e14 - 2.0, 1e14)] {
        let case = Case::of(&format!("x,n\n{successes},{trials}\n"));
        case.fit("--family binomial --value x --trials n -k 1..1 --allow-unconverged --set model.prior.prob.beta={alpha=1,beta=1}");
        let found = number(&case.0.csv("out/comparison.csv")[0], "log_marginal_likelihood");
        assert!((found + f64::ln(trials + 1.0)).abs() < 0.05, "{successes} of {trials}: {found}");
    }
}

#[test]
fn a_duplicated_column_or_too_few_rows_still_fit() {
    let x = Case::new("priors/scales").column("x1");
    let copied = Case::of(
        &x.iter().fold("a,b\n".to_owned(), |text, x| format!("{text}{},{}\n", x.sqrt(), 3.0 * x.sqrt())),
    );
    copied.fit("MVN -k 1");
    assert!((copied.mean("cov[1,2,2]") / copied.mean("cov[1,1,1]") - 9.0).abs() < 0.01);
    let few = Case::of("a,b,c,d\n1.2,3.1,0.4,7.7\n2.9,1.5,0.8,6.1\n0.3,2.2,1.9,9.4\n");
    few.fit("MVN -k 1").assert_covers("mean[1,1]", 1.5);
}

#[test]
fn each_group_predicts_with_its_own_priors_and_resolution() {
    let case = Case::new("priors/cigars");
    let rows = case.column("x1").into_iter().zip(case.column("x2"));
    let text: String =
        rows.map(|(x, y)| format!("a,{x},{y}\nb,{},{}\n", x.round(), (100.0 * (y - x)).round())).collect();
    let grouped = Case::of(&format!("g,x1,x2\n{text}"));
    let rows = grouped.fit("MVN --by g").predicted();
    assert!(rows.iter().all(|row| (number(row, "membership[1]") - 0.5).abs() > 0.45));
}
