//! Normal mixtures: labels, units, degenerate columns and many dimensions.

use gibbous::data::Rows;
use gibbous::diagnostics::summarise;
use gibbous::math::random::normal;
use gibbous::sampler::Method;
use statrs::function::gamma::ln_gamma;

use super::families::rows_of;
use super::hard::assert_finite;
use super::harness::*;

fn fit_with_defaults(table: &str, rows: &Rows) -> Fit {
    let fit = fit(&model(&spec(table), rows), Method::Auto, &capped(100_000));
    assert_finite(&fit);
    assert!(fit.outcome.converged, "{:?}", fit.outcome);
    fit
}

fn mean(fit: &Fit, name: &str) -> f64 {
    fit.summary(name).mean.unwrap()
}

/// Rows that come from each of `k` clusters in turn.
fn clustered(n: usize, k: usize, mut row: impl FnMut(usize) -> Vec<f64>) -> Rows {
    let mut clusters = (0..k).cycle();
    rows_of(n, || row(clusters.next().unwrap()))
}

#[test]
fn components_with_one_mean_are_told_apart_by_their_spread() {
    let rng = &mut rng(7);
    let fit =
        fit_with_defaults("family = 'normal'", &clustered(2000, 2, |j| vec![[1.0, 5.0][j] * normal(rng)]));
    let (narrow, wide) = if mean(&fit, "sd[1]") < 3.0 { ("sd[1]", "sd[2]") } else { ("sd[2]", "sd[1]") };
    assert!(
        fit.column(narrow).iter().all(|sd| (sd - 1.0).abs() < 0.4)
            && fit.column(wide).iter().all(|sd| (sd - 5.0).abs() < 1.0)
    );
    assert!(mean(&fit, "mean[1]") <= mean(&fit, "mean[2]"));
}

#[test]
fn a_change_of_units_changes_no_answer() {
    let rng = &mut rng(8);
    let rows = clustered(600, 2, |j| vec![3.0 * j as f64 + normal(rng), normal(rng)]);
    for (table, width, names) in [
        ("family = 'normal'", 1, ["mean[1]", "sd[2]"]),
        ("family = 'multivariate-normal'", 2, ["mean[1,1]", "cov[2,1,1]"]),
    ] {
        let in_units = |shift: f64, scale: f64| {
            let columns =
                rows.columns[..width].iter().map(|column| column.iter().map(|x| shift + scale * x).collect());
            let fit = fit_with_defaults(table, &Rows::collapsed(columns.collect(), None));
            let back = |name: &str, shift: f64, scale: f64| {
                fit.column(name).iter().map(|x| (x - shift) / scale).collect::<Vec<_>>()
            };
            [
                back(names[0], shift, scale),
                back(names[1], 0.0, scale.powi(width as i32)),
                back("weight[1]", 0.0, 1.0),
            ]
        };
        let plain = in_units(0.0, 1.0);
        for other in [in_units(1e9, 1.0), in_units(0.0, 1e-9), in_units(0.0, 1e-20)] {
            assert!(plain.iter().zip(&other).all(|(a, b)| z_score(a, b).abs() < TOLERANCE), "{table}");
        }
    }
}

#[test]
fn the_default_prior_follows_tight_clusters_far_apart() {
    let rng = &mut rng(9);
    let fit = fit_with_defaults(
        "family = 'normal'\ncomponents = 4",
        &clustered(1200, 4, |j| vec![1000.0 * j as f64 + normal(rng)]),
    );
    assert!((1..=4).all(|j| (mean(&fit, &format!("sd[{j}]")) - 1.0).abs() < 0.2));
}

#[test]
fn a_small_narrow_component_keeps_its_width() {
    let rng = &mut rng(14);
    let rows = clustered(2100, 15, |j| {
        vec![if j == 0 { 0.5 + 0.02 * normal(rng) } else { 5.0 * (j % 2) as f64 + normal(rng) }]
    });
    let fit = fit_with_defaults("family = 'normal'\ncomponents = 3", &rows);
    assert!((mean(&fit, "sd[2]") - 0.02).abs() < TOLERANCE * fit.summary("sd[2]").sd.unwrap());
}

/// The draws of a parameter, named with `{}` for the label, in the lighter and the heavier of two components.
fn lighter_and_heavier(fit: &Fit, name: &str) -> [Vec<f64>; 2] {
    let (weights, values) = (fit.column("weight[1]"), ["1", "2"].map(|j| fit.column(&name.replace("{}", j))));
    [true, false].map(|lighter| {
        let pick = |(draw, weight): (usize, &f64)| values[usize::from((*weight < 0.5) != lighter)][draw];
        weights.iter().enumerate().map(pick).collect()
    })
}

const RATINGS: [f64; 5] = [100.0, 250.0, 350.0, 200.0, 100.0];

/// The posterior means of the spike's weight and sd and of the other component's sd, summed over the number
/// of threes in the spike. The priors on the means are taken as flat, and Gamma(1.5, 2) is that on precisions.
fn exact_spike() -> [f64; 3] {
    // A component's log marginal likelihood up to a constant, and its mean sd.
    let component = |counts: [f64; 5]| {
        let [n, sum, squares] = [0, 1, 2]
            .map(|power| (1..=5).zip(counts).map(|(x, n)| n * f64::from(x).powi(power)).sum::<f64>());
        let (shape, rate) = (1.5 + (n - 1.0) / 2.0, 2.0 + (squares - sum * sum / n) / 2.0);
        let sd = rate.sqrt() * (ln_gamma(shape - 0.5) - ln_gamma(shape)).exp();
        (ln_gamma(shape) - shape * rate.ln() - 0.5 * n.ln(), sd)
    };
    let given = |m: u32| {
        let (m, mut rest) = (f64::from(m), RATINGS);
        rest[2] -= m;
        let (spike, wide) = (component([0.0, 0.0, m, 0.0, 0.0]), component(rest));
        // The ways to choose the m threes, times the weight's Beta function.
        let log_prior = ln_gamma(1001.0 - m) - ln_gamma(351.0 - m);
        (log_prior + spike.0 + wide.0, [(m + 1.0) / 1002.0, spike.1, wide.1])
    };
    let terms: Vec<_> = (1..=350).map(given).collect();
    let top = terms.iter().map(|term| term.0).fold(f64::MIN, f64::max);
    let total: f64 = terms.iter().map(|term| (term.0 - top).exp()).sum();
    [0, 1, 2].map(|at| terms.iter().map(|(log, means)| (log - top).exp() / total * means[at]).sum())
}

/// On a five-point scale, the mode with a spike on the commonest answer is far above all others.
#[test]
fn every_chain_finds_a_spike_on_tied_values() {
    let rows = Rows::collapsed(vec![vec![1.0, 2.0, 3.0, 4.0, 5.0]], Some(RATINGS.to_vec()));
    let model = model(&spec("family = 'normal'\nprior.precision.gamma = { shape = 1.5, rate = 2 }"), &rows);
    let fit = fit(&model, Method::Auto, &fixed_chains(32, 100));
    assert!(fit.column("mean[1]").iter().chain(&fit.column("mean[2]")).all(|mean| (mean - 3.0).abs() < 0.5));
    let ([weight, _], [spike, wide]) =
        (lighter_and_heavier(&fit, "weight[{}]"), lighter_and_heavier(&fit, "sd[{}]"));
    assert!(spike.iter().all(|&sd| sd < 0.25) && wide.iter().all(|&sd| sd > 1.0));
    for (draws, exact) in [weight, spike, wide].iter().zip(exact_spike()) {
        let summary = summarise(draws, 32);
        assert!(
            (summary.mean.unwrap() - exact).abs() < TOLERANCE * summary.mcse_mean.unwrap(),
            "{exact}: {summary:?}"
        );
    }
}

/// Standard normal rows and a tight clump of 15, each with its mirror image.
fn with_two_clumps(width: usize) -> Rows {
    let rng = &mut rng(15);
    let column = |at: usize| {
        let clump = if at == 0 { 4.2 } else { 0.0 };
        let half = (0..4015).map(|row| if row < 15 { clump + 0.03 * normal(rng) } else { normal(rng) });
        half.flat_map(|x| [x, -x]).collect()
    };
    Rows::collapsed((0..width).map(column).collect(), None)
}

/// Under a prior that lets a component be narrow, the two modes with one on a clump share the mass equally.
#[test]
fn every_chain_visits_both_small_clumps_in_the_tails() {
    let narrow = "family = 'multivariate-normal'\nprior.precision.wishart = { df = 3, rate = 0.003 }";
    for (table, width, name) in [("family = 'normal'", 1, "mean[1]"), (narrow, 2, "mean[1,1]")] {
        let plan = fixed_chains(8, 1500);
        let fit = fit(&model(&spec(table), &with_two_clumps(width)), Method::Auto, &plan);
        let means = [fit.column(name), fit.column(&name.replacen('1', "2", 1))];
        let side: Vec<f64> = means[0].iter().zip(&means[1]).map(|(a, b)| ((a + b) / 4.2).round()).collect();
        assert!(side.chunks(1500).all(|chain| chain.contains(&1.0) && chain.contains(&-1.0)), "{table}");
        let summary = summarise(&side, 8);
        assert!(summary.mean.unwrap().abs() < TOLERANCE * summary.mcse_mean.unwrap(), "{table}");
    }
}

/// Under a prior that does not, a light, wide component over both clumps is far more probable.
#[test]
fn every_chain_finds_a_light_wide_component() {
    let table = "family = 'multivariate-normal'\nprior.precision.wishart = { df = 8, rate = 4 }";
    let fit = fit(&model(&spec(table), &with_two_clumps(2)), Method::Auto, &fixed_chains(24, 100));
    let means = [fit.column("mean[1,1]"), fit.column("mean[2,1]")].concat();
    assert!(means.iter().all(|mean| mean.abs() < 3.0));
    let [[weight, _], [along, bulk], [across, _]] =
        ["weight[{}]", "cov[{},1,1]", "cov[{},2,2]"].map(|name| lighter_and_heavier(&fit, name));
    // The light component holds the clumps' 30 rows and a few per cent of the rest. It is wider than the bulk
    // along the clumps' line and thinner across it. The bulk's variance rests on 4,000 independent rows.
    let error = TOLERANCE * (2.0f64 / 4000.0).sqrt();
    let ranges = [30.0 / 8030.0..0.15, 2.0..4.2 * 4.2, 0.0..1.0, 1.0 - error..1.0 + error];
    for (draws, range) in [weight, along, across, bulk].iter().zip(ranges) {
        for chain in draws.chunks(100) {
            let mean = chain.iter().sum::<f64>() / 100.0;
            assert!(range.contains(&mean), "{mean} is outside {range:?}");
        }
    }
}

#[test]
fn degenerate_columns_give_a_fit_or_a_message() {
    let rng = &mut rng(10);
    fit_with_defaults(
        "family = 'normal'",
        &clustered(400, 2, |j| vec![if j == 0 { 5.0 } else { (3.0 * normal(rng)).round() }]),
    );
    fit_with_defaults(
        "family = 'multivariate-normal'",
        &clustered(300, 2, |j| vec![8.0 * j as f64 + normal(rng); 2]),
    );
    let names = ["length".to_owned(), "batch".to_owned()];
    let constant =
        spec("family = 'multivariate-normal'").build(&rows_of(50, || vec![normal(rng), 7.0]), &names);
    assert!(constant.err().unwrap().message().contains("`batch`"));
}

#[test]
fn eight_clusters_in_ten_dimensions_are_all_found() {
    let rng = &mut rng(11);
    // All share their first coordinate, so only relabelling on every parameter can align the chains.
    let rows = clustered(4000, 8, |j| (0..10).map(|at| 7.0 * f64::from(at == j + 1) + normal(rng)).collect());
    let fit = fit_with_defaults("family = 'multivariate-normal'\ncomponents = 8", &rows);
    for at in 2..=9 {
        assert_eq!((1..=8).filter(|j| (mean(&fit, &format!("mean[{j},{at}]")) - 7.0).abs() < 0.3).count(), 1);
    }
    assert!((1..=8).all(|j| (mean(&fit, &format!("cov[{j},3,3]")) - 1.0).abs() < 0.3));
}

#[test]
fn two_hundred_dimensions_work() {
    let rng = &mut rng(12);
    let rows = clustered(900, 2, |j| (0..200).map(|_| 3.0 * j as f64 + normal(rng)).collect());
    let mut plan = fixed_chains(1, 20);
    plan.warmup = Some(10);
    let fit = fit(&model(&spec("family = 'multivariate-normal'"), &rows), Method::Auto, &plan);
    assert!(mean(&fit, "mean[1,200]").abs() < 0.3 && (mean(&fit, "mean[2,200]") - 3.0).abs() < 0.3);
}

#[test]
fn the_multivariate_density_and_prior_have_every_constant() {
    let row = Rows::collapsed(vec![vec![1.0], vec![-1.0]], None);
    let table = "family = 'multivariate-normal'\ncomponents = 1\nfixed.mean = [0, 0]
        prior = { mean.normal = { mean = 0, sd = 1 }, precision.wishart = { df = 3, rate = [1, 2] } }";
    // Equation 6 of Azhdari, Jafarpanahi and Beitollahi (2014), at correlation 0.5.
    let known = model(&spec(&format!("{table}\nfixed.cov = [[1, 0.5], [0.5, 1]]")), &row);
    assert!((known.posterior().conditionals().unwrap().log_density_at(&[]) + 3.694_036_030_2).abs() < 1e-9);
    // At the identity: |rate|^1.5 exp(-3 / 2) / (2³ Γ₂(1.5)), a Jacobian of 4, and exp(-1) / 2π.
    let expected =
        (2f64.powf(1.5) * (-1.5f64).exp() / (4.0 * std::f64::consts::PI) * 4.0 / std::f64::consts::TAU).ln()
            - 1.0;
    assert!(
        (model(&spec(table), &row).posterior().conditionals().unwrap().log_density_at(&[0.0; 3]) - expected)
            .abs()
            < 1e-12
    );
}
