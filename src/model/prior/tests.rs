//! Each prior, widened, against the prior that the manual says it becomes.

use super::*;
use crate::Result;
use crate::math::packed::{Lanes, Packed};

const TENFOLD: Option<Widening> = Some(Widening { prior: 0, factor: 10.0 });

fn assert_widens<P: Prior>(read: impl Fn(&mut PriorTable) -> Result<P>, before: &str, after: &str) {
    let log_density = |written: &str, widening| {
        let (written, fixed) = (written.parse().unwrap(), toml::Table::new());
        let mut table = PriorTable::new(&written, &fixed, 2, widening);
        let prior = read(&mut table).unwrap();
        let (prior, slots) =
            (table.varied(prior), [0, 1].map(|component| Slot { component, free: vec![true] }));
        let width = prior.link().dimension();
        let theta: Vec<f64> = (0..2 * width).map(|at| 0.3 * at as f64 - 0.4).collect();
        let (places, mut sum) = (Places { slots: &slots, parameter: 0, start: 0, width }, [Lanes::ZERO]);
        prior.add_log_density(places, &Packed::from_rows(theta.len(), [theta]), &mut sum);
        sum[0].0[0]
    };
    assert!((log_density(before, TENFOLD) - log_density(after, None)).abs() < 1e-10, "{before}");
    assert!((log_density(before, None) - log_density(after, None)).abs() > 0.01, "{before}");
}

#[test]
fn priors_widen_about_their_centres() {
    for link in [Link::Log, Link::LogSd] {
        let gamma = |table: &mut PriorTable| {
            let default = GammaDefault { shapes: &[1.0], hyper_shape: 1.0, hyper_mean: None, shared: 1.0 };
            GammaPrior::read(table, "x", link, default)
        };
        assert_widens(
            gamma,
            "x.gamma = { shape = [0.5, 21], rate = 5 }",
            "x.gamma = { shape = [0.5, 3], rate = 0.5 }",
        );
        assert_widens(
            gamma,
            "x.gamma = { shape = 11, rate.gamma = { shape = 2, rate = 3 } }",
            "x.gamma = { shape = 2, rate.gamma = { shape = 2, rate = 30 } }",
        );
        assert_widens(
            gamma,
            "x.hierarchical_gamma = { shapes = [2, 9], hyper_shape = 2, hyper_mean = 3, shared = 0.7 }",
            "x.hierarchical_gamma = { shapes = [2, 9], hyper_shape = 2, hyper_mean = 0.3, shared = 0.7 }",
        );
    }
    let beta = |table: &mut PriorTable| BetaPrior::read(table, "x", None);
    assert_widens(beta, "x.beta = { alpha = 5, beta = 20 }", "x.beta = { alpha = 0.5, beta = 2 }");
    assert_widens(
        beta,
        "x.beta_mixture = { alphas = 5, betas = 20, weights = 3 }",
        "x.beta_mixture = { alphas = [0.5, 0.5], betas = [2, 2], weights = [1, 2] }",
    );
    let mean = |table: &mut PriorTable| MeanPrior::read(table, "x", Some(2), None);
    assert_widens(mean, "x.normal = { mean = 1, sd = [2, 3] }", "x.normal = { mean = 1, sd = [20, 30] }");
    assert_widens(
        mean,
        "x.student_t = { df = 3, mean = 1, scale_matrix = [[2, 1], [1, 3]] }",
        "x.student_t = { df = 3, mean = 1, scale_matrix = [[200, 100], [100, 300]] }",
    );
    assert_widens(
        |table| LogNormalPrior::read(table, "x", (None, 1.0)),
        "x.lognormal = { meanlog = 1, sdlog = 1 }",
        &format!("x.lognormal = {{ meanlog = 1, sdlog = {} }}", 10f64.sqrt()),
    );
    assert_widens(
        |table| WishartPrior::read(table, "x", 2),
        "x.wishart = { df = 13, rate = [5, 20] }",
        "x.wishart = { df = 4, rate = [0.5, 2] }",
    );
    assert_widens(
        |table| HierarchicalWishart::read(table, "x", 2, None),
        "x.hierarchical_wishart = { dfs = [4, 8], hyper_df = 2, hyper_mean = [[20, 10], [10, 30]], shared = 0.7 }",
        "x.hierarchical_wishart = { dfs = [4, 8], hyper_df = 2, hyper_mean = [[2, 1], [1, 3]], shared = 0.7 }",
    );
}

#[test]
fn a_model_that_widens_nothing_is_refused() {
    let empty = toml::Table::new();
    assert!(PriorTable::new(&empty, &empty, 1, TENFOLD).finish().is_err());
}
