//! The general samplers, on targets whose moments are known.

use gibbous::data::Rows;
use gibbous::sampler::{Moves, Numbers, ProposalSpec};
use gibbous::{Bounds, LogDensity, Method, Plan, Samples};

use super::geweke::{gamma, poisson};
use super::harness::*;
use super::reference::{self, until};

const METHODS: [Method; 4] = [Method::Auto, Method::Metropolis, Method::Independence, Method::Slice];

struct Known<F>(Vec<Bounds>, F);

impl<F: Fn(&[f64]) -> f64 + Sync> LogDensity for Known<F> {
    fn parameters(&self) -> Vec<(String, Bounds)> {
        self.0.iter().enumerate().map(|(at, bounds)| (format!("x{at}"), *bounds)).collect()
    }

    fn log_density(&self, values: &[f64]) -> f64 {
        self.1(values)
    }
}

/// The largest error of a mean or sd, in standard errors.
fn worst_error(samples: &Samples, moments: &[(f64, f64)]) -> f64 {
    assert!(samples.outcome.converged, "{:?}", samples.outcome);
    let errors = samples.outcome.summaries.iter().zip(moments).flat_map(|(summary, (mean, sd))| {
        [
            (summary.mean.unwrap() - mean) / summary.mcse_mean.unwrap(),
            (summary.sd.unwrap() - sd) / summary.mcse_sd.unwrap(),
        ]
    });
    errors.map(f64::abs).fold(0.0, f64::max)
}

fn given(method: Method, mean: Option<Vec<f64>>, df: Option<f64>) -> Moves {
    let mut proposal = ProposalSpec::new(Numbers::Each(vec![2.0, 0.6, 2.0]));
    (proposal.mean, proposal.df) = (mean.map(Numbers::Each), df);
    let mut moves = Moves::from(method);
    moves.proposal = Some(proposal);
    moves
}

/// Gamma(3, 1), 1 + 2 Beta(2, 5) and 5 − Gamma(4, 2): one of each kind of bound. The independence
/// proposals sit off centre, so their Hastings ratio matters as much as the Jacobians do.
#[test]
fn every_method_gets_bounded_targets_right() {
    let bounds =
        vec![Bounds::POSITIVE, Bounds { lower: 1.0, upper: 3.0 }, Bounds { upper: 5.0, ..Bounds::NONE }];
    let exact = |x: &[f64]| {
        2.0 * x[0].ln() - x[0] + (x[1] - 1.0).ln() + 4.0 * (3.0 - x[1]).ln() + 3.0 * (5.0 - x[2]).ln()
            - 2.0 * (5.0 - x[2])
    };
    let moments = [(3.0, 3f64.sqrt()), (1.0 + 4.0 / 7.0, 2.0 * (10.0f64 / 392.0).sqrt()), (3.0, 1.0)];
    let centre = Some(vec![4.5, 2.0, 2.0]);
    let written =
        [given(Method::Metropolis, None, None), given(Method::Independence, centre.clone(), Some(4.0))];
    for moves in METHODS.map(Moves::from).into_iter().chain(written) {
        let error = |density: &(dyn Fn(&[f64]) -> f64 + Sync)| {
            worst_error(
                &gibbous::sample(&Known(bounds.clone(), density), moves.clone(), &until(10_000.0)).unwrap(),
                &moments,
            )
        };
        assert!(error(&exact) < TOLERANCE, "{moves:?}");
        // Without one Jacobian, or without the proposal's density, a sampler converges to these.
        assert!(error(&|x| exact(x) - x[0].ln()) > TOLERANCE);
        assert!(error(&|x| exact(x) - (x[0] - 4.5).powi(2) / 8.0) > TOLERANCE);
    }
}

#[test]
fn scales_of_1e_minus_8_and_1e8_need_no_tuning() {
    let normal =
        Known(vec![Bounds::NONE; 2], |x: &[f64]| -0.5 * ((x[0] / 1e-8).powi(2) + (x[1] / 1e8).powi(2)));
    for method in METHODS {
        let samples = gibbous::sample(&normal, method, &Plan::new(1)).unwrap();
        assert!(
            worst_error(&samples, &[(0.0, 1e-8), (0.0, 1e8)]) < TOLERANCE && samples.outcome.draws < 20_000,
            "{method:?}"
        );
    }
}

#[test]
fn auto_copes_with_ridges_far_modes_and_many_parameters() {
    let ridge = |x: &[f64]| -0.5 * ((x[0] - 1e6).powi(2) + ((x[1] - x[0]) / 1e-3).powi(2));
    let samples = gibbous::sample(&Known(vec![Bounds::NONE; 2], ridge), Method::Auto, &Plan::new(1)).unwrap();
    assert!(worst_error(&samples, &[(1e6, 1.0); 2]) < TOLERANCE && samples.outcome.draws < 5000);

    let peak = |x: f64| (-0.5 * (x / 0.05).powi(2)).exp();
    let pair = Known(vec![Bounds::NONE], |x: &[f64]| (0.3 * peak(x[0] + 1.0) + 0.7 * peak(x[0] - 1.0)).ln());
    assert!(
        worst_error(
            &gibbous::sample(&pair, Method::Auto, &Plan::new(1)).unwrap(),
            &[(0.4, 0.8425f64.sqrt())]
        ) < TOLERANCE
    );

    for size in [30, 80] {
        let wide = Known(vec![Bounds::NONE; size], |x: &[f64]| -0.5 * x.iter().map(|x| x * x).sum::<f64>());
        assert!(
            worst_error(
                &gibbous::sample(&wide, Method::Auto, &Plan::new(1)).unwrap(),
                &vec![(0.0, 1.0); size]
            ) < TOLERANCE
        );
    }
}

/// A density that says it is costly, so that `auto` tunes on few points.
struct Costly<M>(M);

impl<M: LogDensity> LogDensity for Costly<M> {
    fn parameters(&self) -> Vec<(String, Bounds)> {
        self.0.parameters()
    }

    fn log_density(&self, values: &[f64]) -> f64 {
        self.0.log_density(values)
    }

    fn cost(&self) -> f64 {
        20_000.0
    }
}

#[test]
fn a_long_tail_is_covered_after_brief_tuning() {
    // A Gumbel, as the log of a weakly identified scale often is, beside three normals.
    let skewed = Known(vec![Bounds::NONE; 4], |x: &[f64]| {
        -x[0] - (-x[0]).exp() - 0.5 * x[1..].iter().map(|x| x * x).sum::<f64>()
    });
    let samples = gibbous::sample(&Costly(skewed), Method::Auto, &fixed_chains(16, 10_000)).unwrap();
    assert!(
        worst_error(&samples, &[(std::f64::consts::EULER_GAMMA, std::f64::consts::PI / 6f64.sqrt())])
            < TOLERANCE
    );
    // One draw in 400 lies beyond 6.
    for chain in samples.draws("x0").unwrap().chunks(10_000) {
        assert!((3..120).contains(&chain.iter().filter(|&&x| x > 6.0).count()));
    }
}

#[test]
fn a_very_vague_gamma_is_proper() {
    let vague = Known(vec![Bounds::POSITIVE, Bounds::NONE], |x: &[f64]| {
        -0.98 * x[0].ln() - 0.01 * x[0] - 0.5 * x[1] * x[1]
    });
    let samples = gibbous::sample(&vague, Method::Auto, &until(20_000.0)).unwrap();
    assert!(worst_error(&samples, &[(2.0, 200f64.sqrt()), (0.0, 1.0)]) < TOLERANCE);
}

#[test]
fn hopeless_targets_are_explained() {
    let message = |density: fn(&[f64]) -> f64| {
        gibbous::sample(&Known(vec![Bounds::NONE; 2], density), Method::Auto, &Plan::new(1))
            .err()
            .unwrap()
            .message()
            .to_owned()
    };
    assert!(message(|x| -x[0] * x[0]).contains("improper: it does not fall as `x1` moves"));
    assert!(message(|x| x[0] - x[1] * x[1]).contains("improper"));
    assert!(message(|x| -(x[0] + x[1]).powi(2)).contains("`x0` and `x1`"));
    assert!(message(|_| f64::NAN).contains("not finite"));
}

#[test]
fn general_methods_work_on_a_mixture() {
    let case = reference::cases().into_iter().find(|case| case.name == "coup551_k2_thesis").unwrap();
    let (spec, rows) = case.load();
    for method in [Method::Metropolis, Method::Independence, Method::Slice] {
        case.assert_matches(&fit(&model(&spec, &rows), method, &Plan::new(1)));
    }
}

const PUMP_METHODS: [Method; 6] = [
    Method::Auto,
    Method::Gibbs,
    Method::ProductSlice,
    Method::Metropolis,
    Method::Independence,
    Method::Slice,
];

/// The paper's examples 2 and 3, as shipped.
#[test]
fn every_method_gets_the_pumps_right() {
    let case = reference::all().into_iter().find(|case| case.name == "pumps").unwrap();
    let config: toml::Table = toml::from_str(include_str!("../../../configs/pumps-slice.toml")).unwrap();
    let spec = config["model"].clone().try_into().unwrap();
    let model = model(&spec, &case.rows(&spec));
    let fits = PUMP_METHODS.map(|method| fit(&model, method, &until(3000.0)));
    for fit in &fits {
        case.assert_matches(fit);
        assert!(
            z_score(&fit.column("lp__"), &fits[0].column("lp__")).abs() < TOLERANCE
                || std::ptr::eq(fit, &fits[0])
        );
    }
}

fn units(n: usize) -> Rows {
    let rng = &mut rng(13);
    let exposures: Vec<f64> = (0..n).map(|_| gamma(3.0, 1.0, rng)).collect();
    let counts = exposures.iter().map(|exposure| poisson(gamma(2.0, 1.5, rng) * exposure, rng)).collect();
    Rows { columns: vec![counts, exposures], frequency: vec![1.0; n] }
}

#[test]
fn a_learned_alpha_is_the_same_jointly_and_marginally() {
    let spec = spec("kind = 'poisson-gamma'\nprior.alpha.gamma = { shape = 4, rate = 2 }");
    let fits = PUMP_METHODS.map(|method| fit(&model(&spec, &units(12)), method, &until(2000.0)));
    for (fit, name) in
        fits[1..].iter().flat_map(|fit| ["alpha", "beta", "rate[3]", "lp__"].map(|name| (fit, name)))
    {
        assert!(z_score(&fit.column(name), &fits[0].column(name)).abs() < TOLERANCE, "{name}");
    }
}

#[test]
fn a_learned_alpha_mixes_on_many_rows() {
    let fit = fit(&model(&spec("kind = 'poisson-gamma'"), &units(2000)), Method::Auto, &fixed(500));
    let alpha = fit.summary("alpha");
    assert!(
        alpha.ess_bulk.unwrap() > 1000.0 && (alpha.mean.unwrap() - 2.0).abs() < TOLERANCE * alpha.sd.unwrap()
    );
}
