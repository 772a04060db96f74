//! Posteriors that defeat plain Gibbs, and data at the edge of what floats hold.

use gibbous::data::Rows;
use gibbous::diagnostics::{ess_mean, summarise};
use gibbous::engine::Plan;
use gibbous::math::random::categorical;
use gibbous::sampler::Method;
use statrs::distribution::{Discrete, Poisson};

use super::geweke::poisson;
use super::harness::*;

fn table(values: &[f64], frequency: &[f64]) -> Rows {
    Rows::collapsed(vec![values.to_vec()], Some(frequency.to_vec()))
}

/// Three clusters far apart. With two components the middle one joins either of the others.
fn three_clusters(top: f64) -> Rows {
    table(&[96.0, 104.0, 392.0, 408.0, top - 12.0, top + 12.0], &[10.0; 6])
}

/// The posterior mass of a box around one mode, by the midpoint rule, under Gamma(1, 0.001).
fn log_mass(rows: &Rows, [low, high]: [f64; 2], weight: f64) -> f64 {
    let grid = |centre: f64, reach: f64| {
        (0..40).map(move |step| centre + reach * ((f64::from(step) + 0.5) / 20.0 - 1.0))
    };
    let pmfs = |rate: f64| {
        rows.columns[0]
            .iter()
            .map(|&count| Poisson::new(rate).unwrap().ln_pmf(count as u64))
            .collect::<Vec<_>>()
    };
    let (reach_low, reach_high) = (1.5 * low.sqrt(), 1.5 * high.sqrt());
    let mut terms = Vec::new();
    for (a, b) in grid(low, reach_low).flat_map(|a| grid(high, reach_high).map(move |b| (a, b))) {
        let (first, second) = (pmfs(a), pmfs(b));
        terms.extend(grid(weight, 0.33).map(|w| {
            let mixed = |row: usize| {
                let (x, y) = (w.ln() + first[row], (1.0 - w).ln() + second[row]);
                rows.frequency[row] * (x.max(y) + (-(x - y).abs()).exp().ln_1p())
            };
            (0..rows.len()).map(mixed).sum::<f64>() - 0.001 * (a + b)
        }));
    }
    let top = terms.iter().copied().fold(f64::MIN, f64::max);
    top + (terms.iter().map(|term| (term - top).exp()).sum::<f64>() * reach_low * reach_high).ln()
}

#[test]
fn every_chain_gets_the_split_between_two_real_modes() {
    // The top cluster is placed to make the split 30:70.
    let share = |top: f64| {
        let rows = three_clusters(top);
        1.0 / (1.0
            + (log_mass(&rows, [250.0, top], 2.0 / 3.0)
                - log_mass(&rows, [100.0, (400.0 + top) / 2.0], 1.0 / 3.0))
            .exp())
    };
    let (mut low, mut high) = (800.0, 1100.0);
    for _ in 0..14 {
        let middle = (low + high) / 2.0;
        *if share(middle) > 0.3 { &mut low } else { &mut high } = middle;
    }
    let top = [low.round(), low.round() - 1.0, low.round() + 1.0]
        .into_iter()
        .min_by(|a, b| (share(*a) - 0.3).abs().total_cmp(&(share(*b) - 0.3).abs()))
        .unwrap();
    let exact = share(top);
    assert!((0.2..0.4).contains(&exact), "{exact} at {top}");

    let model = model(&spec("prior.rate.gamma = { shape = 1, rate = 0.001 }"), &three_clusters(top));
    let plan = fixed_chains(32, 4000);
    let in_first_mode = |method| -> Vec<f64> {
        fit(&model, method, &plan).column("rate[1]").iter().map(|&rate| f64::from(rate < 170.0)).collect()
    };
    for chain in in_first_mode(Method::Auto).chunks(4000) {
        let summary = summarise(chain, 1);
        assert!(
            (summary.mean.unwrap() - exact).abs() < TOLERANCE * summary.mcse_mean.unwrap(),
            "{summary:?}"
        );
    }
    assert!(
        in_first_mode(Method::Gibbs).chunks(4000).all(|chain| chain.iter().all(|&mode| mode == chain[0]))
    );
    let stuck = fit(&model, Method::Gibbs, &plan).outcome;
    assert!(!stuck.converged && stuck.disagreement.is_some_and(|disagreement| disagreement.camps.len() == 2));
}

fn clusters(n: usize, rates: &[f64]) -> Rows {
    let rng = &mut rng(2);
    Rows::collapsed(
        vec![(0..n).map(|_| poisson(rates[categorical(&vec![1.0; rates.len()], rng)], rng)).collect()],
        None,
    )
}

pub fn assert_finite(fit: &Fit) {
    for name in fit.names.iter().map(String::as_str).chain(["lp__"]) {
        assert!(fit.column(name).iter().all(|value| value.is_finite()), "{name}");
    }
}

#[test]
fn overfitted_models_give_finite_draws() {
    let (sparse, vague) =
        ("prior.weight.dirichlet.concentration = 1e-5", "prior.rate.gamma = { shape = 0.001, rate = 0.001 }");
    for priors in ["", sparse, vague, &format!("{sparse}\n{vague}")] {
        for method in [Method::Auto, Method::Gibbs] {
            assert_finite(&fit(
                &model(&spec(&format!("components = 10\n{priors}")), &clusters(500, &[3.0, 20.0])),
                method,
                &fixed(1000),
            ));
        }
    }
}

/// The spare component shares either cluster's rows, so the middle rate is sometimes near 3 and sometimes near 12.
#[test]
fn a_spare_component_mixes_on_a_million_counts() {
    const DRAWS: usize = 60_000;
    let rows = clusters(1_000_000, &[3.0, 12.0]);
    let model = model(&spec("components = 3"), &rows);
    let auto = fit(&model, Method::Auto, &fixed(DRAWS as u64));
    assert!(auto.outcome.converged);

    // Every chain crosses often, and they agree on the share of each side.
    let is_low: Vec<f64> = auto.column("rate[2]").iter().map(|&rate| f64::from(rate < 7.5)).collect();
    let chains: Vec<&[f64]> = is_low.chunks(DRAWS).collect();
    for (at, chain) in chains.iter().enumerate() {
        assert!(ess_mean(chain, 1).unwrap() > 100.0);
        assert!(chains[..at].iter().all(|other| z_score(chain, other).abs() < TOLERANCE));
    }
    assert!(!fit(&model, Method::Gibbs, &fixed(2000)).outcome.converged);

    // The data settle the mixture's probability of each count, wherever the spare component is.
    let components = [1, 2, 3].map(|j| ["weight", "rate"].map(|name| auto.column(&format!("{name}[{j}]"))));
    for count in [0, 3, 7, 12, 20] {
        let pmf = |rate: f64| Poisson::new(rate).unwrap().pmf(count);
        let mixed =
            |draw: usize| components.iter().map(|[weight, rate]| weight[draw] * pmf(rate[draw])).sum();
        let summary = summarise(&(0..4 * DRAWS).step_by(20).map(mixed).collect::<Vec<f64>>(), 4);
        let truth = (pmf(3.0) + pmf(12.0)) / 2.0;
        // The posterior sd is no more than that of the count's share of the rows.
        assert!(summary.sd.unwrap() < (truth / 1e6).sqrt(), "{count}: {summary:?}");
        assert!(
            (summary.mean.unwrap() - truth).abs() < TOLERANCE * summary.sd.unwrap(),
            "{count}: {summary:?}"
        );
    }
}

#[test]
fn the_default_prior_leaves_a_rare_extreme_component_alone() {
    let extreme = [955.0, 968.0, 981.0, 990.0, 997.0, 1004.0, 1011.0, 1020.0, 1033.0, 1051.0];
    let rows = table(&[&[0.0, 1.0][..], &extreme].concat(), &[&[7000.0, 3000.0][..], &[1.0; 10]].concat());
    let fit = fit(&model(&spec(""), &rows), Method::Auto, &Plan::new(1));
    assert!(fit.outcome.converged);
    assert!((fit.summary("rate[2]").mean.unwrap() / 1001.0 - 1.0).abs() < 0.002);
}

#[test]
fn awkward_counts_converge() {
    let deaths = [162.0, 267.0, 271.0, 185.0, 111.0, 61.0, 27.0, 8.0, 3.0, 1.0];
    let digits: Vec<f64> = (0..10).map(f64::from).collect();
    let exposures: Vec<f64> = (-90..=90).map(|power| 10f64.powf(f64::from(power) / 10.0)).collect();
    let rng = &mut rng(3);
    let spread = exposures
        .iter()
        .enumerate()
        .map(|(row, exposure)| poisson([2.0, 6.0][row % 2] * exposure, rng))
        .collect();
    // Each with the number of components, and the last one's rate where the data settle it.
    let cases = [
        ("all zeros", table(&[0.0], &[500.0]), 2, None),
        ("one row", table(&[7.0], &[1.0]), 2, None),
        ("more components than rows", table(&[1.0, 9.0], &[1.0, 1.0]), 5, None),
        (
            "a million among small counts",
            table(&[0.0, 1.0, 2.0, 1e6], &[30.0, 40.0, 30.0, 1.0]),
            2,
            Some(1e6),
        ),
        ("counts near 6e9", clusters(2000, &[6e9, 6.001e9]), 2, Some(6.001e9)),
        ("frequencies near 1e12", table(&digits, &deaths.map(|days| days * 4e9)), 2, Some(2.6634)),
        ("exposures from 1e-9 to 1e9", Rows::collapsed(vec![spread, exposures], None), 2, Some(6.0)),
    ];
    for (name, rows, k, rate) in cases {
        let fit = fit(&model(&spec(&format!("components = {k}")), &rows), Method::Auto, &Plan::new(1));
        assert_finite(&fit);
        assert!(fit.outcome.converged && fit.outcome.draws < 50_000, "{name}: {:?}", fit.outcome);
        if let Some(rate) = rate {
            let summary = fit.summary(&format!("rate[{k}]"));
            // The maximum likelihood rate of the death notices is known to five digits.
            let rounding = if rate == 2.6634 { 1e-4 } else { 0.0 };
            assert!(
                (summary.mean.unwrap() - rate).abs() < TOLERANCE * summary.sd.unwrap() + rounding,
                "{name}: {summary:?}"
            );
        }
    }
}
